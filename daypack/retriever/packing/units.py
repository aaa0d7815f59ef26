"""Chunks cut into the smallest pieces that still make sense: sentences, table rows and statements."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from daypack.retriever.packing.statements import statement_starts
from daypack.text.hits import Ranked
from daypack.text.kinds import rows_stand_apart
from daypack.text.sentences import sentence_spans

BYTES_A_TOKEN = 4.5

# A "sentence" longer than this has lost its punctuation, and is cut at a clause or a space.
_SENTENCE_BYTES = 500
# A row, statement or fenced example means little in parts, so it is cut only past this.
_LONGEST_BLOCK = 2_000
_FRONT_MATTER = re.compile(r"---\n(?:.+\n){1,30}?---\n+")
_FENCE = re.compile(r"^[ \t]*(```|~~~).*\n(?:.*\n)*?(?:[ \t]*\1.*|.*\Z)\n*", re.MULTILINE)
_LINE = re.compile(r"^(?=.*\S)", re.MULTILINE)
# Where a row of several lines starts: in a list table, in a grid, and in AsciiDoc.
_TALL_ROW = re.compile(r"^(?=[ \t]++\* )|(?<=[-=]\+\n)(?=[ \t]*+\|)|(?<=\n\n)(?=\|)", re.MULTILINE)
_BREAKS = ("\n", "; ", "；", "，", ", ", "、", " ")


@dataclass(slots=True, eq=False)
class Unit:
    """`item.chunk.text[start:start + len(text)]`. A chunk's units join to exactly its text."""

    item: Ranked
    start: int
    text: str
    # The line of its first character.
    line: int
    # In UTF-8 bytes, which track tokens in every script far better than characters do.
    size: int
    # The units beside it in the file, where their chunks are at hand.
    before: Unit | None = field(default=None, repr=False)
    after: Unit | None = field(default=None, repr=False)
    section: str = ""
    # The header of its table or the signature of its definition.
    under: str = ""
    # It is a heading, a table's header or a signature.
    heading: bool = False
    # It may not be shown without these: the text below a heading, the line that opens its block, a constant.
    needs: Sequence[Unit] = field(default=(), repr=False)
    # On a definition's first unit: it finds the needs of the statements inside, should they be offered one by one.
    tie_inside: Callable[[], None] | None = field(default=None, repr=False)
    # Its chunk's score, or that of a copy that ranked higher.
    score: float = 0.0
    # The unit that says the same and stands in for this one.
    original: Unit | None = field(default=None, repr=False)
    # Another version of the passage has it too, word for word.
    shared: bool = False

    @property
    def last_line(self) -> int:
        return self.line + self.text.rstrip().count("\n")


def cut_file(items: Iterable[Ranked]) -> list[list[Unit]]:
    """The units of each of one file's chunks, in file order. Units of consecutive chunks are linked."""
    chunks: list[list[Unit]] = []
    for item in sorted(items, key=lambda item: item.position):
        if not (units := _cut(item)):
            continue
        if chunks and follows(chunks[-1][-1].item, item):
            chunks[-1][-1].after, units[0].before = units[0], chunks[-1][-1]
        chunks.append(units)
    return chunks


def follows(first: Ranked, second: Ranked) -> bool:
    """Whether the two can be one passage. A given chunk keeps its number and a page its own tag, so they cannot."""
    return (
        second.position == first.position + 1
        and not first.given
        and first.chunk.place == second.chunk.place
        and first.chunk.extracted == second.chunk.extracted
        and second.chunk.start_line >= first.chunk.start_line
    )


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def indent_of(unit: Unit) -> int:
    text = unit.text.lstrip("\n")
    return len(text) - len(text.lstrip(" \t"))


def _cut(item: Ranked) -> list[Unit]:
    text = item.chunk.text
    if not text:
        return []
    front = None
    if item.kind == "prose" and rows_stand_apart(item.chunk.header):
        rows = list(_TALL_ROW.finditer(text)) or list(_LINE.finditer(text))[1:]
        starts = _within(text, sorted({0, *(row.start() for row in rows)}), _LONGEST_BLOCK)
    elif item.kind == "prose":
        front = _FRONT_MATTER.match(text) if item.position == 0 else None
        starts = [0, *_prose_starts(text, front.end())] if front else _prose_starts(text, 0)
    else:
        starts = _within(
            text, list(statement_starts(text)) if item.kind == "code" else _row_starts(text), _LONGEST_BLOCK
        )
    units, line = [], item.chunk.start_line
    for start, end in pairwise([*starts, len(text)]):
        piece = text[start:end]
        units.append(Unit(item, start, piece, line, size_of(piece), section=item.chunk.section, score=item.score))
        line += piece.count("\n")
    for first, second in pairwise(units):
        first.after, second.before = second, first
    if front and len(units) > 1:
        # It names the subject as a heading does, and the source tag already has its title.
        units[0].heading, units[0].needs = True, (units[1],)
    return units


def _prose_starts(text: str, done: int) -> list[int]:
    starts: list[int] = []
    longest = _SENTENCE_BYTES * len(text) // size_of(text)
    fences = [found.span() for found in _FENCE.finditer(text, done)] if "```" in text or "~~~" in text else []
    has_rows = "|" in text
    for start, end in [*fences, (len(text), len(text))]:
        for first, last in sentence_spans(text[done:start]):
            first, last = done + first, done + last
            if not has_rows and last - first <= longest:
                starts.append(first)
                continue
            # A cell may hold several sentences, but a row stays whole.
            line = text.rfind("\n", max(0, first - _LONGEST_BLOCK), first) + 1
            in_row = text.startswith("|", line) and first - line < _LONGEST_BLOCK
            if not in_row or first == line:
                starts += _split(text, first, last, _LONGEST_BLOCK if in_row else longest)
        starts += _split(text, start, end, _LONGEST_BLOCK)
        done = end
    return starts


def _row_starts(text: str) -> list[int]:
    """A line with an odd number of quotes leaves a cell open, and the row runs on."""
    starts, quotes, done = [0], 0, 0
    for found in list(_LINE.finditer(text))[1:]:
        quotes += text.count('"', done, found.start())
        done = found.start()
        if quotes % 2 == 0:
            starts.append(done)
    return starts


def _within(text: str, starts: list[int], longest: int) -> list[int]:
    return [at for start, end in pairwise([*starts, len(text)]) for at in _split(text, start, end, longest)]


def _split(text: str, start: int, end: int, longest: int) -> Iterator[int]:
    while start < end:
        yield start
        if end - start <= longest:
            return
        low, high = start + longest // 4, start + longest * 3 // 4
        start = next((at + len(gap) for gap in _BREAKS if (at := text.rfind(gap, low, high)) >= 0), high)
