"""The lines of printed pages, and which of them are running lines or watermarks. Lengths are in points, y upward."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

# PDFium's stand-in for a hyphen that ends a line in the middle of a word.
BREAK = "\x02"

# The share of a page's height, at its top and at its bottom, where a running line can stand.
_MARGIN = 0.13
# LaTeX sets a bare page number well inside that.
_NUMBER_MARGIN = 0.2
# A number that may be the page's: any but one in the middle of a sentence.
_NUMBER = re.compile(r"(?<!\d)\d{1,6}+(?! [a-z]+ [a-z])")
_PAGE_WORD = re.compile(
    r"(?:\b(?:page|pg|pp?|seite|s|p[aá]g(?:ina)?|sid[ae]|sivu|str(?:ona|ana|ánka)?|sayfa|oldal|halaman|trang|sheet|slide"
    r"|стр(?:аница)?|с|σελίδα|صفحة|עמוד)|第|หน้า|페이지)[.:]? ?$",
    re.IGNORECASE,
)
_PAGE_COUNT = re.compile(r" ?(?:(?:/|of|von|de|sur|di|van|av|из) ?\d{1,4}\W*$|页|頁|ページ|페이지|쪽)")
_DIVIDER = re.compile(r"[\t|•·]| [-–—/] ")
_DIGITS = re.compile(r"\d+")
# An extract or a second volume starts at a later page, but so does a run of invoices.
_LATEST_START = 3
# How many times the body's size a watermark is, at least, when it is diagonal and when it is level.
_DIAGONAL_MARK, _LEVEL_MARK = 2, 3
# Each one that may be level is compared with all the lines of its page.
_MOST_MARKS = 20
_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:/|of) ?\d{1,4})?\W*", re.IGNORECASE)


class Cell(Struct, frozen=True):
    """Words of one line with no wide gap between them."""

    text: str
    left: float
    right: float


class Line(Struct, frozen=True):
    cells: list[Cell]
    y: float
    size: float
    is_bold: bool = False
    is_monospaced: bool = False
    is_diagonal: bool = False

    @property
    def text(self) -> str:
        return " ".join([cell.text for cell in self.cells])

    @property
    def left(self) -> float:
        return self.cells[0].left

    @property
    def right(self) -> float:
        return self.cells[-1].right

    @property
    def width(self) -> float:
        return self.right - self.left


class Field(Struct, frozen=True):
    """A value that was filled in, and its box."""

    text: str
    left: float
    right: float
    bottom: float
    top: float


class Page(Struct, frozen=True):
    lines: list[Line]
    bottom: float
    top: float
    # The level and title of each bookmark that points here.
    bookmarks: list[tuple[int, str]]
    # It has an image and no text: a scan, most likely.
    is_picture: bool
    fields: list[Field]


def body_size(pages: Sequence[Page]) -> float:
    """The type size that most of the text is set in."""
    characters: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            characters[line.size] += len(line.text)
    return max(characters, key=characters.__getitem__, default=0.0)


def without_watermarks(pages: Sequence[Page], size: float) -> Iterator[tuple[Page, str]]:
    """Each page less its watermark, and the mark's words unless the page before had them: "VOID" is worth knowing."""
    large = [(line, page) for page in pages for line in page.lines if line.size >= _LEVEL_MARK * size]
    seen = Counter(_place(line) for line, _ in large)
    repeated = {place for place, count in seen.most_common(_MOST_MARKS) if count > max(len(pages) / 2, 1)}
    # A form's heading is repeated too, but it is never printed over the text.
    level = {_place(line) for line, page in large if _place(line) in repeated and _covers_text(line, page)}

    def is_mark(line: Line) -> bool:
        return line.size > _DIAGONAL_MARK * size and (line.is_diagonal or _place(line) in level)

    before = ""
    for page in pages:
        words = " ".join(dict.fromkeys(line.text for line in page.lines if is_mark(line)))
        yield replace(page, lines=[line for line in page.lines if not is_mark(line)]), "" if words == before else words
        before = words


def _place(line: Line) -> tuple[str, int]:
    return line.text, round(line.y)


