"""The text of a web page as a person reads it, and the lines of the file that each piece came from."""

import re
from collections.abc import Callable
from functools import partial

import turbohtml
from turbohtml import Comment, Element, Node, Text

from daypack.indexers.readers import markdown, scripts
from daypack.indexers.readers.html_drawn import Markers, words_for
from daypack.indexers.readers.html_unread import left_out
from daypack.text.documents import Readable

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_LISTS = frozenset({"ul", "ol", "menu"})
_BLOCKS = frozenset(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure "  # noqa: SIM905
    "footer form header hgroup hr legend main p section summary table td th tr".split()
)
_SCRIPTS = {"sup": scripts.RAISED, "sub": scripts.LOWERED}
_ALIGNED = re.compile(r"vertical-align: ?(su[pb])")
_WORDS = re.compile(r"\S(?:.*\S)?", re.DOTALL)
# Browsers allow 1,000, which would let a few bytes of markup fill a row with empty cells.
_WIDEST_SPAN = 50
# Only in that many columns, for the same reason.
_TALLEST_SPAN = 65_534

# What is left to do, last first: a node to visit, or something to do when an element closes.
_Step = Node | Callable[[], None]


def html_to_text(html: str) -> str:
    return read_html(html)[1].text


def read_html(html: str) -> tuple[str, Readable]:
    """A page's title, and its readable text in Markdown. Nothing that the page links to is opened."""
    page = turbohtml.parse(html, source_locations=True)
    named = page.select_one("head > title")
    title = markdown.one_line(markdown.clean(named.text)) if named else ""
    writer = _Writer(frozenset(left_out(page)), 1)
    lines = writer.write(page)
    if not lines and named and title:
        lines = [(markdown.heading(1, title), named.source_line or 1, named.source_line or 1)]
    end = html.count("\n", 0, len(html) - 1) + 1
    origins = tuple((min(first, last, end), min(max(first, last), end)) for _, first, last in lines)
    return title, Readable(markdown.clean("".join(text + "\n" for text, _, _ in lines)), origins)


