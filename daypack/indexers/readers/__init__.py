"""A file's bytes to a Document. A format's library is imported only when a file of that format is read."""

from pathlib import Path

from msgspec.structs import replace

from daypack.errors import UnreadableError
from daypack.indexers.readers.formats import is_extracted, refuse_unsupported
from daypack.indexers.readers.front_matter import front_matter
from daypack.indexers.sources.secrets import holds_private_key
from daypack.text.decoding import decode
from daypack.text.documents import Document, Raw, Readable
from daypack.text.kinds import MARKDOWN, extension_of

__all__ = ["is_extracted", "needs_extraction", "read"]

_HTML = frozenset({"html", "htm", "xhtml"})
# A YAML file also opens with "---", but that is its content.
_WITH_FRONT_MATTER = _HTML | MARKDOWN | {"txt", "rst", "adoc", "asciidoc", "org"}
# Less base64 than this is an example in the prose, and is left there.
_PICTURE_CHARS = 1_000


def needs_extraction(raw: Raw) -> bool:
    return is_extracted(raw.path) and not raw.is_text


def read(raw: Raw, home: Path) -> Document:
    """Raises UnreadableError, with the reason, for a file that yields no text."""
    if not needs_extraction(raw):
        document = _read_text(raw)
    else:
        from daypack.indexers.readers.cache import extract_once

        document = extract_once(raw.data, extension_of(raw.path), home)
        # The source looked only at the bytes, where a zip or base64 hides a key.
        if not raw.allow_secrets and holds_private_key(document.text.encode(errors="replace")):
            raise UnreadableError("a secret: its text holds a private key; take that out, or pass --allow-secrets")
    metadata = document.metadata | raw.metadata
    title = metadata.get("title")
    title = " ".join(str(title).split()) if isinstance(title, str | int) else ""
    return replace(document, path=raw.path, metadata=metadata, title=title or document.title, chunks=raw.chunks)


def _read_text(raw: Raw) -> Document:
    extension = extension_of(raw.path)
    if raw.is_text:
        text = raw.data.decode(errors="replace")
    else:
        refuse_unsupported(extension, raw.data)
        text = decode(raw.data)
    metadata, skipped_lines = front_matter(text) if extension in _WITH_FRONT_MATTER else ({}, 0)
    if extension in _HTML and not raw.is_text:
        from daypack.indexers.readers.html import read_html

        title, readable = read_html("\n" * skipped_lines + text.split("\n", skipped_lines)[-1])
        return Document(path=raw.path, text=text, title=title, metadata=metadata, readable=readable)
    if extension in MARKDOWN and ";base64," in text:
        return Document(path=raw.path, text=text, metadata=metadata, readable=_without_pictures(text))
    return Document(path=raw.path, text=text, metadata=metadata)


def _without_pictures(text: str) -> Readable | None:
    """Word processors that export Markdown write each picture into it as a data URI."""
    from daypack.indexers.readers.markdown import without_base64

    words = without_base64(text)
    if len(text) - len(words) < _PICTURE_CHARS:
        return None
    return Readable(words, tuple((line, line) for line in range(1, words.count("\n", 0, len(words) - 1) + 2)))
