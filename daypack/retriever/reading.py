"""A close reading of the leading chunks, for what postings cannot tell: how fully, and in what order, terms occur."""

import math
from collections.abc import Iterable
from itertools import islice, pairwise

from daypack.retriever.copies import leading
from daypack.retriever.query import Query
from daypack.retriever.scores import Scores
from daypack.retriever.weights import Weights
from daypack.store.records import POSITION_BITS, Catalog, Store
from daypack.text.documents import Chunk
from daypack.text.terms import terms

# The leading chunks that are read closely.
READ = 30
# Comparing takes quadratic time, so past this many texts copies are taken to be as frequent as before.
_COMPARED = 64


class Reading:
    """The chunks that one query looks at. Each is fetched and analysed once."""

    def __init__(self, store: Store, catalog: Catalog, query: Query, size: int) -> None:
        """`size` is the corpus's number of chunks."""
        self._store, self._files, self._query, self._size = store, catalog.by_id, query, size
        self._chunks: dict[int, Chunk] = {}
        self._terms: dict[int, list[str]] = {}
        self.rarity = {term: _rarity(count, size) for term, count in store.frequencies(query.own).items()}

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

    def terms(self, key: int) -> list[str]:
        """Of a chunk that has been fetched."""
        if key not in self._terms:
            self._terms[key] = terms(self._chunks[key].in_context, self._files[key >> POSITION_BITS].language)
        return self._terms[key]

    def overlap(self, key: int) -> float:
        """The share of the query's terms, weighted by rarity, that the chunk holds."""
        rarity = self.rarity
        return sum(rarity[term] for term in rarity.keys() & self.terms(key)) / (sum(rarity.values()) or 1)

    @property
    def rare_terms(self) -> float:
        """The whole query, counted in terms that occur only once. In a handful of chunks even common words do."""
        return sum(self.rarity.values()) / _rarity(1, max(self._size, 200))

    def score(self, scores: Scores, code: bool, weights: Weights) -> None:
        """Code gains little from its terms and takes as long as prose, so they are read only with `code`."""
        query, rarity = self._query, self.rarity
        keys = self.best(scores, READ)
        if query.literal:
            exact = {key: 1.0 for key, chunk in self.chunks(keys).items() if query.is_in(chunk.text)}
            scores.add("exact", exact, weights.exact)
        text = {key for key in keys if self._files[key >> POSITION_BITS].kind != "code"}
        read = self.chunks(keys if code else text)
        scores.add("overlap", {key: self.overlap(key) for key in read if key in text}, weights.overlap)
        if pairs := {pair: rarity[pair[0]] + rarity[pair[1]] for pair in query.pairs}:
            orders = {key: sum(pairs[pair] for pair in pairs.keys() & pairwise(self.terms(key))) for key in read}
            scores.add("order", orders, weights.order / sum(pairs.values()))


def _rarity(holders: int, chunks: int) -> float:
    """BM25's IDF. Replaced chunks are counted as holders until their segment is merged."""
    return math.log(1 + (max(0, chunks - holders) + 0.5) / (holders + 0.5))
