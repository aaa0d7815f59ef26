"""A tool's request type as command-line arguments, and back."""

import argparse
from typing import Any

import msgspec
from msgspec import inspect

from daypack.errors import InputError
from daypack.service.arguments import json_object
from daypack.tools.tool import Tool

_POSITIONAL = ("query", "pattern", "path")
_SHORT = {"k": "-k", "paths": "-g", "literal": "-F"}
# grep's short flags, with the field and value that each stands for. -C is taken: it names the source.
_GREP = {
    ("-i", "--ignore-case"): ("case", "insensitive"),
    ("-S", "--smart-case"): ("case", "smart"),
    ("-s", "--case-sensitive"): ("case", "sensitive"),
    ("-l", "--files-with-matches"): ("mode", "files"),
    ("-c", "--count"): ("mode", "count"),
}


def add_flags(parser: argparse.ArgumentParser, tool: Tool[Any, Any]) -> None:
    request = inspect.type_info(tool.request)
    assert isinstance(request, inspect.StructType)
    for field in request.fields:
        kind, text = _unwrapped(field.type)
        if field.name == "budget":
            text += f" (default for text: {tool.budget})"
        elif field.default and not field.required and field.default is not True:
            text += f" (default: {field.default})"
        if field.name in _POSITIONAL:
            # Optional to argparse, since --next can bring it. The tool says when it is missing.
            parser.add_argument(field.name, nargs="?", metavar=field.name.upper(), help=text)
        else:
            names = [*filter(None, [_SHORT.get(field.name)]), f"--{field.name.replace('_', '-')}"]
            parser.add_argument(*names, dest=field.name, default=None, help=text.strip(), **_reading(kind, field))
    parser.add_argument("--next", default="{}", metavar="JSON", help="the arguments that a cut result gave")
    if tool.name == "grep":
        _add_grep_flags(parser)


def arguments_of(args: argparse.Namespace, tool: Tool[Any, Any]) -> dict[str, Any]:
    given = {name: value for name in tool.request.__struct_fields__ if (value := getattr(args, name)) is not None}
    if "where" in given:
        given["where"] = _merged(given["where"])
    if tool.name == "grep" and args.regexp is not None:
        given["pattern"] = args.regexp
    return {**json_object(args.next, "--next"), **given}


def places_of(args: argparse.Namespace, tool: Tool[Any, Any]) -> list[str]:
    """The files and folders that follow grep's pattern."""
    if tool.name != "grep":
        return []
    return [args.pattern, *args.trailing] if args.regexp is not None and args.pattern else args.trailing


def _add_grep_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trailing", nargs="*", metavar="PATH", help="files or folders, from the root")
    parser.add_argument("-e", "--regexp", action=_Once, help="the pattern, where it starts with a dash")
    for names, (field, value) in _GREP.items():
        parser.add_argument(*names, dest=field, action="store_const", const=value, help=f"--{field} {value}")
    parser.add_argument("-n", "-r", "-E", dest="habit", action="store_true", help="always so; accepted out of habit")


class _Once(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, _: Any = None) -> None:
        if getattr(args, self.dest) is not None:
            parser.error("-e takes one pattern; join several with |")
        setattr(args, self.dest, value)


def _unwrapped(kind: inspect.Type) -> tuple[inspect.Type, str]:
    """A field's widest type, and its description."""
    if isinstance(kind, inspect.Metadata):
        return _unwrapped(kind.type)[0], (kind.extra_json_schema or {}).get("description", "").replace("%", "%%")
    if isinstance(kind, inspect.UnionType):
        members = [member for member in kind.types if not isinstance(member, inspect.NoneType)]
        return _unwrapped(max(members, key=lambda member: isinstance(member, inspect.ListType)))
    return kind, ""


def _reading(kind: inspect.Type, field: inspect.Field) -> dict[str, Any]:
    match kind:
        case inspect.BoolType():
            return {"action": argparse.BooleanOptionalAction if field.default else "store_true"}
        case inspect.IntType():
            return {"type": int, "metavar": "N"}
        case inspect.LiteralType():
            return {"choices": kind.values}
        case inspect.ListType():
            return {"action": "append", "metavar": "GLOB"}
        case inspect.DictType():
            return {"action": "append", "metavar": "JSON|KEY=VALUE"}
        case inspect.StrType():
            return {}
    raise TypeError(f"the command line cannot yet take `{field.name}`")


def _condition(text: str) -> dict[str, Any]:
    key, equals, value = text.partition("=")
    if text.lstrip().startswith("{"):
        return json_object(text, "--where")
    if not equals or key.endswith(("<", ">", "!")):
        raise InputError("""cannot read --where; write KEY=VALUE, or for a range 'KEY={"gte": 2024}'""")
    try:
        read = msgspec.json.decode(value)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return {key: value}
    # As numbers, version 1.10 and commit 12e45 would lose their spelling.
    return {key: value if isinstance(read, float) else read}


def _merged(conditions: list[str]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for condition in map(_condition, conditions):
        if twice := merged.keys() & condition.keys():
            raise InputError(f"""--where names {min(twice)!r} twice; for any of several, write 'KEY=["a","b"]'""")
        merged |= condition
    return merged
