"""Choosing where chunks end, among the breaks that a syntax offers."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from daypack.indexers.chunkers.structure import LARGEST, TARGET, TINY, WHOLE, Break, visible_from

# Costs in the unit of a break's harm. A chunk of half the goal costs 1, as much as a cut between paragraphs;
# one that is stretched to WHOLE costs 2, a little less than a cut inside a definition.
_SHORT_COST = 4.0
_LONG_COST = 2.0 / (WHOLE - TARGET)
_TINY_COST = 4.0
_UNOFFERED_COST = 3.0

# Where a syntax offers nothing, from best to worst. Each greedy match ends at the last such place.
_BETWEEN_LINES = [
    re.compile(rb"(?s:.*)" + place)
    for place in (rb"\n\n(?=[^\s})\]])", rb"\n(?=[^\s})\]])", rb"\n\n(?=[^\n])", rb"\n(?=[^\n])")
]
_WITHIN_A_LINE = [re.compile(rb"(?s:.*)" + place) for place in ("(?:[.!?;}] |。|। )".encode(), rb"[ \t;},]")]


def chunk_ends(data: bytes, breaks: Sequence[Break], walls: Sequence[int]) -> Iterator[int]:
    """The end of each chunk. Every wall is among them, and so is the end of `data`."""
    offsets = [offset for offset, _ in breaks]
    start = 0
    for wall in (*walls, len(data)):
        while start < wall:
            origin = visible_from(data, start, wall)
            start = wall if wall - origin <= TARGET else _best_end(data, breaks, offsets, origin, wall)
            yield start


def _best_end(data: bytes, breaks: Sequence[Break], offsets: Sequence[int], origin: int, wall: int) -> int:
    # Sharing what is left evenly spares the last chunk before a wall from being a scrap.
    left = wall - origin
    goal = left // -(-left // TARGET)
    first, last = bisect_right(offsets, origin), bisect_right(offsets, min(origin + LARGEST, wall - 1))
    candidates = list(breaks[first:last])
    gap_start = candidates[-1][0] if candidates else origin
    gap_end = min(offsets[last], wall) if last < len(offsets) else wall
    if left <= LARGEST:
        candidates.append((wall, 0.0))
    if gap_end - gap_start > WHOLE and gap_start < origin + goal:
        candidates.append((_unoffered(data, max(gap_start, origin + TINY), origin + goal), _UNOFFERED_COST))

    best, lowest = wall, float("inf")
    for offset, cost in candidates:
        size = offset - origin
        if size < goal:
            cost += _SHORT_COST * (1 - size / goal) ** 2
        elif size > TARGET:
            cost += _LONG_COST * (size - TARGET)
        if size < TINY or 0 < wall - offset < TINY:
            cost += _TINY_COST
        if cost < lowest:
            best, lowest = offset, cost
    return best


def _unoffered(data: bytes, low: int, high: int) -> int:
    """The best place after `low` and near `high`. A line is split only when it is too long to keep whole."""
    middle = max(low, high - TARGET // 2)
    for pattern in _BETWEEN_LINES:
        if found := pattern.match(data, middle, high + 1):
            return found.end()
    if end := data.find(b"\n", high, high + WHOLE - TARGET) + 1 or data.rfind(b"\n", low, high) + 1:
        return end
    for pattern in _WITHIN_A_LINE:
        if found := pattern.match(data, middle, high):
            return found.end()
    while data[high] & 0xC0 == 0x80:
        high -= 1
    return high
