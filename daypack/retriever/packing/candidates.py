"""From ranked chunks to offers: fetch what completes the best of them, cut them up, and set copies aside."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from daypack.retriever.packing.definitions import Definitions, Neighbours, Symbols
from daypack.retriever.packing.duplicates import Originals
from daypack.retriever.packing.units import Unit, cut_file
from daypack.retriever.packing.values import W, Offer, Question, code_offers, text_offers
from daypack.text.hits import Ranked


class Candidates(Struct, frozen=True):
    # Each file's units, in file order; the best file first.
    files: list[list[Unit]]
    offers: list[Offer]


def gather(
    ranked: Sequence[Ranked],
    question: Question,
    asked: frozenset[str],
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
    beside: list[Ranked] = []
    for rank, item in enumerate(ranked[: 12 + budget // 400]):
        held = chunks[item.path]
        if item.kind == "code" and symbols:
            if item.path not in definitions:
                definitions[item.path] = Definitions(symbols(item.path), asked, budget)
            for other in definitions[item.path].rest_of(item, neighbours) if neighbours else ():
                held.setdefault(other.position, other)
        elif item.kind == "prose" and rank < W.reach:
            beside.append(item)
            if neighbours:
                for other in neighbours(item, range(max(0, item.position - 1), item.position + 2)):
                    held.setdefault(other.position, other)

    files, text, code = [], [], []
    originals = Originals()
    for path, held in chunks.items():
        cut = cut_file(held.values())
        files.append([unit for units in cut for unit in units])
        if cut and cut[0][0].item.kind == "code":
            groups = (definitions.get(path) or Definitions((), asked, budget)).group(cut)
            for units in sorted(groups, key=lambda units: -max(unit.score for unit in units)):
                originals.check_code(units)
            code += groups
        else:
            for units in sorted(cut, key=lambda units: -units[0].score):
                originals.check_text(units)
            text += cut
    top = ranked[0].score
    return Candidates(files, [*text_offers(text, question, top), *code_offers(code, question, top)])
