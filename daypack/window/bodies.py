"""Request bodies as plain data: copying, editing without mutation, and writing out."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from daypack import limits
from daypack.errors import LimitError
from daypack.models.tokens import well_formed

Json = dict[str, Any]
Route = tuple[str | int, ...]

MARKS = ("cache_control", "prompt_cache_breakpoint")


def plain(value: Any, depth: int = 0) -> Any:
    """A deep copy in which SDK objects are dicts. Anything else (a timeout, a callable tool) stays as it is."""
    if type(value) is str:
        return well_formed(value)
    if value is None or isinstance(value, int | float | bytes | type):
        return value
    if depth > limits.NESTING:
        raise LimitError(f"the request is nested more than {limits.NESTING} levels deep; flatten it")
    if isinstance(value, dict | Mapping):
        return {key: plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [plain(item, depth + 1) for item in value]
    if hasattr(value, "to_param"):
        return plain(value.to_param(), depth + 1)
    if hasattr(value, "model_dump"):
        return plain(_dump(value), depth + 1)
    return value


def _dump(model: Any) -> Any:
    """Each SDK's own way of putting its objects on the wire."""
    if type(model).__module__.startswith("google."):
        return model.model_dump(exclude_none=True, warnings=False)
    hidden = getattr(model, "__api_exclude__", None)
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=hidden, warnings=False)


def put(value: Any, route: Route, new: Any) -> Any:
    """`value` with `new` at `route`. Only the containers on the way are copied."""
    if not route:
        return new
    copy = value.copy()
    copy[route[0]] = put(value[route[0]], route[1:], new) if route[1:] else new
    return copy


def unmarked(node: Any) -> Any:
    """`node` without cache breakpoints, or `node` itself if it has none. Arguments and schemas are never entered."""
    if isinstance(node, list):
        items = [unmarked(item) for item in node]
        return node if items == node else items
    if isinstance(node, dict):
        if MARKS[0] in node or MARKS[1] in node:
            node = {key: value for key, value in node.items() if key not in MARKS}
        for key in ("content", "output", "source"):
            if isinstance(inner := node.get(key), list | dict) and (bare := unmarked(inner)) is not inner:
                node = {**node, key: bare}
    return node


def _describe(value: Any) -> str:
    """Gemini's SDK takes functions as tools; it sends their names and docstrings."""
    return f"{getattr(value, '__name__', type(value).__name__)}: {value.__doc__ or ''}"


_ENCODER = msgspec.json.Encoder(enc_hook=_describe)


def as_json(value: Any) -> str:
    """Compact, and with keys in their given order, which a provider's cache is sensitive to."""
    return _ENCODER.encode(value).decode()


def spell(route: Route) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in route).removeprefix(".")
