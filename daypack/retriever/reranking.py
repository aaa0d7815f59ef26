"""The third stage: the cross-encoder on the few best chunks, blended into their scores."""

from itertools import islice

from daypack.models.reranker import Reranker
from daypack.retriever.reading import Reading
from daypack.retriever.scores import Scores

# A chunk this far below the best, in the default cross-encoder's logits, gets nothing from it.
_LOGIT_SPAN = 10.0
# Distinct texts are looked for among this many times as many chunks.
_COPIES = 4


def score_reranked(
    scores: Scores, query: str, reading: Reading, reranker: Reranker, known_scale: bool, depth: int, weight: float
) -> float:
    """Returns the best logit."""
    # Copies of a text take one of the few places, and share its score.
    copies: dict[str, list[int]] = {}
    chunks = reading.chunks(islice(scores.totals(), _COPIES * depth))
    for key, chunk in chunks.items():
        copies.setdefault("".join(chunk.text.split()), []).append(key)
    groups = list(copies.values())[:depth]
    logits: list[float] = reranker.score(query, [chunks[keys[0]].in_context for keys in groups]).tolist()
    top = max(logits, default=0.0)
    span = _LOGIT_SPAN if known_scale else max(top - min(logits, default=0.0), 1e-6)
    values = {key: max(0.0, 1 - (top - x) / span) for keys, x in zip(groups, logits, strict=True) for key in keys}
    scores.add("rerank", values, weight)
    return top
