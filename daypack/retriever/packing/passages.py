"""From the units that were taken to passages in their order, and an account of the rest."""

from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import groupby, takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from daypack.retriever.packing.block import Piece
from daypack.retriever.packing.units import Unit
from daypack.text.hits import Hit, Ranked

Order = Literal["source", "relevance"]
# Each file's units, in file order; the best file first.
Files = Sequence[Sequence[Unit]]


class Dropped(Struct, frozen=True):
    path: str
    start_line: int
    end_line: int
    reason: str

    @classmethod
    def of(cls, hit: Hit, reason: str) -> Dropped:
        return cls(hit.path, hit.start_line, hit.end_line, reason)


def joined(items: Sequence[Ranked], section: str) -> Ranked:
    """Consecutive chunks as one."""
    chunk = replace(
        items[0].chunk,
        text="".join(item.chunk.text for item in items),
        end_line=max(item.chunk.end_line for item in items),
        section=section,
    )
    best = max(items, key=lambda item: item.score)
    return replace(items[0], chunk=chunk, score=best.score, signals=best.signals)


def arrange(files: Files, taken: Set[Unit], order: Order) -> list[Piece]:
    """By source, the file with the most text comes first and its passages follow in file order."""
    sources = [[(_hit(run), run) for run in _runs(unit for unit in units if unit in taken)] for units in files]
    if order == "source":
        sources.sort(key=lambda passages: -sum(len(hit.text) for hit, _ in passages))
    passages = [passage for source in sources for passage in source if passage[0].text.strip()]
    if order == "relevance":
        passages.sort(key=lambda passage: -passage[0].score)

    pieces: list[Piece] = []
    last = None
    for hit, run in passages:
        first = run[0]
        if last is not None and last.item.path != hit.path:
            last = None
        shown = first.heading or (last is not None and (last.under, last.section) == (first.under, first.section))
        same_line = last is not None and _further_along(pieces[-1].hit, hit, last, first)
        pieces.append(Piece(hit, "" if shown else first.under, same_line))
        last = run[-1]
    return pieces


def left_out(files: Files, taken: Set[Unit], otherwise: str) -> Iterator[Dropped]:
    """Every stretch of a ranked chunk that is not in the block, with the reason."""
    holder: dict[Unit, Hit] = {}
    originals = {unit.original for units in files for unit in units}
    for units in files:
        for run in _runs(unit for unit in units if unit in taken):
            if not originals.isdisjoint(run):
                holder |= dict.fromkeys(run, _hit(run))
    used = {id(unit.item) for unit in taken}

    def reason(unit: Unit) -> str:
        if unit.original and (hit := holder.get(unit.original)):
            return f"duplicate of {hit.path}:{hit.start_line}-{hit.end_line}"
        return "trimmed" if id(unit.item) in used else otherwise

    for units in files:
        # A chunk without a score is a neighbour, fetched only to complete a passage.
        for why, members in groupby((unit for unit in units if unit not in taken and unit.item.score), reason):
            yield from (Dropped.of(hit, why) for hit in map(_hit, _runs(members)) if hit.text.strip())


def _runs(units: Iterable[Unit]) -> list[list[Unit]]:
    runs: list[list[Unit]] = []
    for unit in units:
        if runs and unit.before is runs[-1][-1]:
            runs[-1].append(unit)
        else:
            runs.append([unit])
    return runs


def _hit(run: Sequence[Unit]) -> Hit:
    first, section = run[0], run[0].section
    if first.item.kind == "code":
        levels = zip(*(trail.split(" > ") for trail in {unit.section for unit in run}), strict=False)
        section = " > ".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))
    item = joined([unit.item for unit in run if unit is first or unit.start == 0], section)
    return item.hit(first.start, first.start + sum(len(unit.text) for unit in run))


def _further_along(above: Hit, hit: Hit, last: Unit, first: Unit) -> bool:
    return (
        above.end_line == hit.start_line
        and not hit.extracted
        and (above.chunk, above.section, last.item.chunk.place) == (hit.chunk, hit.section, first.item.chunk.place)
        and (last.item.position, last.start) < (first.item.position, first.start)
    )
