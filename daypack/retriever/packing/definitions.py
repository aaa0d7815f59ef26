"""Code is read a definition at a time, so its statements are grouped by the definition that holds them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from daypack.retriever.packing.units import Unit, tie_blocks
from daypack.text.documents import Symbol
from daypack.text.hits import Ranked
from daypack.text.terms import whole

Neighbours = Callable[[Ranked, range], Sequence[Ranked]]
Symbols = Callable[[str], Sequence[Symbol]]

# A definition of any other kind that holds definitions (a class, a module) is read one member at a time.
_ROUTINES = frozenset({"function", "method", "constructor", "macro"})
# Past this many characters a signature has a long comment above it, and a statement gets the bare signature instead.
_LONGEST_HEAD = 300
_TOKENS_A_LINE = 9
_LINES_A_CHUNK = 12


class Definitions:
    """One file's definitions, looked up by line."""

    def __init__(self, symbols: Sequence[Symbol], asked: frozenset[str], budget: int) -> None:
        """A class whose name is among the `asked` words counts as one definition if `budget` can hold it."""
        self._budget = budget
        self._symbols: list[Symbol] = []
        self._parents: list[int] = []
        self._containers: set[Symbol] = set()
        opened: list[int] = []
        for symbol in symbols:
            while opened and self._symbols[opened[-1]].end_line < max(symbol.end_line, symbol.start_line + 1):
                opened.pop()
            if opened:
                parent = self._symbols[opened[-1]]
                if parent.kind in _ROUTINES or (whole(parent.trail[-1]) in asked and self._may_fit(parent)):
                    continue
                self._containers.add(parent)
            self._parents.append(opened[-1] if opened else -1)
            opened.append(len(self._symbols))
            self._symbols.append(symbol)
        self._starts = [symbol.start_line for symbol in self._symbols]

    def rest_of(self, item: Ranked, neighbours: Neighbours) -> Iterator[Ranked]:
        """The chunks that hold the rest of the definitions which `item` starts or ends in the middle of."""
        if (first := self._unit_of_reading(item.chunk.start_line)) is not None:
            edge = item
            while (missing := edge.chunk.start_line - first.start_line) > 0 and edge.position > 0:
                more = neighbours(item, range(max(0, edge.position - missing // _LINES_A_CHUNK - 1), edge.position))
                if not more:
                    break
                yield from (other for other in more if other.chunk.end_line >= first.start_line)
                edge = min(more, key=lambda other: other.position)
        if (last := self._unit_of_reading(item.chunk.end_line)) is not None:
            edge = item
            while (missing := last.end_line - edge.chunk.end_line) > 0:
                more = neighbours(item, range(edge.position + 1, edge.position + missing // _LINES_A_CHUNK + 2))
                if not more:
                    break
                yield from (other for other in more if other.chunk.start_line <= last.end_line)
                edge = max(more, key=lambda other: other.position)

    def group(self, chunks: Sequence[Sequence[Unit]]) -> list[list[Unit]]:
        """Unbroken runs of units, one a definition. Outside any, and among a class's own lines, one a chunk."""
        groups: list[list[Unit]] = []
        last = None
        for units in chunks:
            for symbol, run in groupby(units, lambda unit: self._at(unit.last_line)):
                members = list(run)
                if symbol and symbol is last and symbol not in self._containers and members[0].before:
                    groups[-1] += members
                else:
                    groups.append(members)
                last = symbol
                for unit in members:
                    if symbol:
                        unit.section, unit.under = " > ".join(symbol.trail), symbol.signature
                        unit.heading = unit.line <= symbol.start_line
                    elif self._symbols:
                        unit.section = ""
                    else:
                        unit.under = unit.item.chunk.header
        for members in groups:
            tie_blocks(members)
            # The line that opens a class says nothing without the member below it.
            if len(members) == 1 and members[0].heading and members[0].after and self._at(members[0].last_line) in self._containers:
                members[0].needs = (members[0].after,)
            if members[0].heading and len(members[0].text) > _LONGEST_HEAD:
                for unit in members:
                    unit.needs = [other for other in unit.needs if other is not members[0]]
        return groups

    def _at(self, line: int) -> Symbol | None:
        index = bisect_right(self._starts, line) - 1
        while index >= 0 and self._symbols[index].end_line < line:
            index = self._parents[index]
        return self._symbols[index] if index >= 0 else None

    def _unit_of_reading(self, line: int) -> Symbol | None:
        symbol = self._at(line)
        return symbol if symbol and symbol not in self._containers and self._may_fit(symbol, 2) else None

    def _may_fit(self, symbol: Symbol, budgets: int = 1) -> bool:
        return (symbol.end_line - symbol.start_line) * _TOKENS_A_LINE <= self._budget * budgets
