"""The order in which a slide's boxes are read: down, and from left to right."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

# More than this are a diagram's labels, and are only sorted, since cutting takes cubic time.
_MOST_BOXES = 60


class Box(Struct, frozen=True):
    text: str
    # Where it starts and how far it reaches, down and then across.
    extents: tuple[tuple[int, int], tuple[int, int]]


def in_reading_order(boxes: Sequence[Box]) -> list[Box]:
    """`boxes` come as they are stacked. A grid may read by rows or by columns, and only that order tells which."""
    cuts = _cuts(boxes) if len(boxes) <= _MOST_BOXES else ()
    sides = min(cuts, key=lambda sides: sum(one != other for one, other in pairwise(sides)), default=None)
    if sides is None:
        return sorted(boxes, key=lambda box: [start for start, _ in box.extents])
    halves = ([box for box, side in zip(boxes, sides, strict=True) if side == half] for half in (False, True))
    return [box for half in halves for box in in_reading_order(half)]


def _cuts(boxes: Sequence[Box]) -> Iterator[list[bool]]:
    """For each straight line that passes between the boxes, which of them lie past it."""
    for extents in zip(*(box.extents for box in boxes), strict=True):
        # Only a box's middle counts, because the edges of neighbours often overlap.
        spans = [(start + length / 4, start + 3 * abs(length) / 4) for start, length in extents]
        reach = min(spans)[1]
        for start, end in sorted(spans)[1:]:
            if start > reach:
                yield [other >= start for other, _ in spans]
            reach = max(reach, end)
