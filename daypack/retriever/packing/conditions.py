"""The `if`, `else`, `case` or loop that code stands under, however far above it lies, going by indentation."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, pairwise
from typing import NamedTuple

from daypack.retriever.packing.definitions import Definitions, Neighbours
from daypack.retriever.packing.statements import statement_starts
from daypack.retriever.packing.units import Unit
from daypack.text.hits import Ranked

# Neither a comment nor a directive such as `#ifdef` goes by the indentation of its block.
_FIRST_CODE = re.compile(r"^([ \t]*+)(?!#|//|/\*|\*[\s/]|-- )(\S.{0,200})", re.MULTILINE)
_CONTROL = re.compile(r"(?:if|unless|for|foreach|while|do|try|with|switch|match|when)\b(?!\s*=)")
# Ruby's `when` is a branch. Kotlin's opens a block, and a mock's is a call.
_TESTING_BRANCH = re.compile(r"(?:\}\s*)?(?:else\s*if|elif|elsif|except|catch|rescue)\b|when (?!=|.*\{\s*\Z)")
_OTHER_BRANCH = re.compile(r"\{\s*\Z|(?:\}\s*)?(?:else|finally)\b")
_CASE = re.compile(r"case\b(?!\s*[=.,])|default\s*(?::|->)")
_LABEL = re.compile(r"\w+:\s*\Z")
# A branch comes with those before it. Past this many it would seldom fit, so it comes with the first alone.
_MOST_BRANCHES = 6
# Code that is indented no more than this for each class around it is under nothing else, which saves looking.
_CLASS_INDENT = 4
# A signature with a long comment above it costs too much, and `under` shows it bare instead.
_LONGEST_HEAD = 300
# Chunks read at a time, and in all for one file: some 100,000 lines.
_FIRST_READ, _LARGEST_READ, _MOST_READ = 2, 128, 5_000


class _Statement(NamedTuple):
    indent: int
    # It continues the `if` or `try` above it, or is one of a switch's cases.
    branch: bool
    case: bool
    # It is a branch with a condition of its own.
    tests: bool
    # What lies in its block needs it. A class or a namespace is no condition, and the section names it.
    binds: bool
    outermost: bool


# Stands for a chunk that is all comment or string.
_IN_ANY_BLOCK = _Statement(1_000, branch=False, case=False, tests=False, binds=False, outermost=False)


class _Open(NamedTuple):
    statement: _Statement
    # What its block needs, the `if`, `try` or `switch` that it is a branch of, and how many branches came before it.
    needed: Unit | None
    first: Unit | None
    branches: int


class Conditions:
    """One file's. Each chunk is read at most once, and only those that open a block are kept."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._left = _MOST_READ
        # No opening line is missing, so a block that is open before a gap may be relied on after it.
        self._complete = False

    def above(self, held: Mapping[int, Ranked], neighbours: Neighbours) -> list[Ranked]:
        """The chunks that `held`, by position, lacks to show what its code stands under."""
        after_gaps = (item for item in held.values() if item.position > 0 and item.position - 1 not in held)
        found = [other for item in after_gaps for other in self._openers(item, held, neighbours)]
        self._complete = self._left > 0
        return found

    def tie(self, groups: Iterable[Sequence[Unit]]) -> None:
        """Each statement needs the one that opens its block: a `raise` means little without its `if`."""
        now: list[Unit] = []
        for units in groups:
            # Most definitions are taken whole or not at all, so their insides can wait.
            if self._is_whole(units):
                now.append(units[0])
                units[0].tie_inside = cache(partial(self._tie, units))
            else:
                now += units
        self._tie(now)

    def _is_whole(self, units: Sequence[Unit]) -> bool:
        """They are one definition, whose statements all need its first."""
        if len(units) < 3 or not units[0].heading or units[0].size > _LONGEST_HEAD:
            return False
        definition = self._definitions.around(units[0].last_line, units[0].line)[1]
        return definition is not None and definition.end_line <= units[-1].last_line

    def _tie(self, units: Iterable[Unit]) -> None:
        opened: list[_Open] = []
        for unit in units:
            if not unit.before and not self._complete:
                opened = []
            if not (statement := self._statement(unit.text, unit.line)):
                unit.needs = (*unit.needs, opened[-1].needed) if opened and opened[-1].needed else unit.needs
                continue
            sibling = None
            while opened and (statement.outermost or opened[-1].statement.indent >= statement.indent):
                sibling = opened.pop()
            needed = opened[-1].needed if opened else None
            first: Unit | None = unit
            branches = 0
            if statement.case:
                # In C and Go, cases stand level with their switch.
                if sibling and sibling.statement.indent == statement.indent:
                    needed = sibling.first if sibling.statement.case else sibling.needed
                first = needed
            elif sibling and statement.branch:
                first, branches = sibling.first, sibling.branches + 1
                needed = first if statement.tests and branches > _MOST_BRANCHES else sibling.needed
            if needed:
                unit.needs = (*unit.needs, needed)
            binds = statement.binds and not (unit.heading and unit.size > _LONGEST_HEAD)
            opened.append(_Open(statement, unit if binds else needed, first, branches))

    def _openers(self, item: Ranked, held: Mapping[int, Ranked], neighbours: Neighbours) -> Iterator[Ranked]:
        inner = next(self._statements(item), _IN_ANY_BLOCK)
        if inner.outermost:
            return
        branches = 0
        for other in self._before(item, held, neighbours):
            deepest = inner.indent if inner.branch or inner.case else inner.indent - 1
            if not re.search(rf"^[ \t]{{0,{deepest}}}\S", other.chunk.text, re.MULTILINE):
                continue
            wanted = False
            for statement in reversed(list(self._statements(other))):
                level = statement.indent == inner.indent
                if statement.indent < inner.indent or (level and (inner.branch or inner.case)):
                    branches = branches + 1 if level else 0
                    wanted |= not (level and (statement.case or (statement.branch and branches > _MOST_BRANCHES + 1)))
                    inner = statement
                    if inner.outermost:
                        break
            if wanted:
                yield other
            if inner.outermost:
                return

    def _before(self, item: Ranked, held: Mapping[int, Ranked], neighbours: Neighbours) -> Iterator[Ranked]:
        """Backwards as far as the next chunk at hand, whose own search finds the rest."""
        start = 1 + max((position for position in held if position < item.position), default=-1)
        end, count = item.position, _FIRST_READ
        while end > start and self._left > 0:
            span = range(max(start, end - count), end)
            self._left -= len(span)
            yield from sorted(neighbours(item, span), key=lambda other: -other.position)
            end, count = span.start, min(2 * count, _LARGEST_READ)

    def _statements(self, item: Ranked) -> Iterator[_Statement]:
        text, line = item.chunk.text, item.chunk.start_line
        for start, end in pairwise(chain(statement_starts(text), [len(text)])):
            if statement := self._statement(text[start:end], line):
                yield statement
            line += text.count("\n", start, end)

    def _statement(self, text: str, line: int) -> _Statement | None:
        """None where the text's indentation says nothing of its block."""
        if not (found := _FIRST_CODE.search(text)):
            return None
        indent, code = len(found[1].expandtabs()), found[2]
        # A definition starts with the comment above it.
        top = line + text.count("\n", 0, len(text) - len(text.lstrip()))
        classes, definition = self._definitions.around(line + text.count("\n", 0, found.start()), top)
        inside = definition is not None and definition.start_line < top
        if inside and not indent and not _LABEL.match(code):
            # The rest of a string that a chunk starts in.
            return None
        tests, case = bool(_TESTING_BRANCH.match(code)), bool(_CASE.match(code))
        branch = tests or bool(_OTHER_BRANCH.match(code))
        binds = bool(definition or branch or case or _CONTROL.match(code) or not self._definitions.known)
        outermost = not (inside or branch or case) and indent <= classes * _CLASS_INDENT
        return _Statement(indent, branch, case, tests, binds, outermost)
