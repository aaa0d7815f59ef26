"""Where one table ends on a sheet and the next begins. Empty rows alone never say so: one table may have them too."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from daypack.indexers.headers import Row, heads_records, is_figure

# The rows on each side of a possible header that are compared with it.
_SAMPLE_ROWS = 3
_DIGIT = re.compile(r"\d")


def tables(rows: Sequence[Row], values: Sequence[Sequence[object]]) -> Iterator[Sequence[Row]]:
    """`rows` are the cells as they read, and `values` as they are stored."""
    # A row of one cell is a title or a note.
    wide = [index for index, cells in enumerate(rows) if sum(map(bool, cells)) > 1]
    start = first = 0
    for at, (last, index) in enumerate(pairwise(wide), 1):
        gaps = [between for between in range(last + 1, index) if not any(rows[between])]
        # A table has a header and at least one record.
        if not gaps or at - first < 2 or not _is_words(rows[index], values[index]):
            continue
        above = [rows[other] for other in (wide[first], *wide[max(first + 1, at - _SAMPLE_ROWS) : at])]
        following = wide[at + 1 : at + 1 + _SAMPLE_ROWS]
        # Past another gap, they may be those of yet another table.
        below = [other for step, other in enumerate(following, 1) if step == 1 or other == index + step]
        if below and _is_header(rows[index], above, [rows[other] for other in below], index - last > 2):
            yield rows[start : gaps[-1]]
            start, first = gaps[-1], at
    yield rows[start:]


def _is_words(row: Row, values: Sequence[object]) -> bool:
    """One word said in each column, such as "waived", names none of them."""
    _, *rest = filter(None, row)
    is_one_word = len(rest) > 1 and len(set(rest)) == 1
    return not is_one_word and not any(map(is_figure, row)) and all(isinstance(value, str) for value in values)


def _is_header(row: Row, above: Sequence[Row], below: Sequence[Row], is_far: bool) -> bool:
    """Whether a row of words after a gap heads the rows `below`, and is no record of the table `above`."""
    named, before = _columns(row), list(map(_columns, above))
    is_wider = bool(named.difference(*before))
    # These are notes on the table, which `markdown.table` writes as text.
    if is_wider and max(map(len, before)) <= 2 and not is_far and not any(map(is_figure, above[-1])):
        return False
    is_narrower = bool(set.intersection(*before).difference(named, *map(_columns, below)))
    signs = is_far + (is_wider or is_narrower)
    for label, *cells in zip(row, *below, strict=True):
        # It must be a name, which "n/a" is not.
        if heads_records([label], ["0"]) and (cells := list(filter(None, cells))):
            if 2 * sum(heads_records([label], [cell]) for cell in cells) > len(cells):
                return True
            # As "Phone" stands over "ext 100".
            signs += not _DIGIT.search(label) and all(map(_DIGIT.search, cells))
    # Any one of them could be an odd record.
    return signs >= 2


def _columns(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row) if cell}
