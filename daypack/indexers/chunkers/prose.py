"""The structure of prose: sections, then paragraphs, then sentences."""

import re
from collections.abc import Iterator, Sequence

from daypack import limits
from daypack.indexers.chunkers import markup
from daypack.indexers.chunkers.markup import Block, Heading
from daypack.indexers.chunkers.structure import (
    SIGNATURE_CHARS,
    TARGET,
    WHOLE,
    Break,
    Span,
    Structure,
    Table,
    carried,
    one_line,
    text_of,
    visible_from,
)
from daypack.text.kinds import rows_stand_apart
from daypack.text.sentences import sentence_spans

_PARAGRAPH = 1.0
_LINE = 1.6
_SENTENCE = 2.2
# Added where the text before the break only introduces what follows: a label, or a line that ends in a colon.
_LEAD_IN = 2.0
_LABEL_BYTES = 80
# Org allows any number of stars, and a trail is as long as its depth.
_DEEPEST = 12

_CARD_HEADINGS_CHARS = 200
_CARD_OPENING_BYTES = 1200

_BLANK_LINES = re.compile(rb"\n(?:[ \t]*+\n)++")
# Within a row of several lines: a list table's later cell, or a grid's lower rule.
_WITHIN_A_ROW = re.compile(rb"[ \t]*+(?:- |\+-)")
_NEWLINES = re.compile(rb"\n(?:[ \t]*+\n)*+")
# Lines that say nothing to a reader: MDX imports, badges, tags, directives, attributes and keywords.
_NOT_OPENING = re.compile(r"^(?:import .* from |export |\[?!\[|<|\.\. |\s*:[\w-]+:|#\+|[-=~*]{3}).*", re.M)


def prose_structure(data: bytes, scan: markup.Scanner) -> Structure:
    front = markup.front_matter_end(data)
    marks = [mark for mark in scan(data, front) if isinstance(mark, Block) or mark.name]
    breaks: list[Break] = []
    walls: list[int] = []
    opening = bytearray()
    # Front matter, and a heading with nothing under it, go with the section that follows.
    at, has_body = front, False
    for mark in (*marks, Block(len(data), len(data))):
        if (first := visible_from(data, at, mark.start)) < mark.start:
            if has_body:
                breaks.append((data.rfind(b"\n", 0, first) + 1, _PARAGRAPH))
            breaks += _paragraph_breaks(data, first, mark.start)
            if len(opening) < _CARD_OPENING_BYTES:
                opening += data[first : min(mark.start, first + _CARD_OPENING_BYTES)]
            has_body = True
        if isinstance(mark, Heading):
            if has_body:
                walls.append(mark.start)
            else:
                breaks.append((mark.start, _SENTENCE + _LEAD_IN))
            has_body = False
        elif mark.start < mark.end:
            breaks.append((mark.start, _PARAGRAPH + _lead_in(data, mark.start) if has_body else _SENTENCE + _LEAD_IN))
            breaks += _line_breaks(data, mark)
            if mark.rows and rows_stand_apart(text_of(data[mark.start : mark.rows])):
                walls += sorted({mark.rows, mark.end})
            has_body = True
        at = mark.end

    headings = [mark for mark in marks if isinstance(mark, Heading)]
    title = markup.declared_title(data[: TARGET if scan is markup.scan_org else front]) or _title(headings)
    outline = one_line("; ".join(_main_names(headings, title)), _CARD_HEADINGS_CHARS)
    first_words = markup.plain(_NOT_OPENING.sub("", text_of(bytes(opening or data[:_CARD_OPENING_BYTES]))))
    return Structure(
        breaks=breaks,
        walls=walls,
        headings=_nested(data, headings),
        tables=[_table(data, mark) for mark in marks if isinstance(mark, Block) and mark.rows],
        title=title,
        summary=f"{outline}\n{one_line(first_words, _CARD_OPENING_BYTES)}".strip(),
    )


def _paragraph_breaks(data: bytes, start: int, end: int) -> Iterator[Break]:
    for blank in _BLANK_LINES.finditer(data, start, end):
        yield from _sentence_breaks(data, start, blank.start())
        start = blank.end()
        if start < end:
            yield start, _PARAGRAPH + _lead_in(data, start)
    yield from _sentence_breaks(data, start, end)


def _sentence_breaks(data: bytes, at: int, end: int) -> Iterator[Break]:
    if end - at <= TARGET // 2 or len(data) > limits.SENTENCE_CUT_BYTES:
        return
    text = data[at:end].decode(errors="surrogatepass")
    for first, last in sentence_spans(text)[:-1]:
        at += len(text[first:last].encode(errors="surrogatepass"))
        yield at, _LINE + _lead_in(data, at) if text[last - 1] == "\n" else _SENTENCE


def _lead_in(data: bytes, at: int) -> float:
    line = data[max(0, at - 2 * _LABEL_BYTES) : at].rstrip().rpartition(b"\n")[2]
    return _LEAD_IN if line.endswith(b":") or (len(line) < _LABEL_BYTES and line.endswith(b"**")) else 0.0


def _line_breaks(data: bytes, block: Block) -> Iterator[Break]:
    if block.end - block.start > WHOLE:
        for found in _NEWLINES.finditer(data, block.rows or block.start, block.end - 1):
            if not (block.rows and _WITHIN_A_ROW.match(data, found.end())):
                yield found.end(), _LINE if len(found[0]) > 1 else _SENTENCE


def _table(data: bytes, block: Block) -> Table:
    # Cells are often padded to their column's width.
    header = re.sub(r"([-=])\1{3,}", r"\1\1\1", re.sub(r"[ \t]+", " ", text_of(data[block.start : block.rows])))
    return Table(block.rows, block.end, carried(header.strip()))


def _nested(data: bytes, headings: Sequence[Heading]) -> list[Span]:
    ends, trails = [len(data)] * len(headings), []
    above: list[int] = []
    for index, heading in enumerate(headings):
        while above and (headings[above[-1]].level >= heading.level or len(above) == _DEEPEST):
            ends[above.pop()] = heading.start
        above.append(index)
        trails.append(tuple(headings[parent].name for parent in above))
    return [
        Span(start, start, body, end, trail, "heading", f"{'#' * len(trail)} {name}"[:SIGNATURE_CHARS])
        for (start, body, _, name), end, trail in zip(headings, ends, trails, strict=True)
    ]


def _title(headings: Sequence[Heading]) -> str:
    """The first heading, if it stands near the top and outranks all the others."""
    if headings and headings[0].start < WHOLE and all(other.level > headings[0].level for other in headings[1:]):
        return headings[0].name
    return ""


def _main_names(headings: Sequence[Heading], title: str) -> list[str]:
    by_rank = sorted(headings, key=lambda heading: heading.level)[:40]
    return list(dict.fromkeys(heading.name for heading in by_rank if heading.name != title))
