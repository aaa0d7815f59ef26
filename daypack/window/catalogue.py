"""A large set of tools, loaded on demand in a form that leaves the cached prefix as it is."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from daypack import limits
from daypack.errors import InputError, NotFoundError
from daypack.window.bodies import Json, as_json, plain, unmarked
from daypack.window.shapes import in_shape, read_definition, shape_named, tool_data, unwrapped
from daypack.window.shapes.shape import Definition, ShapeName

K = 5
_FIND = Definition(
    "find_tools",
    "Find more tools. Say in a few words what you need to do, and the tools that fit are loaded.",
    {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
)
_CALL = Definition(
    "call_tool",
    "Call a tool that find_tools returned, with arguments that follow its schema.",
    {
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["name", "arguments"],
    },
)
_NOTHING = "No tool fits that. Try other words."


class Catalogue:
    def __init__(self, tools: Iterable[Any], *, effort: str = "auto") -> None:
        """`tools` are definitions in any provider's format, or MCP's."""
        self.effort = effort
        self._given: dict[str, Json] = {}
        for tool in unwrapped(plain(list(tools))):
            if self._given.setdefault(name := read_definition(tool).name, tool) is not tool:
                raise InputError(f"two tools are named {name}; give each a name of its own")
        self._tools = {name: read_definition(self._given[name]) for name in sorted(self._given)}

    def search(self, query: str, k: int = K) -> list[Json]:
        """The definitions that fit best, as they were given."""
        return [plain(self._given[tool.name]) for tool in self._found(query, k)]

    def tools(self, shape: ShapeName) -> list[Json]:
        """What to add to a request's tools. It is the same on every turn, whatever has been found."""
        form = shape_named(shape)
        if shape == "anthropic":
            # A deferred tool with a breakpoint is refused.
            tools = unmarked([in_shape(form, plain(tool_data(self._given[name]))) for name in self._tools])
            return [form.definition(_FIND), *(tool | {"defer_loading": True} for tool in tools)]
        if shape == "responses":
            search = {"type": "tool_search", "execution": "client"}
            return [{**search, "description": _FIND.description, "parameters": _FIND.schema}]
        # These APIs cannot add a tool without changing the prefix, so one fixed tool stands for all of them.
        return [form.definition(_FIND), form.definition(_CALL)]

    def answer(self, shape: ShapeName, query: str, call_id: str = "", k: int = K) -> Json:
        """The result of the model's search: a block (Anthropic), a message (Chat), an item or a part (Gemini)."""
        found = self._found(query, k)
        if shape == "anthropic":
            content = [{"type": "tool_reference", "tool_name": tool.name} for tool in found]
            return {"type": "tool_result", "tool_use_id": call_id, "content": content or _NOTHING}
        if shape == "responses":
            tools = [in_shape(shape_named(shape), plain(self._given[tool.name])) for tool in found]
            return {"type": "tool_search_output", "execution": "client", "call_id": call_id, "tools": tools}
        text = as_json(found) if found else _NOTHING
        if shape_named(shape).name == "chat":
            return {"role": "tool", "tool_call_id": call_id, "content": text}
        named = {"name": _FIND.name} | ({"id": call_id} if call_id else {})
        return {"function_response": {**named, "response": {"output": text}}}

    def resolve(self, name: str, arguments: Mapping[str, Any]) -> tuple[str, Json]:
        """The tool that a call means, and its arguments: `call_tool` is unwrapped, and any other call is itself."""
        if name != _CALL.name:
            return name, dict(arguments)
        inner, passed = str(arguments.get("name")), arguments.get("arguments") or {}
        if inner not in self._tools or not isinstance(passed, Mapping):
            raise NotFoundError(f"cannot call {inner!r}; give a name from find_tools, and its arguments as an object")
        return inner, dict(passed)

    def _found(self, query: str, k: int) -> list[Definition]:
        from daypack.passages import rank

        if not 1 <= k <= limits.K:
            raise InputError(f"k of {k} is out of range; give one from 1 to {limits.K:,}")
        # A dot in a path would be read as a file type.
        passages = [
            {"path": re.sub(r"\W", "_", name) or "_", "text": _card(tool), "metadata": {"tool": name}}
            for name, tool in self._tools.items()
        ]
        # A long description is several hits.
        hits = rank(query, passages, k=min(3 * k, limits.K), effort=self.effort)
        return [self._tools[name] for name in dict.fromkeys(hit.metadata["tool"] for hit in hits)][:k]


def _card(tool: Definition) -> str:
    """What is searched: the name in words, the description, and each argument's name and description."""
    name = re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", tool.name)
    properties = tool.schema.get("properties")
    arguments = [
        f"{key} {schema.get('description', '') if isinstance(schema, dict) else ''}".strip()
        for key, schema in (properties.items() if isinstance(properties, dict) else ())
    ]
    return f"{tool.name} ({name}): {tool.description}\n{'; '.join(arguments)}"
