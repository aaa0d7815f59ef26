"""A store in this process: Tantivy postings and SQLite tables, kept in step.

A write takes three steps under one lock: mark the old records stale, commit the postings, commit the tables.
After a crash between them the marked files are indexed again, and postings that the tables never knew are deleted.
"""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from pathlib import Path
from threading import RLock

from msgspec.structs import replace

from daypack.disk import unusable
from daypack.errors import DamagedError
from daypack.futures import started
from daypack.store import records
from daypack.store.layers import VectorLayer
from daypack.store.postings import Postings
from daypack.store.records import Catalog, Entry, FileRecord, Layer, Outline, Vectors
from daypack.store.tables import Tables
from daypack.text.documents import Chunk

_NO_ROOM = ("No space left", "disk is full", "quota", "File too large", "disk I/O error")
_NO_RIGHT = ("Permission denied", "Read-only", "readonly", "unable to open", "Too many open files", "locked")


def translated[**Arguments, Result](method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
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


class Parts:
    """One build of the index, open."""

    def __init__(self, folder: Path | None, embedder: str, create: bool = False, erasable: bool = False) -> None:
        self.tables = Tables(folder and folder / "tables.sqlite", create)
        self.chunks = Postings(folder and folder / "chunks", records.CHUNK_FIELDS, create, erasable)
        self.files = Postings(folder and folder / "files", records.FILE_FIELDS, create, erasable)
        self.layers = {
            layer: VectorLayer(self.tables, f"{layer}:{embedder}", layer == "chunk_vectors") for layer in records.LAYERS
        }
        self.seen: Catalog | None = None


class LocalStore(ABC):
    def __init__(self) -> None:
        self._lock = RLock()
        self._open: Parts | None = None
        # Set, before first use, for documents that users delete. A write then takes only what the source still has,
        # and a removal leaves no byte of the file behind.
        self.current_stamp: records.StampOf | None = None

    @abstractmethod
    def _exclusive(self) -> AbstractContextManager[None]:
        """Keep other writers out."""

    @abstractmethod
    def _connect(self) -> Parts:
        """The build in use now."""

    @property
    def _parts(self) -> Parts:
        return self._open or self._connect()

    @translated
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

    @translated
    def write(self, entries: Sequence[Entry], restamped: Sequence[FileRecord], removed: Sequence[str]) -> None:
        with self._exclusive():
            parts = self._connect()
            catalog = parts.tables.catalog()
            known = catalog.by_path
            if self.current_stamp:
                entries, restamped, removed = records.still_current(self.current_stamp, entries, restamped, removed)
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

    @translated
    def match(self, field: str, terms: Mapping[str, float], files: Set[int] | None, limit: int) -> dict[int, float]:
        postings = self._parts.chunks if field in records.CHUNK_FIELDS else self._parts.files
        return postings.match(field, terms, files, limit)

    @translated
    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        return {term: self._parts.chunks.frequency("text", term) for term in terms}

    @translated
    def containing(self, text: str, files: Set[int] | None, limit: int) -> list[int]:
        return self._parts.tables.containing(text, files, limit)

    @translated
    def chunks(self, keys: Collection[int]) -> dict[int, Chunk]:
        return self._parts.tables.chunks(keys)

    @translated
    def outline(self, file: int) -> Outline | None:
        return self._parts.tables.outline(file)

    @translated
    def embedded(self, layer: Layer) -> Set[int]:
        return self._parts.layers[layer].files()

    @translated
    def write_vectors(self, layer: Layer, vectors: Mapping[int, Vectors]) -> None:
        from daypack.store.matrix import quantise

        rows = {file: quantise(matrix).tobytes() for file, matrix in vectors.items()}
        self._parts.tables.write_vectors(self._parts.layers[layer].space, rows)

    @translated
    def nearest(self, layer: Layer, vector: Vectors, files: Set[int] | None, limit: int) -> dict[int, float]:
        return self._parts.layers[layer].nearest(vector, files, limit)

    @translated
    def cosines(self, layer: Layer, vector: Vectors, keys: Collection[int]) -> dict[int, float]:
        return self._parts.layers[layer].cosines(vector, keys)

    def close(self) -> None:
        if parts := self._open:
            self._open = None
            parts.tables.close()


class MemoryStore(LocalStore):
    """An index for one call. Nothing reaches the disk, whose flushes would be most of that call's time."""

    def _exclusive(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _connect(self) -> Parts:
        with self._lock:
            self._open = self._open or Parts(None, "", create=True)
            return self._open

    def reset(self) -> None:
        self.close()


_ABSENT = FileRecord(path="", stamp="")


def _chunk_items(added: Mapping[int, Entry]) -> Iterator[tuple[int, dict[str, str]]]:
    for file, entry in added.items():
        fields = entry.chunk_terms
        for key, terms in enumerate(zip(*fields.values(), strict=True), file << records.POSITION_BITS):
            yield key, dict(zip(fields, terms, strict=True))


def _file_items(added: Mapping[int, Entry]) -> Iterator[tuple[int, dict[str, str]]]:
    return ((file << records.POSITION_BITS, e.file_terms) for file, e in added.items() if e.record.chunks)
