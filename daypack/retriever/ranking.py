"""A query to ranked chunks: words, then embeddings, then the cross-encoder, each adding to one score."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache
from itertools import islice
from typing import Literal

from msgspec import Struct

from daypack.errors import UnavailableError
from daypack.models.chosen import Models
from daypack.retriever.priors import prior_for
from daypack.retriever.query import Query, analyse
from daypack.retriever.reading import overlap, score_reading
from daypack.retriever.scores import Scores
from daypack.retriever.verdict import Evidence, judge
from daypack.retriever.weights import Weights
from daypack.retriever.words import score_words
from daypack.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from daypack.store.records import POSITION_BITS, POSITIONS, Catalog, DamagedError, FileRecord, Store
from daypack.text.documents import Chunk
from daypack.text.hits import Match, Ranked
from daypack.text.terms import terms

Effort = Literal["auto", "fast", "balanced", "thorough"]

# Candidates taken from the main signal, at the least.
_DEPTH = 100
# The leading chunks that are read closely.
_READ = 30
# The leading chunks that decide the language, the kind of text and the verdict.
_LEADERS = 3
# A chunk this far below the best, in the default cross-encoder's logits, gets nothing from it.
_LOGIT_SPAN = 10.0
# Distinct texts to rerank are looked for among this many times as many chunks.
_COPIES = 4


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
        self, text: str, limit: int, effort: Effort, files: Set[int] | None, spread: bool = True, explain: bool = False
    ) -> Ranking:
        catalog, weights = self._store.catalog(), self.weights
        languages, size, mostly_code = _survey(catalog)
        query = analyse(text, languages, weights)
        scores = Scores(catalog, prior_for(query, mostly_code, weights))
        chunks: dict[int, Chunk] = {}
        depth = max(_DEPTH, 2 * limit)
        score_words(scores, query, self._store, files, depth, weights)
        totals = scores.totals()
        rarity = {term: _rarity(count, size) for term, count in self._store.frequencies(query.own).items()}
        leading = list(islice(totals, _READ))
        if effort == "fast" and not query.literal:
            leading = [key for key in leading if scores.files[key >> POSITION_BITS].kind != "code"]
        score_reading(scores, query, self._read(leading, chunks), rarity, effort != "fast", weights)

        leaders = [scores.files[key >> POSITION_BITS] for key in islice(totals, _LEADERS)]
        english = query.language == "en" and 2 * sum(file.language == "en" for file in leaders) >= len(leaders)
        stages, notes = ["words"], []
        evidence = Evidence()
        if effort != "fast" and size and files != frozenset():
            try:
                if english or not self._models.cache.embedder.english_only:
                    self._embed(scores, query, files, depth, evidence)
                    stages.append("embeddings")
                if self._rerank(scores, query, effort, english, mostly_code, chunks, evidence):
                    stages.append("rerank")
            except DamagedError:
                raise
            except UnavailableError as error:
                basis = "words and structure" if stages == ["words"] else "words and embeddings"
                notes.append(f"answered from {basis} alone: {error}")

        totals = _spread(scores.totals(), weights.spread if spread else 1.0, limit)
        ranked = [
            to_ranked(scores.files[key >> POSITION_BITS], key, chunk, totals[key], scores if explain else None)
            for key, chunk in self._read(totals, chunks).items()
        ]
        language = leaders[0].language if leaders else "en"
        _weigh_words(evidence, query, ranked[:_LEADERS], rarity, language, size)
        return Ranking(
            ranked=ranked,
            match=judge(evidence) if ranked else "none",
            stages=stages,
            notes=notes,
            term_weights=rarity,
            language=language,
            catalog=catalog,
        )

    def _read(self, keys: Iterable[int], read: dict[int, Chunk]) -> dict[int, Chunk]:
        """Those chunks, in that order. Each is fetched once a query."""
        keys = list(keys)
        if new := [key for key in keys if key not in read]:
            read |= self._store.chunks(new)
        return {key: read[key] for key in keys if key in read}

    def _embed(self, scores: Scores, query: Query, files: Set[int] | None, depth: int, evidence: Evidence) -> None:
        from daypack.retriever.meaning import score_meaning

        cache = self._models.cache
        vector = cache.embedder.embed([query.text], query=True)[0]
        best = score_meaning(scores, vector, self._store, cache, files, depth, self.weights)
        evidence.by_meaning = True
        evidence.cosine = best if self._models.settings.embedder == DEFAULT_EMBEDDER else None

    def _rerank(
        self,
        scores: Scores,
        query: Query,
        effort: Effort,
        english: bool,
        mostly_code: bool,
        read: dict[int, Chunk],
        evidence: Evidence,
    ) -> bool:
        """False where the cross-encoder was left out."""
        if effort == "balanced":
            return False
        depth = self.weights.rerank_depth
        best = list(islice(scores.totals(), _COPIES * depth))
        default = self._models.settings.reranker == DEFAULT_RERANKER
        # The default cross-encoder learnt from web pages, and puts code in a worse order than it found it.
        on_code = default and mostly_code and all(scores.files[key >> POSITION_BITS].kind == "code" for key in best[:2])
        if not best or (effort == "auto" and on_code) or (not english and self._models.reranker.english_only):
            return False
        # Copies of a text take one of the few places, and share its score.
        copies: dict[str, list[int]] = {}
        for key, chunk in self._read(best, read).items():
            copies.setdefault("".join(chunk.text.split()), []).append(key)
        groups = list(copies.values())[:depth]
        logits = self._models.reranker.score(query.text, [read[keys[0]].in_context for keys in groups]).tolist()
        top = max(logits, default=0.0)
        span = _LOGIT_SPAN if default else max(top - min(logits, default=0.0), 1e-6)
        values = {key: max(0.0, 1 - (top - x) / span) for keys, x in zip(groups, logits, strict=True) for key in keys}
        scores.add("rerank", values, self.weights.rerank_code if on_code else self.weights.rerank)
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


def _weigh_words(
    evidence: Evidence, query: Query, best: list[Ranked], rarity: Mapping[str, float], language: str, chunks: int
) -> None:
    evidence.overlap = max((overlap(terms(item.chunk.in_context, language), rarity) for item in best), default=0.0)
    # In a handful of chunks, even a common word occurs only once.
    evidence.rare_terms = evidence.overlap * sum(rarity.values()) / _rarity(1, max(chunks, 200))
    evidence.exact = any(query.is_in(item.chunk.text) for item in best)


def _rarity(holders: int, chunks: int) -> float:
    """BM25's IDF. Replaced chunks are counted as holders until their segment is merged."""
    return math.log(1 + (max(0, chunks - holders) + 0.5) / (holders + 0.5))


def _spread(totals: Mapping[int, float], decay: float, limit: int) -> dict[int, float]:
    """The best `limit`, after each further hit in a file has lost a share of its score."""
    factors: dict[int, float] = {}
    spread = {}
    for key, score in totals.items():
        factor = factors.get(key >> POSITION_BITS, 1.0)
        spread[key], factors[key >> POSITION_BITS] = score * factor, decay if factor == 1 else decay * decay
    return {key: spread[key] for key in sorted(spread, key=spread.__getitem__, reverse=True)[:limit]}
