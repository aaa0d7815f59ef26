"""The first stage: BM25 on chunks, files, paths and defined names. It needs no model."""

from collections.abc import Mapping, Set
from functools import lru_cache

from daypack.retriever.query import Query
from daypack.retriever.scores import Scores
from daypack.retriever.weights import Weights
from daypack.store.records import POSITION_BITS, Store
from daypack.text.terms import terms

_LEADING_FILES = 8
# The files whose names are read.
_NAMED_FILES = 30
# Files that stand for their folder.
_FRONT_FILES = frozenset({"__init__", "index", "_index", "mod"})
# The fewest letters by which a word and its abbreviation agree.
_STUB = 3


def score_words(
    scores: Scores, query: Query, store: Store, files: Set[int] | None, depth: int, weights: Weights
) -> None:
    def unlisted(best: Mapping[int, float], limit: int) -> float:
        """The score of what a full list of the best leaves out. It is seldom far below the last, let alone 0."""
        return weights.unlisted * min(best.values()) if len(best) == limit else 0.0

    found = store.match("file", query.terms, files, depth // 2)
    weight = weights.file if query.language == "en" else weights.foreign_file
    scores.add_scaled("file", found, weight, whole_file=True, otherwise=unlisted(found, depth // 2))
    for field, weight in (("path", weights.path), ("file_names", weights.file_names)):
        if weight:
            scores.add_scaled(field, store.match(field, query.terms, files, depth // 2), weight, whole_file=True)
    scores.add("named", _named(scores, query), weights.named, whole_file=True)
    text = store.match("text", query.terms, files, depth)
    otherwise = unlisted(text, depth)
    # A file can match well as a whole while none of its chunks is among the best.
    unseen = {key >> POSITION_BITS for key in scores.best_files(_LEADING_FILES)} - {k >> POSITION_BITS for k in text}
    if unseen:
        text |= store.match("text", query.terms, unseen, 4 * len(unseen))
    scores.add_scaled("text", text, weights.text, otherwise=otherwise)
    if text:
        scores.add("neighbours", beside(text, scores), weights.neighbours / next(iter(text.values())))
    if weights.names:
        scores.add_scaled("names", store.match("names", query.terms, files, depth // 2), weights.names)
    if query.names:
        definitions = store.match("defines", query.names, files, depth // 2)
        scores.add_scaled("defines", definitions, weights.defines)
        scores.call_for(definitions)
    if query.bare:
        # Its terms say next to nothing, so holding the very text outweighs them all.
        scores.add("literal", dict.fromkeys(store.containing(query.text.strip(), files, depth), 2.0), weights.exact)


def beside(values: Mapping[int, float], scores: Scores) -> dict[int, float]:
    """For each chunk, the better of its two neighbours' values. A file's only chunk is its own neighbour."""
    get, files, found = values.get, scores.files, {}
    for key, own in values.items():
        if key - 1 in values or key + 1 in values:
            found[key] = max(get(key - 1, 0.0), get(key + 1, 0.0))
        elif (file := files.get(key >> POSITION_BITS)) and file.chunks == 1:
            found[key] = own
    return found


def _named(scores: Scores, query: Query) -> dict[int, float]:
    """How much of each leading file's name the query holds. Squared, since half of a name says little."""
    stubs = {term[:size] for term in query.own for size in range(_STUB, len(term))}.union(query.own)
    starts = tuple(term for term in query.own if len(term) >= _STUB)
    shares = {}
    for key in scores.best_files(_NAMED_FILES):
        record = scores.files[key >> POSITION_BITS]
        # A page's name is in every chunk's prefix already.
        if record.kind != "prose" and (parts := _name_terms(record.path)):
            if parts[-1] in query.terms and len(parts) > 1:
                held = 1.0
            else:
                words = parts[:-1] or parts
                held = sum([part in stubs or part.startswith(starts) for part in words]) / len(words)
            if held:
                shares[key] = held * held
    return shares


@lru_cache(maxsize=20_000)
def _name_terms(path: str) -> list[str]:
    """The parts of a file's name and then, if there are several, the whole."""
    *folders, file = path.split("/")
    name = file.rpartition(".")[0] or file
    return terms((folders[-1] if folders and name in _FRONT_FILES else name).replace(".", "_").replace(" ", "_"))
