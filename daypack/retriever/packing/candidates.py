"""From ranked chunks to offers: fetch what completes the best of them, cut them up, and set copies aside."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate

from msgspec import Struct

from daypack.retriever.packing.conditions import Conditions
from daypack.retriever.packing.definitions import Definitions, Neighbours, Symbols
from daypack.retriever.packing.duplicates import Originals
from daypack.retriever.packing.ties import tie
from daypack.retriever.packing.units import BYTES_A_TOKEN, Unit, cut_file, size_of
from daypack.retriever.packing.values import Offer, Question, Standing, code_offers, text_offers
from daypack.text.hits import Ranked

# A chunk with less than this share of the best score is noise.
_NOISE = 0.25
# Cutting chunks up is most of the packer's time, and text further down than this many budgets is never taken.
_BUDGETS_READ = 1.4
_FEWEST_TOKENS, _FEWEST_CHUNKS = 2800, 16
# Each look-up in the index costs time, so definitions are completed for the leading chunks only.
_COMPLETED, _TOKENS_A_FURTHER_ONE = 12, 400


class Candidates(Struct, frozen=True):
    # Each file's units, in file order; the best file first.
    files: list[list[Unit]]
    offers: list[Offer]
    # The ranked chunks that were not cut up: those too far down for this budget, and those too poor for any.
    surplus: Sequence[Ranked]
    noise: Sequence[Ranked]


class _Cut(Struct, frozen=True):
    files: list[list[Unit]]
    # The units of each chunk of prose or data, and of each definition in code.
    text: list[list[Unit]]
    code: list[list[Unit]]


def gather(
    ranked: Sequence[Ranked], question: Question, budget: int, neighbours: Neighbours | None, symbols: Symbols | None
) -> Candidates:
    """`ranked` is best first, and its best score is above 0."""
    relevant = [item for item in ranked if item.score >= _NOISE * ranked[0].score]
    wanted = max(_FEWEST_TOKENS, _BUDGETS_READ * budget) * BYTES_A_TOKEN
    used = max(_FEWEST_CHUNKS, bisect_left(list(accumulate(size_of(item.chunk.text) for item in relevant)), wanted) + 1)

    @cache
    def definitions(path: str) -> Definitions:
        return Definitions(symbols(path) if symbols else (), question.names, budget)

    completing: list[Ranked] = []
    for item in relevant[: min(used, _COMPLETED + budget // _TOKENS_A_FURTHER_ONE)]:
        if item.kind == "code" and neighbours:
            completing += definitions(item.path).rest_of(item, neighbours)

    cut = _cut([*relevant[:used], *completing], definitions, neighbours, question)
    # Copies took the places of other text, so look further down.
    if used < len(relevant) and sum(unit.size for units in cut.files for unit in units if unit.original) > wanted / 4:
        used, cut = len(relevant), _cut([*relevant, *completing], definitions, neighbours, question)

    distinct = (units for units in (*cut.text, *cut.code) if not units[len(units) // 2].original)
    standing = Standing([score for units in distinct if (score := max(unit.score for unit in units)) > 0])
    offers = [*text_offers(cut.text, question, standing), *code_offers(cut.code, question, standing)]
    return Candidates(cut.files, offers, relevant[used:], ranked[len(relevant) :])


def _cut(
    items: Sequence[Ranked],
    definitions: Callable[[str], Definitions],
    neighbours: Neighbours | None,
    question: Question,
) -> _Cut:
    """A file at a time, so that of several copies one file keeps all its text and the block needs one source tag."""
    by_file: dict[str, dict[int, Ranked]] = defaultdict(dict)
    for item in items:
        by_file[item.path].setdefault(item.position, item)
    cut, originals = _Cut([], [], []), Originals(question)
    for path, held in by_file.items():
        conditions = Conditions(definitions(path)) if next(iter(held.values())).kind == "code" else None
        chunks = cut_file([*held.values(), *(conditions.above(held, neighbours) if conditions and neighbours else ())])
        tie(chunks)
        cut.files.append([unit for units in chunks for unit in units])
        if conditions:
            groups = definitions(path).group(chunks)
            for units in groups:
                originals.check_code(units)
            cut.code.extend(groups)
            conditions.tie(groups)
        else:
            for units in sorted(chunks, key=lambda units: -units[0].score):
                originals.check_text(units)
                cut.text.append(units)
    return cut
