"""OpenAI Chat Completions and Responses."""

from collections.abc import Iterator, Sequence
from typing import Any

from daypack.window.blocks import (
    CLEARED,
    Block,
    Role,
    media_block,
    merged_block,
    sealed_block,
    text_block,
    thinking_block,
)
from daypack.window.bodies import Json, Route, as_json
from daypack.window.shapes.shape import Definition, Lifetime, Shape, parts_of, role_of

_MEDIA = ("image", "audio", "file", "video", "screenshot")
_BUILT_IN_OUTPUTS = ("shell_call_output", "local_shell_call_output", "apply_patch_call_output", "computer_call_output")
# Responses items that the caller writes, apart from messages and outputs. The model writes all the others.
_CALLERS_ITEMS = ("additional_tools", "configuration_update", "compaction_trigger", "current_time_reminder")
# A computer call can be answered only with an image, so its placeholder is one white pixel.
_BLANK_SCREEN = {
    "type": "computer_screenshot",
    "image_url": "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4//8/AAX+Av4N70a4AAAAAElFTkSuQmCC",
}


class _OpenAI(Shape):
    # Of four cache writes, the provider's own implicit breakpoint takes one.
    breakpoints = 3
    text_type: str
    result_field: str

    def with_result(self, result: Block, text: str) -> Json:
        return {**result.node, self.result_field: text}

    def user_message(self, texts: Sequence[str]) -> Json:
        return {"role": "user", "content": [{"type": self.text_type, "text": text} for text in texts]}

    def assemble(self, settings: Json, tools: list[Json], system: list[str], messages: list[Json]) -> Json:
        # A message rather than `instructions`, which cannot carry a breakpoint.
        opening = [self.user_message(system) | {"role": "system"}] if system else []
        return {**settings, **({"tools": tools} if tools else {}), self.history: opening + messages}

    def marked(self, block: Block, lifetime: Lifetime) -> Any:
        if block.message < 0 or block.role == "assistant" or block.fixed or not block.text:
            return None
        if block.kind != "result":
            return self._marked(block.node)
        # The outputs of built-in tools have no list of parts to hold one.
        if block.node.get("type") in _BUILT_IN_OUTPUTS:
            return None
        content = self._marked(block.node[self.result_field])
        return content and {**block.node, self.result_field: content}

    def _marked(self, content: Any) -> Any:
        if isinstance(content, str):
            content = [{"type": self.text_type, "text": content}]
        if isinstance(content, list):
            return (last := self._marked(content[-1])) and [*content[:-1], last]
        is_text = content.get("type") == self.text_type
        return {**content, "prompt_cache_breakpoint": {"mode": "explicit"}} if is_text else None


class Chat(_OpenAI):
    name = "chat"
    text_type = "text"
    result_field = "content"
    tool_fields = ("tools", "functions")
    prompt_settings = ("response_format",)
    cached_settings = (
        ("prompt_cache_key", "tools"),
        ("parallel_tool_calls", "tools"),
        ("web_search_options", "tools"),
        ("response_format", "system"),
        ("reasoning_effort", "system"),
        ("verbosity", "system"),
    )

    def reserved(self, request: Json) -> int | None:
        return request.get("max_completion_tokens") or request.get("max_tokens")

    def system(self, request: Json) -> Iterator[Block]:
        return iter(())

    def blocks(self, message: Json, route: Route) -> Iterator[Block]:
        role = role_of(message)
        parts = _content(role, message.get("content"), (*route, "content"))
        if message["role"] in ("tool", "function"):
            key = message.get("tool_call_id") or message["name"]
            yield merged_block("result", role, route, message, parts, key=key)
            return
        # Compatible servers return reasoning here, and some of them require it back.
        if thought := message.get("reasoning_content"):
            yield thinking_block((*route, "reasoning_content"), thought, thought, "", fixed=True)
        yield from parts
        for name in ("refusal", "audio"):
            if message.get(name):
                yield sealed_block("other", role, (*route, name), message[name])
        for at, call in parts_of(message.get("tool_calls"), (*route, "tool_calls")):
            yield _call(at, call, call.get("function") or call["custom"], call["id"])
        if call := message.get("function_call"):
            yield _call((*route, "function_call"), call, call, call["name"])

    def definition(self, tool: Definition) -> Json:
        function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        return {"type": "function", "function": function | ({"strict": True} if tool.strict else {})}


