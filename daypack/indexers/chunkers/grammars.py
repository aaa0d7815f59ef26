"""The languages that are cut on syntax: how to recognise each, load its grammar and find its definitions."""

import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec import Struct

from daypack.indexers.chunkers import definitions as rules
from daypack.indexers.chunkers.definitions import Rule, binding, by_keyword, named, qualified, value, with_body
from daypack.text.kinds import extension_of

if TYPE_CHECKING:
    from tree_sitter import Language


class Grammar(Struct, frozen=True):
    # The wheel is tree_sitter_<package>, and `entry` is its function that returns the language.
    package: str
    rules: dict[str, Rule]
    # Nodes that hold definitions and leave the scope as it is.
    containers: frozenset[str]
    # Nodes that belong to the one definition inside them: `export`, decorators, `template`.
    wrappers: frozenset[str] = frozenset()
    # Any other small node is entered only if its text matches this.
    nested: re.Pattern[bytes] | None = None
    entry: str = "language"
    # What would mislead the parser, and what it reads instead, padded with spaces so that no offset moves.
    # Each pattern starts with a literal, which `re` finds many times faster than an alternative.
    masks: tuple[tuple[bytes, bytes], ...] = ()


# Parentheses, with strings and up to two levels of others inside.
_PARENTHESES = rb"\((?:%s|\((?:%s|\((?:%s)*+\))*+\))*+\)" % ((rb'[^()"]++|"[^"]*+"',) * 3)

# Parameters and the start of a body, where no keyword marks a function.
_METHOD = re.compile(rb"\((?<=[\w>]\()(?:[^()@]++|@\w++(?:\([^()]*+\))?)*+\)\s*+(?:\{|throws |=>)")


def _types(names: str) -> frozenset[str]:
    # Error recovery leaves whole definitions inside ERROR nodes.
    return frozenset(names.split()) | {"ERROR"}


def _named(**kinds: str) -> dict[str, Rule]:
    return {node: named(kind) for kind, nodes in kinds.items() for node in nodes.split()}


_PYTHON = Grammar(
    "python",
    _named(function="function_definition", **{"class": "class_definition"})
    | {"assignment": binding("left", "right"), "type_alias_statement": rules.python_alias},
    _types("block if_statement elif_clause else_clause try_statement except_clause"),
    frozenset({"decorated_definition", "expression_statement"}),
    re.compile(rb"def |class "),
)

_SCRIPT_RULES = _named(
    function="function_declaration generator_function_declaration method_definition",
    prototype="function_signature method_signature abstract_method_signature",
    interface="interface_declaration",
    enum="enum_declaration",
    type="type_alias_declaration",
    namespace="internal_module module",
    **{"class": "class_declaration abstract_class_declaration"},
) | {
    "variable_declarator": binding("name", "value"),
    "assignment_expression": binding("left", "right"),
    "export_statement": rules.default_export,
    "pair": binding("key", "value"),
    "field_definition": binding("property", "value"),
    "public_field_definition": binding("name", "value"),
}


def _script(package: str, entry: str) -> Grammar:
    wrappers = "export_statement lexical_declaration variable_declaration expression_statement ambient_declaration"
    nested = re.compile(rb"function\b|class |=>|\((?<=\w\()[^()]*+\)(?::[^{;()]*+)? ?\{")
    return Grammar(
        package,
        _SCRIPT_RULES,
        _types("class_body interface_body statement_block"),
        frozenset(wrappers.split()),
        nested,
        entry,
    )


