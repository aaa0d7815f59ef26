"""Gemini's generateContent: the SDK's keyword arguments or the REST body, with keys in either spelling."""

import functools
import re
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
from daypack.window.shapes.shape import Definition, Shape, parts_of, role_of

# Computer use refuses a response without these, though its screenshot may go.
_WITH_SCREENSHOT = ("url", "current_url", "safety_acknowledgement")
# The keywords of a schema that the SDK spells with an underscore.
_TWO_WORDS = {"any_of", "additional_properties", "property_ordering"} | {
    f"{bound}_{size}" for bound in ("min", "max") for size in ("items", "length", "properties")
}


class Gemini(Shape):
    name = "gemini"
    history = "contents"
    prompt_settings = ("response_schema", "response_json_schema")
    cached_settings = (("cached_content", "tools"), ("tool_config", "system"), ("thinking_config", "messages"))

    def normalised(self, request: Json) -> Json:
        contents: list[Json] = []
        loose: Json | None = None
        for _, item in parts_of(request["contents"], ()):
            if isinstance(item, dict) and ("parts" in item or "role" in item):
                contents.append(item)
                loose = None
                continue
            # As the SDK does, gather a run of bare parts into one turn, and make a list of them a turn of its own.
            loose = None if isinstance(item, list) else loose
            for part in item if isinstance(item, list) else [item]:
                part = {"text": part} if isinstance(part, str) else part
                role = "model" if not _is_attachment(part) and spelling(part, "function_call") else "user"
                if loose is None or loose["role"] != role:
                    contents.append(loose := {"role": role, "parts": []})
                loose["parts"].append(part)
            loose = None if isinstance(item, list) else loose
        return {**request, "contents": contents}

    def for_sdk(self, request: Json) -> Json:
        def written(content: Json) -> Any:
            parts = [part for _, part in parts_of(content.get("parts"), ())]
            return parts if role_of(content) == "user" and any(map(_is_attachment, parts)) else content

        return {**request, "contents": [written(content) for content in request["contents"]]}

    def setting(self, request: Json, name: str) -> Any:
        return locate(request, name)[1]

    def tool_lists(self, request: Json) -> list[tuple[Route, list[Any]]]:
        route, tools = locate(request, "tools")
        lists = []
        for at, tool in parts_of(tools, route):
            key = isinstance(tool, dict) and spelling(tool, "function_declarations")
            lists.append(((*at, key), tool[key]) if key else (at, [tool]))
        return lists

    def reserved(self, request: Json) -> int | None:
        reserved: int | None = self.setting(request, "max_output_tokens")
        return reserved

    def system(self, request: Json) -> Iterator[Block]:
        route, value = locate(request, "system_instruction")
        if isinstance(value, dict) and "parts" in value:
            route, value = (*route, "parts"), value["parts"]
        return (_block("system", at, part) for at, part in parts_of(value, route))

    def blocks(self, message: Json, route: Route) -> Iterator[Block]:
        return (_block(role_of(message), at, part) for at, part in parts_of(message.get("parts"), (*route, "parts")))

    def with_result(self, result: Block, text: str) -> Json:
        key = spelling(result.node, "function_response")
        kept = {name: value for name, value in result.node[key].items() if name != "parts"}
        old = kept.get("response") or {}
        needed = {name: old[name] for name in _WITH_SCREENSHOT if name in old and result.opaque}
        return {**result.node, key: {**kept, "response": {"error" if result.error else "output": text, **needed}}}

    def user_message(self, texts: Sequence[str]) -> Json:
        return {"role": "user", "parts": [{"text": text} for text in texts]}

    def definition(self, tool: Definition) -> Json:
        return {"name": tool.name, "description": tool.description, "parameters_json_schema": tool.schema}

    def assemble(self, settings: Json, tools: list[Json], system: list[str], messages: list[Json]) -> Json:
        config = dict(settings.get("config") or {})
        if functions := [tool for tool in tools if isinstance(tool, dict) and "name" in tool]:
            tools = [{"function_declarations": functions}, *(tool for tool in tools if tool not in functions)]
        if tools:
            config["tools"] = tools
        if system:
            config["system_instruction"] = {"parts": [{"text": text} for text in system]}
        return {**settings, "config": config, "contents": messages}


