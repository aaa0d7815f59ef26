"""Finding text that a better source already says.

Copies are compared a sentence at a time, because a changed header or new line breaks move every chunk's ends. Two
sentences are the same only when they differ in nothing but layout, so a changed number, name or "not" keeps both.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise, takewhile
from operator import eq

from daypack.retriever.packing.units import Unit, indent_of, squeezed
from daypack.retriever.packing.values import Question

# Bullets, quote marks and heading marks. A "-" or ">" before a digit may be a sign.
_LEADING_MARKS = re.compile(r"\s*+(?:[-+*•#>]++[ \t]++(?!\d))++")
_WIDE_LAYOUT = re.compile(r"[“”‘’\u00a0\u2000-\u200b\u3000]")
_LAYOUT = b" \t\n\r`\"'"
# Elsewhere a star or an underscore means something: `a ** b`, `logs/*`.
_EMPHASIS = re.compile(r"""(?<![^\s(\["'])([*_]{1,3}+)(?=\S)(.*?\S)\1(?!\w)""", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_BETWEEN_DIGITS = re.compile(rb"([0-9])[ \t\n]++(?=[0-9])")
# Less than this in common is chance: "Yes.", "See below."
_FEWEST_CHARS = 40
# Of a copy's score. With all of it, copies cut in other places would spread a good score over the text around.
_INHERITED = 0.85
# A sentence no more than this much longer than another is an edit of it (a "never"), and not a sentence cut short.
_LONGEST_QUALIFIER = 12

# A unit, and an offset into its key.
_Place = tuple[Unit | None, int]


class Originals:
    """The text seen so far. Show it the best source first: a later unit that repeats one gets its `original`."""

    def __init__(self, question: Question) -> None:
        self._asked_in = cache(question.found_in)
        self._keys: dict[Unit, bytes] = {}
        self._first: dict[bytes, Unit] = {}
        self._chunks: dict[bytes, Unit] = {}
        self._definitions: dict[tuple[str, int, str], Sequence[Unit]] = {}

    def check_code(self, units: Sequence[Unit]) -> None:
        """A definition with a hole in it would mislead, so code is a copy whole or not at all."""
        first = self._definitions.setdefault((units[-1].section, len(units), "".join(_code(units).split())), units)
        if first is not units and _spacing(first) == _spacing(units) and not self._compared(first[-1], units[-1]):
            for unit, original in zip(units, first, strict=True):
                _stand_in(original, unit)

    def check_text(self, units: Sequence[Unit]) -> None:
        """`units` are one chunk's."""
        for unit in units:
            self._keys[unit] = _key(unit)
        twins = dict(self._twins(units))
        if twins:
            self._add_fragments(units, twins)
            self._settle(units, twins)
        for unit in units:
            if not unit.original:
                self._first.setdefault(self._keys[unit], unit)

    def _twins(self, units: Sequence[Unit]) -> Iterator[tuple[Unit, Unit]]:
        """Each unit that says what an earlier one does, with that one.

        A match is followed on through text that the two copies split differently, and counts only once both end a
        unit at the same place: "Limit: 30" is the start of "Limit: 300", not a copy of it.
        """
        # A chunk's first line may stand in many places, so an exact copy is followed from its own original.
        first = self._chunks.setdefault(b"\0".join(map(self._keys.__getitem__, units)), units[0])
        place: _Place | None = (first, 0)
        pending: list[tuple[Unit, Unit]] = []
        for unit in units:
            key = self._keys[unit]
            twin = place[0] if place else None
            if twin and place and twin.item is not unit.item and self._same_subject(twin, unit):
                place = self._read(key, place)
            else:
                place = None
            if not place:
                pending.clear()
                twin = self._first.get(key)
                place = (twin.after, 0) if twin and self._same_subject(twin, unit) else None
            if twin and place:
                pending.append((unit, twin.original or twin))
                if place[1] == 0:
                    yield from pending
                    pending.clear()

    def _read(self, key: bytes, place: _Place) -> _Place | None:
        """The place after `key`, if that is what stands at `place`."""
        unit, offset = place
        while key:
            if unit is None or unit not in self._keys:
                return None
            rest = self._keys[unit][offset:]
            if not rest.startswith(key[: len(rest)]):
                return None
            if len(key) < len(rest):
                return unit, offset + len(key)
            key, unit, offset = key[len(rest) :], unit.after, 0
        return unit, offset

    def _add_fragments(self, units: Sequence[Unit], twins: dict[Unit, Unit]) -> None:
        """A chunk can start or end inside a sentence. Such a piece is a copy if the original goes on in the same way.

        It must look cut off: "Refunds are given." is the end of "No refunds are given.", and no copy of it.
        """
        for unit in reversed(units):
            other = twins[unit.after].before if unit.after in twins and unit.after and unit not in twins else None
            if other and _starts_mid_sentence(unit) and self._is_piece(unit, other, bytes.endswith):
                twins[unit] = other.original or other
        last = units[-1]
        other = twins[last.before].after if last.before in twins and last.before and last not in twins else None
        if other and last.after and _starts_mid_sentence(last.after) and self._is_piece(last, other, bytes.startswith):
            twins[last] = other.original or other

    def _is_piece(self, unit: Unit, other: Unit, holds: Callable[[bytes, bytes], bool]) -> bool:
        key, whole = self._keys[unit], self._keys.get(other, b"")
        return len(whole) - len(key) > _LONGEST_QUALIFIER and holds(whole, key)

    def _settle(self, units: Sequence[Unit], twins: dict[Unit, Unit]) -> None:
        body = [unit for unit in units if not unit.heading or unit in twins] or list(units)
        size = sum(len(self._keys[unit]) for unit in body)
        version = _is_reordered(body, twins) or any(self._is_edit(unit, twins) for unit in body if unit not in twins)
        for repeats, members in groupby(body, twins.__contains__):
            run = list(members)
            common = sum(len(self._keys[unit]) for unit in run)
            at_an_end = run[0] is body[0] or run[-1] is body[-1]
            if not repeats or not (common == size or (common >= _FEWEST_CHARS and (at_an_end or 2 * common >= size))):
                continue
            for unit in run:
                if version or (unit.item.kind == "data" and common < size):
                    unit.shared = True
                else:
                    _stand_in(twins[unit], unit)

    def _is_edit(self, unit: Unit, twins: dict[Unit, Unit]) -> bool:
        """Whether the other source has nearly, but not quite, this sentence in this place."""
        key = self._keys[unit]
        above, below = (twins.get(other) if other else None for other in (unit.before, unit.after))
        for other in (above and above.after, below and below.before):
            if other and not other.heading and (other_key := self._keys.get(other)):
                if abs(len(key) - len(other_key)) > _LONGEST_QUALIFIER and (key in other_key or other_key in key):
                    continue
                alike = _alike_at_start(key, other_key) + _alike_at_start(key[::-1], other_key[::-1])
                if 2 * alike >= max(len(key), len(other_key)) and key != other_key:
                    return True
        return False

    def _same_subject(self, first: Unit, second: Unit) -> bool:
        return _same_heading(first, second) and not self._compared(first, second)

    def _compared(self, first: Unit, second: Unit) -> bool:
        """The question names each of the two, as in "leave in France and Germany". That they agree is its answer."""
        one, other = (self._asked_in(f"{unit.item.path} {unit.section}") for unit in (first, second))
        return not (one <= other or other <= one)


def _is_reordered(units: Sequence[Unit], twins: dict[Unit, Unit]) -> bool:
    """The same lines in another order say something else: two values have swapped keys, or two steps places."""
    theirs = [twins[unit] for unit in units if unit in twins and not unit.under]
    return any(
        above.item.path == below.item.path and (below.item.position, below.start) < (above.item.position, above.start)
        for above, below in pairwise(theirs)
    )


def _key(unit: Unit) -> bytes:
    """The text without its layout. In bytes, because deleting from those is several times faster."""
    text = unit.text
    if unit.item.kind == "data":
        return " ".join(text.split()).encode(errors="surrogatepass")
    if marks := _LEADING_MARKS.match(text):
        text = text[marks.end() :].replace("\n> ", " ")
    if not text.isascii():
        text = _WIDE_LAYOUT.sub(" ", text)
    if "*" in text or "_" in text:
        text = _EMPHASIS.sub(r"\2", text)
    return _BETWEEN_DIGITS.sub(rb"\1\0", text.casefold().encode(errors="surrogatepass")).translate(None, _LAYOUT)


def _starts_mid_sentence(unit: Unit) -> bool:
    if not unit.text.lstrip()[:1].islower():
        return False
    return not unit.before.text.rstrip().endswith((".", "!", "?")) if unit.before else unit.item.position > 0


def _alike_at_start(first: bytes, second: bytes) -> int:
    return sum(takewhile(bool, map(eq, first, second, strict=False)))


def _code(units: Sequence[Unit]) -> str:
    return "\0".join(unit.text for unit in units).replace("'", '"')


def _spacing(units: Sequence[Unit]) -> tuple[list[int], list[str]]:
    """The white space that has a meaning: how statements are nested, and what strings hold."""
    indents = [indent_of(unit) for unit in units]
    levels = {indent: level for level, indent in enumerate(sorted(set(indents)))}
    return [levels[indent] for indent in indents], _STRING.findall(_code(units))


def _same_heading(first: Unit, second: Unit) -> bool:
    """The same words under "Basic plan" and "Pro plan" are two facts. A copy may change only its document's title."""
    if first.under and second.under and squeezed(first.under) != squeezed(second.under):
        return False
    # Configuration has no title, so its sections always count.
    if first.item.path == second.item.path or (second.item.kind == "data" and not second.under):
        return first.section == second.section
    titles = [unit.section.rpartition(" > ") for unit in (first, second)]
    return not (titles[0][0] and titles[1][0]) or squeezed(titles[0][2]) == squeezed(titles[1][2])


def _stand_in(original: Unit, copy: Unit) -> None:
    copy.original = original
    original.score = max(original.score, _INHERITED * copy.score)
