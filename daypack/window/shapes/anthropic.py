"""Anthropic Messages."""

from collections.abc import Iterator, Sequence
from typing import Any

from daypack.window.blocks import (
    Block,
    Role,
    label_block,
    media_block,
    merged_block,
    sealed_block,
    text_block,
    thinking_block,
)
from daypack.window.bodies import Json, Route, as_json, unmarked
from daypack.window.shapes.shape import Definition, Lifetime, Shape, parts_of, role_of

_CACHEABLE = ("text", "image", "document", "search_result", "tool_use", "tool_result", "compaction")


class Anthropic(Shape):
    name = "anthropic"
    breakpoints = 4
    system_tools = ("web_search",)
    prompt_settings = ("output_config.format", "output_format")
    cached_settings = (
        ("mcp_servers", "tools"),
        ("container.skills", "system"),
        ("speed", "system"),
        ("citations", "system"),
        ("web_search", "system"),
        ("images", "messages"),
        ("tool_choice", "messages"),
        ("thinking", "messages"),
        ("output_config", "messages"),
    )

    def setting(self, request: Json, name: str) -> Any:
        """Three things that are not fields change what the provider writes ahead of the history."""
        match name:
            # Without their tokens, which the model never sees and a report must not show.
            case "mcp_servers":
                return [(server.get("name"), server.get("url")) for server in _nested(request.get(name))]
            case "citations":
                return any(part.get(name) == {"enabled": True} for part in _nested(request["messages"]))
            case "images":
                return any(part.get("type") == "image" for part in _nested(request["messages"]))
            case "web_search":
                return [unmarked(tool) for tool in _nested(request.get("tools")) if tool.get("name") == name]
        return super().setting(request, name)

    def reserved(self, request: Json) -> int | None:
        return request.get("max_tokens")

    def system(self, request: Json) -> Iterator[Block]:
        return iter(_content("system", request.get("system") or None, ("system",)))

    def blocks(self, message: Json, route: Route) -> Iterator[Block]:
        role = role_of(message)
        yield from _content(role, message.get("content"), (*route, "content"))
        if message.get("output_config"):
            yield sealed_block("other", role, (*route, "output_config"), message["output_config"])

    def with_result(self, result: Block, text: str) -> Json:
        return {**result.node, "content": text}

    def user_message(self, texts: Sequence[str]) -> Json:
        return {"role": "user", "content": [_text(text) for text in texts]}

    def definition(self, tool: Definition) -> Json:
        return {"name": tool.name, "description": tool.description, "input_schema": tool.schema}

    def assemble(self, settings: Json, tools: list[Json], system: list[str], messages: list[Json]) -> Json:
        stable = {"tools": tools, "system": [_text(text) for text in system]}
        return {**settings, **{key: value for key, value in stable.items() if value}, "messages": messages}

    def marked(self, block: Block, lifetime: Lifetime) -> Any:
        mark = {"cache_control": {"type": "ephemeral"} | ({"ttl": "1h"} if lifetime == "1h" else {})}
        if block.deferred or (block.kind == "text" and not block.text.strip()):
            return None
        if isinstance(block.node, str):
            return [_text(block.node) | mark]
        if not isinstance(block.node, dict):
            return None
        return block.node | mark if block.kind == "tool" or block.node.get("type") in _CACHEABLE else None


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _nested(content: Any) -> Iterator[Json]:
    """Every message and block, with those inside results and documents."""
    for _, node in parts_of(content, ()):
        if isinstance(node, dict):
            yield node
            yield from _nested(node.get("content") or node.get("source"))


def _content(role: Role, content: Any, route: Route) -> list[Block]:
    return [_block(role, at, part) for at, part in parts_of(content, route)]


def _block(role: Role, route: Route, node: Any) -> Block:
    if isinstance(node, str):
        return text_block(role, route, node, node)
    match node["type"]:
        case "text":
            return text_block(role, route, node, node["text"])
        case "tool_use":
            text = as_json(node.get("input"))
            return Block(kind="call", role=role, route=route, node=node, text=text, name=node["name"], key=node["id"])
        case "tool_result":
            parts = _content(role, node.get("content"), route)
            loads = tuple(name for part in parts for name in part.loads)
            result = merged_block("result", role, route, node, parts, key=node["tool_use_id"], loads=loads)
            result.error = bool(node.get("is_error")) or node.get("status") == "failed"
            result.running = node.get("status") == "running"
            # A browser's state goes with the screenshot or text beside it. Alone, it is the answer that a call needs.
            others = [part for part in parts if not (part.fixed and part.node["type"] == "browser_state")]
            result.fixed = any(part.fixed for part in others or parts)
            return result
        case "thinking" | "redacted_thinking":
            sealed = node.get("signature") or node.get("data") or ""
            return thinking_block(route, node, node.get("thinking", ""), sealed, fixed=False)
        case "search_result":
            label = text_block(role, route, node, f"{node.get('source')} {node.get('title')}")
            return merged_block("document", role, route, node, [label, *_content(role, node["content"], route)])
        case "document" if node["source"].get("type") in ("text", "content"):
            inner = node["source"].get("data") or node["source"].get("content")
            parts = [label_block(role, route, node), *_content(role, inner, route)]
            return merged_block("document", role, route, node, parts)
        case "image" | "document":
            return media_block(role, route, node)
        case "tool_reference":
            return sealed_block("other", role, route, node, loads=(node["tool_name"],))
        case "tool_search_tool_result":
            loads = tuple(found["tool_name"] for found in node["content"].get("tool_references", ()))
            return sealed_block("result", role, route, node, key=node["tool_use_id"], loads=loads)
        # One without content is a compaction that failed, which the server skips.
        case "compaction" if node.get("content"):
            return sealed_block("compaction", role, route, node)
        case "server_tool_use" | "mcp_tool_use":
            return sealed_block("call", role, route, node, name=node["name"], key=node["id"])
        case _ if "tool_use_id" in node:
            return sealed_block("result", role, route, node, key=node["tool_use_id"])
    return sealed_block("other", role, route, node)
