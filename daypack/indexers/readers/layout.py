"""From the lines of printed pages to Markdown: columns, tables, headings and paragraphs."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from statistics import median

from msgspec.structs import replace

from daypack.indexers.headers import is_name
from daypack.indexers.readers import markdown
from daypack.indexers.readers.filling import filled_in
from daypack.indexers.readers.pages import BREAK, Cell, Line, Page, body_size, without_running_lines, without_watermarks
from daypack.indexers.readers.runover import Table, carry_header
from daypack.indexers.readers.wrapping import UNSPACED, column_widths, mend_words, space, unwrap

# Type this much larger than the body's makes a short block a heading.
_HEADING_SIZE = 1.15
_HEADING_CHARS = 160
# Baselines further apart than this many times the page's usual spacing belong to different paragraphs.
_PARAGRAPH_GAP = 1.25
# A further table stands at least this many times the widest step between rows below the one before.
_TABLE_GAP = 1.4
# For a page that has filled values and no printed text.
_USUAL_SIZE = 10.0

_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)]*$")

_Rows = list[list[str]]


def lay_out(pages: Sequence[Page]) -> list[str]:
    """Each page's Markdown."""
    size = body_size(pages)
    unmarked = list(without_watermarks(pages, size))
    bodies = without_running_lines([page for page, _ in unmarked], size)
    styles = {
        (line.size, line.is_bold)
        for lines in bodies
        for line in lines
        if line.size >= _HEADING_SIZE * size or (line.is_bold and line.size >= size)
    }
    # Bookmarks are the author's own outline. Large and bold type speak only where there are none.
    has_bookmarks = any(page.bookmarks for page in pages)
    levels = {} if has_bookmarks else {style: level for level, style in enumerate(sorted(styles, reverse=True), 1)}
    texts = []
    unfinished: Table | None = None
    for (page, watermark), lines in zip(unmarked, bodies, strict=True):
        # Only now, or a name that is filled in at the top of every page would go as a running line.
        items = list(_untangle(filled_in(lines, page.fields, size or _USUAL_SIZE)))
        unfinished = carry_header(unfinished, items, page)
        texts.append(markdown.join([markdown.paragraph(watermark), _page(items, page.bookmarks, levels)]))
    return mend_words(texts)


def _page(
    content: list[Line | Table], bookmarks: Sequence[tuple[int, str]], levels: Mapping[tuple[float, bool], int]
) -> str:
    unplaced = {_key(title): (level, title) for level, title in bookmarks}
    blocks: list[str] = []
    placed_at = {}
    columns = column_widths([item for item in content if isinstance(item, Line)])
    for is_text, group in groupby(content, key=lambda item: isinstance(item, Line)):
        items = list(group)
        if not is_text:
            blocks += [markdown.table(item.rows) for item in items if isinstance(item, Table)]
            continue
        for block in _paragraphs([item for item in items if isinstance(item, Line)]):
            while block and (found := _bookmarked(block, unplaced)):
                key, start, end = found
                blocks.append(markdown.paragraph(unwrap(block[:start], columns)))
                placed_at[key] = len(blocks)
                blocks.append(markdown.heading(unplaced.pop(key)[0], unwrap(block[start:end], columns)))
                block = block[end:]
            text = unwrap(block, columns)
            level = levels.get((block[0].size, block[0].is_bold)) if block and _is_title(text) else None
            is_heading = level and all(line.is_bold == block[0].is_bold for line in block)
            blocks.append(markdown.heading(level, text) if level and is_heading else markdown.paragraph(text))
    # A bookmark whose title is not printed goes before the next one that is, or else at the top of its page.
    at = 0
    for level, title in reversed(bookmarks):
        at = placed_at.get(_key(title), at)
        if _key(title) in unplaced:
            blocks.insert(at, markdown.heading(level, title))
    return markdown.join(blocks)


def _is_title(text: str) -> bool:
    return len(text) <= _HEADING_CHARS and sum(map(str.isalpha, text)) > 1 and text[0] != "•" and text[-1] not in ".,;"


def _key(title: str) -> str:
    """A title without its numbering, case and punctuation, in which a bookmark and the printed heading differ."""
    return re.sub(r"^\d+(?=\D)", "", re.sub(r"\W", "", markdown.clean(title))).casefold()


def _bookmarked(block: Sequence[Line], titles: Mapping[str, object]) -> tuple[str, int, int] | None:
    for start in range(len(block) if titles else 0):
        for end in range(start + 1, min(start + 3, len(block)) + 1):
            if (key := _key("".join(line.text for line in block[start:end]))) in titles:
                return key, start, end
    return None


