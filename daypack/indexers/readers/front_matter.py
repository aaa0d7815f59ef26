"""YAML or TOML front matter as metadata that JSON can hold."""

import datetime
import math
import re
from functools import cache
from typing import Any

from daypack import limits
from daypack.text.documents import Metadata

_YAML = re.compile(r"---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_TOML = re.compile(r"\+\+\+[ \t]*\r?\n(.*?)^\+\+\+[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_DECIMAL = re.compile(r"[-+]?(?:0|[1-9]\d*)(?:\.\d+)?")


def front_matter(text: str) -> tuple[Metadata, int]:
    """The metadata that opens `text`, and how many lines it takes. Front matter that is broken is ordinary text."""
    found = _YAML.match(text, 0, limits.FRONT_MATTER_CHARS) or _TOML.match(text, 0, limits.FRONT_MATTER_CHARS)
    if not found:
        return {}, 0
    try:
        value = _json_safe(_load_yaml(found[1]) if text[0] == "-" else _load_toml(found[1]))
    except ValueError, RecursionError:
        return {}, 0
    return (value, found[0].count("\n") + 1) if isinstance(value, dict) else ({}, 0)


def _load_toml(source: str) -> object:
    import tomllib

    return tomllib.loads(source)


def _load_yaml(source: str) -> object:
    import yaml

    try:
        # The C loader recurses, and merges aliases, before it hands anything back: look at its events first.
        depth = aliases = 0
        for event in yaml.parse(source, _yaml_loader()):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > limits.NESTING or aliases > limits.YAML_ALIASES:
                return None
        return yaml.load(source, _yaml_loader())
    except yaml.YAMLError:
        return None


@cache
def _yaml_loader() -> Any:
    """A safe loader without YAML 1.1's surprises: `NO`, `12:30` and `0042` stay the strings that were written."""
    import yaml

    def number(_: Any, node: Any) -> object:
        written = str(node.value)
        return (float if "." in written else int)(written) if _DECIMAL.fullmatch(written) else written

    def boolean(_: Any, node: Any) -> object:
        return {"true": True, "false": False}.get(str(node.value).lower(), node.value)

    def timestamp(loader: Any, node: Any) -> object:
        try:
            return loader.construct_yaml_timestamp(node)
        except ValueError, AttributeError:
            return node.value

    loader: Any = type("FrontMatterLoader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    for tag, construct in {"int": number, "float": number, "bool": boolean, "timestamp": timestamp}.items():
        loader.add_constructor(f"tag:yaml.org,2002:{tag}", construct)
    return loader


def _json_safe(root: object) -> object:
    room = limits.FRONT_MATTER_CHARS

    def convert(value: object, depth: int) -> object:
        nonlocal room
        room -= len(value) + 1 if isinstance(value, str | bytes) else 1
        if room < 0 or depth > limits.NESTING:
            raise ValueError("front matter is too large")
        match value:
            case dict():
                return {str(convert(key, depth)): convert(item, depth + 1) for key, item in value.items()}
            case list() | tuple():
                return [convert(item, depth + 1) for item in value]
            case datetime.date() | datetime.time():
                return value.isoformat()
            case int() if abs(value) < 2**63:
                return value
            case float() if math.isfinite(value):
                return value
            case _:
                return None if value is None else str(value)

    return convert(root, 0)
