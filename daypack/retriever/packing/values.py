"""How likely each unit is to hold the answer, token for token. Only the ratios between values matter."""

from collections.abc import Iterator, Mapping, Sequence
from math import exp

from msgspec import Struct

from daypack.retriever.packing.units import Unit
from daypack.text.terms import FILLER, terms, words


class Weights(Struct):
    chunk: float = 5.0
    own: float = 3.0
    before: float = 1.0
    after: float = 0.5
    fresh: float = 0.0
    local: float = 0.0
    size: float = 0.0
    shared: float = 1.0
    code_chunk: float = 6.0
    code_own: float = 2.0
    code_name: float = 1.0
    code_size: float = 0.3
    code_part: float = 1.5
    noise: float = 0.2
    reach: int = 3
    near: float = 0.8
    scatter: float = 100
    junk: float = 0.2


W = Weights()


class Offer(Struct, frozen=True, gc=False):
    """Units that are taken together or not at all."""

    value: float
    units: Sequence[Unit]


class Question:
    """The query's terms, each with its share of the query's weight."""

    def __init__(self, query: str, weights: Mapping[str, float], language: str) -> None:
        self._language = language
        if not weights:
            asked = [word for word in words(query) if word.casefold() not in FILLER]
            weights = dict.fromkeys(terms(" ".join(asked) or query, language), 1.0)
        total = sum(weights.values()) or 1.0
        self._shares = {term: weight / total for term, weight in weights.items()}
        self._terms = frozenset(weights)

    def found_in(self, text: str) -> frozenset[str]:
        return self._terms.intersection(terms(text, self._language))

    def share(self, found: frozenset[str]) -> float:
        # In a fixed order, so that equal values tie in the same way in every process.
        return sum(map(self._shares.__getitem__, sorted(found)))


def text_offers(chunks: Sequence[Sequence[Unit]], question: Question, top: float) -> Iterator[Offer]:
    """A sentence or row is worth what its chunk is, more if it or the ones beside it hold the query's terms."""
    found = {unit: question.found_in(unit.text) for units in chunks for unit in units if not unit.original}
    share = {unit: question.share(held) for unit, held in found.items()}
    best = max(share.values(), default=0.0) or 1.0
    for unit in found:
        if unit.text.isspace():
            continue
        above = share.get(unit.before, 0.0) if unit.before else 0.0
        below = share.get(unit.after, 0.0) if unit.after else 0.0
        own = 0.0 if unit.heading else share[unit]
        evidence = (W.own * own + W.before * above + W.after * below) / best
        yield Offer(exp(W.chunk * (unit.score / top - 1) + evidence - W.own - W.shared * unit.shared), (unit,))


def code_offers(groups: Sequence[Sequence[Unit]], question: Question, top: float) -> Iterator[Offer]:
    """Each definition is offered whole, and for less a statement at a time, in case the whole does not fit."""
    groups = [units for units in groups if not units[0].original and any(unit.score for unit in units)]
    found = {unit: question.found_in(unit.text) for units in groups for unit in units}
    shares = [question.share(frozenset().union(*map(found.__getitem__, units))) for units in groups]
    best = max(shares, default=0.0) or 1.0
    for units, share in zip(groups, shares, strict=True):
        score = max(unit.score for unit in units) / top
        named = question.share(question.found_in(units[0].section))
        value = exp(W.code_chunk * (score - 1) + W.code_own * (share / best - 1) + W.code_name * named)
        value *= min(1.0, 1000 / sum(len(unit.text) for unit in units)) ** W.code_size
        yield Offer(value, units)
        for unit in units[units[0].heading :] if len(units) > 1 else ():
            part = question.share(found[unit]) / (share or 1.0)
            yield Offer(value * exp(W.code_part * (part - 1)) * 0.9, (unit,))
