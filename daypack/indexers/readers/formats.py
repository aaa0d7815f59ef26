"""Which reader takes which file, and the one place where their libraries' errors become ours."""

import io
import time
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from daypack import limits
from daypack.errors import UnreadableError
from daypack.text.documents import Document
from daypack.text.kinds import extension_of

# Raise this whenever a reader would give other text for the same bytes.
_VERSION = 5

# Extension to the module here whose `extract(data) -> Document` reads it.
_READERS = {
    "pdf": "pdf",
    "ipynb": "notebook",
    **dict.fromkeys(["docx", "docm", "doc", "odt", "rtf", "epub", "ppt", "pps", "ppsx", "odp"], "office"),
    **dict.fromkeys(["pptx", "pptm"], "slides"),
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], "sheets"),
    **dict.fromkeys(["eml", "mht", "mhtml"], "mail"),
}
_IMAGES = dict.fromkeys(["png", "jpg", "jpeg", "tif", "tiff", "bmp", "webp"], "ocr")
_EXTRA_READERS = {**_IMAGES, "msg": "outlook"}

_OLE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")

ENCRYPTED = "encrypted: save a copy without the password"
# Starts the note of a document that has more to give once OCR is there.
SCANS_UNREAD = "its scanned pages were not read"
NEEDS_EXTRA = "install Daypack's `unstructured` extra"


@cache
def has_extra() -> bool:
    return all(find_spec(name) for name in ("unstructured", "unstructured_pytesseract"))


@cache
def has_ocr() -> bool:
    if not has_extra():
        return False
    import shutil

    return shutil.which("tesseract") is not None


def gains_from_ocr(note: str) -> bool:
    """Whether a document that was read with this note would now read more fully."""
    return note.startswith(SCANS_UNREAD) and has_ocr()


def ocr_deadline() -> float:
    """When to stop, by `time.monotonic`, so that a long scan yields its first pages and not a time-out."""
    return time.monotonic() + 0.7 * limits.PARSE_SECONDS


def ocr_remedy() -> str:
    return "install the tesseract program for OCR" if has_extra() else f"{NEEDS_EXTRA} and tesseract for OCR"


def reader_version() -> str:
    """Differs whenever the same file may read differently, as it does once the extra is installed. It then grows."""
    return f"{_VERSION};{'unstructured;' * has_extra()}{'ocr;' * has_ocr()}"


def is_extracted(path: str) -> bool:
    """Whether this file's text is something other than its decoded bytes."""
    extension = extension_of(path)
    return extension in _READERS or (extension in _IMAGES and has_ocr()) or (extension == "msg" and has_extra())


def refuse_unsupported(extension: str, data: bytes) -> None:
    """Name the remedy for a file that only the extra can read."""
    if extension in _IMAGES:
        raise UnreadableError(f"binary: an image; {ocr_remedy()}")
    if extension == "msg" and data.startswith(_OLE):
        raise UnreadableError(f"binary: an Outlook message; {NEEDS_EXTRA} to read it")


def extract(data: bytes, extension: str) -> Document:
    """Raises UnreadableError with a reason that starts "encrypted", "damaged", "no text" or "too large"."""
    if not data:
        raise UnreadableError("no text: the file is empty")
    if data.startswith(b"version https://git-lfs"):
        raise UnreadableError("no text: a Git LFS pointer; run `git lfs pull`")
    reader = import_module(f"{__package__}.{_reader_of(data, extension)}")
    try:
        if data.startswith(_OLE) and extension != "msg" and _ENCRYPTED_OFFICE in data:
            raise UnreadableError(ENCRYPTED)
        if data.startswith(b"PK"):
            _check_archive(data)
        document: Document = reader.extract(data)
    except UnreadableError, ImportError:
        raise
    except RecursionError:
        raise UnreadableError(f"too large: nested far past the limit of {limits.NESTING} levels") from None
    except MemoryError:
        raise UnreadableError("too large: reading it ran out of memory") from None
    except Exception as error:
        # Parsers raise nearly anything on a malformed file.
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise UnreadableError(f"damaged: not a readable {extension.upper()} file ({cause})") from error
    if not document.text:
        raise UnreadableError("no text: the document is empty or holds only pictures")
    return document


def _reader_of(data: bytes, extension: str) -> str:
    # Plain text under a borrowed name: Vim and older projects have .doc files, Tcl and ROS have .msg files.
    if extension in ("doc", "msg", "xls") and not data.startswith((_OLE, b"PK", b"{\\rtf")):
        return "mislabelled"
    return _READERS.get(extension) or _EXTRA_READERS[extension]


def _check_archive(data: bytes) -> None:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    if len(members) > limits.ARCHIVE_MEMBERS:
        raise UnreadableError(f"too large: the archive has more than {limits.ARCHIVE_MEMBERS:,} members")
    if sum(member.file_size for member in members) > limits.ARCHIVE_BYTES:
        raise UnreadableError(f"too large: the archive expands past {limits.ARCHIVE_BYTES // limits.MB} MB")
    if any(member.flag_bits & 1 for member in members):
        raise UnreadableError(ENCRYPTED)
