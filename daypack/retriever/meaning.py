"""The second stage: the query's vector against those of files and chunks, whether or not all of them exist yet."""

from collections.abc import Mapping, Sequence, Set
from itertools import islice

from daypack.models.vector_cache import VectorCache
from daypack.retriever.scores import Scores
from daypack.retriever.weights import Weights
from daypack.retriever.words import beside
from daypack.store.embedding import vectors_for
from daypack.store.records import POSITION_BITS, POSITIONS, Layer, Store, Vectors

# How far down the word matches the cache is asked for vectors that the index lacks.
_CACHED_DEPTH = 60
# A few cosines that lie close together are not stretched over the whole scale.
_LEAST_SPAN = 0.07
# A document of up to this many chunks is fully described by its card.
_CARD_CHUNKS = 2


def score_meaning(
    scores: Scores,
    vector: Vectors,
    store: Store,
    cache: VectorCache,
    files: Set[int] | None,
    depth: int,
    weights: Weights,
) -> list[float]:
    """Returns the chunks' cosines, the lowest first."""
    # In the order in which they would be shown, since the first few are embedded if they lack a vector.
    matches = list(scores.spread(len(scores.totals())))
    near = store.nearest("chunk_vectors", vector, files, depth // 2)
    near_files = store.nearest("file_vectors", vector, files, depth // 5)
    # A file that only its card found stands as its first chunk.
    seen = dict.fromkeys(key & ~POSITIONS for key in (*matches, *near))
    keys = [key for key in dict.fromkeys([*matches, *near, *(near_files.keys() - seen)]) if _known(scores, key)]
    scores.admit(keys)
    file_keys = [key for key in seen | near_files if _known(scores, key)]
    # A card that counts for little is not worth a query's time, which then goes to one more chunk.
    spare = sum(_trust(scores, key) < 0.5 for key in file_keys[: weights.demand_files])
    layers: tuple[tuple[Layer, list[int], int], ...] = (
        ("file_vectors", sorted(file_keys, key=lambda key: _trust(scores, key) < 0.5), weights.demand_files - spare),
        ("chunk_vectors", keys, weights.demand_chunks + spare),
    )
    for layer, wanted, allowance in layers:
        cosines = store.cosines(layer, vector, wanted)
        embedded = store.embedded(layer)
        absent = (key for key in wanted if key >> POSITION_BITS not in embedded and _embeddable(scores, key, cache))
        texts = _texts(store, layer, list(islice(absent, _CACHED_DEPTH)))
        cosines |= _on_demand(texts, vector, store, cache, allowance)
        values = _scaled(cosines, wanted) if cosines else {}
        if layer == "file_vectors":
            values = {key: 0.5 + _trust(scores, key) * (value - 0.5) for key, value in values.items()}
        scores.add(layer, values, getattr(weights, layer), whole_file=layer == "file_vectors")
        if layer == "chunk_vectors":
            scores.add("near_vectors", beside(values, scores), weights.near_vectors)
    return sorted(cosines.values())


def _known(scores: Scores, key: int) -> bool:
    return key >> POSITION_BITS in scores.files


def _trust(scores: Scores, key: int) -> float:
    """How well a file's card stands for it. Code's lists its names, but a long document's holds only its opening."""
    record = scores.files[key >> POSITION_BITS]
    return min(1.0, _CARD_CHUNKS / record.chunks) if record.kind == "prose" else 1.0


def _embeddable(scores: Scores, key: int, cache: VectorCache) -> bool:
    return scores.files[key >> POSITION_BITS].suits(cache.embedder.english_only)


def _texts(store: Store, layer: Layer, keys: list[int]) -> dict[int, str]:
    if layer == "file_vectors":
        return {key: outline.card for key in keys if (outline := store.outline(key >> POSITION_BITS))}
    chunks = store.chunks(keys) if keys else {}
    return {key: chunks[key].in_context for key in keys if key in chunks}


def _on_demand(
    texts: Mapping[int, str], vector: Vectors, store: Store, cache: VectorCache, allowance: int
) -> dict[int, float]:
    """Cosines for the first few of `texts`, embedded now, and for any others that the cache has."""
    if not texts:
        return {}
    if now := [(key >> POSITION_BITS, text) for key, text in islice(texts.items(), allowance)]:
        vectors_for(now, cache, store)
    rows = zip(texts, cache.known(list(texts.values())), strict=True)
    return {key: float(row @ vector) for key, row in rows if row is not None}


def _scaled(cosines: Mapping[int, float], wanted: Sequence[int]) -> dict[int, float]:
    """From 0 to 1. A missing vector counts as a middling one, never as a low one."""
    ordered = sorted(cosines.values())
    low, middle, high = ordered[len(ordered) // 10], ordered[len(ordered) * 2 // 5], ordered[-1]
    span = max(high - low, _LEAST_SPAN)
    return {key: max(0.0, 1 - (high - cosines.get(key, middle)) / span) for key in wanted}
