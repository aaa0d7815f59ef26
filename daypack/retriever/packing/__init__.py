"""Ranked chunks in, one source-tagged block out, never over its budget.

`candidates` cuts the chunks into units, ties them and sets copies aside, `values` prices the units, `selection` takes
the best, `passages` joins and orders them, and `block` renders them. Only a count of the block decides what fits.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from types import MappingProxyType

from msgspec import Struct
from msgspec.structs import replace

from daypack.errors import InputError
from daypack.models.tokens import TokenCounter, load_counter
from daypack.retriever.packing.block import Piece, render
from daypack.retriever.packing.candidates import gather
from daypack.retriever.packing.definitions import Neighbours, Symbols
from daypack.retriever.packing.passages import Dropped, Order, arrange, joined, left_out
from daypack.retriever.packing.selection import Selection
from daypack.retriever.packing.units import Unit, follows
from daypack.retriever.packing.values import Question
from daypack.settings import DEFAULT_TOKENIZER
from daypack.text.hits import Hit, Match, Ranked

__all__ = ["Dropped", "Order", "Packed", "pack_ranked", "pack_whole"]

_NOTES = {
    "good": "",
    "weak": "These sources match only weakly and may not hold the answer.",
    "none": "Nothing in the sources matches the question.",
}
_NOTHING_YET = "Nothing was found for the question, though the index is not yet complete."
# After this many counts of the block nothing more is added, and each further count gives back twice as much.
_FILLS = 3
# A block this full is not worth another count.
_FULL = 0.97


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
    counter: TokenCounter,
    order: Order = "source",
    question: bool = True,
    match: Match = "good",
    term_weights: Mapping[str, float] = MappingProxyType({}),
    language: str = "en",
    neighbours: Neighbours | None = None,
    symbols: Symbols | None = None,
) -> Packed:
    """The best of `ranked` that fits `budget`, tags and question counted.

    `term_weights` gives each query term's rarity. `neighbours` fetches a file's chunks by position, with score 0, and
    `symbols` its definitions: with them, a definition is taken whole even if only a part of it was ranked.
    """
    asked = query if question else None
    bare = _without_passages(asked, budget, counter)
    if match == "none" or not ranked:
        context = render([], note=_NOTES["none"] if match == "none" else _NOTHING_YET, question=asked)
        if context != bare.context and (tokens := counter.count(context)) <= budget:
            bare = Packed(context, tokens, [], [])
        return replace(bare, dropped=[Dropped.of(item.hit(), "no match") for item in ranked])

    ranked = sorted(ranked, key=lambda item: -item.score)
    if ranked[0].score <= 0:
        # Nothing was scored, so the order is all there is to go by.
        ranked = [replace(item, score=1 - rank / len(ranked) / 2) for rank, item in enumerate(ranked)]
    candidates = gather(ranked, Question(query, term_weights, language), budget, neighbours, symbols)
    planner = load_counter(DEFAULT_TOKENIZER) if counter.remote else counter
    selection = Selection(candidates.offers, planner.count, budget, grouped=order == "source")

    def block_of(taken: Set[Unit]) -> Packed:
        pieces = arrange(candidates.files, taken, order)
        context = render(pieces, note=_NOTES[match], question=asked)
        return Packed(context, counter.count(context), [piece.hit for piece in pieces], [])

    packed, taken = _fit(selection, block_of, budget, bare.tokens + planner.count(_NOTES[match]))
    lacking = "over budget" if selection.full else "low score"
    dropped = list(left_out(candidates.files, taken, lacking))
    shown = {(unit.item.path, unit.item.position) for unit in taken}
    for items, reason in ((candidates.surplus, lacking), (candidates.noise, "low score")):
        dropped += [Dropped.of(item.hit(), reason) for item in items if (item.path, item.position) not in shown]
    return replace(packed or bare, dropped=dropped)


def _fit(
    selection: Selection, block_of: Callable[[Set[Unit]], Packed], budget: int, frame: int
) -> tuple[Packed | None, Set[Unit]]:
    """Fill, count and correct. What is returned was counted as it stands, so no estimate can break the budget."""
    best: tuple[Packed | None, Set[Unit]] = None, frozenset()
    selection.fill(budget - frame)
    counts = 0
    while selection.taken:
        packed, counts = block_of(selection.taken), counts + 1
        # The counter's tokens for each planned one.
        rate = max(packed.tokens - frame, 1) / max(selection.spent, 1)
        room = (budget - packed.tokens) / rate
        if room >= 0:
            best = packed, frozenset(selection.taken)
            if counts >= _FILLS or packed.tokens > _FULL * budget or not selection.fill(room):
                break
        elif best[0]:
            break
        else:
            limit = selection.spent + room * 2 ** max(0, counts - _FILLS)
            selection.give_back(selection.spent - limit)
            if counts < _FILLS:
                selection.fill(limit - selection.spent)
    return best


def pack_whole(
    query: str,
    files: Iterable[Sequence[Ranked]],
    *,
    budget: int,
    counter: TokenCounter,
    question: bool = True,
) -> Packed | None:
    """All of `files` (each file's chunks), or None if they do not fit. Only the last tag depends on the query."""
    asked = query if question else None
    hits = []
    for items in files:
        runs: list[list[Ranked]] = []
        for item in items:
            if runs and follows(runs[-1][-1], item):
                runs[-1].append(item)
            else:
                runs.append([item])
        for run in runs:
            sections = {item.chunk.section for item in run}
            hit = joined(run, sections.pop() if len(sections) == 1 else "").hit()
            if hit.text.strip():
                hits.append(hit)
    context = render([Piece(hit) for hit in hits], question=asked)
    tokens = counter.count(context) if context else 0
    if tokens > budget:
        _without_passages(asked, budget, counter)
        return None
    return Packed(context, tokens, hits, [])


def _without_passages(question: str | None, budget: int, counter: TokenCounter) -> Packed:
    context = render([], question=question)
    tokens = counter.count(context) if context else 0
    if tokens > budget:
        raise InputError(
            f"a budget of {budget} tokens cannot hold the question, which takes {tokens}; "
            "raise the budget or leave the question out"
        )
    return Packed(context, tokens, [], [])
