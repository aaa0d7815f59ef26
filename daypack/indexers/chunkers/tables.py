"""The structure of CSV-like text: a header, then one record a row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import islice, pairwise
from statistics import median_high

from daypack.indexers.chunkers.structure import HEADER_CHARS, TARGET, Break, Structure, Table, one_line, text_of

_SEPARATORS = "\t,;|"
# The separator and the header are judged on this much of the table's top.
_SAMPLE_ROWS = 40
_SAMPLE_BYTES = 64_000
_ROW = 1.0
_RULE = re.compile(rb"[:| ]*+-[-:| ]*+\n")


def table_structure(data: bytes, part_starts: Sequence[int]) -> Structure:
    """Each part (a sheet) is a table of its own."""
    breaks: list[Break] = []
    tables = []
    for start, end in pairwise((0, *part_starts, len(data))):
        sample = data[start : min(end, start + _SAMPLE_BYTES)]
        samples = {separator: list(islice(_rows(sample, separator), _SAMPLE_ROWS)) for separator in _SEPARATORS}
        separator = max(samples, key=lambda separator: _regularity(samples[separator]))
        first, last = _header(samples[separator])
        if rule := _RULE.match(sample, last):
            last = rule.end()
        tables.append(Table(start + last, end, text_of(sample[first:last]).strip("\n")[:HEADER_CHARS]))
        breaks += [(start + at, _ROW) for at, _, cells in _rows(data[start:end], separator) if cells and at > last]
    return Structure(breaks=breaks, tables=tables, summary=one_line(text_of(data[:TARGET]), TARGET))


def _rows(data: bytes, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's start, end and cells. Past a quote that never closes, the text is left to be cut on lines."""
    lines, start = BytesIO(data), 0
    with suppress(csv.Error):
        # Latin-1 maps bytes to characters one to one, and only the ASCII ones matter here.
        for cells in csv.reader((line.decode("latin-1") for line in lines), delimiter=separator):
            end = lines.tell()
            yield start, end, cells
            start = end


def _regularity(rows: Sequence[tuple[int, int, list[str]]]) -> tuple[int, int]:
    """How many rows share one width, and that width."""
    widths = Counter(len(cells) for _, _, cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _header(rows: Sequence[tuple[int, int, list[str]]]) -> tuple[int, int]:
    """The first row that fills most columns. A title above it fills fewer, or has an empty row below it."""
    filled = [sum(1 for cell in cells if cell.strip()) for _, _, cells in rows]
    usual = median_high([count for count in filled if count] or [1])
    for (start, end, _), (count, below) in zip(rows, pairwise([*filled, 0]), strict=True):
        if count >= usual or (2 * count > usual and below):
            return start, end
    return 0, 0
