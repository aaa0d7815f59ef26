"""The third stage: the cross-encoder on the few best chunks, blended into their scores."""

from daypack.models.reranker import Reranker
from daypack.retriever.copies import leading
from daypack.retriever.reading import Reading
from daypack.retriever.scores import Scores

# A chunk this far below the best, in the default cross-encoder's logits, gets nothing from it.
_LOGIT_SPAN = 10.0


def score_reranked(
    scores: Scores, query: str, reading: Reading, reranker: Reranker, known_scale: bool, depth: int, weight: float
) -> float:
    """Returns the best logit."""
    best = leading(scores.totals(), depth, reading.chunks)
    chunks = reading.chunks(key for key, originals in best.items() if not originals)
    logits: list[float] = reranker.score(query, [chunk.in_context for chunk in chunks.values()]).tolist()
    top = max(logits, default=0.0)
    span = _LOGIT_SPAN if known_scale else max(top - min(logits, default=0.0), 1e-6)
    values = {key: max(0.0, 1 - (top - logit) / span) for key, logit in zip(chunks, logits, strict=True)}
    values |= {key: max(values[other] for other in originals) for key, originals in best.items() if originals}
    scores.add("rerank", values, weight)
    return top
