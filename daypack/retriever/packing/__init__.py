"""Ranked chunks in, one source-tagged block out, never over its budget.

`candidates` cuts the chunks into units and sets copies aside, `values` prices the units, `selection` takes the best,
`passages` joins and orders them, and `block` renders them. Only a count of the rendered text decides what fits.
"""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from msgspec import Struct
from msgspec.structs import replace

from daypack.errors import InputError
from daypack.models.tokens import TokenCounter, load_counter
from daypack.retriever.packing.block import Piece, render
from daypack.retriever.packing.candidates import candidates_from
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
# After this many counts of the block nothing more is added, and each further count gives back twice as much.
_FILLS = 3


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
    `symbols` its definitions: with them, a passage can run past the chunks that were ranked.
    """
    asked = query if question else None
    bare = _without_passages(asked, budget, counter)
    if match == "none" or not ranked:
        context = render([], note=_NOTES["none"] if match == "none" else "", question=asked)
        if context != bare.context and (tokens := counter.count(context)) <= budget:
            bare = Packed(context, tokens, [], [])
        return replace(bare, dropped=[Dropped.of(item.hit(), "no match") for item in ranked])

    ranked = sorted(ranked, key=lambda item: -item.score)
    if ranked[0].score <= 0:
        ranked = [replace(item, score=1 - rank / len(ranked) / 2) for rank, item in enumerate(ranked)]
    candidates = candidates_from(ranked, Question(query, term_weights, language), budget, neighbours, symbols)
    planner = load_counter(DEFAULT_TOKENIZER) if counter.remote else counter
    selection = Selection(candidates.offers, planner.count, budget, grouped=order == "source")

    packed, taken = bare, set[Unit]()
    frame = bare.tokens + planner.count(_NOTES[match])
    selection.fill(budget - frame)
    counts = 0
    while selection.taken:
        pieces = arrange(candidates.files, selection.taken, order)
        if not pieces:
            break
        context = render(pieces, note=_NOTES[match], question=asked)
        tokens, counts = counter.count(context), counts + 1
        # The counter's tokens for each planned one.
        rate = max(tokens - frame, 1) / max(selection.spent, 1)
        if tokens <= budget:
            packed, taken = Packed(context, tokens, [piece.hit for piece in pieces], []), set(selection.taken)
            if counts >= _FILLS or tokens > 0.97 * budget or not selection.fill((budget - tokens) / rate):
                break
        elif taken:
            break
        else:
            limit = selection.spent - (tokens - budget) / rate * 2 ** max(0, counts - _FILLS)
            selection.give_back(selection.spent - limit)
            if counts < _FILLS:
                selection.fill(limit - selection.spent)

    dropped = list(left_out(candidates.files, taken))
    listed = {(unit.item.path, unit.item.position) for unit in taken}
    for items, reason in ((candidates.surplus, "over budget"), (candidates.noise, "low score")):
        dropped += [Dropped.of(item.hit(), reason) for item in items if (item.path, item.position) not in listed]
    return replace(packed, dropped=dropped)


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
        hits += [hit for run in runs if (hit := joined(run, "").hit()).text.strip()]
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
