"""The default store: one folder that several processes open at once.

A write takes three steps under one file lock: mark the old records stale, commit the postings, commit the tables.
After a crash between them the marked files are indexed again, and postings that the tables never knew are deleted.
"""

import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from pathlib import Path
from threading import RLock
from typing import ParamSpec, TypeVar

from msgspec.structs import replace

from daypack.disk import locked, unusable, write_atomically
from daypack.errors import DamagedError
from daypack.futures import started
from daypack.store import records
from daypack.store.layers import VectorLayer
from daypack.store.postings import Postings
from daypack.store.records import Catalog, Entry, FileRecord, Layer, Outline, Vectors
from daypack.store.tables import Tables
from daypack.text.documents import Chunk

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_NO_ROOM = ("No space left", "disk is full", "quota", "File too large", "disk I/O error")
_NO_RIGHT = ("Permission denied", "Read-only", "readonly", "unable to open", "Too many open files", "locked")


def _translated(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The one place where SQLite's and Tantivy's errors become ours."""

    @wraps(method)
    def guarded(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            return method(*arguments, **named)
        except BaseException as error:
            # Tantivy panics on some damage, and a panic is not an Exception.
            theirs = isinstance(error, sqlite3.Error | ValueError | TypeError | LookupError | OSError)
            if not theirs and type(error).__name__ != "PanicException":
                raise
            cause = " ".join(str(error).split())
            if isinstance(error, OSError) or any(sign in cause for sign in _NO_ROOM + _NO_RIGHT):
                raise unusable("the index", cause) from error
            raise DamagedError(f"the index is damaged ({cause}); run the command again to rebuild it") from error

    return guarded


class _Parts:
    """One build of the index, open."""

    def __init__(self, folder: Path | None, embedder: str, create: bool = False, erasable: bool = False) -> None:
        self.tables = Tables(folder and folder / "tables.sqlite", create)
        self.chunks = Postings(folder and folder / "chunks", records.CHUNK_FIELDS, create, erasable)
        self.files = Postings(folder and folder / "files", records.FILE_FIELDS, create, erasable)
        self.layers = {
            layer: VectorLayer(self.tables, f"{layer}:{embedder}", layer == "chunk_vectors") for layer in records.LAYERS
        }
        self.seen: Catalog | None = None


class EmbeddedStore:
    def __init__(self, folder: Path, embedder: str, version: int) -> None:
        self.folder, self._embedder = folder, embedder
        # It names the build in use, and is written last, so a half-made or half-deleted build is never opened.
        self._pointer = folder / f"format-{version}"
        self._lock = RLock()
        self._build = b""
        self._open: _Parts | None = None
        # Set, before first use, for documents that users delete. A write then takes only what the source still has,
        # so that a slow indexer cannot bring a document back, and a removal leaves no byte of the file behind.
        self.current_stamp: Callable[[str], str | None] | None = None

    def _exclusive(self) -> AbstractContextManager[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return locked(self.folder / "lock", "writing this index")

    def _named_build(self) -> bytes:
        try:
            with open(self._pointer, "rb", buffering=0) as pointer:
                return pointer.read()
        except FileNotFoundError:
            return b""

    def _connect(self) -> _Parts:
        """The build in use. Another process may have replaced it since the last call."""
        if not (build := self._named_build()):
            with self._exclusive():
                build = self._named_build() or self._start_afresh()
        with self._lock:
            if build != self._build or self._open is None:
                self._build, self._open = build, None
                if not (build.isalnum() and (self.folder / build.decode() / "tables.sqlite").exists()):
                    raise ValueError("files are missing")
                self._open = _Parts(self.folder / build.decode(), self._embedder)
            return self._open

    def _start_afresh(self) -> bytes:
        from secrets import token_hex

        for old in self.folder.glob("format-*"):
            old.unlink()
        for old in self.folder.glob("*/"):
            shutil.rmtree(old, ignore_errors=True)
        build = self.folder / token_hex(6)
        build.mkdir()
        _Parts(build, self._embedder, create=True, erasable=self.current_stamp is not None).tables.close()
        write_atomically(self._pointer, build.name.encode())
        return build.name.encode()

    @property
    def _parts(self) -> _Parts:
        return self._open or self._connect()

    @_translated
    def catalog(self) -> Catalog:
        parts = self._connect()
        with self._lock:
            catalog = parts.tables.catalog()
            if catalog is not parts.seen:
                # Postings are committed first, so these are at least as new as the catalog.
                parts.chunks.reload()
                parts.files.reload()
                parts.seen = catalog
            return catalog

    @_translated
    def write(self, entries: Sequence[Entry], restamped: Sequence[FileRecord], removed: Sequence[str]) -> None:
        with self._exclusive():
            parts = self._connect()
            catalog = parts.tables.catalog()
            known = catalog.by_path
            if stamp := self.current_stamp:
                entries = [entry for entry in entries if stamp(entry.record.path) == entry.record.stamp]
                restamped = [record for record in restamped if stamp(record.path) == record.stamp]
                removed = [path for path in removed if stamp(path) is None]
            # Another process may have indexed the same versions while this one waited.
            entries = [e for e in entries if e.record != replace(known.get(e.record.path, _ABSENT), id=0)]
            restamped = [record for record in restamped if catalog.by_id.get(record.id, _ABSENT).digest]
            old = [known[path] for path in (*removed, *(entry.record.path for entry in entries)) if path in known]
            first = parts.tables.next_id()
            added, gone = dict(enumerate(entries, first)), [record.id for record in old]
            if old:
                parts.tables.write({}, [replace(record, stamp="", digest="") for record in old], [])
            if added or gone:
                # Each commit mostly waits for the disk.
                files = started(lambda: parts.files.write(_file_items(added), gone, first))
                try:
                    parts.chunks.write(_chunk_items(added), gone, first)
                    files.result()
                finally:
                    # After Ctrl-C too: the next writer would find Tantivy's lock taken, and call that damage.
                    files.exception()
            parts.tables.write(added, restamped, gone)
            if self.current_stamp and removed:
                for part in (parts.chunks, parts.files, parts.tables):
                    part.scrub()

    @_translated
    def match(self, field: str, terms: Mapping[str, float], files: Set[int] | None, limit: int) -> dict[int, float]:
        postings = self._parts.chunks if field in records.CHUNK_FIELDS else self._parts.files
        return postings.match(field, terms, files, limit)

    @_translated
    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        return {term: self._parts.chunks.frequency("text", term) for term in terms}

    @_translated
    def containing(self, text: str, files: Set[int] | None, limit: int) -> list[int]:
        return self._parts.tables.containing(text, files, limit)

    @_translated
    def chunks(self, keys: Collection[int]) -> dict[int, Chunk]:
        return self._parts.tables.chunks(keys)

    @_translated
    def outline(self, file: int) -> Outline | None:
        return self._parts.tables.outline(file)

    @_translated
    def embedded(self, layer: Layer) -> Set[int]:
        return self._parts.layers[layer].files()

    @_translated
    def write_vectors(self, layer: Layer, vectors: Mapping[int, Vectors]) -> None:
        from daypack.store.matrix import quantise

        rows = {file: quantise(matrix).tobytes() for file, matrix in vectors.items()}
        self._parts.tables.write_vectors(self._parts.layers[layer].space, rows)

    @_translated
    def nearest(self, layer: Layer, vector: Vectors, files: Set[int] | None, limit: int) -> dict[int, float]:
        return self._parts.layers[layer].nearest(vector, files, limit)

    @_translated
    def cosines(self, layer: Layer, vector: Vectors, keys: Collection[int]) -> dict[int, float]:
        return self._parts.layers[layer].cosines(vector, keys)

    @_translated
    def reset(self) -> None:
        with self._exclusive():
            # Several processes meet the same damage; only the first starts afresh.
            if self._named_build() == self._build:
                self._start_afresh()
        self._open = None

    def close(self) -> None:
        if parts := self._open:
            self._open = None
            parts.tables.close()


class MemoryStore(EmbeddedStore):
    """An index for one call. Nothing reaches the disk, whose flushes would be most of that call's time."""

    def __init__(self) -> None:
        super().__init__(Path(), embedder="", version=0)
        self._only = self._open = _Parts(None, "", create=True)

    def _exclusive(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _connect(self) -> _Parts:
        return self._only

    def reset(self) -> None:
        # The inherited one empties `folder`, which here is the working directory.
        self.close()
        self._only = self._open = _Parts(None, "", create=True)


_ABSENT = FileRecord(path="", stamp="")


def _chunk_items(added: Mapping[int, Entry]) -> Iterator[tuple[int, dict[str, str]]]:
    for file, entry in added.items():
        fields = entry.chunk_terms
        for key, terms in enumerate(zip(*fields.values(), strict=True), file << records.POSITION_BITS):
            yield key, dict(zip(fields, terms, strict=True))


def _file_items(added: Mapping[int, Entry]) -> Iterator[tuple[int, dict[str, str]]]:
    return ((file << records.POSITION_BITS, e.file_terms) for file, e in added.items() if e.record.chunks)