_GO = Grammar(
    "go",
    _named(function="function_declaration", prototype="method_elem", type="type_alias")
    | {"method_declaration": rules.go_method, "type_spec": rules.go_type}
    | {"const_spec": value("constant"), "var_spec": value("variable")},
    _types("interface_type var_spec_list"),
    frozenset({"type_declaration", "const_declaration", "var_declaration"}),
    re.compile(rb"type (?<=\ttype )"),
)
_RUST = Grammar(
    "rust",
    _named(
        function="function_item",
        prototype="function_signature_item",
        struct="struct_item union_item",
        enum="enum_item",
        trait="trait_item",
        macro="macro_definition",
    )
    | {"impl_item": rules.rust_impl, "mod_item": with_body("module"), "type_item": value("type")}
    | {"const_item": value("constant"), "static_item": value("variable")},
    _types("declaration_list foreign_mod_item"),
    nested=re.compile(rb"fn \w"),
)
_JAVA = Grammar(
    "java",
    _named(
        function="method_declaration constructor_declaration compact_constructor_declaration",
        interface="interface_declaration annotation_type_declaration",
        enum="enum_declaration",
        **{"class": "class_declaration record_declaration"},
    )
    | dict.fromkeys(("field_declaration", "constant_declaration"), rules.constant_field("variable_declarator")),
    _types("class_body interface_body enum_body enum_body_declarations annotation_type_body"),
    nested=_METHOD,
)
_ANNOTATION = rb"[\w.]++(?!:)(?:%s)?" % _PARENTHESES
_KOTLIN = Grammar(
    "kotlin",
    _named(function="function_declaration", object="object_declaration", type="type_alias")
    | {"class_declaration": by_keyword("class", "interface"), "secondary_constructor": rules.keyword("constructor")}
    | {"property_declaration": value("property", "variable_declaration")},
    _types("class_body enum_class_body companion_object"),
    nested=re.compile(rb"fun "),
    masks=(
        # A guard: `is Cat if cat.big ->`.
        (rb' if (?:[^\n{};"]|"[^\n"]*+"|\{[^\n{}]*+\}){1,200}?(?= ->)', b""),
        # Context parameters, which stand where an annotation can.
        (rb"context(?<![^\s]context)%s(?=\s++[\w@])" % _PARENTHESES, b"@A"),
        # A string that takes several dollars to interpolate, and so may hold a bare `${`.
        (rb'\$\$(?:(?<=[=,] ..)|(?<=\(..))\$*+(?:"""(?s:.*?)"{3,}|"(?:[^\n"\\]|\\.)*+")', b'""'),
        (rb'\$\$(?<!\$\$\$)\$*+(?=")', b""),
        # Outside a class, several annotations, or one with arguments, can make a declaration parse as an expression.
        (rb"@(?<![^\n]@)%s(?:\s++@%s)*+" % (_ANNOTATION, _ANNOTATION), b"@A"),
    ),
)
_SCALA = Grammar(
    "scala",
    _named(
        function="function_definition function_declaration",
        object="object_definition package_object",
        trait="trait_definition",
        enum="enum_definition",
        type="type_definition",
        **{"class": "class_definition"},
    )
    | dict.fromkeys(("val_definition", "var_definition", "given_definition"), value("property")),
    _types("template_body enum_body package_clause extension_definition"),
    nested=re.compile(rb"def "),
)