def _untangle(lines: Sequence[Line]) -> Iterator[Line | Table]:
    """Lines with wide gaps are a table's rows, or columns of prose that were drawn straight across the page."""
    at = 0
    while at < len(lines):
        end = _end_of_grid(lines, at)
        run, at = lines[at:end], end
        lefts = _columns(cell for line in run for cell in line.cells)
        if len(lefts) < 2 or sum(len(line.cells) > 1 for line in run) < 2:
            yield from run
            continue
        columns: list[list[Line]] = [[] for _ in lefts]
        for line in run:
            for cell in line.cells:
                columns[bisect_right(lefts, cell.left) - 1].append(replace(line, cells=[cell]))
        if all(map(_is_prose, columns)):
            yield from (line for column in columns for line in column)
        else:
            bands = [(left, max(line.right for line in column)) for left, column in zip(lefts, columns, strict=True)]
            yield Table(_rows(run, lefts), bands, run)


def _end_of_grid(lines: Sequence[Line], start: int) -> int:
    end, row, lowest = start + 1, lines[start], lines[start].y
    if len(row.cells) < 2:
        return end
    widest_step = 0.0
    for at in range(start + 1, len(lines)):
        line = lines[at]
        drop, lowest = (lowest - line.y) / line.size, min(lowest, line.y)
        # A lone cell may stand at the foot of a tall row, and the next one at its top again.
        if drop > (4 if len(line.cells) > 1 else 8) or line.y > row.y + 4 * line.size:
            break
        if 0 < _TABLE_GAP * widest_step < lines[end - 1].y - line.y and _is_next_header(lines, start, at):
            break
        widest_step = max(widest_step, drop * line.size)
        if len(line.cells) > 1:
            end, row = at + 1, line
        elif any(line.left < before.right and line.right > after.left for before, after in pairwise(row.cells)):
            break
        elif line.left > row.cells[0].right and drop < 1.6:
            # The rest of a wrapped cell.
            end = at + 1
        elif line.size > _HEADING_SIZE * row.size or (line.is_bold and drop > 2):
            break
    return end


def _is_next_header(lines: Sequence[Line], start: int, at: int) -> bool:
    """Whether a line is bold names over plain records, like the header at `start`. A group's label has fewer cells."""
    line, below = lines[at], lines[at + 1 : at + 2]
    return (
        line.is_bold
        and lines[start].is_bold
        and len(line.cells) >= len(lines[start].cells)
        and all(is_name(cell.text) for cell in line.cells)
        and any(len(record.cells) > 1 and not record.is_bold for record in below)
    )


def _columns(cells: Iterable[Cell]) -> list[float]:
    """The left edge of each band of the page that the cells fill."""
    lefts: list[float] = []
    right = float("-inf")
    for cell in sorted(cells, key=lambda cell: cell.left):
        if cell.left > right:
            lefts.append(cell.left)
        right = max(right, cell.right)
    return lefts


def _is_prose(column: Sequence[Line]) -> bool:
    """Long lines, of which a fair share carry on the sentence of the line above. A table's cells each start afresh."""
    widths = [line.width / line.size for line in column]
    carried_on = sum(line.text[0].islower() or bool(UNSPACED.match(line.text)) for line in column[1:])
    return len(column) > 1 and median(widths) >= max(9, 0.65 * max(widths)) and 3 * carried_on >= len(column) - 1


def _rows(lines: Sequence[Line], lefts: Sequence[float]) -> _Rows:
    """A row ends where the drawing moves back to the left. Two lines running in one column are one wrapped cell."""
    rows: _Rows = []
    previous = len(lefts)
    for cell in (cell for line in lines for cell in line.cells):
        column = bisect_right(lefts, cell.left) - 1
        if column < previous:
            rows.append([""] * len(lefts))
        before = rows[-1][column]
        rows[-1][column] = before + space(before, cell.text) + cell.text
        previous = column
    return rows


def _paragraphs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    drops = [(above.y - below.y) / below.size for above, below in pairwise(lines) if above.y - below.y > below.size / 2]
    spacing = min(median(drops), 2.4) if drops else 1.2
    block = [lines[0]]
    for above, line in pairwise(lines):
        drop = (above.y - line.y) / line.size
        # Moving up the page is the step to the next column, which may fall in the middle of a sentence.
        is_apart = drop > _PARAGRAPH_GAP * spacing or (drop < -1 and bool(_SENTENCE_END.search(above.text)))
        is_indented = line.left - above.left > 0.8 * line.size and _SENTENCE_END.search(above.text)
        ends_title = block[0].is_bold and above.is_bold and not line.is_bold and not line.text[0].islower()
        is_resized = abs(line.size - above.size) > 0.1 * line.size and not line.text[0].islower()
        if not above.text.endswith(BREAK) and (is_apart or is_indented or is_resized or ends_title):
            yield block
            block = []
        block.append(line)
    yield block
