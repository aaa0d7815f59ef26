"""Ranked chunks in, one source-tagged block out, never over its budget."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from daypack.errors import InputError
from daypack.retriever.packing.block import Piece, render
from daypack.text.hits import Hit, Match, Ranked

if TYPE_CHECKING:
    from daypack.models.reranker import Reranker
    from daypack.models.tokens import TokenCounter

Order = Literal["source", "relevance"]


class Dropped(Struct, frozen=True):
    path: str
    start_line: int
    end_line: int
    reason: str


class Packed(Struct, frozen=True):
    context: str
    tokens: int
    passages: list[Hit]
    dropped: list[Dropped]


def pack_ranked(
    query: str,
    ranked: Sequence[Ranked],
    *,
    budget: int,
    counter: "TokenCounter",
    order: Order = "source",
    question: bool = True,
    match: Match = "good",
    term_weights: Mapping[str, float] = MappingProxyType({}),
    language: str = "en",
    reranker: "Reranker | None" = None,
    neighbours: Callable[[Ranked, range], Sequence[Ranked]] | None = None,
) -> Packed:
    asked = query if question else None
    if question and (needed := counter.count(render([], question=asked))) > budget:
        raise InputError(f"a budget of {budget} cannot hold the question ({needed} tokens); raise it")
    hits = [] if match == "none" else [item.hit() for item in ranked if item.chunk.text.strip()]
    low, high = 0, len(hits)
    while low < high:
        middle = (low + high + 1) // 2
        fits = counter.count(render([Piece(hit) for hit in hits[:middle]], question=asked)) <= budget
        low, high = (middle, high) if fits else (low, middle - 1)
    context = render([Piece(hit) for hit in hits[:low]], question=asked)
    dropped = [Dropped(hit.path, hit.start_line, hit.end_line, "over budget") for hit in hits[low:]]
    return Packed(context, counter.count(context), hits[:low], dropped)


def pack_whole(
    query: str,
    files: Iterable[Sequence[Ranked]],
    *,
    budget: int,
    counter: "TokenCounter",
    order: Order = "source",
    question: bool = True,
) -> Packed | None:
    hits = [item.hit() for chunks in files for item in chunks if item.chunk.text.strip()]
    context = render([Piece(hit) for hit in hits], question=query if question else None)
    tokens = counter.count(context)
    return Packed(context, tokens, hits, []) if tokens <= budget else None
