"""Undoes what a printed page's margin did to its text: wrapped lines and broken words."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean, median

from daypack.indexers.readers.pages import BREAK, Line

# Scripts that put no space between words, so none belongs where a line was wrapped.
UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")

# A line that takes this share of its column's width is full. Less will do before a word in lower case.
_FULL, _FULL_IN_A_SENTENCE = 0.8, 0.6
# In type sizes. A narrower block may be a list of short lines, so its own width says little about the margin.
_NARROW = 15
# Lines of a word or two all look full.
_NARROWEST = 7
# Prose has this many words a line, and this share of them are plain. Code seldom has both.
_WORDS_IN_PROSE, _PLAIN_IN_PROSE = 5, 0.8
_PLAIN_WORD = re.compile(r"""["“(]?[^\W\d_]+[.,;:"”)]*""")
_ITEM = re.compile(r"(?:[•◦▪‣●○■*–-]|\(?(?:\d{1,2}|[a-z])[.)]|\[\d+\])\s")
_FULL_STOP = re.compile(r"""\w["”)]*[.!?]["”)]*(?: |$)""")
_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]++){BREAK}(\w*)")
_WORD = re.compile(r"\w+(?:-\w+)*")
# Words that take a hyphen in a compound and are seldom a word's first syllable.
_HYPHENATED = frozenset({"well", "self", "cross", "third", "half", "long", "short", "high", "low", "real", "e"})


def column_widths(lines: Sequence[Line]) -> dict[int, float]:
    """The width of the longest line that starts at each place."""
    return {round(line.left): line.width for line in sorted(lines, key=lambda line: line.width)}


def unwrap(block: Sequence[Line], columns: dict[int, float]) -> str:
    """Join the lines that only the margin broke, so that a phrase can be found whole."""
    width = max((line.width for line in block), default=0)
    may_be_code = any(line.is_monospaced for line in block) and not _is_typewritten(block, width)
    reaches = [_reach(above, line) for above, line in pairwise(block) if line.text[0].islower()]
    is_filled = min(reaches, default=0) > _FULL * width
    pieces = [line.text for line in block[:1]]
    for above, line in pairwise(block):
        is_wide, text = width > _NARROW * line.size, line.text
        column = columns[round(above.left)]
        leads_in = above.text.endswith(":") and above.width < _FULL * column
        if leads_in or _ITEM.match(text) or (may_be_code and above.is_monospaced and line.is_monospaced):
            is_wrapped = False
        elif text[0].islower():
            has_own_margin = is_wide or (is_filled and width > _NARROWEST * line.size)
            is_wrapped = _reach(above, line) > _FULL_IN_A_SENTENCE * (width if has_own_margin else column)
        else:
            is_wrapped = is_wide and above.width > _FULL * width
        pieces += [space(above.text, text) if is_wrapped or above.text.endswith(BREAK) else "\n", text]
    return "".join(pieces)


def _reach(above: Line, line: Line) -> float:
    """How wide `above` would be with the first word of `line`."""
    return above.width + line.width * len(line.text.split()[0]) / len(line.text)


def _is_typewritten(block: Sequence[Line], width: float) -> bool:
    """Prose in a monospaced font has full lines of sentences or plain words, and code seldom does."""
    if len(block) < 2 or not all(line.is_monospaced for line in block):
        return False
    are_plain = [bool(_PLAIN_WORD.fullmatch(word)) for line in block[:-1] for word in line.text.split()]
    is_wordy = len(are_plain) >= _WORDS_IN_PROSE * (len(block) - 1) and mean(are_plain) > _PLAIN_IN_PROSE
    is_full = median(line.width for line in block[:-1]) > _FULL * width
    return is_full and (is_wordy or any(_FULL_STOP.search(line.text) for line in block))


def space(before: str, after: str) -> str:
    is_glued = not before or before.endswith(BREAK) or (UNSPACED.match(before[-1]) and UNSPACED.match(after))
    return "" if is_glued or (before[-1] in "-—\xad" and before[-2:-1].isalnum()) else " "


def mend_words(texts: Sequence[str]) -> list[str]:
    """Join a word that a line's end broke. Its hyphen stays where the document or the word's shape shows a compound."""
    words = {word for text in texts for word in _WORD.findall(text.lower())}

    def mend(found: re.Match[str]) -> str:
        start, end = found[1], found[2]
        is_compound = (
            f"{start}-{end}".lower() in words
            or "-" in start
            or start.lower() in _HYPHENATED
            or not (end[:1].islower() or (start + end).isupper())
            or end[0].isdigit()
        )
        return f"{start}-{end}" if is_compound and (not end or (start + end).lower() not in words) else start + end

    return [_BROKEN_WORD.sub(mend, text) if BREAK in text else text for text in texts]
