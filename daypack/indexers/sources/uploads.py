"""Uploaded documents. They are users' data: plain files that no rebuild touches, shared by every process.

    HASH.doc    one document: a line of JSON, then the original bytes. One rename replaces both
    change      the latest write: its number, the files it touches, and whether it ended

A file is named by a hash of its path, so no path that a caller chooses reaches the file system.
"""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import accumulate, pairwise
from pathlib import Path

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from daypack.disk import exists, locked, remove_drafts, sync_folder, write_all, write_atomically
from daypack.errors import UnavailableError, UnreadableError
from daypack.indexers.sources.paths import clean_path, is_unicode, missing
from daypack.indexers.sources.source import Listing
from daypack.indexers.sources.stamps import settled_stamp
from daypack.text.documents import Metadata, Raw

FORMAT = 1
_DAMAGED = "damaged in storage, or written by a newer Daypack; upload it again"


class Header(Struct, frozen=True, kw_only=True):
    format: int
    path: str
    size: int
    # Also the key of its extracted text.
    sha256: str
    modified: float
    metadata: Metadata
    is_text: bool
    # The length in characters of each chunk, where the document came already cut.
    chunks: tuple[int, ...] | None

    @classmethod
    def of(cls, raw: Raw) -> Header:
        return cls(
            format=FORMAT,
            path=raw.path,
            size=len(raw.data),
            sha256=hashlib.sha256(raw.data).hexdigest(),
            modified=raw.modified or time.time(),
            metadata=raw.metadata,
            is_text=raw.is_text,
            chunks=None if raw.chunks is None else tuple(map(len, raw.chunks)),
        )

    @property
    def stamp(self) -> str:
        """It comes from the content, so it is the same on every machine and after a restore from a backup."""
        return f"{self.size}:{hashlib.sha256(json.encode(self)).hexdigest()[:32]}"


class _Change(Struct, frozen=True):
    serial: int
    files: tuple[str, ...]
    done: bool


