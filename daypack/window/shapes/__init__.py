"""One thin adapter for each provider's request format."""

from collections.abc import Iterator
from typing import Any

from daypack.errors import InputError
from daypack.window.bodies import Json
from daypack.window.shapes.anthropic import Anthropic
from daypack.window.shapes.gemini import Gemini, json_schema, spelling
from daypack.window.shapes.openai import Chat, Responses
from daypack.window.shapes.shape import Definition, Shape

SHAPES: dict[str, Shape] = {shape.name: shape for shape in (Anthropic(), Chat(), Responses(), Gemini())}

_ANTHROPIC_PARTS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document", "compaction")
_SCHEMA_KEYS = ("input_schema", "inputSchema", "parameters", "parameters_json_schema", "parametersJsonSchema")


def shape_named(name: str) -> Shape:
    if name not in SHAPES:
        raise InputError(f"there is no request shape {name!r}; choose one of {', '.join(SHAPES)}")
    return SHAPES[name]


def shape_of(request: Json) -> Shape:
    if "contents" in request:
        return SHAPES["gemini"]
    if "messages" in request:
        return SHAPES["anthropic" if _is_anthropic(request) else "chat"]
    if "input" in request or "previous_response_id" in request:
        return SHAPES["responses"]
    raise InputError("this is not a model request; give a body that has `messages`, `input` or `contents`")


def _is_anthropic(request: Json) -> bool:
    """Both formats have `messages`. A field that only one of them knows decides; failing that, the model does."""
    if "system" in request:
        return True
    for tool in map(tool_data, request.get("tools") or ()):
        if isinstance(tool, dict) and ("input_schema" in tool or "function" in tool):
            return "input_schema" in tool
    for message in request["messages"]:
        if message["role"] in ("tool", "developer") or message.get("tool_calls"):
            return False
        if isinstance(content := message.get("content"), list) and any(
            part["type"] in _ANTHROPIC_PARTS for part in content
        ):
            return True
    opens_with_system = any(message["role"] == "system" for message in request["messages"][:1])
    return "claude" in str(request.get("model")) and not opens_with_system


def tool_data(tool: Any) -> Any:
    """What an SDK sends for a tool that it can run: Anthropic's objects, and the functions that Gemini's takes."""
    if hasattr(tool, "to_dict"):
        return tool.to_dict()
    if callable(tool):
        return {"name": getattr(tool, "__name__", type(tool).__name__), "description": tool.__doc__ or ""}
    return tool


def tool_name(tool: Any) -> str:
    """The name in a definition of any format. A built-in tool goes by its type."""
    if not isinstance(tool := tool_data(tool), dict):
        return type(tool).__name__
    inner = tool.get("function") or tool.get("custom") or tool
    return str(inner.get("name") or tool.get("type") or next(iter(tool), ""))


def unwrapped(tools: list[Any]) -> Iterator[Any]:
    """Each tool, with the functions in one of Gemini's `Tool`s taken out of it."""
    for tool in tools:
        if isinstance(tool, dict) and isinstance(tool.get(key := spelling(tool, "function_declarations")), list):
            yield from tool[key]
            if not (tool := {name: value for name, value in tool.items() if name != key and value is not None}):
                continue
        yield tool


def read_definition(tool: Any) -> Definition:
    """A function's definition from the format of any provider, or MCP's."""
    tool = tool.to_dict() if hasattr(tool, "to_dict") else tool
    inner = tool.get("function", tool) if isinstance(tool, dict) else None
    if not isinstance(inner, dict) or not isinstance(inner.get("name"), str):
        raise InputError(f"{str(tool)[:60]} is not a tool definition; give each a name, a description and a schema")
    schema = next((inner[key] for key in _SCHEMA_KEYS if isinstance(inner.get(key), dict)), {"type": "object"})
    is_openais = tool.get("type") == "function"
    if schema is inner.get("parameters") and not is_openais:
        schema = json_schema(schema)
    strict = is_openais and inner.get("strict") is True
    return Definition(inner["name"], str(inner.get("description") or ""), schema, strict)


def in_shape(shape: Shape, tool: Any) -> Any:
    """A definition in another provider's format is translated. One in this format, or built in, is left alone."""
    if hasattr(tool, "to_dict"):
        return tool if shape.name == "anthropic" else in_shape(shape, tool.to_dict())
    if callable(tool) and shape.name == "gemini":
        return tool
    if not isinstance(tool, dict):
        raise InputError(f"{str(tool)[:60]} is not a tool definition; give a dict or an SDK object")
    if "function" not in tool and ("name" not in tool or tool.get("type") not in (None, "function")):
        return tool
    if shape.name == "gemini" and tool.keys().isdisjoint(("type", "function", "input_schema", "inputSchema")):
        return tool
    written = shape.definition(read_definition(tool))
    return tool if written.keys() - {"description", "strict"} <= tool.keys() else written
