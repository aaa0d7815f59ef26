"""Finding the headings, code blocks and tables of Markdown, reStructuredText, AsciiDoc, Org and plain text.

Chunks need offsets and only this much of each syntax, so one scan by regular expression does: a full Markdown parser
is over ten times slower. Every pattern is anchored to a line's start, which keeps the scan linear.
"""

import html
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from daypack.indexers.chunkers.structure import NAME_CHARS, line_end, one_line, text_of


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    name: str


class Block(NamedTuple):
    """Lines that are not sentences. In a table, `rows` is where the header ends."""

    start: int
    end: int
    rows: int = 0


Scanner = Callable[[bytes, int], Iterator[Heading | Block]]

_FRONT_MATTER = re.compile(
    rb"(---|\+\+\+)[ \t]*\n(?=[\w\"'#\x80-\xff])(?:[^\n]*\n){1,300}?(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
_DECLARED_TITLE = re.compile(rb"^(?:title[ \t]*[:=]|#\+(?i:title):)[ \t]*[\"']?([^\n]{1,400}?)[\"']?$", re.M)

_MARKDOWN = re.compile(
    rb"^(?:[ \t]*+(?:(?:[-*+]|\d{1,3}\.) )?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+(?![^\n]*~))"
    rb"| {0,3}(?P<marks>#{1,6})[ \t](?P<name>[^\n]*)"
    rb"| {0,3}(?P<underline>={2,}+|-{2,}+)[ \t]*+$"
    rb"|(?P<rule>[ \t]*+\|?[ \t]*+:?-++:?[ \t]*+\|[-:| \t]*+$)"
    rb"|(?P<comment><!--))",
    re.M,
)
_PIPED_ROWS = re.compile(rb"(?:[^\n|]*+\|[^\n]*+\n?)*+")
_NOT_A_TITLE = re.compile(rb"\s*(?:[-*+>|<]\s|\d+\.\s|$)|\s{4}")
_INLINE = re.compile(
    r"\\(?P<escaped>[^\w\s])|(?P<ticks>`+)(?P<code>.+?)(?P=ticks)|!\[[^\]]*\]\([^)]*\)"
    r"|\[(?P<link>(?:[^\[\]]|\[[^\]]*\])*)\](?:\([^)]*\)|\[[^\]]*\])"
    r"|</?(?:a|span|img|br|b|i|em|strong|code|small|sup|sub|div|kbd|Badge)\b[^>]*>|\{(?:/\* *)?#[^}]*\}|<!--.*?-->"
    r"|(?<!\w)(?P<stars>\*{1,3})(?P<stressed>[^\s*].*?)(?P=stars)|\s#+\s*$"
)

_UNDERLINE = re.compile(rb"^(?P<mark>[=\-~^\"'`#*+_:.])(?P=mark)++[ \t]*+$", re.M)
# The header of a grid, a simple table and a list table. Each has a pattern for its rows, under the same name.
_HEADER = re.compile(
    rb"^(?:(?P<grid>[ \t]*+\+-[-+]*+\n(?:[ \t]*+(?:\||\+-).*+\n){1,8}+[ \t]*+\+=[=+]*+\n)"
    rb"|(?P<simple>(?P<margin>[ \t]*+)=++(?: ++=++)++\n(?:.++\n){1,4}?[ \t]*+=++(?: ++=++)++\n(?=(?P=margin).))"
    rb"|[ \t]++:header-rows: *+1\n(?:[ \t]++:.*+\n){0,9}+\n++"
    rb"(?P<list>(?P<indent>[ \t]++)\* .*+\n(?:(?P=indent)[ \t].*+\n){1,40}+))",
    re.M,
)
_ROWS = {
    "grid": rb"(?:[ \t]*+[|+].*+\n?)*+",
    "simple": rb"(?:(?![ \t]*+=++ ++=).*+\n)*+[ \t]*+=.*+\n?",
    "list": rb"(?:\n*+(?:[ \t]{%d}| *+\t).++\n?)*+",
}
_ROLE = re.compile(r":[\w:-]+:`[~!]?([^`<]*)(?:<[^`]*)?`|``(.+?)``")

_ASCIIDOC = re.compile(
    rb"^(?:(?P<marks>={1,6}|#{1,6})[ \t](?P<name>[^\n]*)|(?P<fence>-{4,}+|\.{4,}+|/{4,}+|\+{4,}+|```|\|===+)\w*+$)",
    re.M,
)
_ORG = re.compile(
    rb"^(?:(?P<marks>\*++) (?P<name>[^\n]*)|[ \t]*+(?i:#\+begin_(?P<block>src|example|export|comment))"
    rb"|[ \t]*+\|-[-+|]*+[ \t]*+$)",
    re.M,
)
_ORG_EXTRAS = re.compile(r"^(?:TODO|DONE) +|\[#[A-C]\]|\s:[\w@:]+:\s*$|\[\[[^\]]*\]\[|\]\]")


def front_matter_end(data: bytes) -> int:
    found = _FRONT_MATTER.match(data)
    return found.end() if found else 0


def declared_title(head: bytes) -> str:
    """The title that front matter or an Org keyword gives."""
    found = _DECLARED_TITLE.search(head)
    return one_line(text_of(found[1]), NAME_CHARS) if found else ""


def plain(markdown: str) -> str:
    """A short piece of Markdown without its escapes, anchors, link targets and emphasis."""

    def shown(found: re.Match[str]) -> str:
        return found["escaped"] or found["code"] or plain(found["link"] or found["stressed"] or "")

    return _INLINE.sub(shown, markdown) if markdown else ""


def scan_markdown(data: bytes, at: int) -> Iterator[Heading | Block]:
    # `at` is also the end of the last mark, which the line above an underline may not reach back into.
    while found := _MARKDOWN.search(data, at):
        start, end = found.start(), line_end(data, found.start())
        above = data.rfind(b"\n", 0, max(start - 1, 0)) + 1
        if fence := found["fence"]:
            end = _closed_by(rb"[ \t]*+%b%b*+[ \t]*+$" % (fence[:40], fence[:1]), data, end)
            yield Block(start, end)
        elif found["comment"]:
            close = data.find(b"-->", start)
            end = line_end(data, close) if close >= 0 else len(data)
        elif found["marks"]:
            yield Heading(start, end, len(found["marks"]), _markdown_name(found["name"]))
        elif above < at or above == start:
            pass
        elif found["rule"]:
            yield (table := _piped_table(data, above, end))
            end = table.end
        elif _opens_paragraph(data, above, at) and not _NOT_A_TITLE.match(data[above:start]):
            yield Heading(above, end, 1 if b"=" in found["underline"] else 2, _markdown_name(data[above:start]))
        at = end


def scan_underlined(data: bytes, at: int) -> Iterator[Heading | Block]:
    """reStructuredText, whose titles are also how people head plain text."""
    marks: list[Heading | Block] = [*_underlined_titles(data, at), *_ruled_tables(data, at)]
    for mark in sorted(marks, key=lambda mark: mark.start):
        if mark.start >= at:
            yield mark
            at = mark.end


def _ruled_tables(data: bytes, at: int) -> Iterator[Block]:
    # Most plain text has none, and these searches are far quicker than the pattern's.
    if b"+=" not in data and b"= =" not in data and b"=  " not in data and b":header-rows:" not in data:
        return
    while found := _HEADER.search(data, at):
        kind, at = next(kind for kind in _ROWS if found[kind]), found.end()
        pattern = _ROWS[kind] % len(found["indent"]) if kind == "list" else _ROWS[kind]
        if (rows := re.compile(pattern).match(data, at)) and rows.end() > at:
            yield Block(found.start(kind), rows.end(), at)
            at = rows.end()


def _underlined_titles(data: bytes, at: int) -> Iterator[Heading]:
    """Styles rank in order of first use."""
    levels: dict[tuple[bytes, bool], int] = {}
    for found in _UNDERLINE.finditer(data, at):
        start = data.rfind(b"\n", 0, max(found.start() - 1, 0)) + 1
        line, underline = data[start : found.start()], found[0].rstrip()
        name = text_of(line[: 4 * NAME_CHARS]).strip()
        if start < at or not any(map(str.isalnum, name)) or len(underline) < min(len(name), 4):
            continue
        over = start - len(underline) - 1
        overlined = over >= at and data.startswith(underline + b"\n", over)
        if overlined or (_opens_paragraph(data, start, at) and not line[:1].isspace() and underline != b"```"):
            at = line_end(data, found.start())
            level = levels.setdefault((found["mark"], overlined), len(levels) + 1)
            name = one_line(_ROLE.sub(lambda role: role[1] or role[2] or "", name), NAME_CHARS)
            yield Heading(over if overlined else start, at, level, name)


def scan_asciidoc(data: bytes, at: int) -> Iterator[Heading | Block]:
    while found := _ASCIIDOC.search(data, at):
        start, at = found.start(), line_end(data, found.start())
        if fence := found["fence"]:
            rows = line_end(data, at) if fence.startswith(b"|") else 0
            at = _closed_by(re.escape(fence[:40]) + rb"[-./+=]*+$", data, at)
            yield Block(start, at, rows)
        else:
            yield Heading(start, at, len(found["marks"]), _markdown_name(found["name"].rstrip(b"= ")))


def scan_org(data: bytes, at: int) -> Iterator[Heading | Block]:
    while found := _ORG.search(data, at):
        start, end = found.start(), line_end(data, found.start())
        if found["marks"]:
            name = _ORG_EXTRAS.sub("", text_of(found["name"][: 4 * NAME_CHARS]))
            yield Heading(start, end, len(found["marks"]), one_line(name, NAME_CHARS))
        elif found["block"]:
            end = _closed_by(rb"[ \t]*+(?i:#\+end_%b)" % found["block"], data, end)
            yield Block(start, end)
        elif at <= (above := data.rfind(b"\n", 0, max(start - 1, 0)) + 1) < start and b"|" in data[above:start]:
            yield (table := _piped_table(data, above, end))
            end = table.end
        at = end


def _markdown_name(source: bytes) -> str:
    return one_line(html.unescape(plain(text_of(source[: 4 * NAME_CHARS]))), NAME_CHARS)


def _closed_by(line: bytes, data: bytes, at: int) -> int:
    """The end of the next line that matches. A block that is never closed runs to the end of the text."""
    found = re.compile(b"^" + line, re.M).search(data, at)
    return line_end(data, found.start()) if found else len(data)


def _piped_table(data: bytes, start: int, rows: int) -> Block:
    found = _PIPED_ROWS.match(data, rows)
    return Block(start, found.end() if found else rows, rows)


def _opens_paragraph(data: bytes, line: int, last_mark_end: int) -> bool:
    return line == last_mark_end or not data[data.rfind(b"\n", 0, line - 1) + 1 : line].strip()
