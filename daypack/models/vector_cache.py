"""Vectors by model and content, shared by every corpus, so that no text is embedded twice."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import numpy as np
import xxhash
from numpy.typing import NDArray

from daypack import limits
from daypack.disk import locked, unusable
from daypack.errors import InputError
from daypack.models.embedder import Embedder, embedder_id, load_embedder

# At most this many vectors are lost to an interruption.
BATCH = 32


class VectorCache:
    def __init__(self, model: str, home: Path, file: Path | None = None) -> None:
        """`file` opens some other model's cache, to take vectors out of it."""
        self._model, self._home = model, home
        self._path = file or home / "vectors" / f"{xxhash.xxh3_64_hexdigest(embedder_id(model).encode())}.sqlite"
        self._lock = Lock()
        self._connection: sqlite3.Connection | None = None
        self._embedder: Embedder | None = None
        self._width = 0

    @property
    def embedder(self) -> Embedder:
        self._embedder = self._embedder or load_embedder(self._model, self._home)
        return self._embedder

    def embed(self, texts: Sequence[str], query: bool = False) -> NDArray[np.float32]:
        """Afresh. A server may have loaded another model under the same name, whose vectors must not join these."""
        vectors = self.embedder.embed(texts, query)
        if vectors.shape[1] != self._width:
            row = None
            with self._table() as table:
                row = table.execute("SELECT vector FROM vectors LIMIT 1").fetchone()
            if row and (old := _unpacked(row[0])) is not None and len(old) != vectors.shape[1]:
                change = f"{self._model} now gives vectors of {vectors.shape[1]} numbers, not {len(old)}"
                raise InputError(f"{change}; serve the earlier model, or give the new one a name of its own")
            self._width = vectors.shape[1]
        return vectors

    def known(self, texts: Sequence[str]) -> list[NDArray[np.float32] | None]:
        """The vectors that are already there."""
        keys = [_key(text) for text in texts]
        rows = []
        with self._table() as table:
            rows = [table.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone() for key in keys]
        return [_unpacked(row[0]) if row else None for row in rows] or [None] * len(keys)

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each of at least one text, embedding those that are new."""
        found = dict(zip(texts, self.known(texts), strict=True))
        new = [text for text, vector in found.items() if vector is None]
        for start in range(0, len(new), BATCH):
            batch = new[start : start + BATCH]
            packed = [_packed(vector) for vector in self.embed(batch)]
            with self._table() as table, table:
                rows = zip(map(_key, batch), packed, strict=True)
                table.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            found.update(zip(batch, map(_unpacked, packed), strict=True))
        return np.array([found[text] for text in texts], np.float32)

    def forget(self, texts: Iterable[str]) -> None:
        with self._table() as table:
            with table:
                table.executemany("DELETE FROM vectors WHERE key = ?", ((_key(text),) for text in texts))
            # The write-ahead log still has the pages as they were.
            table.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def keep_only(self, texts: Iterable[str]) -> None:
        with self._table() as table:
            with table:
                table.execute("CREATE TEMP TABLE used (key BLOB PRIMARY KEY) WITHOUT ROWID")
                table.executemany("INSERT OR IGNORE INTO used VALUES (?)", ((_key(text),) for text in texts))
                table.execute("DELETE FROM vectors WHERE key NOT IN used")
            table.executescript("DROP TABLE used; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _table(self) -> Iterator[sqlite3.Connection]:
        """Damage ends the block early and empties the cache, which costs only time."""
        with self._lock:
            try:
                yield self._connection or self._connect()
            except (sqlite3.OperationalError, OSError) as error:
                raise unusable("the vector cache", error) from error
            except sqlite3.DatabaseError:
                self._discard()

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite does not wait for another process that is switching a new file to its write-ahead log.
        with locked(self._path.with_suffix(".lock"), "opening the vector cache"):
            try:
                return self._open()
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:
                self._discard()
                return self._open()

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=limits.LOCK_SECONDS, check_same_thread=False)
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)"
        )
        self._connection = connection
        return connection

    def _discard(self) -> None:
        self.close()
        for file in self._path.parent.glob(f"{self._path.name}*"):
            file.unlink(missing_ok=True)

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()


def _key(text: str) -> bytes:
    return xxhash.xxh3_128_digest(text.encode(errors="replace"))


def _packed(vector: NDArray[np.float32]) -> bytes:
    data = vector.astype(np.float16).tobytes()
    return xxhash.xxh32_digest(data) + data


def _unpacked(blob: bytes) -> NDArray[np.float32] | None:
    whole = xxhash.xxh32_digest(blob[4:]) == blob[:4]
    return np.frombuffer(blob, np.float16, offset=4).astype(np.float32) if whole else None
