"""Lay a request out so that the provider's cache holds as much of it as it can."""

import itertools
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from daypack.errors import InputError
from daypack.window.blocks import Block, is_placeholder
from daypack.window.bodies import Json, as_json, plain, put, unmarked
from daypack.window.shapes import in_shape, shape_named, tool_data, tool_name, unwrapped
from daypack.window.shapes.gemini import locate
from daypack.window.shapes.shape import Lifetime, ShapeName
from daypack.window.view import View, total

# From each breakpoint Anthropic looks back this many blocks for an entry.
_LOOKBACK = 20
# The Claude estimate errs high by up to this factor, so a prefix just over the minimum may be under it.
_DOUBT = 1.4
_CACHED_BY_GEMINI = ("system_instruction", "tools", "tool_config")


class Layers(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The parts of a request, from stable to volatile."""

    shape: ShapeName
    # The model, the output limit and whatever else is copied into the request as it is.
    settings: Json = {}
    tools: list[Any] = []
    system: str | list[str] = ""
    skills: str = ""
    corpus: str = ""
    history: list[Any] = []
    retrieved: str = ""
    question: str = ""

    def request(self) -> Json:
        shape, settings = shape_named(self.shape), plain(self.settings)
        if not isinstance(settings.get("config") or {}, dict):
            raise InputError("`config` is not an object; correct the settings")
        system = [self.system] if isinstance(self.system, str) else self.system
        # A corpus is other people's text, so it goes in a user message, with none of the system prompt's authority.
        messages = [shape.user_message([self.corpus])] * bool(self.corpus) + self.history
        if last := [text for text in (self.retrieved, self.question) if text]:
            messages.append(shape.user_message(last))
        tools = [in_shape(shape, tool) for tool in unwrapped(plain(self.tools))]
        return shape.assemble(settings, tools, [text for text in (*system, self.skills) if text], messages)


def with_sorted_tools(view: View) -> View:
    request = view.request
    for route, tools in view.shape.tool_lists(request):
        if (ordered := sorted(tools, key=tool_name)) != tools:
            request = put(request, route, ordered)
    return view.with_request(request)


def with_breakpoints(view: View, lifetime: Lifetime | None, volatile: bool) -> tuple[Json, list[str]]:
    """The request with its breakpoints placed afresh, and notes. A `volatile` last message is not to be cached."""
    shape, request = view.shape, view.request
    blocks = [block for block in view.blocks if block.message < len(view.messages) - volatile and block.tokens]
    notes = _short_prefix(view, total(blocks))
    if not (shape.name == "anthropic" or (shape.breakpoints and view.facts.explicit_breakpoints)):
        return request, notes
    lifetime = lifetime or _lifetime_in(view)
    request = {key: value for key, value in request.items() if key != "cache_control"}
    for key in (shape.history, "system", "tools"):
        if isinstance(request.get(key), list):
            request[key] = unmarked(request[key])
    # An SDK's tool object is passed on as it is, so a breakpoint of its own stays and takes a place.
    tools = (tool_data(block.node) for block in view.stable if hasattr(block.node, "to_dict"))
    places = shape.breakpoints - sum(bool(tool.get("cache_control")) for tool in tools)
    chosen: dict[int, Any] = {}
    for end in _ends(view, blocks):
        for index in range(end, max(-1, end - _LOOKBACK), -1):
            bare = replace(blocks[index], node=unmarked(blocks[index].node))
            if len(chosen) < places and (node := shape.marked(bare, lifetime)):
                chosen[index] = node
                break
    for index, node in chosen.items():
        request = put(request, blocks[index].route, node)
    return request, notes


def _ends(view: View, blocks: list[Block]) -> list[int]:
    """The blocks that end a prefix worth caching, the most valuable first. -1 where there is no such block."""

    def last(found: Iterable[bool]) -> int:
        return max((index for index, is_it in enumerate(found) if is_it), default=-1)

    first_reply, last_reply = (view.replies[0], view.replies[-1]) if view.replies else (len(view.messages), 0)
    previous_request = last(block.message < last_reply for block in blocks)
    return [
        len(blocks) - 1,
        # After a turn of many blocks, the entry that the previous request wrote is out of the last breakpoint's reach.
        previous_request if len(blocks) - previous_request > _LOOKBACK and view.shape.name == "anthropic" else -1,
        # The next step of clearing changes nothing up to the newest placeholder.
        last(is_placeholder(block) for block in blocks),
        # An inlined corpus, and the tools and system prompt, are shared with other conversations.
        last(block.kind == "document" and block.message < first_reply for block in blocks),
        len(list(itertools.takewhile(lambda block: block.role == "system", blocks))) - 1,
    ]


def _lifetime_in(view: View) -> Lifetime:
    nodes = [view.request, *(block.node for block in view.blocks)]
    marks = [node["cache_control"] for node in nodes if isinstance(node, dict) and "cache_control" in node]
    return "1h" if '"1h"' in as_json(marks) else "5m"


def _short_prefix(view: View, tokens: int) -> list[str]:
    minimum = view.facts.cache_minimum
    if tokens >= minimum * (_DOUBT if view.counter.estimate else 1):
        return []
    verb = "is" if tokens < minimum else "may be"
    return [f"the prefix, about {tokens:,} tokens, {verb} under this model's minimum of {minimum:,} for caching"]


def gemini_cache(request: Any, ttl: str = "3600s") -> Json:
    """Arguments for `client.caches.create`: the tools, the system prompt and an inlined corpus."""
    view = View.of(request, "gemini")
    start = _corpus_messages(view)
    if notes := _short_prefix(view, total(block for block in view.blocks if block.message < start)):
        raise InputError(f"{notes[0]}; send the request as it is")
    config = {name: locate(view.request, name)[1] for name in _CACHED_BY_GEMINI}
    config = view.shape.for_sdk(config | {"contents": view.messages[:start]})
    return {"model": view.request.get("model"), "config": {k: v for k, v in config.items() if v} | {"ttl": ttl}}


def with_gemini_cache(request: Any, name: str) -> Json:
    """The request without what `gemini_cache` stored, and with the name of that cache."""
    view = View.of(request, "gemini")
    body = view.shape.for_sdk({**view.request, "contents": view.messages[_corpus_messages(view) :]})
    for route in filter(None, (locate(body, setting)[0] for setting in _CACHED_BY_GEMINI)):
        holder = body[str(route[0])] if route[1:] else body
        body = put(body, route[:-1], {key: value for key, value in holder.items() if key != route[-1]})
    if "config" in body:
        return {**body, "config": {**(body["config"] or {}), "cached_content": name}}
    return {**body, "cachedContent": name}


def _corpus_messages(view: View) -> int:
    others = (block.message for block in view.history if block.kind not in ("document", "media"))
    return next(others, max(0, len(view.messages) - 1))
