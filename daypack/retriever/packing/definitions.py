"""Code is read a definition at a time, so its statements are grouped by the definition that holds them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from daypack.retriever.packing.units import Unit
from daypack.text.documents import Symbol
from daypack.text.hits import Ranked
from daypack.text.terms import whole

Neighbours = Callable[[Ranked, range], Sequence[Ranked]]
Symbols = Callable[[str], Sequence[Symbol]]

# A definition of any other kind that holds definitions (a class, a module) is read one member at a time.
_ROUTINES = frozenset({"function", "method", "constructor", "macro"})
_NAME = re.compile(r"\w{3,}")
# A table of values is too dear to bring along, and so are the many names of a long statement.
_LONGEST_CONSTANT, _CONSTANTS_A_STATEMENT = 200, 3
_SHORTEST_PREAMBLE = 120
# In tokens. Even where little of a definition fits, its other chunks may hold its best statements.
_ALWAYS_COMPLETED = 2_000
# Guesses, to decide how many chunks to ask for and whether they are worth fetching.
_TOKENS_A_LINE = 9
_LINES_A_CHUNK = 12


class Definitions:
    """One file's definitions, looked up by line."""

    def __init__(self, symbols: Sequence[Symbol], asked: frozenset[str], budget: int) -> None:
        """A class whose name is among the `asked` words counts as one definition if `budget` can hold it."""
        self._budget = budget
        self.known = bool(symbols)
        self._symbols: list[Symbol] = []
        self._parents: list[int] = []
        self._containers: set[Symbol] = set()
        opened: list[int] = []
        for symbol in symbols:
            while opened and self._symbols[opened[-1]].end_line < max(symbol.end_line, symbol.start_line + 1):
                opened.pop()
            if opened:
                parent = self._symbols[opened[-1]]
                if parent.kind in _ROUTINES or (whole(parent.trail[-1]) in asked and _tokens(parent) <= budget):
                    continue
                self._containers.add(parent)
            self._parents.append(opened[-1] if opened else -1)
            opened.append(len(self._symbols))
            self._symbols.append(symbol)
        self._starts = [symbol.start_line for symbol in self._symbols]

    def rest_of(self, item: Ranked, neighbours: Neighbours) -> Iterator[Ranked]:
        """The chunks that hold the rest of the definitions which `item` starts or ends in the middle of."""
        if (first := self._worth_completing(item.chunk.start_line)) is not None:
            edge = item
            while (missing := edge.chunk.start_line - first.start_line) > 0 and edge.position > 0:
                more = neighbours(item, range(max(0, edge.position - missing // _LINES_A_CHUNK - 1), edge.position))
                if not more:
                    break
                yield from (other for other in more if other.chunk.end_line >= first.start_line)
                edge = min(more, key=lambda other: other.position)
        if (last := self._worth_completing(item.chunk.end_line)) is not None:
            edge = item
            while (missing := last.end_line - edge.chunk.end_line) > 0:
                more = neighbours(item, range(edge.position + 1, edge.position + missing // _LINES_A_CHUNK + 2))
                if not more:
                    break
                yield from (other for other in more if other.chunk.start_line <= last.end_line)
                edge = max(more, key=lambda other: other.position)

    def around(self, line: int, top: int) -> tuple[int, Symbol | None]:
        """How many classes and modules hold `line` and open above `top`, and the definition that it is part of."""
        index, classes, definition = bisect_right(self._starts, line) - 1, 0, None
        while index >= 0:
            if (symbol := self._symbols[index]).end_line >= line:
                if symbol not in self._containers:
                    definition = symbol
                elif symbol.start_line < top:
                    classes += 1
            index = self._parents[index]
        return classes, definition

    def group(self, chunks: Sequence[Sequence[Unit]]) -> list[list[Unit]]:
        """Unbroken runs of units, one a definition. Outside any, and among a class's own lines, one a chunk."""
        runs: list[tuple[Symbol | None, list[Unit]]] = []
        for units in chunks:
            for symbol, members in groupby(units, self._owner):
                run = list(members)
                if symbol and runs and symbol is runs[-1][0] and symbol not in self._containers and run[0].before:
                    runs[-1][1].extend(run)
                else:
                    runs.append((symbol, run))
        groups: list[list[Unit]] = []
        preamble = False
        for symbol, run in runs:
            self._label(run, symbol)
            if preamble and run[0].before:
                groups[-1] += run
            else:
                groups.append(run)
            # A class's opening line, or a `public:`, says nothing without the member below it.
            preamble = symbol in self._containers and sum(unit.size for unit in run) < _SHORTEST_PREAMBLE
        _tie_constants(runs)
        return groups

    def _label(self, units: Sequence[Unit], symbol: Symbol | None) -> None:
        if not symbol:
            # Without symbols, the chunk's own section and header are all that is known.
            for unit in units:
                unit.section, unit.under = ("", "") if self._symbols else (unit.section, unit.item.chunk.header)
            return
        section = " > ".join(symbol.trail)
        for unit in units:
            unit.section, unit.under = section, symbol.signature
        units[0].heading = units[0].line <= symbol.start_line

    def _owner(self, unit: Unit) -> Symbol | None:
        """A unit can start with a loose comment above its definition, or end with the brace that closes its class."""
        index = bisect_left(self._starts, unit.line)
        if index < len(self._starts) and self._starts[index] <= unit.last_line:
            return self._symbols[index]
        return self._at(unit.line)

    def _at(self, line: int) -> Symbol | None:
        index = bisect_right(self._starts, line) - 1
        while index >= 0 and self._symbols[index].end_line < line:
            index = self._parents[index]
        return self._symbols[index] if index >= 0 else None

    def _worth_completing(self, line: int) -> Symbol | None:
        symbol = self._at(line)
        most = max(2 * self._budget, _ALWAYS_COMPLETED)
        return symbol if symbol and symbol not in self._containers and _tokens(symbol) <= most else None


def _tokens(symbol: Symbol) -> int:
    return (symbol.end_line - symbol.start_line) * _TOKENS_A_LINE


def _tie_constants(runs: Sequence[tuple[Symbol | None, Sequence[Unit]]]) -> None:
    """`if failures >= MAX_FAILURES` does not say how many, so a statement needs the constants at hand that it names."""
    constants = {
        symbol.trail[-1]: run[0]
        for symbol, run in runs
        if symbol and symbol.kind == "constant" and len(run) == 1 and run[0].size <= _LONGEST_CONSTANT
    }
    for symbol, run in runs if constants else ():
        for unit in run if symbol and symbol.kind in _ROUTINES else ():
            named = dict.fromkeys(constants[name] for name in _NAME.findall(unit.text) if name in constants)
            if len(named) <= _CONSTANTS_A_STATEMENT:
                unit.needs = tuple(named)
