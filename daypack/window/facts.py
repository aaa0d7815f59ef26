"""What is known about a model: the table in models.toml, then the user's own rows."""

import fnmatch
import functools
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from daypack.errors import InputError, UnreadableError
from daypack.text.decoding import decode

_PLATFORM = re.compile(r"^.*/|^(?:\w+\.){1,2}(?=claude-)")
_SNAPSHOT = re.compile(r"(?:[-@]20\d\d-?\d\d-?\d\d|-latest|-v\d:\d).*")


class Facts(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are the careful values that an unknown model gets."""

    # Input and output together, unless `output_apart`.
    window: Annotated[int, Meta(ge=1)] = 128_000
    # Output has room of its own, beside the window. It holds only for the window of the same row.
    output_apart: bool = False
    # A shorter prefix is not cached, and the provider does not say so.
    cache_minimum: int = 4_096
    # Anthropic: a change to anything before a thinking block invalidates it.
    binds_thinking: bool = True
    # OpenAI: takes `prompt_cache_breakpoint`.
    explicit_breakpoints: bool = False
    # A row gave the window.
    known: bool = False


def model_facts(model: str) -> Facts:
    name = _SNAPSHOT.sub("", _PLATFORM.sub("", model.lower()))
    # Gateways write Claude's versions with a dot.
    names = {name, name.replace(".", "-")} if name.startswith("claude-") else {name}
    found: dict[str, Any] = {}
    for path in filter(None, (str(Path(__file__).with_name("models.toml")), os.environ.get("DAYPACK_MODEL_FACTS"))):
        for patterns, facts in _rows(path):
            if any(fnmatch.filter(names, pattern.lower()) for pattern in patterns):
                found |= ({"output_apart": False} if "window" in facts else {}) | facts
    return Facts(**found | {"known": "window" in found})


@functools.cache
def _rows(path: str) -> list[tuple[list[str], dict[str, Any]]]:
    try:
        table = msgspec.convert(tomllib.loads(decode(Path(path).read_bytes()))["model"], list[dict[str, Any]])
        rows = [(msgspec.convert(row.pop("names"), list[str]), row) for row in table]
        msgspec.convert(table, list[Facts])
    except (OSError, ValueError, KeyError, UnreadableError, msgspec.ValidationError) as error:
        raise InputError(f"cannot read model facts from {path} ({error}); write [[model]] rows with `names`") from None
    return rows
