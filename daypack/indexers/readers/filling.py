"""Puts a form's values among a page's lines, each beside or under its label."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from daypack.indexers.readers.pages import Cell, Field, Line

_BOXES = ("[x]", "[ ]")
# The lines that are looked at for one value's label.
_NEAREST = 12


def filled_in(lines: list[Line], fields: Sequence[Field], size: float) -> list[Line]:
    if not fields:
        return lines
    upward = sorted(range(len(lines)), key=lambda at: lines[at].y)
    heights = [lines[at].y for at in upward]
    beside: defaultdict[int, list[Cell]] = defaultdict(list)
    # By the line above them, or -1 at the top of the page, and then by their own height.
    under: defaultdict[int, defaultdict[int, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for field in fields:
        cell = Cell(field.text, field.left, field.right)
        low, high = bisect_left(heights, field.bottom - size / 2), bisect_left(heights, field.top - size / 2)
        if level := upward[max(low, high - _NEAREST) : high]:
            beside[min(level, key=lambda at: _distance(lines[at], field))].append(cell)
        else:
            above = min(upward[high : high + _NEAREST], key=lambda at: _distance(lines[at], field), default=-1)
            under[above][round(field.bottom)].append(cell)
    merged = []
    for at in range(-1, len(lines)):
        if at >= 0:
            merged.append(replace(lines[at], cells=_joined(lines[at].cells, beside[at])) if at in beside else lines[at])
        merged += [Line(_joined([], under[at][y]), y, size) for y in sorted(under[at], reverse=True)]
    return merged


def _distance(line: Line, field: Field) -> float:
    """A value's label comes before it, and a box's after."""
    before, after = max(field.left - line.right, 0), max(line.left - field.right, 0)
    across = 20 * before + after if field.text in _BOXES else before + 20 * after
    return across / 4 + abs(line.y - field.top)


def _joined(printed: Sequence[Cell], values: Sequence[Cell]) -> list[Cell]:
    """A value joins a label that ends in a colon, and a box the words after it. Others are cells of a table."""
    cells: list[Cell] = []
    follows_box = False
    for cell, is_value in sorted(
        [*((cell, False) for cell in printed), *((cell, True) for cell in values)], key=lambda pair: pair[0].left
    ):
        if cells and (cells[-1].text.endswith((":", "：")) if is_value else follows_box):
            cells[-1] = Cell(f"{cells[-1].text} {cell.text}", cells[-1].left, max(cells[-1].right, cell.right))
        else:
            cells.append(cell)
        follows_box = cell.text in _BOXES
    return cells
