"""Request bodies as plain data: copying, editing without mutation, and writing out."""

from collections import deque
from collections.abc import Iterator, Mapping, ValuesView
from typing import Any

import msgspec

from daypack import limits
from daypack.errors import LimitError
from daypack.models.tokens import well_formed

Json = dict[str, Any]
Route = tuple[str | int, ...]

MARKS = ("cache_control", "prompt_cache_breakpoint")
# The types by which the SDKs say that an argument is not given.
_NOT_GIVEN = ("Omit", "NotGiven")


def plain(value: Any, depth: int = 0) -> Any:
    """A deep copy in which SDK objects are dicts. Anything else (a file, an image, a tool) is the same object."""
    if type(value) is str:
        return well_formed(value)
    if value is None or isinstance(value, int | float | bytes | type):
        return value
    if depth > limits.NESTING:
        raise LimitError(f"the request is nested more than {limits.NESTING} levels deep; flatten it")
    if isinstance(value, dict | Mapping):
        copy = {key: plain(item, depth + 1) for key, item in value.items() if type(item).__name__ not in _NOT_GIVEN}
        # Among headers, `omit` removes one that the SDK would send.
        if "extra_headers" in copy:
            copy["extra_headers"] = value["extra_headers"]
        # A dict with attributes carries more than its items: OpenAI's tools hold the class to parse arguments into.
        return value if getattr(value, "__dict__", None) and isinstance(value, dict) and copy == value else copy
    if isinstance(value, list | tuple | deque | ValuesView | Iterator) and not hasattr(value, "read"):
        return [plain(item, depth + 1) for item in value]
    if hasattr(value, "to_param"):
        return plain(value.to_param(), depth + 1)
    # Gemini's SDK takes an uploaded file as a part, but not the dict of one.
    if hasattr(value, "model_dump") and not (type(value).__name__ == "File" and _is_googles(value)):
        return plain(_dump(value), depth + 1)
    return value


def _is_googles(model: Any) -> bool:
    return type(model).__module__.startswith("google.")


def _dump(model: Any) -> Any:
    """Each SDK's own way of putting its objects on the wire."""
    if _is_googles(model):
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


def _as_data(value: Any) -> Any:
    """What JSON has no form for: NumPy's values, a data frame, a database row, a Pydantic class; else its text."""
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if not isinstance(value, type):
        for method in ("to_dict", "tolist"):
            if hasattr(value, method):
                return getattr(value, method)()
        if hasattr(value, "keys") and hasattr(value, "__getitem__"):
            return dict(value)
    return well_formed(f"{type(value).__name__}: {value}" if isinstance(value, BaseException) else str(value))


_ENCODER = msgspec.json.Encoder(enc_hook=_as_data)


def as_json(value: Any) -> str:
    """Compact, and with keys in their given order, which a provider's cache is sensitive to."""
    return _ENCODER.encode(value).decode()


def spell(route: Route) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in route).removeprefix(".")
