"""Why the second of two requests does not read the first from the cache."""

import itertools
import os
import re
from typing import Any, Literal

import msgspec
from msgspec import Struct

from daypack.errors import InputError
from daypack.window.blocks import Block, is_placeholder
from daypack.window.bodies import MARKS, Json, as_json, spell, unmarked
from daypack.window.shapes.gemini import camel
from daypack.window.shapes.shape import Level
from daypack.window.view import View, total

Cause = Literal[
    "none",
    "model",
    "setting",
    "images",
    "tools_changed",
    "tools_reordered",
    "key_order",
    "timestamp",
    "id",
    "system_edited",
    "history_cleared",
    "history_edited",
    "last_message",
]
_LEVELS: list[Level] = ["tools", "system", "messages"]
_ADVICE: dict[Cause, tuple[str, str]] = {
    "none": (
        "the second request only adds to the first",
        "if it still missed, check the cache's lifetime, the breakpoints and the model's minimum prefix",
    ),
    "model": ("another model, and each has a cache of its own", "keep one model for a conversation"),
    "setting": ("a setting that is part of the cache's key changed", "keep it the same for a conversation"),
    "images": (
        "one request has images and the other has none",
        "this costs one miss; if images will come, put one in the first message",
    ),
    "tools_changed": (
        "tools were added, removed or edited",
        "send the same tools every time, and load the rare ones through a tool search",
    ),
    "tools_reordered": ("the same tools were reordered", "sort them by name, as `fit` does"),
    "key_order": ("the same JSON with another key order or spacing", "serialise it the same way every time"),
    "timestamp": ("a date or timestamp changed", "move it to the last message, after everything that is cached"),
    "id": ("an id changed", "move it to the last message, or to the request's metadata"),
    "system_edited": ("the system prompt was edited", "keep it fixed, and put what changes in the last message"),
    "history_cleared": (
        "the history was edited: a tool result was cleared",
        "this is expected once a step; raise `at_least` for fewer steps",
    ),
    "history_edited": (
        "the history was edited",
        "only append; clear old results in steps, as `fit` does, and not on every turn",
    ),
    "last_message": ("only the last message differs", "put a breakpoint before it, so that the rest is read"),
}
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_VOLATILE: dict[Cause, re.Pattern[str]] = {
    "timestamp": re.compile(
        r"\d{4}[-/]\d\d?[-/]\d\d?(?:[T ][\d:.+Z-]+)?|\d\d?[./]\d\d?[./]\d{4}|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
        rf"|\b1\d{{9}}(?:\d{{3}}|\.\d+)?\b|\b(?:\d\d? )?{_MONTH}\.? \d\d?\w*(?:, \d{{4}})?"
        r"|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b"
    ),
    "id": re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]{6,}"),
}
_EXCERPT = 40
# Fields that a block's identity covers, however they are written, and those that only the API reads.
_COVERED = ("type", "text", "content", "output", "parts", "tool_calls", "function_call", "function_response")
_NOT_COMPARED = {*_COVERED, "functionCall", "functionResponse", "id", "status", "annotations", "logprobs", *MARKS}


class Difference(Struct, frozen=True, kw_only=True):
    cause: Cause
    explanation: str
    remedy: str
    # The first place that differs, with the text around it in each request.
    path: str = ""
    before: str = ""
    after: str = ""
    levels: list[Level] = []
    # What the first request could have left in the cache and the second cannot read.
    tokens: int = 0
    estimate: bool = True


def diff(first: Any, second: Any, *, shape: str | None = None, tokenizer: str | None = None) -> Difference:
    old, new = View.of(first, shape, tokenizer), View.of(second, shape, tokenizer)
    if old.request.get("model") != new.request.get("model"):
        return _setting("model", "model", "tools", old, new)
    if old.shape is not new.shape:
        raise InputError(f"one request is {old.shape.name} and the other {new.shape.name}; name their shape")
    for level in _LEVELS:
        for name, lost in old.shape.cached_settings:
            if lost == level and old.shape.setting(old.request, name) != new.shape.setting(new.request, name):
                return _setting("images" if name == "images" else "setting", name, level, old, new)
        for was, now in itertools.zip_longest(_levels(old)[level], _levels(new)[level]):
            if level == "messages" and was is None:
                break
            if was is None or now is None or was.identity() != now.identity() or _fields(was, old) != _fields(now, new):
                return _changed(level, was, now, old, new)
    return _difference("none")


