"""Table headers of several rows: groups above their columns, or units below them."""

import re
from collections.abc import Sequence
from itertools import zip_longest

Row = Sequence[str]

_TALLEST = 3
# The rows below a header that tell which columns hold figures.
_SAMPLE_ROWS = 20
_FEWEST_FIGURES = 2
# A number, an amount or a date. "Q1" and "m3" are labels.
_FIGURE = re.compile(r"\W{0,4}\d")
_YEAR = re.compile(r"(?:19|20)\d\d")
# What a record has in place of a figure.
_NO_FIGURE = re.compile(r"[-–—.?*x]+|#.+|n[./ ]?a\.?|nan|null|nil|none|tb[acd]|unknown|pending|free", re.IGNORECASE)


def header_rows(rows: Sequence[Row], main: int) -> range:
    """The header that the row at `main` is part of. Where the cells leave doubt, it is that row alone."""
    first = main - 1 if main and _carries_on(rows[main - 1], rows[main : main + _SAMPLE_ROWS]) else main
    end = main + 1
    while end - first < _TALLEST and _carries_on(rows[end - 1], rows[end : end + _SAMPLE_ROWS]):
        end += 1
    return range(first, end)


def column_names(header: Sequence[Row]) -> list[str]:
    """One name for each column, such as "2024 Q1". A group's name reaches over the empty cells to its right."""
    names: list[list[str]] = []
    for column in zip_longest(*header, fillvalue=""):
        # Only above the column's own topmost label: a column without a unit does not take its neighbour's.
        top = next((at for at, cell in enumerate(column) if cell), 0)
        names.append([*(names[-1][:top] if names else column[:top]), *column[top:]])
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in names]


def is_figure(cell: str) -> bool:
    """A year is none, since it may head a column."""
    return bool(_FIGURE.match(cell)) and not _YEAR.fullmatch(cell)


def is_name(cell: str) -> bool:
    """Whether the cell could head a column, as "n/a" could not."""
    return bool(cell) and not is_figure(cell) and not _NO_FIGURE.fullmatch(cell)


def heads_records(row: Row, below: Row) -> bool:
    """Whether `row` is all labels, each different, and `below` has a figure."""
    if len(set(row)) < len(row) or not any(map(_FIGURE.match, below)):
        return False
    return all(cell.strip() and not _FIGURE.match(cell) and not _NO_FIGURE.fullmatch(cell) for cell in row)


def starts_a_table(row: Row, below: Row, width: int) -> bool:
    """Whether a row after an empty one heads a further table, where the last had `width` columns."""
    row, below = (list(filter(str.strip, cells)) for cells in (row, below))
    if len(row) < 2 or len(row) != len(below) or not heads_records(row, below):
        return False
    # One word for a figure could be an odd record.
    return sum(bool(_FIGURE.match(cell)) for cell in below) + (len(row) != width) >= 2


def _carries_on(above: Row, rows: Sequence[Row]) -> bool:
    """Whether the first of `rows` is more of the header `above`, and not a record."""
    if len(rows) < 2 or sum(map(bool, above)) < 2:
        return False
    columns = list(zip_longest(above, *rows, fillvalue=""))
    labels = [label for _, label, *_ in columns if label]
    figures = [label for label in labels if _FIGURE.match(label)]
    if not labels or not all(map(_YEAR.fullmatch, figures)):
        return False
    name, label, *cells = next(column for column in columns if any(column))
    # Any one of these signs could be an odd record: a word for a figure, no key, a cell in a column with no name.
    words_over_figures = 0 if figures else sum(_heads_figures(label, cells) for _, label, *cells in columns)
    has_no_key = bool(name and not label and any(cells))
    is_grouped = any(label and not group for group, label, *_ in columns[1:])
    repeats = is_grouped and 2 < 2 * len(set(labels)) <= len(labels) + 1
    is_bracketed = all(label[0] + label[-1] in ("()", "[]") for label in labels)
    return words_over_figures + has_no_key + is_grouped + repeats + is_bracketed >= 2


def _heads_figures(label: str, cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if cell and not _NO_FIGURE.fullmatch(cell)]
    is_word = bool(label) and not _NO_FIGURE.fullmatch(label)
    return is_word and len(values) >= _FEWEST_FIGURES and all(map(_FIGURE.match, values))
