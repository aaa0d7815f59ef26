"""The six tools for a model: their definitions in each provider's shape, and one function that runs a call."""

import functools
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import msgspec

from daypack.corpus import Corpus
from daypack.errors import DaypackError, InputError
from daypack.service.arguments import json_object
from daypack.service.replies import reply
from daypack.tools.registry import TOOLS
from daypack.window.shapes import SHAPES
from daypack.window.shapes.shape import Definition

__all__ = ["anthropic_tools", "openai_chat_tools", "openai_responses_tools", "run_call"]

_NAMES = {"type": "array", "items": {"type": "string"}}
# Accepted from a model as from anyone, but not worth its tokens: they serve the operator, who counts and tunes.
_UNLISTED = ("tokenizer", "explain")


@functools.cache
def definitions(several_corpora: bool = False) -> tuple[Definition, ...]:
    described: set[tuple[str, str]] = set()
    found = tuple(Definition(t.name, t.description, compact_schema(t.request, described)) for t in TOOLS.values())
    if several_corpora:
        for definition in found:
            definition.schema["properties"]["corpus"] = _NAMES
    return found


def compact_schema(request: type[msgspec.Struct], described: set[tuple[str, str]]) -> dict[str, Any]:
    """A model pays for this on every request, so it says only what helps to make a call.

    Bounds are left to the error that names them. `described` gathers the arguments that need not be described again.
    """
    full = msgspec.json.schema_components([request])[1][request.__name__]
    properties = {}
    # A tool's own arguments come before those that it inherits.
    for name in dict.fromkeys([*request.__annotations__, *full["properties"]]):
        if name not in _UNLISTED:
            field = full["properties"][name]
            properties[name] = _plain_type(field)
            if (text := field.get("description")) and (name, text) not in described:
                described.add((name, text))
                properties[name]["description"] = text
    required = {"required": full["required"]} if full.get("required") else {}
    return {"type": "object", "properties": properties, **required}


def _plain_type(field: dict[str, Any]) -> dict[str, Any]:
    """One type where the request allows several: some clients refuse unions, and null only means "left out"."""
    members = [member for member in field.get("anyOf", [field]) if member.get("type") != "null"]
    member = max(members, key=lambda member: member.get("type") == "array")
    return {"type": "string"} | {key: member[key] for key in ("type", "enum", "items") if key in member}


def anthropic_tools() -> list[dict[str, Any]]:
    """For `tools=` of the Messages API."""
    return _shaped("anthropic")


def openai_chat_tools() -> list[dict[str, Any]]:
    """For `tools=` of Chat Completions."""
    return _shaped("chat")


def openai_responses_tools() -> list[dict[str, Any]]:
    """For `tools=` of the Responses API, whose strict mode would make every argument required."""
    return _shaped("responses")


def _shaped(api: str) -> list[dict[str, Any]]:
    return [SHAPES[api].definition(deepcopy(each)) for each in definitions()]


def run_call(corpus: Corpus, call: Any) -> dict[str, Any]:
    """Run a model's tool call, given as a dict or an SDK's object, and return the result in the same API's shape.

    A mistake of the model's comes back as a result that says what to try, and is not raised.
    """
    given = call if isinstance(call, Mapping) else call.model_dump()
    match given:
        case {"type": "tool_use", "id": call_id, "name": name, "input": arguments}:
            text, failed = _answer(corpus, name, arguments)
            return {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": failed}
        case {"type": "function", "id": call_id, "function": {"name": name, "arguments": arguments}}:
            return {"role": "tool", "tool_call_id": call_id, "content": _answer(corpus, name, arguments)[0]}
        case {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}:
            return {"type": "function_call_output", "call_id": call_id, "output": _answer(corpus, name, arguments)[0]}
    raise InputError("that is not a tool call; pass a `tool_use` block, one of `tool_calls`, or a `function_call` item")


def _answer(corpus: Corpus, name: str, arguments: Any) -> tuple[str, bool]:
    if name not in TOOLS:
        return f"Error: there is no tool {name!r}; use {', '.join(TOOLS)}", True
    try:
        if isinstance(arguments, str):
            arguments = json_object(arguments or "{}", "the arguments")
        if not isinstance(arguments, Mapping):
            raise InputError("cannot read the arguments; give one JSON object")
        return reply(corpus, name, arguments), False
    except DaypackError as error:
        return f"Error: {error}", True
