"""A query to ranked chunks: words, then embeddings, then the cross-encoder, each adding to one score."""

from collections import Counter
from collections.abc import Set
from concurrent.futures import wait
from functools import lru_cache, partial
from itertools import islice
from typing import Literal

from msgspec import Struct

from daypack.errors import doing_without
from daypack.futures import started
from daypack.models.chosen import Models
from daypack.models.names import is_named
from daypack.retriever.priors import prior_for
from daypack.retriever.query import analyse
from daypack.retriever.reading import Reading
from daypack.retriever.scores import Scores
from daypack.retriever.verdict import Evidence, judge
from daypack.retriever.weights import Weights
from daypack.retriever.words import score_words
from daypack.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from daypack.store.records import POSITION_BITS, POSITIONS, Catalog, FileRecord, Store, Vectors
from daypack.text.documents import Chunk
from daypack.text.hits import Match, Ranked

Effort = Literal["auto", "fast", "balanced", "thorough"]

# Candidates taken from the main signal, at the least.
_DEPTH = 100
# The leading chunks that decide the language, the kind of text and the verdict.
_LEADERS = 3


class Ranking(Struct, frozen=True, kw_only=True):
    ranked: list[Ranked]
    match: Match
    stages: list[str]
    notes: list[str]
    # The query's terms by rarity, and their language, for trimming.
    term_weights: dict[str, float]
    language: str
    # The versions of the files that were ranked.
    catalog: Catalog


class Ranker:
    def __init__(self, store: Store, models: Models, weights: Weights) -> None:
        self._store, self._models, self.weights = store, models, weights

    def rank(
        self,
        text: str,
        limit: int,
        effort: Effort,
        files: Set[int] | None,
        spread: bool = True,
        explain: bool = False,
        scoped: bool = False,
    ) -> Ranking:
        """`spread` is for a list of hits. Without it the chunks are for packing, and copies do not count to `limit`.

        A `scoped` caller must not learn which words the other files hold.
        """
        catalog, weights = self._store.catalog(), self.weights
        languages, size, mostly_code = _survey(catalog)
        query = analyse(text, languages, weights)
        by_models = effort != "fast" and size > 0 and files != frozenset()
        # The model runs, and at first loads, on another core while this one does the words.
        early = started(partial(self._vector, text)) if by_models and query.language == languages[0] == "en" else None
        scores = Scores(catalog, prior_for(query, mostly_code, weights), weights.spread if spread else 1.0)
        reading = Reading(self._store, catalog, query, size, files if scoped else None)
        depth = max(_DEPTH, 2 * limit)
        score_words(scores, query, self._store, files, depth, weights)
        if early:
            reading.prepare(scores, early.done)
            wait([early])

        leaders = scores.files_of_best(_LEADERS)
        english = query.language == "en" and 2 * sum(file.language == "en" for file in leaders) >= len(leaders)
        stages, notes, evidence = ["words"], list[str](), Evidence()
        with doing_without(notes, "answered from words and structure alone"):
            if by_models and (english or not self._models.cache.embedder.english_only):
                self._embed(scores, early.result() if early else self._vector(text), files, depth, evidence)
                stages.append("embeddings")
        reading.score(scores, effort != "fast", weights)
        basis = "words and embeddings" if "embeddings" in stages else "words and structure"
        with doing_without(notes, f"answered from {basis} alone"):
            if by_models and not notes and self._rerank(scores, text, reading, effort, english, mostly_code, evidence):
                stages.append("rerank")

        totals = scores.spread(limit) if spread else scores.totals()
        chunks = reading.chunks(totals if spread else reading.best(scores, limit))
        language = leaders[0].language if leaders else "en"
        return Ranking(
            ranked=[
                to_ranked(scores.files[key >> POSITION_BITS], key, chunk, totals[key], scores if explain else None)
                for key, chunk in chunks.items()
            ],
            match=judge(evidence, query, reading, list(islice(chunks, _LEADERS))),
            stages=stages,
            notes=notes,
            term_weights=reading.rarities(language).terms,
            language=language,
            catalog=catalog,
        )

    def _vector(self, text: str) -> Vectors:
        vector: Vectors = self._models.cache.embed([text], query=True)[0]
        return vector

    def _embed(self, scores: Scores, vector: Vectors, files: Set[int] | None, depth: int, evidence: Evidence) -> None:
        from daypack.retriever.meaning import score_meaning

        cosines = score_meaning(scores, vector, self._store, self._models.cache, files, depth, self.weights)
        evidence.by_meaning = True
        if cosines and is_named(self._models.settings.embedder, DEFAULT_EMBEDDER):
            evidence.cosine, evidence.lead = cosines[-1], cosines[-1] - cosines[len(cosines) // 2]

    def _rerank(
        self,
        scores: Scores,
        text: str,
        reading: Reading,
        effort: Effort,
        english: bool,
        mostly_code: bool,
        evidence: Evidence,
    ) -> bool:
        """False where the cross-encoder was left out."""
        best, default = scores.files_of_best(2), is_named(self._models.settings.reranker, DEFAULT_RERANKER)
        # The default cross-encoder learnt from web pages, and puts code in a worse order than it found it.
        on_code = default and mostly_code and all(file.kind == "code" for file in best)
        if not best or not self.weights.rerank_depth or effort == "balanced" or (effort == "auto" and on_code):
            return False
        reranker = self._models.reranker
        if reranker.english_only and not english:
            return False
        from daypack.retriever.reranking import score_reranked

        weight = self.weights.rerank_code if on_code else self.weights.rerank
        top = score_reranked(scores, text, reading, reranker, default, self.weights.rerank_depth, weight)
        evidence.logit = top if default and not on_code else None
        return True


def to_ranked(file: FileRecord, key: int, chunk: Chunk, score: float = 0.0, scores: Scores | None = None) -> Ranked:
    return Ranked(
        path=file.path,
        position=key & POSITIONS,
        chunk=chunk,
        kind=file.kind,
        score=score,
        metadata=file.metadata,
        given=file.given,
        signals=scores.shares(key, score) if scores else None,
    )


@lru_cache(maxsize=8)
def _survey(catalog: Catalog) -> tuple[list[str], int, bool]:
    """The corpus's languages, the most used first; its number of chunks; and whether most of them are code."""
    sizes: Counter[str] = Counter()
    for record in catalog.by_id.values():
        sizes[record.language] += record.chunks
    code = sum(record.chunks for record in catalog.by_id.values() if record.kind == "code")
    return [language for language, size in sizes.most_common() if size], sizes.total(), 2 * code > sizes.total()
