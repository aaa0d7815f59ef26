"""Where a request's tokens go, and how much of each turn was read from the cache."""

import heapq
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from daypack.errors import InputError
from daypack.window.blocks import Block
from daypack.window.bodies import plain, spell
from daypack.window.shapes.gemini import spelling
from daypack.window.view import View

LAYERS = ("tools", "system", "documents", "history", "tool_results", "thinking", "media", "reserved_output")
_LAYER_OF_KIND = {"tool": "tools", "document": "documents", "result": "tool_results", "thinking": "thinking"}
# Where usage records give the tokens read from the cache and written to it: a holder, then the two fields.
_ANTHROPICS = ("", "cache_read_input_tokens", "cache_creation_input_tokens")
_CACHE_FIELDS = (
    ("prompt_tokens_details", "cached_tokens", "cache_write_tokens"),  # Chat
    ("input_tokens_details", "cached_tokens", "cache_write_tokens"),  # Responses
    ("input_token_details", "cache_read", "cache_creation"),  # LangChain
    ("", "prompt_cache_hit_tokens", ""),  # DeepSeek
    ("", "cached_input_tokens", "cache_write_input_tokens"),  # Codex
    _ANTHROPICS,
)
_LARGEST = 5
_BAR = 30


class Item(Struct, frozen=True):
    path: str
    layer: str
    # A tool's name, or the opening words.
    label: str
    tokens: int


class Measurement(Struct, frozen=True, kw_only=True):
    shape: str
    model: str
    tokenizer: str
    # Always true: no provider documents its framing, so even an exact tokenizer gives only the text's share.
    estimate: bool
    layers: dict[str, int]
    # The input: every layer but the reserved output.
    tokens: int
    window: int
    # Below zero when the request does not fit.
    room: int
    largest: list[Item]
    notes: list[str]


class Turn(Struct, frozen=True):
    # The whole prompt, cached or not.
    input_tokens: int
    read: int
    written: int
    # None if the record has no cache field that is known here.
    hit_rate: float | None


class CacheUsage(Struct, frozen=True):
    turns: list[Turn]
    # None if no turn has one. Some servers leave the field out on a miss, so such a turn counts as one.
    hit_rate: float | None


def measure(
    request: Any, *, shape: str | None = None, tokenizer: str | None = None, window: int | None = None
) -> Measurement:
    view = View.of(request, shape, tokenizer, window)
    layers = dict.fromkeys(LAYERS, 0) | {"reserved_output": view.reserved}
    for block in view.blocks:
        media = block.media_tokens if block.tokens else 0
        layers[_layer(block)] += block.tokens - media
        layers["media"] += media
    largest = heapq.nlargest(_LARGEST, view.blocks, key=lambda block: block.tokens)
    notes = []
    if not view.facts.known and not window:
        notes.append(f"the model's window is not in the table, so {view.facts.window:,} tokens are assumed")
    if view.reserved and view.shape.reserved(view.request) is None:
        notes.append(f"the request sets no output limit, so {view.reserved:,} tokens are reserved")
    for name in ("previous_response_id", "conversation", "cached_content"):
        if view.shape.setting(view.request, name):
            notes.append(f"what the provider holds under `{name}` is not counted")
    return Measurement(
        shape=view.shape.name,
        model=str(view.request.get("model") or ""),
        tokenizer=view.counter.name,
        estimate=True,
        layers=layers,
        tokens=view.tokens,
        window=view.facts.window,
        room=view.limit - view.tokens,
        largest=[Item(spell(b.route), _layer(b), b.name or " ".join(b.text[:40].split()), b.tokens) for b in largest],
        notes=notes,
    )


def _layer(block: Block) -> str:
    if block.kind == "media":
        return "media"
    return _LAYER_OF_KIND.get(block.kind) or ("system" if block.role == "system" else "history")


def cache_usage(records: Iterable[Any]) -> CacheUsage:
    """Each record is a provider's usage object, or a response that holds one."""
    turns = []
    for number, record in enumerate(records, 1):
        try:
            turns.append(_turn(plain(record)))
        except KeyError, TypeError, AttributeError, ValueError, OverflowError:
            raise InputError(f"record {number} has no input token count; give each response's usage object") from None
    rate = _rate(sum(turn.read for turn in turns), sum(turn.input_tokens for turn in turns))
    return CacheUsage(turns, rate if any(turn.hit_rate is not None for turn in turns) else None)


def _turn(record: Any) -> Turn:
    for holder in ("message", "response", "usage", "usage_metadata"):
        if isinstance(inner := record.get(spelling(record, holder)), dict):
            record = inner

    def number(name: str, holder: Any = record) -> int:
        return int(holder.get(spelling(holder, name), 0))

    # Gemini leaves out a count of zero.
    if spelling(record, "prompt_token_count"):
        whole, read = number("prompt_token_count"), number("cached_content_token_count")
        return Turn(whole, read, 0, _rate(read, whole))
    whole = int(record["prompt_tokens" if "prompt_tokens" in record else "input_tokens"])
    for fields in _CACHE_FIELDS:
        details = (record.get(fields[0]) or {}) if fields[0] else record
        if any(spelling(details, name) for name in fields[1:]):
            read, written = (number(name, details) for name in fields[1:])
            # Unlike the others, Anthropic leaves the cached part out of its input count.
            whole += read + written if fields is _ANTHROPICS else 0
            return Turn(whole, read, written, _rate(read, whole))
    return Turn(whole, 0, 0, None)


def _rate(part: int, whole: int) -> float:
    return round(part / whole, 4) if whole else 0.0


def _bar(share: float) -> str:
    return f"{share:6.1%}  {'█' * round(min(max(share, 0), 1) * _BAR)}".rstrip()


def render_measurement(measured: Measurement) -> str:
    # Shares of the request and not of the window, in which most requests would have no bar at all.
    used = measured.window - measured.room
    lines = [
        f"{measured.model or measured.shape}: about {measured.tokens:,} input tokens in a window of "
        f"{measured.window:,} (an estimate, by {measured.tokenizer})",
        "",
        *(f"{name.replace('_', ' '):<16}{n:>10,}  {_bar(_rate(n, used))}" for name, n in measured.layers.items()),
        "",
        f"{'room left':<16}{measured.room:>10,}  {measured.room / measured.window:6.1%} of the window",
        "",
        "Largest:",
        *(f"{item.tokens:>10,}  {item.path}  {item.label}".rstrip() for item in measured.largest),
        *(f"Note: {note}" for note in measured.notes),
    ]
    return "\n".join(lines)


def render_usage(usage: CacheUsage) -> str:
    lines = [f"{'turn':>4}{'input':>11}{'read':>11}{'written':>11}  hit rate"]
    for number, turn in enumerate(usage.turns, 1):
        rate = "unknown" if turn.hit_rate is None else _bar(turn.hit_rate)
        lines.append(f"{number:>4}{turn.input_tokens:>11,}{turn.read:>11,}{turn.written:>11,}  {rate}")
    if usage.hit_rate is not None:
        lines.append(f"{usage.hit_rate:.1%} of all input was read from the cache")
    if unknown := sum(turn.hit_rate is None for turn in usage.turns):
        lines.append(f"{unknown:,} of {len(usage.turns):,} records have no known cache field, and count as misses")
    return "\n".join(lines)
