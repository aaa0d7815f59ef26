"""A close reading of the leading chunks, for what postings cannot tell: how fully, and in what order, terms occur."""

import math
from collections.abc import Callable, Iterable, Mapping, Set
from itertools import islice, pairwise

from msgspec import Struct

from daypack.retriever.copies import leading
from daypack.retriever.query import Query, wording
from daypack.retriever.scores import Scores
from daypack.retriever.weights import Weights
from daypack.store.records import POSITION_BITS, Catalog, Store
from daypack.text.documents import Chunk
from daypack.text.terms import terms

# The leading chunks that are read closely.
_READ = 30
# Comparing takes quadratic time, so past this many texts copies are taken to be as frequent as before.
_COMPARED = 64


class Shares(Struct, frozen=True):
    """How much of the query a chunk holds, weighted by rarity."""

    terms: float
    # Of its neighbouring terms, side by side.
    pairs: float


class Rarities(Struct, frozen=True):
    """Of the query's terms in one language, and of its neighbouring pairs of them."""

    terms: dict[str, float]
    pairs: dict[tuple[str, str], float]


class Reading:
    """The chunks that one query looks at. Each is fetched and analysed once."""

    def __init__(self, store: Store, catalog: Catalog, query: Query, size: int, scope: Set[int] | None) -> None:
        """`size` is the corpus's number of chunks. A term that is only outside `scope` counts as absent."""
        self._store, self._files, self._query, self._size = store, catalog.by_id, query, size
        self._chunks: dict[int, Chunk] = {}
        self._shares: dict[int, Shares] = {}
        self._scope = scope
        self._rarities: dict[str, Rarities] = {}

    def rarities(self, language: str) -> Rarities:
        """A chunk is stemmed in its own language, so the query is too: a few words seldom show what theirs is."""
        if language not in self._rarities:
            asked = wording(self._query.text, language)
            holders = self._store.frequencies(asked.own)
            if self._scope is not None:
                holders |= dict.fromkeys(filter(self._is_absent, holders), 0)
            rarity = {term: _rarity(count, self._size) for term, count in holders.items()}
            pairs = {pair: rarity[pair[0]] + rarity[pair[1]] for pair in asked.pairs}
            self._rarities[language] = Rarities(rarity, pairs)
        return self._rarities[language]

    def chunks(self, keys: Iterable[int]) -> dict[int, Chunk]:
        """In that order, without those of files that were replaced meanwhile."""
        keys, read = list(keys), self._chunks
        if new := [key for key in keys if key not in read]:
            read |= self._store.chunks(new)
        return {key: read[key] for key in keys if key in read}

    def best(self, scores: Scores, count: int) -> list[int]:
        """The best `count` texts with their copies. Code is not always read, so it is not compared."""
        keys = list(islice(scores.totals(), count))
        if 2 * sum(self._files[key >> POSITION_BITS].kind == "code" for key in keys) >= len(keys):
            return keys
        compared = min(count, _COMPARED)
        places = count * len(leading(scores.totals(), compared, self.chunks)) // compared
        return list(islice(scores.totals(), max(count, places)))

    def shares(self, key: int) -> Shares:
        """Of a chunk that has been fetched."""
        if key not in self._shares:
            language = self._files[key >> POSITION_BITS].language
            held, asked = terms(self._chunks[key].in_context, language), self.rarities(language)
            self._shares[key] = Shares(_share(asked.terms, held), _share(asked.pairs, pairwise(held)))
        return self._shares[key]

    def prepare(self, scores: Scores, done: Callable[[], bool]) -> None:
        """Read ahead until `done`. Most of the chunks that will lead are already near the top by their words."""
        for key in islice(scores.totals(), 2 * _READ):
            if done():
                return
            # One at a time, since each fetch lets another thread have the interpreter.
            if self.chunks([key]):
                self.shares(key)

    def lacks_identifier(self) -> bool:
        """The query is about an identifier or a version that no chunk has."""
        return any(map(self._is_absent, self._query.identifiers))

    def _is_absent(self, term: str) -> bool:
        return not self._store.match("text", {term: 1.0}, self._scope, 1)

    def rare_terms(self, key: int) -> float:
        """The whole query, counted in terms that occur only once. In a handful of chunks even common words do."""
        asked = self.rarities(self._files[key >> POSITION_BITS].language)
        return sum(asked.terms.values()) / _rarity(1, max(self._size, 200))

    def score(self, scores: Scores, code: bool, weights: Weights) -> None:
        """Code gains little from its terms and takes as long as prose, so they are read only with `code`."""
        query, keys = self._query, self.best(scores, _READ)
        if query.literal:
            exact = {key: 1.0 for key, chunk in self.chunks(keys).items() if query.is_in(chunk.text)}
            scores.add("exact", exact, weights.exact)
        text = {key for key in keys if self._files[key >> POSITION_BITS].kind != "code"}
        read = {key: self.shares(key) for key in self.chunks(keys if code and self.rarities("en").pairs else text)}
        scores.add("overlap", {key: shares.terms for key, shares in read.items() if key in text}, weights.overlap)
        scores.add("order", {key: shares.pairs for key, shares in read.items()}, weights.order)


def _share[Item](weights: Mapping[Item, float], held: Iterable[Item]) -> float:
    return math.fsum(weights[item] for item in weights.keys() & held) / math.fsum(weights.values()) if weights else 0.0


def _rarity(holders: int, chunks: int) -> float:
    """BM25's IDF. Replaced chunks are counted as holders until their segment is merged."""
    return math.log(1 + (max(0, chunks - holders) + 0.5) / (holders + 0.5))
