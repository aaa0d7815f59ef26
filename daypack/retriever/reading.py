"""A close reading of the leading chunks, for what postings cannot tell: how fully, and in what order, terms occur."""

from collections.abc import Mapping
from itertools import pairwise

from daypack.retriever.query import Query
from daypack.retriever.scores import Scores
from daypack.retriever.weights import Weights
from daypack.store.records import POSITION_BITS
from daypack.text.documents import Chunk
from daypack.text.terms import terms


def score_reading(
    scores: Scores, query: Query, chunks: Mapping[int, Chunk], rarity: Mapping[str, float], code: bool, weights: Weights
) -> None:
    """Code gains little from this and takes as long as prose, so it is read only with `code`."""
    if query.literal:
        scores.add("exact", {key: 1.0 for key, chunk in chunks.items() if query.is_in(chunk.text)}, weights.exact)
    pairs = {pair: rarity[pair[0]] + rarity[pair[1]] for pair in query.pairs}
    whole = sum(pairs.values())
    overlaps, orders = {}, {}
    for key, chunk in chunks.items():
        record = scores.files[key >> POSITION_BITS]
        if code or record.kind != "code":
            held = terms(chunk.in_context, record.language)
            if record.kind != "code":
                overlaps[key] = overlap(held, rarity)
            if pairs:
                orders[key] = sum(pairs[pair] for pair in pairs.keys() & pairwise(held)) / whole
    scores.add("overlap", overlaps, weights.overlap)
    scores.add("order", orders, weights.order)


def overlap(held: list[str], rarity: Mapping[str, float]) -> float:
    """The share of the query's terms, weighted by rarity, that are among `held`."""
    return sum(rarity[term] for term in rarity.keys() & held) / (sum(rarity.values()) or 1)
