"""What each syntax reports about a text. Offsets and sizes are in UTF-8 bytes.

Bytes track tokens better than characters do: a token is four or five bytes of English, code and Chinese alike.
"""

import re

from msgspec import Struct

# About 200 tokens.
TARGET = 900
# A definition, code block or table up to this size is never split.
WHOLE = 1350
# A piece under this size joins a neighbour where it can.
TINY = 150
# No chunk is larger, leaving aside the white space at its ends.
LARGEST = WHOLE + TINY

NAME_CHARS = 160
SIGNATURE_CHARS = 200
# Every chunk of a table carries its header. This is room for about a hundred columns.
_HEADER_CHARS = 1_500

_VISIBLE = re.compile(rb"\S")

# A place where a chunk may start, and the harm of cutting there: 0 between definitions, 1 between paragraphs,
# 2 or more inside either.
Break = tuple[int, float]


class Span(Struct, frozen=True, gc=False):
    """A definition or a heading. It runs from its doc comment or its marks to the end of all that it holds."""

    start: int
    # Where its name stands, and where its signature or heading line ends.
    name_at: int
    body: int
    end: int
    trail: tuple[str, ...]
    kind: str
    signature: str


class Table(Struct, frozen=True):
    """The rows below a header."""

    start: int
    end: int
    header: str


class Structure(Struct, frozen=True, kw_only=True):
    """Each list is in order of offset."""

    breaks: list[Break] = []
    # No chunk crosses one of these.
    walls: list[int] = []
    definitions: list[Span] = []
    headings: list[Span] = []
    tables: list[Table] = []
    title: str = ""
    # What the card says after the path and the title.
    summary: str = ""
    # Why code in a known language has no structure.
    note: str = ""


def text_of(data: bytes) -> str:
    """For names and summaries, whose slices may end inside a character."""
    return data.decode(errors="ignore")


def carried(header: str) -> str:
    """A table's header as its chunks carry it. One that is too long ends with a whole name, and says that it is cut."""
    if len(header) <= _HEADER_CHARS:
        return header
    return header[: max(header.rfind(mark, 0, _HEADER_CHARS) for mark in "\t,;|\n") + 1 or _HEADER_CHARS] + "…"


def one_line(text: str, chars: int) -> str:
    """`text` with single spaces, cut to `chars` at a word's end where there is one."""
    line = " ".join(text[: 4 * chars].split())
    if len(line) <= chars:
        return line
    space = line.rfind(" ", chars // 2, chars + 1)
    return line[: space if space > 0 else chars]


def visible_from(data: bytes, start: int, end: int) -> int:
    """The first byte in the range that is not white space, or `end`."""
    found = _VISIBLE.search(data, start, end)
    return found.start() if found else end


def line_end(data: bytes, at: int) -> int:
    """The offset just past the line that holds `at`."""
    return data.find(b"\n", at) + 1 or len(data)
