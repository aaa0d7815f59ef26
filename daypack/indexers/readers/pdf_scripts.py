"""Superscripts and subscripts on a PDF page, which are only smaller letters drawn off the line."""

import ctypes
import math
import re
from itertools import groupby, pairwise

import pypdfium2.raw as raw
from msgspec import Struct

from daypack.indexers.readers.scripts import LOWERED, RAISED

# A word with a digit, or an exponent's likely place, and the word that PDFium may have put on a new line after it.
_CANDIDATE = re.compile(r"(?<!\S)[^\s\d]*+(?:\r\n[^\s\d]*+)?\d\S*+(?:\r\n\S++){0,3}")
# Shares of the size of the text beside it.
_LARGEST = 0.9
_LEAST_RISE, _LEAST_DROP, _FURTHEST = 0.15, 0.05, 0.7


class _Letter(Struct, frozen=True):
    size: float
    baseline: float


def bracket_scripts(handle: object, text: str) -> list[str]:
    """The page's characters, each in its place, with `scripts`' brackets around those that are off the line."""
    letters = list(text)
    for found in _CANDIDATE.finditer(text):
        start, end = found.span()
        if end - start < 2 or not _is_pieced(handle, start, end):
            continue
        indexes = (index for index in range(start, end) if not text[index].isspace())
        runs = [(letter, list(run)) for letter, run in groupby(indexes, lambda index: _letter(handle, index))]
        base = runs[0][0]
        for at, (letter, run) in enumerate(runs):
            following = runs[min(at + 1, len(runs) - 1)][0]
            if brackets := _brackets(letter, base) or _brackets(letter, following):
                letters[run[0]] = brackets[0] + letters[run[0]]
                letters[run[-1]] += brackets[1]
            else:
                base = letter
    return letters


def _is_pieced(handle: object, start: int, end: int) -> bool:
    """Whether these characters were drawn in runs that touch. Most words are one run, and need no closer look."""
    count = raw.FPDFText_CountRects(handle, start, end - start)
    sides, boxes = [ctypes.c_double() for _ in range(4)], []
    for index in range(count if count > 1 else 0):
        raw.FPDFText_GetRect(handle, index, *sides)
        boxes.append([side.value for side in sides])
    return any(
        max(left - right_2, left_2 - right, bottom - top_2, bottom_2 - top) < max(top - bottom, top_2 - bottom_2)
        for (left, top, right, bottom), (left_2, top_2, right_2, bottom_2) in pairwise(boxes)
    )


def _letter(handle: object, index: int) -> _Letter:
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(handle, index, matrix)
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    size = abs(raw.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
    # Measured across the direction of writing, so that turned text is no different.
    baseline = (y.value * matrix.a - x.value * matrix.b) / (math.hypot(matrix.a, matrix.b) or 1)
    return _Letter(round(size, 1), round(baseline, 1))


def _brackets(letter: _Letter, base: _Letter) -> tuple[str, str] | None:
    if letter.size >= _LARGEST * base.size:
        return None
    rise = (letter.baseline - base.baseline) / base.size
    return RAISED if _LEAST_RISE < rise < _FURTHEST else LOWERED if _LEAST_DROP < -rise < _FURTHEST else None
