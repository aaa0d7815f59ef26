"""One question's scores, each from 0 to 1. docs/evaluation.md defines them."""

import math
import re
from collections.abc import Iterable, Sequence

from daypack.evaluation.questions import Item
from daypack.text.hits import Hit

# A run this long is rarely in a block by chance, and survives trimming at sentence ends.
RUN_WORDS = 6
_WORD = re.compile(r"\w+")


def covers(hit: Hit, item: Item) -> bool:
    """The paths are equal and, where the item gives them, the lines overlap and the chunk is the same."""
    if hit.path != item.path or (item.chunk is not None and hit.chunk != item.chunk):
        return False
    if item.start_line is None:
        return True
    return hit.start_line <= (item.end_line or item.start_line) and item.start_line <= hit.end_line


def first_ranks(hits: Sequence[Hit], relevant: Sequence[Item]) -> list[int | None]:
    """For each item, the rank (from 1) of the first hit that covers it."""
    return [next((rank for rank, hit in enumerate(hits, 1) if covers(hit, item)), None) for item in relevant]


def first_per_file(hits: Iterable[Hit]) -> list[Hit]:
    """Each file's first hit, in order: a ranking of files."""
    firsts: dict[str, Hit] = {}
    for hit in hits:
        firsts.setdefault(hit.path, hit)
    return list(firsts.values())


def ndcg(hits: Sequence[Hit], relevant: Sequence[Item], k: int = 10) -> float:
    """Each item earns its grade at the rank of the first hit that covers it."""
    ranks = first_ranks(hits[:k], relevant)
    gain = sum(item.grade / math.log2(rank + 1) for item, rank in zip(relevant, ranks, strict=True) if rank)
    grades = sorted((item.grade for item in relevant), reverse=True)[:k]
    ideal = sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))
    # One hit that covers two items would otherwise beat the ideal order, which has one item a rank.
    return min(1.0, gain / ideal) if ideal else 0.0


def recall(hits: Sequence[Hit], relevant: Sequence[Item], k: int = 10) -> float:
    """The share of the items that the first `k` hits cover. Also known as Pass@k."""
    return sum(rank is not None for rank in first_ranks(hits[:k], relevant)) / len(relevant) if relevant else 0.0


def reciprocal_rank(hits: Sequence[Hit], relevant: Sequence[Item], k: int = 10) -> float:
    """One over the rank of the first hit that covers any item. Its mean is MRR."""
    return max((1 / rank for rank in first_ranks(hits[:k], relevant) if rank), default=0.0)


def evidence_recall(block: str, excerpts: Iterable[str]) -> float:
    """The share of the excerpts' words that lie in a run of six (or a whole shorter excerpt) that `block` has."""
    block_words = words(block)
    block_runs: dict[int, set[tuple[str, ...]]] = {}
    present = total = 0
    for excerpt in filter(None, map(words, excerpts)):
        length = min(RUN_WORDS, len(excerpt))
        if length not in block_runs:
            block_runs[length] = set(_runs(block_words, length))
        starts = (start for start, run in enumerate(_runs(excerpt, length)) if run in block_runs[length])
        present += len({place for start in starts for place in range(start, start + length)})
        total += len(excerpt)
    return present / total if total else 0.0


def words(text: str) -> list[str]:
    """The words that evidence recall counts."""
    return _WORD.findall(text.lower())


def _runs(sequence: list[str], length: int) -> Iterable[tuple[str, ...]]:
    return zip(*(sequence[start:] for start in range(length)), strict=False)
