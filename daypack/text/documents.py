"""A file on its way into the index: bytes, then text, then chunks.

Lines count from 1 and include both ends. Only "\\n" ends a line: readers turn other line ends into it.
"""

from typing import Any, Literal

from msgspec import Struct, msgpack

from daypack.errors import InputError

Metadata = dict[str, Any]
# How text is trimmed and ranked: by sentence, by statement, or by row.
Kind = Literal["prose", "code", "data"]


class Raw(Struct, frozen=True, kw_only=True):
    """A file as its source holds it."""

    path: str
    data: bytes
    modified: float | None = None
    metadata: Metadata = {}
    # `data` is the document's final text in UTF-8, whatever the path's extension says (JSON Lines, JSON uploads).
    is_text: bool = False
    # The owner already cut it. `data` is then these pieces joined.
    chunks: tuple[str, ...] | None = None
    # The source's policy shows secrets, so a private key that only a reader can find does not hide the file either.
    allow_secrets: bool = False


class Place(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a person finds some text in a document that has more than lines. Numbers count from 1."""

    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    cell: int | None = None


class Part(Struct, frozen=True):
    """A page, slide, sheet or notebook cell. It runs to the next part's start, and no chunk crosses that."""

    start_line: int
    place: Place


class Readable(Struct, frozen=True):
    """The text of a marked-up file (HTML) as a person reads it, in Markdown."""

    text: str
    # For each line of `text`, the first and last line of the file that it came from.
    origins: tuple[tuple[int, int], ...]


class Document(Struct, frozen=True, kw_only=True):
    """The text that `grep` and `read` show for a file, and what its reader learnt about it."""

    path: str
    text: str
    # Set by a reader that knows better than the extension.
    syntax: Literal["markdown", "text"] | None = None
    title: str = ""
    metadata: Metadata = {}
    parts: tuple[Part, ...] = ()
    # When set, chunks are cut from this instead of `text`.
    readable: Readable | None = None
    chunks: tuple[str, ...] | None = None
    # Where the reader fell short, for `status`.
    note: str = ""


class Chunk(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A piece of a document. In order, a document's chunks join to exactly its text (or its readable text)."""

    text: str
    # The lines of the first and the last character of `text`.
    start_line: int
    end_line: int
    # The heading trail or the enclosing definitions, joined with " > ".
    section: str = ""
    # Indexed and embedded with the text; never shown as the file's text.
    prefix: str = ""
    # The definitions or headings that start in this chunk.
    names: tuple[str, ...] = ()
    # What a reader of this piece alone lacks: its table's header, or the signature of the definition it continues.
    header: str = ""
    place: Place | None = None
    # The text is from `Document.readable`, so it is not what those lines hold, letter for letter.
    extracted: bool = False

    @property
    def in_context(self) -> str:
        """What a model is given for this chunk."""
        return f"{self.prefix}\n{self.text.strip()}"


class Symbol(Struct, frozen=True, array_like=True):
    """A definition or a heading, with all the lines that belong to it."""

    # The names of its ancestors, then its own.
    trail: tuple[str, ...]
    kind: str
    start_line: int
    end_line: int
    signature: str


class Cut(Struct, frozen=True, kw_only=True):
    """All that the chunker makes of one document."""

    kind: Kind
    chunks: tuple[Chunk, ...]
    # In order of first line, a parent before its children.
    symbols: tuple[Symbol, ...]
    # About 120 tokens that stand for the whole file: path, defined names and doc comments, or title and opening.
    card: str
    title: str = ""
    # Where the chunker fell short, for `status`.
    note: str = ""


def stored_size(metadata: Metadata) -> int:
    try:
        return len(msgpack.encode(metadata))
    except OverflowError:
        raise InputError("its metadata has a number past 64 bits; write it as text") from None
