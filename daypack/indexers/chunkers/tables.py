"""The structure of CSV-like text: a header, then one record a row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import chain, islice, pairwise, takewhile
from statistics import median_high

from daypack.indexers.chunkers.structure import TARGET, Structure, Table, carried, one_line, text_of
from daypack.indexers.headers import header_rows, heads_records, starts_a_table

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
    header = _header(_without_comments([[cell.strip() for cell in cells] for _, _, cells in rows]))
    start, end = (rows[header[0]][0], rows[header[-1]][1]) if header else (0, 0)
    if rule := _RULE.match(data, end):
        end = rule.end()
    # The packer takes a chunk's first row for the header that the chunk holds. Any other top is a chunk of its own.
    walls = [] if len(header) < 2 and not data[:start].strip() else [end]
    headers, breaks, width = [(start, end)], [], len(rows[header[-1]][2]) if header else 0
    after_a_gap, records = False, (row for row in _rows(data, separator) if row[0] >= end)
    for (at, stop, cells), (_, _, below) in pairwise(chain(records, [(0, 0, [])])):
        if after_a_gap and starts_a_table(cells, below, width):
            headers.append((at, stop))
            walls += (at, stop)
            width = len(cells)
        elif cells and at > end:
            breaks.append((at, _ROW))
        after_a_gap = not any(cells)
    ends = [*(start for start, _ in headers[1:]), len(data)]
    return Structure(
        breaks=breaks,
        walls=walls,
        tables=[
            Table(first, last, carried(text_of(data[start:first]).strip("\n")))
            for (start, first), last in zip(headers, ends, strict=True)
        ],
        summary=one_line(text_of(data[:TARGET]), TARGET),
    )


def _without_comments(rows: list[list[str]]) -> list[list[str]]:
    """Comments at the top count as empty rows. Where records follow them directly, the last one is the header."""
    count = sum(1 for _ in takewhile(lambda cells: not cells or cells[0].startswith("# ") or cells == ["#"], rows))
    if count + 1 < len(rows) and heads_records(rows[count], rows[count + 1]):
        return [[]] * count + rows[count:]
    return rows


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