class _Writer:
    """Walks a tree without recursion, following the file's line as it goes."""

    def __init__(self, left_out: frozenset[Element], line: int) -> None:
        self.left_out = left_out
        self.line = line
        self.lines: list[tuple[str, int, int]] = []
        # The line being written: its pieces, its Markdown marker, and the file's lines that its words span.
        self.pieces: list[str] = []
        self.marker = ""
        self.span: tuple[int, int] | None = None
        # Inside a struck element, the first of the pieces that it holds.
        self.struck_from: int | None = None
        self.lists: list[Markers] = []
        self.in_cell = False

    def write(self, root: Node) -> list[tuple[str, int, int]]:
        steps: list[_Step] = self._inside(root)[::-1]
        while steps:
            step = steps.pop()
            if isinstance(step, Element):
                steps += reversed(self._open(step))
            elif isinstance(step, Text):
                self._add(step.data)
                self.line += step.data.count("\n")
            elif isinstance(step, Comment):
                self.line += step.data.count("\n")
            elif callable(step):
                step()
        self._end_line()
        return self.lines[:-1] if self.lines and not self.lines[-1][0] else self.lines

    def _open(self, element: Element) -> list[_Step]:
        tag, location = element.tag, element.source_location
        if location:
            self.line = location.start_tag.end_line
        close = partial(self._close, element)
        if element in self.left_out:
            self.line += element.text.count("\n")
            return [close]
        if (words := words_for(element)) is not None:
            self._add(words)
            self.line += element.text.count("\n")
            return [close]
        if tag == "input" and (element.attr("type") or "").lower() in ("checkbox", "radio"):
            self._add_box("[x]" if "checked" in element.attrs else "[ ]")
        elif tag == "br":
            self._add(" ") if self.marker.startswith("#") else self._end_line()
        elif tag == "pre" and not self.in_cell:
            self._code(element)
            return [close]
        elif tag == "table" and _holds_data(element):
            self._table(element)
            return [close]
        elif tag in _HEADINGS and not self.in_cell:
            self._end_block(blank=True)
            self.marker = "#" * _HEADINGS[tag] + " "
            return [*self._inside(element), partial(self._end_item, blank=True), close]
        elif tag in _LISTS:
            self._end_block()
            self.lists.append(Markers(element))
            return [*self._inside(element), self._end_list, close]
        elif tag == "li":
            self._start_item(element)
            return [*self._inside(element), self._end_item, close]
        elif brackets := _script(element):
            # Not through `_add`, since the brackets are no words.
            self.pieces.append(brackets[0])
            return [*self._inside(element), lambda: self.pieces.append(brackets[1]), close]
        elif (tag in _BLOCKS or tag in _HEADINGS) and not self.marker.startswith("#"):
            self._end_block()
            return [*self._inside(element), self._end_block, close]
        return [*self._inside(element), close]

    def _inside(self, node: Node) -> list[_Step]:
        if self.struck_from is None and isinstance(node, Element) and _is_struck(node) and node.text.strip():
            self.struck_from = len(self.pieces)
            return [*node.children, self._strike]
        return list(node.children)

    def _strike(self, resume_at: int | None = None) -> None:
        """Line by line, since Markdown's marks cannot reach over blocks."""
        if (start := self.struck_from) is not None:
            self.pieces[start:] = [_WORDS.sub(r"~~\g<0>~~", "".join(self.pieces[start:]))]
            self.struck_from = resume_at

    def _add_box(self, box: str) -> None:
        if self.marker and not self.span and not self.marker.endswith("] "):
            self.marker += f"{box} "
        else:
            # One that has neither words beside it nor a cell is a switch for the site's menu or theme.
            (self._add if self.in_cell else self.pieces.append)(f" {box} ")

    def _close(self, element: Element) -> None:
        if (location := element.source_location) and location.end_tag:
            self.line = location.end_tag.end_line

    def _add(self, text: str) -> None:
        self.pieces.append(text)
        if words := _WORDS.search(text):
            first = self.span[0] if self.span else self.line + text.count("\n", 0, words.start())
            self.span = first, self.line + text.count("\n", 0, words.end())

    def _end_line(self) -> None:
        self._strike(resume_at=0)
        if self.span:
            text = markdown.one_line(scripts.written("".join(self.pieces)))
            text = self.marker + text if self.marker or self.in_cell else markdown.paragraph(text)
            self.lines.append((text, *self.span))
            self.marker = ""
        self.pieces, self.span = [], None

    def _end_block(self, blank: bool = False) -> None:
        self._end_line()
        if (blank or not self.lists) and self.lines and self.lines[-1][0]:
            self.lines.append(("", self.lines[-1][2], self.lines[-1][2]))

    def _start_item(self, item: Element) -> None:
        self._end_line()
        self.marker = "  " * min(len(self.lists) - 1, 8) + (self.lists[-1].take(item) if self.lists else "-") + " "

    def _end_item(self, blank: bool = False) -> None:
        self._end_block(blank)
        self.marker = ""

    def _end_list(self) -> None:
        self.lists.pop()
        self._end_block()

    def _code(self, element: Element) -> None:
        self._end_block(blank=True)
        text = "".join(
            node.data if isinstance(node, Text) else "\n" * (isinstance(node, Element) and node.tag == "br")
            for node in element.descendants
        ).replace("\r", "")
        opened = self.line
        self.line += text.count("\n")
        self._close(element)
        # Counted back from the end tag, because the parser drops a line end that follows the start tag.
        first = self.line - text.lstrip("\n").count("\n") - 1
        for line, written in enumerate(markdown.code(text).split("\n") if text.strip() else [], first):
            origin = min(max(line, opened), self.line)
            self.lines.append((written, origin, origin))
        self._end_block(blank=True)

    def _table(self, table: Element) -> None:
        self._end_block(blank=True)
        rows: list[list[str]] = []
        spans: list[tuple[int, int]] = []
        # Column to the last row that a cell from above covers, and what stands there.
        covered: dict[int, tuple[int, str]] = {}
        group = None
        for row in table.select("caption, tr"):
            if row in self.left_out:
                continue
            if row.parent != group:
                # A span ends with its head or body.
                covered, group = {}, row.parent
            cells: list[str] = []
            origins: list[int] = []
            for cell in [row] if row.tag == "caption" else row.select("td, th"):
                while (above := covered.get(len(cells))) and above[0] >= len(rows):
                    cells.append(above[1])
                lines = self._cell_lines(cell)
                column, text = len(cells), " ".join(text for text, _, _ in lines)
                cells += [text, *[""] * (_span(cell, "colspan", _WIDEST_SPAN) - 1)]
                if (height := _span(cell, "rowspan", _TALLEST_SPAN if column < _WIDEST_SPAN else _WIDEST_SPAN)) > 1:
                    last = len(rows) + height - 1
                    covered |= dict.fromkeys(range(column, min(len(cells), _WIDEST_SPAN)), (last, ""))
                    covered[column] = last, markdown.Merged(text)
                origins += [line for _, first, last in lines for line in (first, last)]
            while origins and (above := covered.get(len(cells))) and above[0] >= len(rows):
                cells.append(above[1])
            rows.append(cells)
            spans.append((min(origins, default=self.line), max(origins, default=self.line)))
        self.lines += [(text, *spans[index]) for index, text in markdown.table_lines(rows)]
        self._end_block(blank=True)

    def _cell_lines(self, cell: Element) -> list[tuple[str, int, int]]:
        location = cell.source_location
        writer = _Writer(self.left_out, location.start_tag.end_line if location else self.line)
        writer.in_cell = True
        lines = [] if cell in self.left_out else writer.write(cell)
        self.line = writer.line
        return lines


def _script(element: Element) -> tuple[str, str] | None:
    """Word processors and mail programs often write a styled span for a superscript."""
    aligned = _ALIGNED.search(element.attr("style") or "") if element.tag == "span" else None
    return _SCRIPTS.get(aligned[1] if aligned else element.tag)


def _is_struck(element: Element) -> bool:
    if element.tag in ("del", "s", "strike") or "line-through" in (element.attr("style") or ""):
        return True
    # A table's rows are not walked, so their cells answer for them.
    return element.tag == "td" and isinstance(element.parent, Element) and _is_struck(element.parent)


def _holds_data(table: Element) -> bool:
    """Older pages and most email use tables for layout. Those are read as ordinary blocks."""
    if table.attr("role") == "presentation" or not table.select_one("tr > * + *"):
        return False
    return not table.select_one("table") and bool(table.select_one("th") or not table.select_one("h1, h2, h3, pre"))


def _span(cell: Element, name: str, most: int) -> int:
    value = (cell.attr(name) or "").strip()[:9]
    if (name, value) == ("rowspan", "0"):
        return most
    return min(max(int(value), 1), most) if value.isdecimal() else 1
