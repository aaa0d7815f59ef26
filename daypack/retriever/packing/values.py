"""How likely each unit is to hold the answer, token for token. Only the ratios between values matter.

A value is the exponential of a weighted sum of signals, each of which runs from about 0 to 1.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from math import exp, log

from msgspec import Struct

from daypack.retriever.packing.units import Unit, tie_blocks
from daypack.text.terms import FILLER, terms, whole, words


class Weights(Struct):
    rank: float = 2.2
    own: float = 3.2
    around: float = 1.1
    chunk: float = 1.8
    size: float = 0.8
    carry: float = 0.6
    short: int = 50
    shared: float = 1.5
    code_rank: float = 3.0
    code_own: float = 2.5
    code_name: float = 1.0
    code_size: float = 0.4
    code_small: int = 800
    code_part: float = 0.8
    code_cut: float = 0.0
    code_base: float = 0.0
    code_incomplete: float = 0.7
    code_stand: float = 0.7
    code_long: float = 0.5
    part_room: int = 100
    noise: float = 0.2
    reach: int = 3
    scatter: float = 100
    junk: float = 0.2
    want: float = 1.6
    least: int = 3500
W = Weights()

Found = frozenset[str]


class Offer(Struct, frozen=True):
    """Units that are taken together or not at all."""

    value: float
    units: Sequence[Unit]
    # What to offer instead if they do not fit.
    parts: "Callable[[], Iterator[Offer]] | None" = None


class Question:
    """The query's terms, each with its rarity in the corpus."""

    def __init__(self, query: str, rarity: Mapping[str, float], language: str) -> None:
        self._language = language
        self.names = frozenset(map(whole, words(query)))
        if not rarity:
            asked = [word for word in words(query) if word.casefold() not in FILLER]
            rarity = dict.fromkeys(terms(" ".join(asked) or query, language), 1.0)
        self.rarity = rarity
        self._terms = frozenset(rarity)

    def found_in(self, text: str) -> Found:
        return self._terms.intersection(terms(text, self._language))


class Standing:
    """A chunk's score as 0 for the best and -1 for the twentieth, whatever scale the ranking used."""

    def __init__(self, scores: Collection[float]) -> None:
        ordered = sorted(scores, reverse=True)
        self._top, self._last = ordered[0], ordered[-1]
        # Among a few close scores, the last is not much worse than the first.
        self._span = max(self._top - ordered[:20][-1], self._top / 8)
        if len(ordered) < 20:
            self._last = min(self._last, self._top / 2)
            self._span = max(self._span, self._top / 3)

    def __call__(self, score: float) -> float:
        """A chunk that was not ranked counts as the last one that was."""
        return (max(score, self._last) - self._top) / self._span


class _Shares(dict[Found, float]):
    """The weight of a set of terms, as a share of the best that any of `sets` has."""

    def __init__(self, weights: Mapping[str, float], sets: Collection[Found]) -> None:
        self._weights = weights
        self._best = max(map(self._weight, set(sets)), default=0.0) or 1.0

    @classmethod
    def by_rarity_among(cls, sets: Collection[Found]) -> "_Shares":
        """Every candidate names the subject. It is the terms that few of them hold which point to the answer."""
        counts = Counter(term for found in sets for term in found)
        return cls({term: log(1 + len(sets) / count) for term, count in counts.items()}, sets)

    def _weight(self, found: Found) -> float:
        # In a fixed order, so that equal values tie in the same way in every process.
        return sum(self._weights.get(term, 0.0) for term in sorted(found))

    def __missing__(self, found: Found) -> float:
        self[found] = self._weight(found) / self._best
        return self[found]


def text_offers(chunks: Sequence[Sequence[Unit]], question: Question, standing: Standing) -> Iterator[Offer]:
    """One offer for each sentence or row."""
    found: dict[Unit | None, Found] = {
        unit: question.found_in(unit.text) for units in chunks for unit in units if not unit.original
    }
    local, general = _Shares.by_rarity_among(found.values()), _Shares(question.rarity, found.values())
    nothing: Found = frozenset()
    for units in chunks:
        in_chunk = general[nothing.union(*(found.get(unit, nothing) for unit in units))]
        carried = standing(units[0].before.score) if units[0].before else None
        for index, unit in enumerate(units):
            if unit.original or unit.text.isspace():
                continue
            rank = standing(unit.score)
            if index < 2 and carried is not None and carried > rank:
                rank += W.carry * (carried - rank)
            around = found[unit] | found.get(unit.before, nothing) | found.get(unit.after, nothing)
            signals = (
                W.rank * rank
                + W.own * (0.0 if unit.heading else local[found[unit]] - 0)
                + W.around * general[around]
                + W.chunk * in_chunk
                - W.shared * unit.shared
            )
            yield Offer(exp(signals - W.own - W.around - W.chunk) * (150 / max(unit.size, W.short)) ** W.size, (unit,))


def code_offers(definitions: Sequence[Sequence[Unit]], question: Question, standing: Standing) -> Iterator[Offer]:
    """One offer for each definition."""
    definitions = [units for units in definitions if not units[0].original and any(unit.score for unit in units)]
    found = [question.found_in("".join(unit.text for unit in units)) for units in definitions]
    shares = _Shares.by_rarity_among(found)
    for units, held in zip(definitions, found, strict=True):
        best = max(unit.score for unit in units)
        named = shares[question.found_in(units[0].section)]
        signals = W.code_rank * standing(best) + W.code_own * (shares[held] - 1) + W.code_name * named
        value = exp(signals) * (1000 / max(sum(unit.size for unit in units), W.code_small)) ** W.code_size
        parts = partial(_statement_offers, units, value, question, standing) if len(units) > 1 else None
        yield Offer(value, units, parts)


def _statement_offers(units: Sequence[Unit], value: float, question: Question, standing: Standing) -> Iterator[Offer]:
    """The best statement is worth nearly what its definition was. A signature comes only with a statement."""
    tie_blocks(units)
    units = units[units[0].heading :]
    found = [question.found_in(unit.text) for unit in units]
    shares = _Shares.by_rarity_among(found)
    best = standing(max(unit.score for unit in units))
    for index, unit in enumerate(units):
        near = max(shares[held] for held in found[max(0, index - 2) : index + 3])
        signals = W.code_part * ((shares[found[index]] + near) / 2 - 1) + W.code_stand * (standing(unit.score) - best) - W.code_cut
        yield Offer(value * exp(signals) * min(1.0, 300 / unit.size) ** W.code_long, (unit,))
