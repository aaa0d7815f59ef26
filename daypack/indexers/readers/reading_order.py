"""The order in which a slide's boxes are read: as the author stacked them, unless they form a grid."""

from collections.abc import Sequence
from itertools import chain, groupby, pairwise

from msgspec import Struct

_DOWN, _ACROSS = 0, 1


class Box(Struct, frozen=True):
    text: str
    # Where it starts and how far it reaches, down and then across.
    extents: tuple[tuple[int, int], tuple[int, int]]


def in_reading_order(boxes: Sequence[Box]) -> Sequence[Box]:
    """`boxes` come as they are stacked, which is all that tells the order of a cycle or of rising steps."""
    spans = [(left, left + width) for left, width in (box.extents[_ACROSS] for box in boxes)]
    last_start = max((start for start, _ in spans), default=0)
    first_end = min((end for _, end in spans), default=0)
    order: list[int] = []
    for is_alone, run in groupby(_bands(boxes, range(len(boxes)), _DOWN), lambda row: len(row) == 1):
        rows = list(run)
        members = list(chain(*rows))
        if is_alone:
            # A heading or a footnote reaches over every column.
            fits = all(spans[at][0] < first_end and spans[at][1] > last_start for at in members)
        else:
            members = _grid(rows, _bands(boxes, members, _ACROSS))
            fits = bool(members)
        if not fits:
            return boxes
        order += members
    return [boxes[at] for at in order]


def _grid(rows: list[list[int]], columns: list[list[int]]) -> list[int]:
    """By rows or by columns, whichever is nearer to the stacking. Empty unless each place has exactly one box."""
    row, column = ({at: place for place, band in enumerate(bands) for at in band} for bands in (rows, columns))
    if not len(row) == len({(row[at], column[at]) for at in row}) == len(rows) * len(columns):
        return []
    major, minor = sorted((row, column), key=lambda band: sum(band[a] != band[b] for a, b in pairwise(sorted(band))))
    return sorted(row, key=lambda at: (major[at], minor[at]))


def _bands(boxes: Sequence[Box], members: Sequence[int], axis: int) -> list[list[int]]:
    """The rows or columns that `members` stand in. Only a box's middle counts, since edges often overlap."""
    extents = ((*boxes[at].extents[axis], at) for at in members)
    bands: list[list[int]] = []
    reach = -float("inf")
    for start, end, at in sorted((edge + length / 4, edge + 3 * length / 4, at) for edge, length, at in extents):
        if start > reach:
            bands.append([])
        bands[-1].append(at)
        reach = max(reach, end)
    return bands
