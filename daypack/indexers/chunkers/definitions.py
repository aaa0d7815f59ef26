"""Rules that tell whether a syntax node defines something, and under what name."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from daypack.indexers.chunkers.structure import NAME_CHARS, one_line, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# Where a node stands: in a file or namespace, in a type, or in a function or some other statement.
Scope = Literal["top", "member", "local"]


class Definition(NamedTuple):
    kind: str
    name: Node
    # Its own name last, after any owner that the definition itself names (`A::b`, a Go receiver).
    names: tuple[str, ...]


Rule = Callable[["Node", Scope], Definition | None]

_NAME_TYPES = frozenset({"identifier", "type_identifier", "simple_identifier", "name", "constant"})
_VARIABLE_TYPES = frozenset({"identifier", "property_identifier", "variable_name"})
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_TYPE_NAME = re.compile(r"(\w+)\W*$")
_OPERATOR = re.compile(r"\boperator\b ?(?:\(\)|[^(]*)")
_OWNER = re.compile(r"\s*(?:\.prototype\.|::|[.:])\s*")
_MACRO_CALL = re.compile(r"([A-Z][A-Z\d_]++) ?\((.*)\)")
# Macros can make a statement or a field parse as a function too.
_NO_FUNCTION = re.compile(r"if|for|while|switch|[A-Z_]*GUARDED_BY")
_SUITE_AND_TEST = re.compile(r"\w*TEST(?:_[FP])?")
_TITLE = re.compile(r'"([^"]*\w[^"]*)"')
_FUNCTION_VALUES = frozenset(
    {"arrow_function", "function_expression", "generator_function", "function_definition", "lambda"}
)
_ELIXIR_KINDS = {
    **dict.fromkeys(("def", "defp", "defdelegate", "defguard", "defguardp", "defn"), "function"),
    **dict.fromkeys(("defmacro", "defmacrop"), "macro"),
    "defmodule": "module",
    "defprotocol": "interface",
    "defimpl": "impl",
}


def _text(node: Node) -> str:
    text = text_of((node.text or b"")[: 4 * NAME_CHARS])
    return text[:NAME_CHARS] if text.isidentifier() else one_line(text, NAME_CHARS)


def _child(node: Node | None, *types: str) -> Node | None:
    return next((child for child in node.named_children if child.type in types), None) if node else None


def _simple(kind: str, name: Node | None) -> Definition | None:
    return Definition(kind, name, (text,)) if name and (text := _text(name)) else None


def _without_type_arguments(text: str) -> str:
    while (shorter := _TYPE_ARGUMENTS.sub("", text)) != text:
        text = shorter
    return text


def _qualified(kind: str, name: Node | None) -> Definition | None:
    if not name:
        return None
    text = _text(name)
    if text.isidentifier():
        return Definition(kind, name, (text,))
    # C++ operators are spelt with the very marks that part other names.
    owners, symbol = (text[: found.start()], found[0]) if (found := _OPERATOR.search(text)) else (text, "")
    *names, last = _OWNER.split(_without_type_arguments(owners))
    names = [part for part in (*names, last + symbol) if part]
    return Definition(kind, name, tuple(names)) if names else None


def _type_name(node: Node) -> str:
    """`Foo` of `*Foo[T]` or `&'a path::Foo<T>`."""
    found = _TYPE_NAME.search(_without_type_arguments(_text(node)))
    return found[1] if found else _text(node)


def named(kind: str) -> Rule:
    return lambda node, _: _simple(kind, node.child_by_field_name("name") or _child(node, *_NAME_TYPES))


def qualified(kind: str) -> Rule:
    """The name may start with its owner's, as in `A::B` or `M.f`."""
    return lambda node, _: _qualified(kind, node.child_by_field_name("name"))


def keyword(name: str) -> Rule:
    """A constructor or destructor, which a keyword names."""
    return lambda node, _: Definition("function", next((c for c in node.children if c.type == name), node), (name,))


def by_keyword(*kinds: str) -> Rule:
    """One node type stands for several kinds, and a keyword tells which. The first is the default."""

    def rule(node: Node, scope: Scope) -> Definition | None:
        kind = next((child.type for child in node.children if child.type in kinds), kinds[0])
        return named(kind)(node, scope)

    return rule


def value(kind: str, *path: str) -> Rule:
    """A constant, variable or property that is not local. `path` leads from the node to the one that has the name."""

    def rule(node: Node, scope: Scope) -> Definition | None:
        holder: Node | None = node
        for step in path:
            holder = _child(holder, step)
        return named(kind)(holder, scope) if holder and scope != "local" else None

    return rule


def constant_field(*path: str) -> Rule:
    """A field counts only if it is named as a constant or declared as one."""

    def rule(node: Node, scope: Scope) -> Definition | None:
        found = value("constant", *path)(node, scope)
        modifiers = (_text(child) for child in node.children if child.type == "modifier")
        return found if found and (found.names[0].isupper() or "const" in modifiers) else None

    return rule


def with_body(kind: str) -> Rule:
    """In C, `struct a` is a definition only where its fields follow."""
    return lambda node, scope: qualified(kind)(node, scope) if node.child_by_field_name("body") else None


def binding(left: str, right: str) -> Rule:
    """`name = value`: a function counts anywhere, any other value only at the top."""

    def rule(node: Node, scope: Scope) -> Definition | None:
        return _bound(node.child_by_field_name(left), node.child_by_field_name(right), scope)

    return rule