def _covers_text(mark: Line, page: Page) -> bool:
    behind = (line for line in page.lines if line.size < mark.size and 0 < line.y - mark.y < 0.7 * mark.size)
    return any(cell.left < mark.right and mark.left < cell.right for line in behind for cell in line.cells)


def without_running_lines(pages: Sequence[Page], size: float) -> list[list[Line]]:
    """Each page's lines, less the blocks in its margins that other pages repeat, page numbers aside."""
    margins = [list(_in_margins(page, size)) for page in pages]
    seen: Counter[tuple[int, str]] = Counter()
    for index, (page, blocks) in enumerate(zip(pages, margins, strict=True)):
        seen.update({form for block in blocks for line in block for form in _forms(line, page, index)})
    for form in _changing(line for blocks in margins for block in blocks for line in block):
        del seen[form]
    enough = 2 if len(pages) <= 4 else 3
    kept = []
    for index, (page, blocks) in enumerate(zip(pages, margins, strict=True)):
        running = set()
        for block in blocks:
            repeated = [line for line in block if any(seen[form] >= enough for form in _forms(line, page, index))]
            running |= {id(line) for line in repeated if repeated == block or _PAGE_NUMBER.fullmatch(line.text)}
        body = [line for line in page.lines if id(line) not in running]
        # A page's only words are its content, whatever they look like.
        kept.append(body or [line for line in page.lines if not _PAGE_NUMBER.fullmatch(line.text)])
    return kept


def _in_margins(page: Page, size: float) -> Iterator[list[Line]]:
    """The outermost lines, where a gap sets them apart. A table's repeated header has no such gap, and stays."""
    for edge in (page.top, page.bottom):
        lines = sorted(page.lines, key=lambda line: abs(edge - line.y))
        for at, line in enumerate(lines[:6]):
            reach = (_NUMBER_MARGIN if _PAGE_NUMBER.fullmatch(line.text) else _MARGIN) * (page.top - page.bottom)
            if abs(edge - line.y) > reach or line.size > 1.25 * size:
                break
            if at + 1 == len(lines) or abs(lines[at + 1].y - line.y) > 2 * line.size:
                yield lines[: at + 1]
                break


def _changing(lines: Iterable[Line]) -> Iterator[tuple[int, str]]:
    """Lines whose figures differ from most pages to the next, as a total does. Those that agree do so by chance."""
    slots = defaultdict(list)
    for line in lines:
        slots[round(line.y / 4), _DIGITS.sub("0", line.text)].append(line.text)
    for (height, _), texts in slots.items():
        if 2 * sum(text != following for text, following in pairwise(texts)) >= len(texts):
            yield from ((height, text) for text in texts)


def _forms(line: Line, page: Page, page_index: int) -> Iterator[tuple[int, str]]:
    """The line at its height: as it is, and with each number that may be the page's read as that."""
    height, text = round(line.y / 4), line.text
    yield height, text
    if _PAGE_NUMBER.fullmatch(text) and not _NUMBER.search(text):
        yield height, "\0"
    cells = "\t".join(cell.text for cell in line.cells)
    for number in list(_NUMBER.finditer(text))[:8]:
        before, after, start = cells[: number.start()], cells[number.end() :], int(number[0]) - page_index
        if _PAGE_NUMBER.fullmatch(text) or _numbers_a_page(before, after, start, 2 * line.y < page.top + page.bottom):
            yield height, f"{text[: number.start()]}\0{start}\0{text[number.end() :]}"


def _numbers_a_page(before: str, after: str, start: int, is_footer: bool) -> bool:
    """Whether a number that rises with the pages from `start` is theirs. That of "Invoice 1041" or "Week 2" is not."""
    if _PAGE_WORD.search(before[-12:]) or _PAGE_COUNT.match(after):
        return True
    is_alone = not (_DIVIDER.split(before)[-1] + _DIVIDER.split(after)[0]).strip(" -–—[]()")
    if start <= _LATEST_START:
        return is_alone or is_footer or not before
    # A journal's running head is a title, where a label is a word or two.
    return is_alone and len((before + after).split()) > 2 and not before.rstrip().endswith((":", "#", "."))
