"""The structure of CSV-like text: a header, then one record a row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import islice, pairwise
from statistics import median_high

from daypack.indexers.chunkers.structure import HEADER_CHARS, TARGET, Structure, Table, one_line, text_of
from daypack.indexers.headers import header_rows

_SEPARATORS = "\t,;|"
# The separator and the header are judged on this much of the table's top.
_SAMPLE_ROWS = 40
_SAMPLE_BYTES = 64_000
_ROW = 1.0
_RULE = re.compile(rb"[:| ]*+-[-:| ]*+\n")


def table_structure(data: bytes) -> Structure:
    samples = {
        separator: list(islice(_rows(data[:_SAMPLE_BYTES], separator), _SAMPLE_ROWS)) for separator in _SEPARATORS
    }
    separator = max(samples, key=lambda separator: _regularity(samples[separator]))
    rows = samples[separator]
    header = _header([[cell.strip() for cell in cells] for _, _, cells in rows])
    start, end = (rows[header[0]][0], rows[header[-1]][1]) if header else (0, 0)
    if rule := _RULE.match(data, end):
        end = rule.end()
    # The packer takes a chunk's first row for the header that the chunk holds. Any other top is a chunk of its own.
    is_plain = len(header) < 2 and not data[:start].strip()
    return Structure(
        breaks=[(at, _ROW) for at, _, cells in _rows(data, separator) if cells and at > end],
        walls=[] if is_plain else [end],
        tables=[Table(end, len(data), text_of(data[start:end]).strip("\n")[:HEADER_CHARS])],
        summary=one_line(text_of(data[:TARGET]), TARGET),
    )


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


def _header(rows: Sequence[list[str]]) -> range:
    """Around the first row that fills most columns. A title above it fills fewer, or has an empty row below it."""
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = median_high([count for count in filled if count] or [1])
    for index, (count, below) in enumerate(pairwise([*filled, 0])):
        if count >= usual or (2 * count > usual and below):
            return header_rows(rows, index)
    return range(0)
