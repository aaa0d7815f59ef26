"""The structure of source code, from one walk over its syntax tree.

Each node costs a few microseconds in Python, so the walk enters only nodes that must be split or can hold definitions.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from time import monotonic, thread_time
from typing import TYPE_CHECKING

from daypack import limits
from daypack.indexers.chunkers.definitions import Definition, Scope
from daypack.indexers.chunkers.grammars import Grammar, language
from daypack.indexers.chunkers.structure import (
    SIGNATURE_CHARS,
    TARGET,
    WHOLE,
    Break,
    Span,
    Structure,
    line_end,
    one_line,
    text_of,
    visible_from,
)
from daypack.indexers.chunkers.summary import code_summary

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

# A file with longer lines than this, on average, is minified.
_MINIFIED_LINE = 500
_MINIFIED_FROM = 10_000
# Error recovery takes quadratic time on some garbage. This much CPU time is over ten times what real code needs.
_PARSE_SECONDS = 1.0
_PARSE_SECONDS_A_BYTE = 4e-6
_READ_BYTES = 2048
# Deeper nodes are cut on lines, which also bounds the walk's recursion.
_DEEPEST = 60

_BETWEEN_DEFINITIONS = 0.0
_BETWEEN_DECLARATIONS = 1.0
_BETWEEN_STATEMENTS = 1.8
_BELOW_ITS_COMMENT = 2.5
_PER_LEVEL = 0.15
_AFTER_BLANK_LINE = -0.5
# The end of a split definition had better not share a chunk with the next one.
_AFTER_SPLIT_DEFINITION = -0.8

# Nodes that belong to the node below them.
_COMMENTS = frozenset({"comment", "line_comment", "block_comment", "multiline_comment", "documentation_comment"})
_LEADS = _COMMENTS | {"attribute_item", "decorator", "annotation"}
# Bodies without braces. Their grammars leave the first statement's comment outside them.
_BARE_BODIES = frozenset({"block", "body_statement"})
_ELIXIR_LEAD = re.compile(rb"@(?:doc|spec|impl|deprecated|tag)\b|(?:attr|slot)[ (]:")
_NOT_WRAPPED = _LEADS | {"template_parameter_list", "requires_clause"}
_INNER_SCOPE: dict[str, Scope] = {
    **dict.fromkeys(("class", "struct", "union", "enum", "interface", "trait", "impl", "extension"), "member"),
    **dict.fromkeys(("object", "actor"), "member"),
    **dict.fromkeys(("module", "namespace"), "top"),
}
_VALUES = frozenset({"constant", "variable", "property"})
_TYPE_PARAMETERS_END = re.compile(rb"\n[ \t]*+>")
_SIGNATURE_BYTES = 4 * SIGNATURE_CHARS


def code_structure(data: bytes, grammar: Grammar | None) -> Structure:
    """Code that cannot be parsed has no breaks, and so is cut on lines."""
    if grammar is None or len(data) > max(_MINIFIED_FROM, _MINIFIED_LINE * data.count(b"\n")):
        return Structure(summary=code_summary(data, ()))
    too_large = len(data) > limits.PARSED_CODE_BYTES
    masked = data if too_large else _masked(data, grammar)
    if too_large or (tree := _parse(masked, data, grammar)) is None:
        cause = "it is too large to parse" if too_large else "its grammar took too long"
        return Structure(summary=code_summary(data, ()), note=f"cut on lines, with no symbols: {cause}")
    walk = _Walk(data, masked, grammar)
    walk.children(tree.root_node, (), "top", 0)
    return Structure(breaks=walk.breaks, definitions=walk.spans, summary=code_summary(data, walk.spans))


def _masked(data: bytes, grammar: Grammar) -> bytes:
    for pattern, template in grammar.masks:
        data = re.sub(pattern, partial(_padded, template), data)
    return data


def _padded(template: bytes, found: re.Match[bytes]) -> bytes:
    return found.expand(template).ljust(len(found[0]))


def _parse(masked: bytes, data: bytes, grammar: Grammar) -> Tree | None:
    from tree_sitter import Parser

    source = masked
    parser = Parser(language(grammar.package, grammar.entry))
    allowed = _PARSE_SECONDS + len(data) * _PARSE_SECONDS_A_BYTE
    wall, cpu = monotonic() + allowed, thread_time() + allowed
    try:
        # tree-sitter reports progress only when it reads through a function. The wall clock is the cheaper to ask.
        return parser.parse(
            lambda at, _: source[at : at + _READ_BYTES],
            progress_callback=lambda *_: monotonic() > wall and thread_time() > cpu,
        )
    except ValueError:
        return None
    finally:
        # Nodes read their text through the same function, and names must be the file's own.
        source = data


class _Walk:
    def __init__(self, data: bytes, masked: bytes, grammar: Grammar) -> None:
        self.data, self.masked, self.grammar = data, masked, grammar
        self.breaks: list[Break] = []
        self.spans: list[Span] = []
        # No break is offered up to here: the walk is in a signature, or in a node that stays whole.
        self.whole_until = 0
        self.hints = [found.start() for found in grammar.nested.finditer(data)] if grammar.nested else []
        self.hints.append(len(data))
        # Where the comments start that `reclaimed` has taken out of a body.
        self.strays: set[int] = set()

    def children(self, parent: Node, trail: tuple[str, ...], scope: Scope, depth: int, lead: int = -1) -> None:
        """`lead` is where the comments and attributes above the next node start, or -1."""
        data, grammar = self.data, self.grammar
        rules, wrappers, elixir = grammar.rules, grammar.wrappers, grammar.package == "elixir"
        previous_end, after = -1, _BETWEEN_DECLARATIONS
        ends: dict[int, int] = {}
        for node in self.reclaimed(parent, ends) if grammar.package == "scala" else parent.named_children:
            type_ = node.type
            start, end = node.byte_range
            if ends:
                end = ends.get(start, end)
            # Some grammars end a comment or a directive after its newline.
            if end > start and data[end - 1] == 10:
                end -= 1
            blank_above = data.count(b"\n", previous_end, start) > 1 if previous_end >= 0 else False
            # Elixir gives a `@doc` to the next definition, however far below.
            if lead >= 0 and blank_above and not (elixir and data.startswith(b"@doc", lead)):
                self.offer(lead, after + _AFTER_BLANK_LINE, scope, depth)
                lead, after = -1, _BETWEEN_DECLARATIONS
            previous_end = end
            if lead < 0 and blank_above:
                after += _AFTER_BLANK_LINE
            if type_ in _LEADS or (elixir and _ELIXIR_LEAD.match(data, start)):
                if lead < 0 and self.line_start(start) >= 0 and not data.startswith(b"#!", start):
                    lead = start
                continue

            if type_ in _BARE_BODIES and depth < _DEEPEST and not data.startswith(b"{", start):
                if scope != "local" or self.must_enter(start, end):
                    self.children(node, trail, scope, depth + 1, lead)
                lead, after = -1, _BETWEEN_DECLARATIONS
                continue

            # Most nodes are such plain statements.
            if scope == "local" and end - start <= TARGET and type_ not in rules and not self.may_define(start, end):
                self.offer(start if lead < 0 else lead, after, scope, depth)
                lead, after = -1, _BETWEEN_DECLARATIONS
                continue

            inner = self.unwrapped(node) if type_ in wrappers else node
            ruled = inner if inner is node or inner.type in rules else node
            rule = rules.get(ruled.type)
            found = rule(ruled, scope) if rule else None
            first, lead = start if lead < 0 else lead, -1
            self.offer(first, min(after, _BETWEEN_DEFINITIONS) if found else after, scope, depth)
            if first < start and end - first > WHOLE:
                self.offer(start, _BELOW_ITS_COMMENT, scope, depth)
            if end - start <= (WHOLE if found else TARGET):
                self.whole_until = max(self.whole_until, end)
            if found:
                self.define(found, inner, (first, start, end), trail, scope, depth)
                after = _AFTER_SPLIT_DEFINITION if end - start > WHOLE else _BETWEEN_DEFINITIONS
                continue
            after = _BETWEEN_DECLARATIONS
            if depth >= _DEEPEST:
                continue
            if type_ in grammar.containers or (type_ in wrappers and inner is node):
                if scope != "local" or self.must_enter(start, end):
                    self.children(node, trail, scope, depth + 1)
            elif self.must_enter(start, end):
                self.children(node, trail, "local", depth + 1)
        if lead >= 0:
            self.offer(lead, after, scope, depth)

    def define(
        self,
        found: Definition,
        node: Node,
        extent: tuple[int, int, int],
        trail: tuple[str, ...],
        scope: Scope,
        depth: int,
    ) -> None:
        (first, start, end), name_at, kind = extent, found.name.start_byte, found.kind
        signature, body = self.signature(start, name_at, end, kind)
        if kind == "function" and (scope == "member" or len(found.names) > 1):
            kind = "method"
        trail += found.names
        self.spans.append(Span(first, name_at, body, end, trail, kind, signature))
        self.whole_until = max(self.whole_until, visible_from(self.data, body, end))
        inner_scope = _INNER_SCOPE.get(kind, "local")
        if depth < _DEEPEST and (inner_scope != "local" or self.must_enter(name_at if kind in _VALUES else body, end)):
            self.children(node, trail, inner_scope, depth + 1)

    def reclaimed(self, parent: Node, ends: dict[int, int]) -> Iterator[Node]:
        """Scala's grammar runs an indented body on over the comments below it, however they are indented.

        Yields each child and then such comments, and notes in `ends`, by its start, where the child really ends.
        """
        for node in parent.named_children:
            start, end = node.byte_range
            if start in self.strays:
                continue
            strays: list[Node] = []
            last_line = self.data[start:end].rstrip().rpartition(b"\n")[2].lstrip()
            if (last_line.startswith(b"//") or last_line.endswith(b"*/")) and (line := self.line_start(start)) >= 0:
                last = node
                while last.child_count and last.type not in _COMMENTS:
                    *before, last = last.children
                    while before and last.type in _COMMENTS and self.indent(last.start_byte) <= start - line:
                        strays.append(last)
                        last = before.pop()
            if strays:
                ends[start] = last.end_byte
                strays = [stray for stray in reversed(strays) if stray.start_byte not in self.strays]
                self.strays.update(stray.start_byte for stray in strays)
            yield node
            yield from strays

    def must_enter(self, start: int, end: int) -> bool:
        return end > self.whole_until or self.may_define(start, end)

    def may_define(self, start: int, end: int) -> bool:
        return self.hints[bisect_left(self.hints, start)] < end

    def unwrapped(self, node: Node) -> Node:
        while node.type in self.grammar.wrappers:
            inside = [child for child in node.named_children if child.type not in _NOT_WRAPPED]
            if len(inside) != 1:
                break
            node = inside[0]
        return node

    def offer(self, start: int, cost: float, scope: Scope, depth: int) -> None:
        if start > self.whole_until and (line := self.line_start(start)) > 0:
            self.breaks.append((line, cost + depth * _PER_LEVEL + (_BETWEEN_STATEMENTS if scope == "local" else 0)))
            self.whole_until = start

    def line_start(self, at: int) -> int:
        """The start of the line, if only indentation stands before `at`; else -1."""
        line = self.data.rfind(b"\n", max(0, at - _SIGNATURE_BYTES), at) + 1
        return line if line == at or (at - line < _SIGNATURE_BYTES and self.masked[line:at].isspace()) else -1

    def indent(self, at: int) -> int:
        """More than any line's, if `at` does not start its line."""
        return at - self.line_start(at)

    def signature(self, start: int, name_at: int, end: int, kind: str) -> tuple[str, int]:
        """The lines from the name's to the one that closes its parameters, and where they end."""
        data = self.data
        line = data.rfind(b"\n", max(0, name_at - _SIGNATURE_BYTES), name_at) + 1
        # Annotations may stand above the name's line, and so may a C return type, which is worth keeping.
        if data.startswith((b"@", b"[", b"#"), start) or name_at - start > SIGNATURE_CHARS:
            start = max(start, line, name_at - SIGNATURE_CHARS)
        head = data[name_at : min(end, name_at + _SIGNATURE_BYTES)]
        stop = line_end(head, 0)
        if head.endswith(b"<\n", 0, stop) and (closing := _TYPE_PARAMETERS_END.search(head)):
            stop = line_end(head, closing.end())
        while kind not in _VALUES and stop < len(head) and head.count(b"(", 0, stop) > head.count(b")", 0, stop):
            stop = line_end(head, stop)
        stop += name_at
        return one_line(text_of(data[start:stop]), SIGNATURE_CHARS).rstrip("{\\ "), stop
