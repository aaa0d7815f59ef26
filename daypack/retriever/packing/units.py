"""Chunks cut into the smallest pieces that still make sense: sentences, table rows and statements."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from daypack.retriever.packing.statements import statement_starts
from daypack.text.hits import Ranked
from daypack.text.kinds import TABLES, extension_of
from daypack.text.sentences import sentence_spans

BYTES_A_TOKEN = 4.5

# A "sentence" longer than this has lost its punctuation, and is cut at a clause or a space.
_SENTENCE_BYTES = 500
# A row, statement or fenced example means little in parts, so it is cut only past this.
_LONGEST_BLOCK = 2_000
_LONGEST_HEAD = 300
_LONGEST_LEAD_IN = 40
# More headings or lead-ins in a row than this are the text itself: an agenda, a form, a glossary.
_LONGEST_CHAIN = 6
_HEADING_MARK = re.compile(r"(?:#{1,6}|={1,6}) ")
_FRONT_MATTER = re.compile(r"---\n(?:.+\n){1,30}?---\n+")
_FENCE = re.compile(r"^[ \t]*(```|~~~).*\n(?:.*\n)*?(?:[ \t]*\1.*|.*\Z)\n*", re.MULTILINE)
_TABLE_RULE = re.compile(r"[ \t]*\|[ \t:|]*+-[-: \t|]*\s*\Z")
_LINE = re.compile(r"^(?=.*\S)", re.MULTILINE)
_CELL = re.compile(r"[^\t,;|\s][^\t,;|]*")
_LATER_BRANCH = re.compile(r"\s*(?:else|elif|elsif|except|catch|rescue|finally)\b")
_NAMING = re.compile(r"""\s*["']?(?:name|title)["']?\s*:""", re.IGNORECASE)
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
    before: "Unit | None" = field(default=None, repr=False)
    after: "Unit | None" = field(default=None, repr=False)
    section: str = ""
    # The header of its table or the signature of its definition.
    under: str = ""
    # It is a heading, a table's header or a signature.
    heading: bool = False
    # It may not be shown without these: the text below a heading, the line that opens its block, a constant.
    needs: "Sequence[Unit]" = field(default=(), repr=False)
    # Its chunk's score, or that of a copy that ranked higher.
    score: float = 0.0
    # The unit that says the same and stands in for this one.
    original: "Unit | None" = field(default=None, repr=False)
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
    for units in chunks:
        kind = units[0].item.kind
        if kind == "prose":
            _tie_lead_ins(units)
        if kind != "code":
            _tie_headings(units)
            _tie_rows(units)
        if kind == "data" and not units[-1].under:
            tie_blocks(units)
            _tie_records(units)
    _break_chains([unit for units in chunks for unit in units])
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


def tie_blocks(units: Iterable[Unit]) -> None:
    """Each line needs the one that opens its block, going by indentation: a `raise` means little without its `if`."""
    opened: list[tuple[int, Unit]] = []
    for unit in units:
        # With a long comment above it a signature costs too much, and `under` shows it bare instead.
        if unit.heading and unit.size > _LONGEST_HEAD:
            continue
        indent = indent_of(unit)
        sibling = None
        while opened and opened[-1][0] >= indent:
            sibling = opened.pop()[1]
        if sibling and _LATER_BRANCH.match(unit.text):
            unit.needs = (*unit.needs, sibling)
        elif opened:
            unit.needs = (*unit.needs, opened[-1][1])
        opened.append((indent, unit))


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
    if item.kind == "prose":
        front = _FRONT_MATTER.match(text) if item.position == 0 else None
        starts = [0, *_prose_starts(text, front.end())] if front else _prose_starts(text, 0)
    else:
        starts = _within(text, statement_starts(text) if item.kind == "code" else _row_starts(text), _LONGEST_BLOCK)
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


def _tie_headings(units: Sequence[Unit]) -> None:
    """A heading needs the text below it. A chunk can hold several, and its section names only the main one."""
    chunk = units[0].item.chunk
    if not chunk.names:
        return
    trail = chunk.section.split(" > ")
    section = chunk.section
    if trail[-1] in chunk.names:
        section = units[0].before.section if units[0].before else ""
    found = False
    for unit in units:
        if name := _heading_name(unit, chunk.names):
            unit.heading = found = True
            unit.needs = (unit.after,) if unit.after else ()
            section = " > ".join(trail[: trail.index(name) + 1]) if name in trail else name
        unit.section = section
    if not found:
        for unit in units:
            unit.section = chunk.section


def _heading_name(unit: Unit, names: Sequence[str]) -> str:
    """Which of `names` the unit is the heading for. A name lacks its heading's marks, links and emphasis."""
    line = unit.text.strip().partition("\n")[0]
    if line in names:
        return line
    if not _HEADING_MARK.match(line):
        return ""
    letters = squeezed(line[:400])
    return max((name for name in names if letters.startswith(squeezed(name))), key=len, default="")


def _tie_lead_ins(units: Sequence[Unit]) -> None:
    """A passage should not end on "For example:" or "**Note**"."""
    for unit in units:
        if unit.after and unit.size < _LONGEST_LEAD_IN and unit.text.rstrip().endswith((":", "：", "**")):
            unit.needs = (unit.after,)


def _break_chains(units: Sequence[Unit]) -> None:
    """Where each unit needs the next, none could be shown unless all of them fitted."""
    chain = 0
    for unit in reversed(units):
        chain = chain + 1 if unit.needs == (unit.after,) else 0
        if chain > _LONGEST_CHAIN:
            unit.needs, chain = (), 0


def _tie_records(units: Sequence[Unit]) -> None:
    """A lone "{" does not say which record it opens, so it needs the line that names it, or else its first."""
    fields: dict[Unit, list[Unit]] = defaultdict(list)
    for unit in units:
        if unit.needs and unit.needs[-1].text.strip() in ("{", "-"):
            fields[unit.needs[-1]].append(unit)
    for opener, lines in fields.items():
        # The file's outermost braces hold no record.
        if opener.line > 1:
            opener.needs = (*opener.needs, next((line for line in lines if _NAMING.match(line.text)), lines[0]))


def _tie_rows(units: Sequence[Unit]) -> None:
    """Give each row its table's header. The header alone says nothing, so it needs the first row."""
    item = units[0].item
    header = item.chunk.header
    if extension_of(item.path) in TABLES or (header and not header.lstrip().startswith("|")):
        for unit in units:
            if not header and len(_CELL.findall(unit.text)) > 1:
                header, unit.heading, unit.needs = unit.text.strip(), True, (unit.after,) if unit.after else ()
            unit.under = header
        return
    for unit in units if "|" in item.chunk.text else ():
        if not unit.text.lstrip().startswith("|"):
            header = ""
        elif (above := unit.before) and _TABLE_RULE.match(unit.text):
            above.under = header = (above.text + unit.text).strip()
            above.heading = unit.heading = True
            above.needs, unit.needs = (unit,), (above, unit.after or above)
        unit.under = header
