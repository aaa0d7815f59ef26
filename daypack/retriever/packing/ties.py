"""What a unit may not be shown without, because alone it would say nothing, or something else."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from daypack.retriever.packing.units import Unit, squeezed
from daypack.text.kinds import TABLES, extension_of, rows_stand_apart

_LONGEST_LEAD_IN = 40
# More headings or lead-ins in a row than this are the text itself: an agenda, a form, a glossary.
_LONGEST_CHAIN = 6
_HEADING_MARK = re.compile(r"(?:#{1,6}|={1,6}) ")
_CELL = re.compile(r"[^\t,;|\s][^\t,;|]*")
_NAMING = re.compile(r"""\s*["']?(?:name|title)["']?\s*[:=]""", re.IGNORECASE)
_TABLE_RULE = re.compile(r"[ \t]*\|[ \t:|]*+-[-+: \t|]*\s*\Z")
# A comment may stand at the margin, whichever block it is in.
_INDENT = re.compile(r"^(?!#)([ \t]*+)\S", re.MULTILINE)
# A section or a document, in a file that has too many for each to be a chunk.
_PART = re.compile(r"\s*+(?:\[\[?\w[^\n,]*\]|---)\s*\Z")
_ANONYMOUS = re.compile(r"\s*+(?:\{|-|---|\[\[.+)\s*\Z")
_LONGEST_NAME = 120
_OPENS_A_COMMENT = re.compile(r"^[ \t]*+/\*", re.MULTILINE)
_ITEM = re.compile(r"\n*+([ \t]*+)(?:(?:[-*+•]|\d{1,3}[.)])\s|(?P<fence>```|~~~))")


def tie(chunks: Sequence[Sequence[Unit]]) -> None:
    """`chunks` are one file's, in order. Code is tied by `conditions`."""
    for units in chunks:
        kind = units[0].item.kind
        if kind == "prose":
            _tie_lead_ins(units)
        # Of data, only a workbook's sheets have headings among their lines.
        if kind == "prose" or (kind == "data" and units[0].item.chunk.place):
            _tie_headings(units)
        if kind != "code":
            _tie_rows(units)
        if kind == "data" and not units[-1].under:
            _tie_keys(units)
            _tie_records(units)
    everything = [unit for units in chunks for unit in units]
    _break_chains(everything)
    if everything and everything[0].item.kind == "prose":
        _tie_lists(everything)


def _tie_keys(units: Iterable[Unit]) -> None:
    """A setting needs the key or section that it is under, going by indentation."""
    opened: list[tuple[int, Unit]] = []
    for unit in units:
        indent = len(found[1]) if (found := _INDENT.search(unit.text)) else 0
        if not unit.section and _PART.match(unit.text):
            indent = -1
        while opened and opened[-1][0] >= indent:
            opened.pop()
        if opened:
            unit.needs = (*unit.needs, opened[-1][1])
        opened.append((indent, unit))


def tie_comments(units: Iterable[Unit]) -> None:
    """Code that is commented out needs the line that opens the comment."""
    opener = None
    for unit in units:
        if opener:
            unit.needs = (*unit.needs, opener)
        _, closed, rest = unit.text.rpartition("*/")
        if _OPENS_A_COMMENT.search(rest):
            opener = unit
        elif closed:
            opener = None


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


def _tie_lists(units: Sequence[Unit]) -> None:
    """An item or an example needs the sentence that leads to it, which may forbid it, and the item that it is under."""
    # Each with its indent. The sentence that leads to the list has -1.
    opened: list[tuple[int, Unit]] = []
    for unit in units:
        if not unit.before or unit.heading:
            opened = []
        if item := _ITEM.match(unit.text):
            while opened and opened[-1][0] >= len(item[1]):
                opened.pop()
            if opened:
                unit.needs = (*unit.needs, opened[-1][1])
            if not item["fence"]:
                opened.append((len(item[1]), unit))
        elif unit.before and (not unit.before.text.endswith("\n") or unit.text.startswith((" ", "\t"))) and opened:
            # More of the same item.
            unit.needs = (*unit.needs, opened[0][1]) if opened[0][0] < 0 else unit.needs
        else:
            opened = [(-1, unit)] if unit.text.rstrip().rstrip("*").endswith((":", "：")) else []


def _break_chains(units: Sequence[Unit]) -> None:
    """Where each unit needs the next, none could be shown unless all of them fitted."""
    chain = 0
    for unit in reversed(units):
        chain = chain + 1 if unit.needs == (unit.after,) else 0
        if chain > _LONGEST_CHAIN:
            unit.needs, chain = (), 0


def _tie_records(units: Sequence[Unit]) -> None:
    """A lone "{" does not say which record it opens, so it needs the line that names it, or its first short one."""
    fields: dict[Unit, list[Unit]] = defaultdict(list)
    for unit in units:
        if unit.needs and unit.size <= _LONGEST_NAME and _ANONYMOUS.match(unit.needs[-1].text):
            fields[unit.needs[-1]].append(unit)
    for opener, lines in fields.items():
        # The file's outermost braces hold no record.
        if opener.line > 1 or opener.text.strip() != "{":
            opener.needs = (*opener.needs, next((line for line in lines if _NAMING.match(line.text)), lines[0]))


def _tie_rows(units: Sequence[Unit]) -> None:
    """Give each row its table's header. The header alone says nothing, so it needs the first row."""
    item = units[0].item
    header = item.chunk.header
    if extension_of(item.path) in TABLES or rows_stand_apart(item.chunk.header):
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