_C_RULES = (
    dict.fromkeys(("function_definition", "declaration", "field_declaration", "type_definition"), rules.c_declarator)
    | {f"{kind}_specifier": with_body(kind) for kind in ("struct", "union", "enum", "class")}
    | _named(macro="preproc_def preproc_function_def", type="alias_declaration concept_definition")
    | {"namespace_definition": qualified("namespace")}
)
_C_CONTAINERS = "preproc_if preproc_ifdef preproc_else preproc_elif linkage_specification declaration_list"
_C = Grammar("c", _C_RULES, _types(_C_CONTAINERS))
_EXPORT_MACRO = rb" [A-Z][A-Z\d_]++(?= (?!final\b)\w++(?: final)?\s*+(?:\{|:[^:]))"
_ATTRIBUTE = rb"(?: |\n {4,}+)(?!\w*TEST)[A-Z][A-Z\d_]{2,}+(?:%s)?" % _PARENTHESES
_CPP = Grammar(
    "cpp",
    _C_RULES,
    _types(f"{_C_CONTAINERS} field_declaration_list field_declaration namespace_definition labeled_statement"),
    frozenset({"template_declaration", "friend_declaration"}),
    masks=(
        # An export macro: `class API Shape {`.
        (b"class" + _EXPORT_MACRO, b"class"),
        (b"struct" + _EXPORT_MACRO, b"struct"),
        # A module's exports. The parser gets over the closing brace that is left of a block of them.
        (rb"export(?<!\Sexport)(?:(?<=\nexport) \{|(?=\s++[\w\[]))", b""),
        # Macros after a function's parameters.
        (
            rb"(\((?<=\w\()[^()]*+\)(?: (?:const|noexcept|override|final))*+)(?:%s){1,8}+(?=\s*+[{;])" % _ATTRIBUTE,
            rb"\1",
        ),
        (rb"Q_(?:OBJECT|GADGET)(?=\n)", b""),
        # A test that a string names: `TEST_CASE("adds") {`.
        (rb'(\n[A-Z][A-Z_]++\()(?:\w++, )?"[^\n]*(?=\)\s*+\{)', rb"\1"),
    ),
)
_CSHARP = Grammar(
    "c_sharp",
    _named(
        function="method_declaration constructor_declaration destructor_declaration local_function_statement",
        property="property_declaration",
        interface="interface_declaration",
        struct="struct_declaration",
        enum="enum_declaration",
        type="delegate_declaration",
        namespace="namespace_declaration file_scoped_namespace_declaration",
        **{"class": "class_declaration record_declaration"},
    )
    | {"field_declaration": rules.constant_field("variable_declaration", "variable_declarator")}
    | dict.fromkeys(("operator_declaration", "conversion_operator_declaration"), rules.csharp_operator)
    | {"indexer_declaration": rules.keyword("this")},
    _types(
        "declaration_list global_statement preproc_if preproc_else preproc_elif extension_declaration extension_body"
    ),
    nested=_METHOD,
)
_RUBY = Grammar(
    "ruby",
    _named(function="method singleton_method")
    | {"class": qualified("class"), "module": qualified("module"), "assignment": binding("left", "right")},
    _types("body_statement singleton_class"),
    nested=re.compile(rb"def |class |module "),
)
_PHP = Grammar(
    "php",
    _named(
        function="function_definition method_declaration",
        interface="interface_declaration",
        trait="trait_declaration",
        enum="enum_declaration",
        **{"class": "class_declaration"},
    )
    | {"const_declaration": value("constant", "const_element")},
    _types("declaration_list enum_declaration_list namespace_definition compound_statement"),
    nested=re.compile(rb"function \w|class "),
    entry="language_php",
)
_SWIFT = Grammar(
    "swift",
    _named(
        function="function_declaration",
        prototype="protocol_function_declaration",
        interface="protocol_declaration",
        type="typealias_declaration",
    )
    | {"class_declaration": by_keyword("class", "struct", "enum", "extension", "actor")}
    | {f"{name}_declaration": rules.keyword(name) for name in ("init", "deinit", "subscript")}
    | {"property_declaration": value("property")},
    _types("class_body enum_class_body protocol_body"),
    nested=re.compile(rb"func "),
)
_ELIXIR = Grammar("elixir", {"call": rules.elixir_call}, _types("do_block"), nested=re.compile(rb"def\w* "))
_LUA = Grammar(
    "lua",
    {"function_declaration": qualified("function"), "assignment_statement": rules.lua_assignment}
    | {"field": binding("name", "value")},
    _types(""),
    frozenset({"variable_declaration"}),
    re.compile(rb"function\b"),
)
_SHELL = Grammar(
    "bash",
    _named(function="function_definition") | {"variable_assignment": binding("name", "value")},
    _types(""),
    frozenset({"declaration_command"}),
    re.compile(rb"\(\)|function "),
)

_BY_NAME = {
    name: grammar
    for names, grammar in (
        ("py pyi pyw bzl python pypy", _PYTHON),
        ("js jsx mjs cjs node", _script("javascript", "language")),
        ("ts mts cts deno", _script("typescript", "language_typescript")),
        ("tsx", _script("typescript", "language_tsx")),
        ("go", _GO),
        ("rs", _RUST),
        ("java", _JAVA),
        ("kt kts", _KOTLIN),
        ("scala sc sbt", _SCALA),
        ("c h", _C),
        ("cc cpp cxx hh hpp hxx ipp tpp inl cppm ixx cu cuh ino", _CPP),
        ("cs csx", _CSHARP),
        ("rb rake gemspec ru ruby", _RUBY),
        ("php phtml", _PHP),
        ("swift", _SWIFT),
        ("ex exs elixir", _ELIXIR),
        ("lua luajit", _LUA),
        ("sh bash zsh ksh dash ash bashrc zshrc", _SHELL),
    )
    for name in names.split()
}
_INTERPRETER = re.compile(rb"#! ?\S*?(?:/env(?: +-\S+)* +|/)([a-z]+)[\d.]*(?<!/env)(?:\s|\Z)")
_CPP_ONLY = re.compile(rb"\n[ \t]*+(?:namespace\b[\w :]*+\s*+\{|template ?<|class \w|public:|using \w|#include <\w++>)")


def grammar_for(path: str, data: bytes) -> Grammar | None:
    extension, name = extension_of(path), path.rpartition("/")[2].lower()
    if extension == "h" and _CPP_ONLY.search(b"\n" + data):
        return _CPP
    if extension in _BY_NAME:
        return _BY_NAME[extension]
    if found := _INTERPRETER.match(data[:200]):
        return _BY_NAME.get(found[1].decode())
    return _RUBY if name in ("rakefile", "gemfile") else None


@cache
def language(package: str, entry: str) -> Language:
    from tree_sitter import Language

    return Language(getattr(import_module(f"tree_sitter_{package}"), entry)())