@functools.cache
def camel(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


def spelling(node: Json, name: str) -> str:
    """The key under which `node` holds `name`, or "" if it does not."""
    if node.get(name) is not None:
        return name
    return camel(name) if node.get(camel(name)) is not None else ""


def locate(request: Json, name: str) -> tuple[Route, Any]:
    for holder in ("", "config", "generation_config", "generationConfig"):
        node = request.get(holder) or {} if holder else request
        if key := spelling(node, name):
            return (holder, key) if holder else (key,), node[key]
    return (), None


def json_schema(schema: Any) -> Any:
    """Gemini's own form of schema as JSON Schema. One that already is JSON Schema comes back equal."""
    if not isinstance(schema, dict):
        return [json_schema(inner) for inner in schema] if isinstance(schema, list) else schema
    found: Json = {}
    for name, value in schema.items():
        name = camel(name) if name in _TWO_WORDS else name
        if name in ("properties", "defs") and isinstance(value, dict):
            value = {key: json_schema(inner) for key, inner in value.items()}
        elif name in ("items", "anyOf", "additionalProperties"):
            value = json_schema(value)
        elif name == "type" and isinstance(value, str):
            value = value.lower()
        elif name == "ref":
            value = str(value).replace("#/defs/", "#/$defs/")
        # The REST form writes its 64-bit counts as strings.
        elif name.startswith(("min", "max")) and isinstance(value, str) and re.fullmatch(r"[0-9]{1,19}", value):
            value = int(value)
        if name not in ("nullable", "propertyOrdering") and (name, value) != ("type", "type_unspecified"):
            found[f"${name}" if name in ("ref", "defs") else name] = value
    if not schema.get("nullable"):
        return found
    described = {"description": found.pop("description")} if "description" in found else {}
    return {"anyOf": [found, {"type": "null"}], **described}


def _is_attachment(part: Any) -> bool:
    """An image, an uploaded file or a file's address, of which the SDK makes a part unless it is inside a Content."""
    if isinstance(part, dict):
        return bool(spelling(part, "file_uri"))
    return not isinstance(part, str | list | int | float | None)


def _block(role: Role, route: Route, part: Any) -> Block:
    if isinstance(part, str):
        return text_block(role, route, part, part)
    if _is_attachment(part):
        return media_block(role, route, part)
    if key := spelling(part, "function_call"):
        call = part[key]
        text, name = as_json(call.get("args") or {}), call["name"]
        return Block(kind="call", role=role, route=route, node=part, text=text, name=name, key=call.get("id") or name)
    if key := spelling(part, "function_response"):
        return _result(route, part, part[key])
    if part.get("text") is not None:
        if part.get("thought"):
            return thinking_block(route, part, part["text"], "", fixed=bool(spelling(part, "thought_signature")))
        return text_block(role, route, part, part["text"])
    if spelling(part, "inline_data") or spelling(part, "file_data"):
        return media_block(role, route, part)
    return sealed_block("other", role, route, part)


def _result(route: Route, part: Json, reply: Json) -> Block:
    response = reply.get("response") or {}
    own = [value for name, value in response.items() if name not in _WITH_SCREENSHOT]
    is_text = len(own) == 1 and isinstance(own[0], str) and (len(response) == 1 or own[0].startswith(CLEARED))
    text = own[0] if is_text else as_json(response)
    media = [media_block("user", route, inner) for inner in reply.get("parts") or ()]
    parts = [text_block("user", route, part, text), *media]
    key = reply.get("id") or reply["name"]
    result = merged_block("result", "user", route, part, parts, name=reply["name"], key=key)
    result.error = bool(response.get("error"))
    result.running = bool(reply.get(spelling(reply, "will_continue")))
    return result
