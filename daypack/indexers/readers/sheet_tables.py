"""Where one table ends on a sheet and the next begins. Empty rows alone never say so: one table may have them too."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from daypack.indexers.headers import Row, heads_records, is_figure, is_name, starts_a_table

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
        above = [wide[first], *wide[max(first + 1, at - _SAMPLE_ROWS) : at]]
        following = wide[at + 1 : at + 1 + _SAMPLE_ROWS]
        # Past another gap, they may be those of yet another table.
        below = [rows[other] for step, other in enumerate(following, 1) if step == 1 or other == index + step]
        ends_numbers = any(
            is_name(label) and not isinstance(value, str)
            for other in above[1:]
            for label, value in zip(rows[index], values[other], strict=True)
        )
        if ends_numbers or (
            below and _is_header(rows[index], [rows[other] for other in above], below, index - last > 2)
        ):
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
    is_wider = any(label and not any(cells) for label, *cells in zip(row, *above, strict=True))
    # These are notes on the table, which `markdown.table` writes as text.
    if is_wider and not is_far and all(sum(map(bool, cells)) <= 2 for cells in above):
        return False
    if starts_a_table(row, below[0], sum(map(bool, above[-1]))):
        return True
    signs = is_far + is_wider
    for column, label in enumerate(row):
        before, after = ([cells[column] for cells in side if cells[column]] for side in (above[1:], below))
        # Only a column that turns from words to digits tells anything.
        if is_name(label) and after and not any(map(_DIGIT.search, before)):
            if 2 * sum(heads_records([label], [cell]) for cell in after) > len(after):
                return True
            # As "Phone" stands over "ext 100".
            signs += not _DIGIT.search(label) and all(map(_DIGIT.search, after))
    # Any one of them could be an odd record.
    return signs >= 2
