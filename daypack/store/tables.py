"""The embedded store's SQLite file: the catalog, chunks, outlines and vectors. A commit here makes a write real."""

import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock

from msgspec import msgpack
from msgspec.structs import replace

from daypack import limits
from daypack.errors import DamagedError
from daypack.store.records import POSITION_BITS, POSITIONS, Catalog, Entry, FileRecord, Outline
from daypack.text.documents import Chunk

_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
CREATE TABLE state (generation INTEGER, next_id INTEGER);
INSERT INTO state VALUES (0, 1);
CREATE TABLE files (id INTEGER PRIMARY KEY, generation INTEGER, record BLOB);
CREATE INDEX changes ON files (generation);
CREATE TABLE chunks (key INTEGER PRIMARY KEY, chunk BLOB);
CREATE TABLE outlines (id INTEGER PRIMARY KEY, outline BLOB);
CREATE TABLE vectors (serial INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, space TEXT, rows BLOB);
CREATE UNIQUE INDEX owners ON vectors (file, space);
CREATE INDEX arrivals ON vectors (space, serial, file);
"""
_encode = msgpack.Encoder().encode
_as_record = msgpack.Decoder(FileRecord).decode
_as_chunk = msgpack.Decoder(Chunk).decode
_as_outline = msgpack.Decoder(Outline).decode


class Tables:
    def __init__(self, path: Path | None, create: bool) -> None:
        """Without a path it is in memory."""
        self._path = path
        self._lock = RLock()
        self._reader = self._connect()
        if create:
            self._reader.executescript(_SCHEMA)
        self._generation = -1
        self._catalog = Catalog({}, {})

    def _connect(self) -> sqlite3.Connection:
        path = self._path or ":memory:"
        connection = sqlite3.connect(path, timeout=limits.LOCK_SECONDS, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    @contextmanager
    def _aside(self) -> Iterator[sqlite3.Connection]:
        """For slow work: a connection of its own, so that queries go on meanwhile. Memory has only the one."""
        if self._path:
            with closing(self._connect()) as connection:
                yield connection
        else:
            with self._lock:
                yield self._reader

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._aside() as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA journal_size_limit = 0")
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def _select(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._reader.execute(statement, values).fetchall()

    def catalog(self) -> Catalog:
        with self._lock:
            if self._select("SELECT generation FROM state")[0][0] != self._generation:
                with self._reader:
                    self._reader.execute("BEGIN")
                    self._read_changes()
            return self._catalog

    def _read_changes(self) -> None:
        by_path, by_id = dict(self._catalog.by_path), dict(self._catalog.by_id)
        for (blob,) in self._select("SELECT record FROM files WHERE generation > ?", self._generation):
            record = _as_record(_checked(blob))
            if old := by_path.get(record.path):
                del by_id[old.id]
            by_path[record.path] = by_id[record.id] = record
        if len(by_id) != self._select("SELECT count(*) FROM files")[0][0]:
            for gone in by_id.keys() - {file for (file,) in self._select("SELECT id FROM files")}:
                del by_path[by_id.pop(gone).path]
        self._generation = self._select("SELECT generation FROM state")[0][0]
        self._catalog = Catalog(by_path, by_id)

    def next_id(self) -> int:
        return int(self._select("SELECT next_id FROM state")[0][0])

    def write(self, added: Mapping[int, Entry], updated: Sequence[FileRecord], removed: Sequence[int]) -> None:
        with self._writing() as tables:
            tables.execute("UPDATE state SET generation = generation + 1, next_id = next_id + ?", (len(added),))
            for file in removed:
                first = file << POSITION_BITS
                tables.execute("DELETE FROM chunks WHERE key BETWEEN ? AND ?", (first, first + POSITIONS))
                tables.execute("DELETE FROM outlines WHERE id = ?", (file,))
                tables.execute("DELETE FROM vectors WHERE file = ?", (file,))
                tables.execute("DELETE FROM files WHERE id = ?", (file,))
            records = [*updated, *(replace(entry.record, id=file) for file, entry in added.items())]
            tables.executemany(
                "INSERT OR REPLACE INTO files SELECT ?, generation, ? FROM state",
                ((record.id, _sealed(_encode(record))) for record in records),
            )
            for file, entry in added.items():
                outline = Outline(entry.cut.card, entry.cut.symbols)
                tables.execute("INSERT INTO outlines VALUES (?, ?)", (file, _sealed(_encode(outline))))
                blobs = map(_sealed, map(_encode, entry.cut.chunks))
                tables.executemany("INSERT INTO chunks VALUES (?, ?)", enumerate(blobs, file << POSITION_BITS))

    def scrub(self) -> None:
        """`secure_delete` misses the copies that rebalancing leaves in a page's gap, and those in the log."""
        with self._aside() as connection:
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def chunks(self, keys: Collection[int]) -> dict[int, Chunk]:
        listed = f"[{','.join(map(str, keys))}]"
        rows = self._select("SELECT chunks.key, chunk FROM json_each(?) JOIN chunks ON chunks.key = value", listed)
        return {key: _as_chunk(_checked(blob)) for key, blob in rows}

    def containing(self, text: str, files: Set[int] | None, limit: int) -> list[int]:
        found = []
        with self._aside() as connection:
            for key, blob in connection.execute("SELECT * FROM chunks WHERE instr(chunk, ?)", (text.encode(),)):
                if (files is None or key >> POSITION_BITS in files) and text in _as_chunk(_checked(blob)).text:
                    found.append(key)
                    if len(found) == limit:
                        break
        return found

    def outline(self, file: int) -> Outline | None:
        rows = self._select("SELECT outline FROM outlines WHERE id = ?", file)
        return _as_outline(_checked(rows[0][0])) if rows else None

    def write_vectors(self, space: str, rows: Mapping[int, bytes]) -> None:
        with self._writing() as tables:
            tables.executemany(
                "INSERT OR IGNORE INTO vectors SELECT NULL, id, ?, ? FROM files WHERE id = ?",
                ((space, _sealed(blob), file) for file, blob in rows.items()),
            )

    def embedded(self, space: str, after: int) -> list[sqlite3.Row]:
        """(serial, file) for the vectors that arrived after that serial."""
        return self._select("SELECT serial, file FROM vectors WHERE space = ? AND serial > ? ORDER BY 1", space, after)

    def vectors(self, serial: int) -> memoryview | None:
        rows = self._select("SELECT rows FROM vectors WHERE serial = ?", serial)
        return _checked(rows[0][0]) if rows else None

    def close(self) -> None:
        with self._lock:
            self._reader.close()


def _sealed(data: bytes) -> bytes:
    # SQLite does not notice damage inside a value, and garbled text must never pass for a file's.
    return zlib.crc32(data).to_bytes(4) + data


def _checked(blob: bytes) -> memoryview:
    data = memoryview(blob)[4:]
    if zlib.crc32(data) != int.from_bytes(blob[:4]):
        raise DamagedError("a checksum does not match")
    return data
