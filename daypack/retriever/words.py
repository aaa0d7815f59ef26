"""The first stage: BM25 on chunks, files, paths and defined names. It needs no model."""

from collections.abc import Mapping, Set

from daypack.retriever.query import Query
from daypack.retriever.scores import Scores
from daypack.retriever.weights import Weights
from daypack.store.records import POSITION_BITS, Store
from daypack.text.documents import Chunk

_LEADING_FILES = 8


def score_words(
    scores: Scores, query: Query, store: Store, files: Set[int] | None, depth: int, weights: Weights
) -> None:
    for field, terms in (("file", query.terms), ("path", query.path_terms), ("file_names", query.terms)):
        if weight := getattr(weights, field):
            scores.add_scaled(field, store.match(field, terms, files, depth // 2), weight, whole_file=True)
    text = store.match("text", query.terms, files, depth)
    # A file can match well as a whole while none of its chunks is among the best.
    unseen = {key >> POSITION_BITS for key in scores.best_files(_LEADING_FILES)} - {k >> POSITION_BITS for k in text}
    if unseen:
        text |= store.match("text", query.terms, unseen, 4 * len(unseen))
    scores.add_scaled("text", text, weights.text)
    if text and weights.neighbours:
        beside = {key: max(text.get(key - 1, 0.0), text.get(key + 1, 0.0)) for key in text}
        scores.add("neighbours", beside, weights.neighbours / next(iter(text.values())))
    if weights.names:
        scores.add_scaled("names", store.match("names", query.terms, files, depth // 2), weights.names)
    if query.names:
        scores.add_scaled("defines", store.match("defines", query.names, files, depth // 2), weights.defines)
    if query.bare:
        scores.add("exact", dict.fromkeys(store.containing(query.text.strip(), files, depth), 1.0), 4 * weights.text)


def score_phrase(scores: Scores, query: Query, chunks: Mapping[int, Chunk], weights: Weights) -> None:
    """Favour the leading chunks that hold the query letter for letter."""
    phrase = query.text.strip().lower()
    literal = not phrase.replace(" ", "").isalpha()
    found = {key: 1.0 for key, chunk in chunks.items() if phrase in chunk.text.lower()}
    scores.add("phrase", found, weights.phrase * (4 if literal else 1))
