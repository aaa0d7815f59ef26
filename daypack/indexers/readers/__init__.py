"""A file's bytes to a Document."""

from pathlib import Path

from daypack.text.decoding import decode
from daypack.text.documents import Document, Raw

_EXTRACTED = (".pdf", ".docx", ".pptx", ".xlsx", ".odt", ".rtf", ".epub", ".eml", ".ipynb")


def is_extracted(path: str) -> bool:
    """Whether this file's text is something other than its decoded bytes."""
    return path.lower().endswith(_EXTRACTED)


def read(raw: Raw, home: Path) -> Document:
    """Raises UnreadableError with the reason for a file that yields no text."""
    text = raw.data.decode() if raw.is_text else decode(raw.data)
    return Document(path=raw.path, text=text, metadata=raw.metadata, chunks=raw.chunks)