def _bound(name: Node | None, bound: Node | None, scope: Scope) -> Definition | None:
    if not name or not bound or name.type.endswith(("pattern", "list")) or "subscript" in name.type:
        return None
    if bound.type in _FUNCTION_VALUES and (scope != "local" or bound.type != "lambda"):
        own = bound.child_by_field_name("name") if _text(name) == "module.exports" else None
        found = _qualified("function", own or name)
        owners = [owner for owner in found.names[:-1] if owner not in ("module", "exports", "this")] if found else []
        return found and found._replace(names=(*owners, found.names[-1]))
    if bound.type == "class":
        return _qualified("class", name)
    if name.type == "constant":
        return _simple("constant", name)
    # `exports.create = guarded(...)`
    if bound.type == "call_expression" and scope == "top" and _text(name).startswith(("exports.", "module.exports.")):
        name = name.child_by_field_name("property") or name
    if scope != "top" or name.type not in _VARIABLE_TYPES or _is_import(bound):
        return None
    return _simple("constant" if _text(name).isupper() else "variable", name)


def _is_import(bound: Node) -> bool:
    callee = bound.child(0) if "call" in bound.type else None
    return callee is not None and callee.type == "identifier" and _text(callee) == "require"


def default_export(node: Node, scope: Scope) -> Definition | None:
    """A function or class that is exported as a value, bare or in a call such as `memo(...)`."""
    bound = node.child_by_field_name("value")
    if bound and bound.type == "call_expression":
        bound = _child(bound.child_by_field_name("arguments"), *_FUNCTION_VALUES)
    if not bound or (bound.type not in _FUNCTION_VALUES and bound.type != "class"):
        return None
    kind = "class" if bound.type == "class" else "function"
    return _simple(kind, bound.child_by_field_name("name")) or Definition(kind, node, ("default",))


def python_alias(node: Node, scope: Scope) -> Definition | None:
    left = _child(node, "type")
    return _simple("type", _child(_child(left, "generic_type") or left, "identifier")) if scope != "local" else None


def lua_assignment(node: Node, scope: Scope) -> Definition | None:
    names, values = _child(node, "variable_list"), _child(node, "expression_list")
    return _bound(names and names.child(0), values and values.child(0), scope)


def go_method(node: Node, scope: Scope) -> Definition | None:
    found, receiver = named("method")(node, scope), node.child_by_field_name("receiver")
    return found._replace(names=(_type_name(receiver), *found.names)) if found and receiver else found


def go_type(node: Node, scope: Scope) -> Definition | None:
    shape = _child(node, "struct_type", "interface_type")
    return named(shape.type.removesuffix("_type") if shape else "type")(node, scope)


def rust_impl(node: Node, scope: Scope) -> Definition | None:
    target = node.child_by_field_name("type")
    return Definition("impl", target, (_type_name(target),)) if target and _text(target) else None


def csharp_operator(node: Node, scope: Scope) -> Definition | None:
    symbol = node.child_by_field_name("operator") or node.child_by_field_name("type")
    return Definition("function", symbol, (f"operator {_text(symbol)}".strip(),)) if symbol else None


def c_declarator(node: Node, scope: Scope) -> Definition | None:
    """A function, prototype, typedef or initialised global. Its name is at the bottom of its declarators."""
    if scope == "local" and node.type != "function_definition":
        return None
    name, kind = node.child_by_field_name("declarator"), ""
    if name and not node.child_by_field_name("type") and (macro := _MACRO_CALL.fullmatch(_text(name))):
        if node.type == "function_definition" and scope == "top":
            return Definition("function", name, _macro_names(macro[1], macro[2]))
        # With no semicolon, it is no constructor either.
        if node.has_error:
            return None
    while name and name.type.endswith("declarator"):
        if name.type == "function_declarator":
            kind = "prototype"
        elif name.type == "parenthesized_declarator":
            kind = ""
        elif name.type == "init_declarator":
            kind = "variable" if scope == "top" else ""
        name = name.child_by_field_name("declarator") or name.named_child(0) if name.named_child_count else None
    if node.type == "type_definition":
        kind = "type"
    elif node.type == "function_definition":
        # A conversion, `operator bool()`, has its parameters inside its name.
        kind = "function" if kind or (name and _OPERATOR.search(_text(name))) else ""
    found = _qualified(kind, name) if kind else None
    return None if found and _NO_FUNCTION.fullmatch(found.names[-1]) else found


def _macro_names(macro: str, arguments: str) -> tuple[str, ...]:
    """A macro with a body defines what its first string or first argument names."""
    if title := _TITLE.search(arguments):
        return (title[1],)
    words = re.findall(r"\w+", arguments)
    return tuple(words[: 2 if _SUITE_AND_TEST.fullmatch(macro) else 1]) or (macro,)


def elixir_call(node: Node, scope: Scope) -> Definition | None:
    target = node.child_by_field_name("target")
    kind = _ELIXIR_KINDS.get(_text(target)) if target else None
    name = _child(node, "arguments") if kind else None
    # From `name(arguments) when guard` down to `name`.
    while name and name.type in ("arguments", "binary_operator", "call"):
        name = name.named_child(0) if name.named_child_count else None
    return _simple(kind, name) if kind else None
