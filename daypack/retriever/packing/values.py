"""How likely each unit is to hold the answer, token for token. Only the ratios between values matter.

A value is the exponential of a weighted sum of signals, each of which runs from about 0 to 1.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from math import exp, log

from msgspec import Struct

from daypack.retriever.packing.ties import tie_comments
from daypack.retriever.packing.units import Unit
from daypack.text.terms import FILLER, terms, whole, words

# A sentence or row. These were tuned together, so change them together.
_CHUNK_STANDING = 3.2
_OWN_TERMS = 3.0
# An answer often names its subject in the sentence before, or goes on in the sentence after.
_TERMS_AROUND = 1.0
# The share of a better chunk's lead that carries over to the two sentences after its end.
_CARRY = 0.4
# A chunk that ranks well without the query's terms was found by its meaning, so it gets back part of what they earn.
_BY_MEANING = 1.5
# What another version of the passage also says comes after what sets the two apart.
_SHARED = -1.5
# A sentence twice as long is not twice as likely to answer, so each of its tokens is worth less.
_SENTENCE_BYTES, _SHORTEST_SENTENCE, _SENTENCE_POWER = 150, 50, 0.75

# A definition.
_CODE_STANDING = 3.2
_CODE_TERMS = 2.5
_TERMS_IN_NAME = 1.0
_DEFINITION_BYTES, _SHORTEST_DEFINITION, _DEFINITION_POWER = 1000, 800, 0.4

# A statement, against the rest of its definition. Small weights keep what is shown in one piece.
_STATEMENT_STANDING = 0.7
_STATEMENT_TERMS = 0.8
# Of a definition that does not fit, a long docstring goes before the code does.
_STATEMENT_BYTES, _STATEMENT_POWER = 300, 0.5

# The rank whose score stands at -1.
_FAR_DOWN = 20

Found = frozenset[str]


class Offer(Struct, frozen=True):
    """Units that are taken together or not at all."""

    value: float
    units: Sequence[Unit]
    # What to offer instead if they do not fit.
    parts: Callable[[], Iterator[Offer]] | None = None


class Question:
    """The query's terms, each with its rarity in the corpus."""

    def __init__(self, query: str, rarity: Mapping[str, float], language: str) -> None:
        self._language = language
        # A class that the query names is read whole.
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
        ordered = sorted(scores, reverse=True) or [1.0]
        self._top, self._last = ordered[0], ordered[-1]
        # Among close scores the last is not much worse than the first, least of all when there are few.
        least = self._top / (8 if len(ordered) >= _FAR_DOWN else 3)
        self._span = max(self._top - ordered[:_FAR_DOWN][-1], least)
        self._last = min(self._last, self._top - self._span)

    def __call__(self, score: float) -> float:
        """A chunk that was not ranked counts as one of the last that were."""
        return (max(score, self._last) - self._top) / self._span


class _Shares(dict[Found, float]):
    """The weight of a set of terms, as a share of the best that any of `sets` has."""

    def __init__(self, weights: Mapping[str, float], sets: Collection[Found]) -> None:
        super().__init__()
        self._weights = weights
        self._best = max(map(self._weight, set(sets)), default=0.0) or 1.0

    @classmethod
    def by_rarity_among(cls, sets: Collection[Found]) -> _Shares:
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
    nothing: Found = frozenset()
    for units in chunks:
        if units[0].item.kind == "data" and not units[-1].under:
            # A setting is about whatever the keys above it name.
            for unit in filter(found.__contains__, units):
                found[unit] = found[unit].union(*(found.get(other, nothing) for other in unit.needs))
    local, general = _Shares.by_rarity_among(found.values()), _Shares(question.rarity, found.values())
    for units in chunks:
        lead = max(local[found.get(unit.original or unit, nothing)] for unit in units)
        for index, unit in enumerate(units):
            if unit.original or unit.text.isspace():
                continue
            stands = standing(unit.score)
            if index < 2 and units[0].before:
                stands += _CARRY * max(0.0, standing(units[0].before.score) - stands)
            around = found[unit] | found.get(unit.before, nothing) | found.get(unit.after, nothing)
            signals = (
                _CHUNK_STANDING * stands
                + _OWN_TERMS * ((0.0 if unit.heading else local[found[unit]]) - 1)
                + _TERMS_AROUND * (general[around] - 1)
                + _BY_MEANING * (1 - lead)
                + _SHARED * unit.shared
            )
            brevity = (_SENTENCE_BYTES / max(unit.size, _SHORTEST_SENTENCE)) ** _SENTENCE_POWER
            yield Offer(exp(signals) * brevity, (unit,))


def code_offers(definitions: Sequence[Sequence[Unit]], question: Question, standing: Standing) -> Iterator[Offer]:
    """One offer for each definition that lies, at least in part, in a ranked chunk."""
    definitions = [units for units in definitions if not units[0].original and any(map(_ranked, units))]
    found = [question.found_in("".join(unit.text for unit in units)) for units in definitions]
    shares = _Shares.by_rarity_among(found)
    for units, held in zip(definitions, found, strict=True):
        signals = (
            _CODE_STANDING * standing(max(unit.score for unit in units))
            + _CODE_TERMS * (shares[held] - 1)
            + _TERMS_IN_NAME * shares[question.found_in(units[-1].section)]
        )
        size = max(sum(unit.size for unit in units), _SHORTEST_DEFINITION)
        value = exp(signals) * (_DEFINITION_BYTES / size) ** _DEFINITION_POWER
        parts = partial(_statement_offers, units, value, question, standing) if len(units) > 1 else None
        yield Offer(value, units, parts)


def _ranked(unit: Unit) -> bool:
    return unit.score > 0 and not unit.text.isspace()


def _statement_offers(units: Sequence[Unit], value: float, question: Question, standing: Standing) -> Iterator[Offer]:
    """The best statement is worth what its definition was. A signature comes only with a statement."""
    if units[0].tie_inside:
        units[0].tie_inside()
    tie_comments(units)
    best = standing(max(unit.score for unit in units))
    units = [unit for unit in units if not unit.heading]
    found = [question.found_in(unit.text) for unit in units]
    shares = _Shares.by_rarity_among(found)
    for index, unit in enumerate(units):
        near = max(shares[held] for held in found[max(0, index - 2) : index + 3])
        signals = _STATEMENT_STANDING * (standing(unit.score) - best)
        signals += _STATEMENT_TERMS * ((shares[found[index]] + near) / 2 - 1)
        yield Offer(value * exp(signals) * min(1.0, _STATEMENT_BYTES / unit.size) ** _STATEMENT_POWER, (unit,))
