"""From ranked chunks to offers: fetch what completes the best of them, cut them up, and set copies aside."""

from bisect import bisect_left
from itertools import accumulate
from msgspec.structs import replace
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from daypack.retriever.packing.definitions import Definitions, Neighbours, Symbols
from daypack.retriever.packing.duplicates import Originals
from daypack.retriever.packing.units import Unit, cut_file, size_of
from daypack.retriever.packing.values import W, Offer, Question, Standing, code_offers, text_offers
from daypack.text.hits import Ranked


class Candidates(Struct, frozen=True):
    # Each file's units, in file order; the best file first.
    files: list[list[Unit]]
    offers: list[Offer]
    # The ranked chunks that were not cut up: noise, and those too far down to be taken.
    noise: Sequence[Ranked] = ()
    surplus: Sequence[Ranked] = ()


def candidates_from(
    ranked: Sequence[Ranked], question: Question, budget: int, neighbours: Neighbours | None, symbols: Symbols | None
) -> Candidates:
    """`ranked` is best first, and its best score is above 0."""
    relevant = [item for item in ranked if item.score >= W.noise * ranked[0].score]
    sizes = list(accumulate(size_of(item.chunk.text) for item in relevant))
    wanted = max(W.least, W.want * budget) * 4.5
    used = max(16, bisect_left(sizes, wanted) + 1)
    found = gather(relevant[:used], question, budget, neighbours, symbols)
    copied = sum(unit.size for units in found.files for unit in units if unit.original)
    if used < len(relevant) and copied > wanted / 4:
        used = len(relevant)
        found = gather(relevant, question, budget, neighbours, symbols)
    return replace(found, noise=ranked[len(relevant) :], surplus=relevant[used:])


def gather(
    ranked: Sequence[Ranked],
    question: Question,
    budget: int,
    neighbours: Neighbours | None,
    symbols: Symbols | None,
) -> Candidates:
    """`ranked` is best first, and every score in it is above 0."""
    chunks: dict[str, dict[int, Ranked]] = defaultdict(dict)
    for item in ranked:
        chunks[item.path].setdefault(item.position, item)

    # Looking up a file's definitions or neighbours costs time, so it is done for as many chunks as may well be taken.
    definitions: dict[str, Definitions] = {}
    for rank, item in enumerate(ranked[: 12 + budget // 400]):
        held = chunks[item.path]
        if item.kind == "code" and symbols:
            if item.path not in definitions:
                definitions[item.path] = Definitions(symbols(item.path), question.names, budget)
            for other in definitions[item.path].rest_of(item, neighbours) if neighbours else ():
                held.setdefault(other.position, other)
        elif item.kind == "prose" and rank < W.reach:
            if neighbours:
                for other in neighbours(item, range(max(0, item.position - 1), item.position + 2)):
                    held.setdefault(other.position, other)

    files, text, code = [], [], []
    originals = Originals()
    for path, held in chunks.items():
        cut = cut_file(held.values())
        files.append([unit for units in cut for unit in units])
        if cut and cut[0][0].item.kind == "code":
            groups = (definitions.get(path) or Definitions((), question.names, budget)).group(cut)
            for units in groups:
                originals.check_code(units)
            code += groups
        else:
            for units in sorted(cut, key=lambda units: -units[0].score):
                originals.check_text(units)
            text += cut
    standing = Standing([
        max(unit.score for unit in units) for units in (*text, *code) if units[0].item.score and not units[len(units) // 2].original] or [1.0])
    return Candidates(files, [*text_offers(text, question, standing), *code_offers(code, question, standing)])
