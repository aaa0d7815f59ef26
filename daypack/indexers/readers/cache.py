"""Extracted documents, kept by content hash, so that each version of a file is extracted once.

An entry is derived data: deleting it, or the whole folder, costs only time.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from daypack.disk import write_atomically
from daypack.errors import DaypackError, UnreadableError
from daypack.indexers.readers.formats import extract, reader_version
from daypack.indexers.sources.source import Source
from daypack.text.documents import Document, Raw


class _Entry(msgspec.Struct, frozen=True):
    reader: str
    # The document, or the reason why there is none.
    outcome: Document | str


def cache_folder(home: Path) -> Path:
    return home / "extracted"


def key_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def forget(key: str, home: Path) -> None:
    """Remove from storage whatever was extracted from the bytes that have this key."""
    _entry_path(key, home).unlink(missing_ok=True)


@contextmanager
def extracting(raw: Raw, source: Source, home: Path) -> Iterator[None]:
    """The text of a file that is deleted or replaced during the block does not outlast it."""
    try:
        yield
    finally:
        if not _still_has(source, raw):
            with suppress(OSError):
                forget(key_of(raw.data), home)


def _still_has(source: Source, raw: Raw) -> bool:
    try:
        return source.raw(raw.path).data == raw.data
    except DaypackError:
        return False


def extract_once(data: bytes, extension: str, home: Path) -> Document:
    path, reader = _entry_path(key_of(data), home), f"{extension} {reader_version()}"
    entry = None
    with suppress(OSError, ValueError, msgspec.DecodeError):
        entry = msgspec.json.decode(path.read_bytes(), type=_Entry)
    # What a process with OCR read stands for one without, so that both see the lines that the index has.
    if entry is None or not entry.reader.startswith(reader):
        try:
            entry = _Entry(reader, extract(data, extension))
        except UnreadableError as error:
            entry = _Entry(reader, str(error))
        # A full or read-only disk must not stop `read` and `grep`.
        with suppress(OSError):
            write_atomically(path, msgspec.json.encode(entry))
    if isinstance(entry.outcome, str):
        raise UnreadableError(entry.outcome)
    return entry.outcome


def _entry_path(key: str, home: Path) -> Path:
    return cache_folder(home) / f"{key}.json"