class Responses(_OpenAI):
    name = "responses"
    history = "input"
    text_type = "input_text"
    result_field = "output"
    prompt_settings = ("text.format", "text_format", "prompt")
    cached_settings = (
        ("prompt_cache_key", "tools"),
        ("parallel_tool_calls", "tools"),
        ("text", "system"),
        ("reasoning", "system"),
        ("conversation", "messages"),
    )

    def normalised(self, request: Json) -> Json:
        items = request.get("input") or []
        return {**request, "input": [{"role": "user", "content": items}] if isinstance(items, str) else items}

    def reserved(self, request: Json) -> int | None:
        return request.get("max_output_tokens")

    def system(self, request: Json) -> Iterator[Block]:
        return iter(_content("system", request.get("instructions"), ("instructions",)))

    def with_result(self, result: Block, text: str) -> Json:
        if result.node["type"] == "computer_call_output":
            return {**result.node, "output": dict(_BLANK_SCREEN)}
        if result.node["type"] != "shell_call_output":
            return super().with_result(result, text)
        # Each command keeps its entry and its outcome.
        first, *rest = ({**entry, "stdout": "", "stderr": ""} for entry in result.node["output"])
        return {**result.node, "output": [{**first, "stdout": text}, *rest]}

    def blocks(self, message: Json, route: Route) -> Iterator[Block]:
        item, kind = message, message.get("type") or ("message" if "role" in message else "item_reference")
        key = item.get("call_id") or item.get("approval_request_id") or item.get("id") or ""
        match kind:
            case "message":
                yield from _content(role_of(item), item["content"], (*route, "content"))
            case "function_call" | "custom_tool_call":
                yield _call(route, item, item, key)
            case "function_call_output" | "custom_tool_call_output":
                yield merged_block("result", "user", route, item, _content("user", item["output"], route), key=key)
            case "shell_call" | "local_shell_call" | "apply_patch_call" | "computer_call":
                action = as_json(item.get("action") or item.get("actions") or item.get("operation"))
                yield _call(route, item, {"name": kind.removesuffix("_call"), "input": action}, key)
            case "local_shell_call_output" | "apply_patch_call_output":
                parts = _content("user", item.get("output"), route)
                yield merged_block("result", "user", route, item, parts, key=key, error=item.get("status") == "failed")
            case "computer_call_output":
                blank = item["output"] == _BLANK_SCREEN
                parts = _content("user", f"{CLEARED}screenshot]" if blank else item["output"], route)
                yield merged_block("result", "user", route, item, parts, key=key)
            # One with an id may be from the provider's own container, and is passed on as it is.
            case "shell_call_output" if item["output"] and not item.get("id"):
                streams = [entry[name] for entry in item["output"] for name in ("stdout", "stderr")]
                yield merged_block("result", "user", route, item, _content("user", streams, route), key=key)
            case "reasoning":
                text = "\n".join(part["text"] for part in item.get("content") or item.get("summary") or ())
                # The item after it is refused without it, so it goes only when its whole turn does.
                yield thinking_block(route, item, text, item.get("encrypted_content") or "", fixed=True)
            case "compaction":
                yield sealed_block("compaction", "assistant", route, item)
            case "tool_search_output":
                loads = tuple(tool.get("name", "") for tool in item["tools"])
                role: Role = "user" if item.get("execution") == "client" else "assistant"
                yield sealed_block("result", role, route, item, key=key, loads=loads)
            case _ if kind.endswith("_output") or kind == "mcp_approval_response":
                yield sealed_block("result", "user", route, item, key=key)
            case _ if kind in _CALLERS_ITEMS:
                yield sealed_block("other", "system", route, item)
            case _:
                yield sealed_block("call", "assistant", route, item, name=kind, key=key)

    def definition(self, tool: Definition) -> Json:
        named = {"type": "function", "name": tool.name, "description": tool.description}
        return {**named, "parameters": tool.schema, "strict": tool.strict}


def _call(route: Route, node: Json, function: Json, key: str) -> Block:
    text = function.get("arguments") or function.get("input") or ""
    return Block(kind="call", role="assistant", route=route, node=node, text=text, name=function["name"], key=key)


def _content(role: Role, content: Any, route: Route) -> list[Block]:
    return [_part(role, at, part) for at, part in parts_of(content, route)]


def _part(role: Role, route: Route, node: Any) -> Block:
    if isinstance(node, str):
        return text_block(role, route, node, node)
    if node["type"] in ("text", "input_text", "output_text"):
        return text_block(role, route, node, node["text"])
    if any(word in node["type"] for word in _MEDIA):
        return media_block(role, route, node)
    return sealed_block("other", role, route, node)
