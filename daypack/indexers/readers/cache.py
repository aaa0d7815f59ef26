"""Extracted documents, kept by content hash, so that each version of a file is extracted once.

An entry is derived data: deleting it, or the whole folder, costs only time.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from daypack.disk import write_atomically
from daypack.errors import UnreadableError
from daypack.indexers.readers.formats import extract, reader_version
from daypack.text.documents import Document


class _Entry(msgspec.Struct, frozen=True):
    reader: str
    # The document, or the reason why there is none.
    outcome: Document | str


def cache_folder(home: Path) -> Path:
    return home / "extracted"


def forget(data: bytes, home: Path) -> None:
    """Remove from storage whatever was extracted from these bytes."""
    _entry_path(data, home).unlink(missing_ok=True)


def extract_once(data: bytes, extension: str, home: Path) -> Document:
    path, reader = _entry_path(data, home), f"{extension} {reader_version()}"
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


def _entry_path(data: bytes, home: Path) -> Path:
    return cache_folder(home) / f"{hashlib.sha256(data).hexdigest()}.json"