class Uploads:
    def __init__(self, folder: Path, name: str, is_listed: Callable[[], bool] = lambda: False) -> None:
        """`is_listed` tells a folder that was lost from one that a deletion has taken."""
        self.name, self.key, self.folder = name, f"uploads:{folder.name}", folder
        self._is_listed = is_listed
        self._lock = threading.Lock()
        self._seen: _Change | None = None
        # File name to the file's own stamp, then the document's path and stamp. A damaged one has no stamp.
        self._known: dict[str, tuple[str, str, str]] = {}
        # The same names, to the paths of those whose content is damaged. An index that has their text keeps it.
        self._torn: dict[str, str] = {}
        self._listing = Listing({}, {})

    def listing(self) -> Listing:
        """One small read while nothing changes. It needs no watcher, which a shared volume does not have."""
        with self._lock:
            change, seen = self._change(), self._seen
            if change and change == seen and change.done:
                return self._listing
            self.check_folder()
            if change and seen and (change.serial - seen.serial) in (0, 1):
                names = {*change.files, *(() if seen.done else seen.files)}
            else:
                names = {*self._known, *(file.name for file in self.folder.glob("*.doc"))}
            self._look_at(names)
            self._seen = change
            stamps = {path: stamp for _, path, stamp in self._known.values() if stamp}
            damaged = [*(path for _, path, stamp in self._known.values() if not stamp), *self._torn.values()]
            listing = Listing(stamps, dict.fromkeys(damaged, _DAMAGED))
            if listing != self._listing:
                self._listing = listing
            return self._listing

    def check_folder(self) -> None:
        # In this order, since a deletion takes the name off the list before it removes the folder.
        if not self.folder.is_dir() and self._is_listed():
            cause = f"the documents of {self.name!r} are missing: DAYPACK_HOME has no uploads/{self.folder.name}"
            raise UnavailableError(f"{cause}; restore that folder, or delete the corpus")

    def update(self) -> None:
        """Have every process look at all the files again, for those that were restored or spoilt from outside."""
        with self.hold():
            if last := self._change():
                # A reader that has missed a number looks at everything.
                write_atomically(self.folder / "change", json.encode(replace(last, serial=last.serial + 2)))

    def _look_at(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                with open(self.folder / name, "rb") as file:
                    stat = os.fstat(file.fileno())
                    if self._known.get(name, ("",))[0] != (version := settled_stamp(stat)):
                        header = _header(file.readline())
                        self._known[name] = (version, header.path, header.stamp) if header else (version, name, "")
                        self._torn.pop(name, None)
                        if header and file.tell() + header.size != stat.st_size:
                            self._torn[name] = header.path
            except FileNotFoundError:
                self._known.pop(name, None)
                self._torn.pop(name, None)

    def _change(self) -> _Change | None:
        try:
            return json.decode((self.folder / "change").read_bytes(), type=_Change)
        except FileNotFoundError, DecodeError, UnicodeError:
            return None

    def header(self, path: str) -> Header | None:
        with suppress(FileNotFoundError), open(self._file(path), "rb") as file:
            return _header(file.readline())
        return None

    def stamp(self, path: str) -> str | None:
        header = self.header(path) if is_unicode(path) else None
        return header.stamp if header else None

    def raw(self, path: str) -> Raw:
        return self.stored(path)[1]

    def stored(self, path: str) -> tuple[Header, Raw]:
        path = clean_path(path)
        try:
            with open(self._file(path), "rb") as file:
                header, data = _header(file.readline()), file.read()
        except FileNotFoundError:
            self.check_folder()
            raise missing(path) from None
        if header is None or hashlib.sha256(data).hexdigest() != header.sha256:
            with self._lock:
                # Or the next listing would take it for a new version, and so for whole.
                self._look_at([self._file(path).name])
                self._torn[self._file(path).name], self._seen = path, None
            raise UnreadableError(_DAMAGED)
        raw = Raw(path=path, data=data, modified=header.modified, metadata=header.metadata, is_text=header.is_text)
        if header.chunks is not None:
            text, bounds = data.decode(), pairwise(accumulate(header.chunks, initial=0))
            raw = replace(raw, chunks=tuple(text[start:end] for start, end in bounds))
        return header, raw

    def has(self, path: str) -> bool:
        """True of a damaged document too."""
        return exists(self._file(path))

    def hold(self) -> AbstractContextManager[None]:
        """No other thread or process changes a document meanwhile."""
        return locked(self.folder.with_suffix(".lock"), "writing this corpus")

    @property
    def interrupted(self) -> bool:
        """Asked under `hold`: the last writer died before it had cleared up."""
        return (change := self._change()) is not None and not change.done

    @contextmanager
    def changing(self, paths: Collection[str]) -> Iterator[None]:
        """Call `put` and `remove` inside this. Readers are told first, so that a crash hides nothing from them."""
        with self.hold():
            last = self._change()
            if last and not last.done:
                remove_drafts(self.folder)
            # From the clock, so that a lost record cannot bring back a number that a reader has seen.
            serial = last.serial + 1 if last else time.time_ns()
            change = _Change(serial, tuple(self._file(path).name for path in paths), False)
            write_atomically(self.folder / "change", json.encode(change))
            yield
            write_atomically(self.folder / "change", json.encode(replace(change, done=True)))

    def put(self, documents: Iterable[tuple[Header, bytes]]) -> None:
        files = {self._file(header.path).name: b"\n".join([json.encode(header), data]) for header, data in documents}
        write_all(self.folder, files)

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._file(path).unlink(missing_ok=True)
        sync_folder(self.folder)

    def _file(self, path: str) -> Path:
        return self.folder / f"{hashlib.sha256(path.encode()).hexdigest()[:40]}.doc"

    def close(self) -> None:
        pass


def _header(line: bytes) -> Header | None:
    with suppress(DecodeError, UnicodeError):
        header = json.decode(line, type=Header)
        return header if header.format == FORMAT else None
    return None