def _levels(view: View) -> dict[Level, list[Block]]:
    blocks = [block for block in view.blocks if not block.deferred]
    stable = list(itertools.takewhile(lambda block: block.role == "system", blocks))
    levels: dict[Level, list[Block]] = {"tools": [], "system": [], "messages": blocks[len(stable) :]}
    for block in stable:
        is_tool = block.kind == "tool" and block.name not in view.shape.system_tools
        levels["tools" if is_tool else "system"].append(block)
    return levels


def _fields(block: Block, view: View) -> Json:
    """The other fields of a block and of its message. One that is unknown here is taken to reach the model."""
    message = {"role": "user"} | view.messages[block.message] if block.message >= 0 else {}
    fields = message | block.node if isinstance(block.node, dict) and block.kind != "tool" else message
    read = {camel(str(key)): unmarked(value) for key, value in fields.items() if value and key not in _NOT_COMPARED}
    # As it goes on the wire, where bytes and their base64 are one.
    return msgspec.json.decode(as_json(read), type=Json)


def _difference(cause: Cause, **fields: Any) -> Difference:
    explanation, remedy = _ADVICE[cause]
    return Difference(cause=cause, explanation=explanation, remedy=remedy, **fields)


def _lost(level: Level, view: View, start: Block | None = None) -> dict[str, Any]:
    """A change loses the rest of the history, but all of the tools or the system prompt, which are cached whole."""
    levels = _LEVELS[_LEVELS.index(level) :]
    blocks = [block for name in levels for block in _levels(view)[name]]
    if start and level == "messages":
        blocks = list(itertools.dropwhile(lambda block: block is not start, blocks))
    return {"levels": levels, "tokens": total(blocks)}


def _setting(cause: Cause, name: str, level: Level, old: View, new: View) -> Difference:
    before, after = (as_json(view.shape.setting(view.request, name))[: 4 * _EXCERPT] for view in (old, new))
    return _difference(cause, path=name, before=before, after=after, **_lost(level, old))


def _changed(level: Level, was: Block | None, now: Block | None, old: View, new: View) -> Difference:
    texts = [block.text if block else "" for block in (was, now)]
    encoded = False
    if was and now and was.identity() == now.identity():
        texts = [as_json(_fields(was, old)), as_json(_fields(now, new))]
    elif was and now and was.text == now.text:
        texts, encoded = [block.identity().replace("\0", " ") for block in (was, now)], bool(was.opaque)
    at = len(os.path.commonprefix(texts))  # noqa: RUF071
    before, after = (text[max(0, at - _EXCERPT) : at + _EXCERPT] for text in texts)
    names, new_names = ([block.name for block in _levels(view)["tools"]] for view in (old, new))
    cause: Cause
    if names != new_names:
        cause = "tools_reordered" if sorted(names) == sorted(new_names) else "tools_changed"
    elif _same_json(*texts):
        cause = "key_order"
    elif now and is_placeholder(now):
        cause = "history_cleared"
    # Any run of base64 looks like an id.
    elif not encoded and (volatile := _volatile([before, after], min(at, _EXCERPT))):
        cause = volatile
    elif any(block and block.kind == "setting" for block in (was, now)):
        cause = "setting"
    elif level == "messages":
        cause = "last_message" if was and now and was.message == len(old.messages) - 1 else "history_edited"
    else:
        cause = "tools_changed" if level == "tools" else "system_edited"
    path = spell(max((block for block in (now, was) if block), key=lambda block: block.kind == "setting").route)
    return _difference(cause, path=path, before=before, after=after, **_lost(level, old, was))


def _same_json(first: str, second: str) -> bool:
    try:
        return bool(msgspec.json.decode(first) == msgspec.json.decode(second))
    except msgspec.DecodeError, RecursionError:
        return False


def _volatile(excerpts: list[str], at: int) -> Cause | None:
    for cause, pattern in _VOLATILE.items():
        if all(any(found.start() <= at <= found.end() for found in pattern.finditer(text)) for text in excerpts):
            return cause
    return None


def render_difference(found: Difference) -> str:
    if found.cause == "none":
        return f"No difference in the cached prefix: {found.explanation}.\nRemedy: {found.remedy}."
    lines = [
        f"First difference: {found.path}",
        f"  - {found.before!r}",
        f"  + {found.after!r}",
        f"Likely cause: {found.explanation}.",
        f"Lost: {', '.join(found.levels)}; about {found.tokens:,} tokens (an estimate).",
        f"Remedy: {found.remedy}.",
    ]
    return "\n".join(lines)
