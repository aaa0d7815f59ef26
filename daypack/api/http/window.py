"""The window's operations under /window. A caller names no folder, model or provider: the operator's are used."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct

from daypack import limits, window
from daypack.api.http.bodies import documented, read_object, respond
from daypack.api.http.guard import CALLER
from daypack.api.threads import in_thread
from daypack.errors import RefusedError
from daypack.tools.tool import Budget, parse_arguments
from daypack.window import Memory, Skills, Window
from daypack.window.bodies import Json
from daypack.window.catalogue import K
from daypack.window.layout import Layers
from daypack.window.measuring import CacheUsage, Measurement
from daypack.window.memory import MemoryCommand
from daypack.window.misses import Difference
from daypack.window.policy import COMPACT_TOKENS, Fitted, Policy
from daypack.window.shapes.shape import ShapeName
from daypack.window.trimming import BUDGET, Trimmed

router = APIRouter(prefix="/window", tags=["window"])


@dataclass(frozen=True)
class Configured:
    """What the operator chose. The app keeps it as `app.state.window`."""

    window: Window
    memory: Memory | None
    skills: Skills | None

    @classmethod
    def load(cls) -> Configured:
        summariser, archive, scope, skills = (
            os.environ.get(f"DAYPACK_{name}") or None for name in ("SUMMARISER", "ARCHIVE", "MEMORY", "SKILLS")
        )
        return cls(
            Window(summariser=summariser, archive=archive),
            Memory(scope) if scope else None,
            Skills(skills) if skills else None,
        )


class MeasureArguments(Struct):
    request: Json
    shape: ShapeName | None = None
    window: Annotated[int, Meta(ge=1)] | None = None


class UsageArguments(Struct):
    records: list[Json]


class DiffArguments(Struct):
    first: Json
    second: Json
    shape: ShapeName | None = None


class TrimArguments(Struct):
    output: Any
    budget: Budget = BUDGET
    query: str = ""
    # Both are offline. Any other name is a model's.
    tokenizer: Literal["o200k_base", "claude"] | None = None


class EditArguments(Policy, frozen=True, kw_only=True):
    request: Json


class BuildArguments(Policy, frozen=True, kw_only=True):
    layers: Layers


class ServerSettingsArguments(Policy, frozen=True, kw_only=True):
    compact_tokens: int = COMPACT_TOKENS


class ToolsArguments(Struct):
    tools: list[Json]
    query: str
    k: Annotated[int, Meta(ge=1, le=limits.K)] = K
    effort: str = "auto"


class SkillsArguments(Struct):
    name: str | None = None


class WindowText(Struct):
    text: str


_Handler = Callable[[Configured, Any], object]


def _route(name: str, body: type[Struct], result: Any, **rights: bool) -> Callable[[_Handler], _Handler]:
    """`rights` are what the route asks of a key, as in `Key.check`."""

    def add(handler: _Handler) -> _Handler:
        @router.post(f"/{name}", name=f"window_{name}", description=handler.__doc__, **documented(body, result))
        async def call(request: Request) -> Response:
            CALLER.get().check(f"use /window/{name}", **rights)
            given, configured = await read_object(request), request.app.state.window
            return await in_thread(lambda: respond(handler(configured, parse_arguments("window", body, given))))

        return handler

    return add


def _policy(asked: Policy) -> Policy:
    return Policy(**{name: getattr(asked, name) for name in Policy.__struct_fields__})


@_route("measure", MeasureArguments, Measurement)
def _measure(_: Configured, asked: MeasureArguments) -> Measurement:
    """Tokens by layer, the largest items and the room left."""
    return window.measure(**msgspec.structs.asdict(asked))


@_route("usage", UsageArguments, CacheUsage)
def _usage(_: Configured, asked: UsageArguments) -> CacheUsage:
    """The cache hit rate of each turn, from usage records."""
    return window.cache_usage(asked.records)


@_route("diff", DiffArguments, Difference)
def _diff(_: Configured, asked: DiffArguments) -> Difference:
    """Why the second request misses the cache."""
    return window.diff(**msgspec.structs.asdict(asked))


@_route("trim", TrimArguments, Trimmed)
def _trim(_: Configured, asked: TrimArguments) -> Trimmed:
    """Fit a tool's output to a budget."""
    return window.trim(**msgspec.structs.asdict(asked))


# These four may write the operator's archive, or spend on the operator's summariser.
@_route("clear", EditArguments, Fitted, write=True)
def _clear(configured: Configured, asked: EditArguments) -> Fitted:
    """Replace old tool results with placeholders."""
    return configured.window.apply("clear", asked.request, _policy(asked))


@_route("compact", EditArguments, Fitted, write=True)
def _compact(configured: Configured, asked: EditArguments) -> Fitted:
    """Replace old turns with a checked summary, written by the model in the operator's DAYPACK_SUMMARISER."""
    return configured.window.apply("compact", asked.request, _policy(asked))


@_route("fit", EditArguments, Fitted, write=True)
def _fit(configured: Configured, asked: EditArguments) -> Fitted:
    """Clear, compact if that is not enough, and lay out for the cache."""
    return configured.window.apply("fit", asked.request, _policy(asked))


@_route("build", BuildArguments, Fitted, write=True)
def _build(configured: Configured, asked: BuildArguments) -> Fitted:
    """Make a fitted request from its layers."""
    return configured.window.apply("fit", asked.layers, _policy(asked))


@_route("settings", ServerSettingsArguments, Json)
def _settings(_: Configured, asked: ServerSettingsArguments) -> Json:
    """The settings for a provider's own clearing and compaction."""
    return window.server_settings(asked.shape or "anthropic", asked, compact_tokens=asked.compact_tokens)


@_route("tools", ToolsArguments, list[Json])
def _tools(_: Configured, asked: ToolsArguments) -> list[Json]:
    """The tool definitions that fit a query."""
    return window.Catalogue(asked.tools, effort=asked.effort).search(asked.query, asked.k)


@_route("skills", SkillsArguments, WindowText)
def _skills(configured: Configured, asked: SkillsArguments) -> WindowText:
    """The index of the operator's skills, or with `name` one skill's body."""
    if not configured.skills:
        raise RefusedError("this server has no skills; its operator can set DAYPACK_SKILLS to a folder")
    return WindowText(configured.skills.body(asked.name) if asked.name else configured.skills.index())


# Notes are shared by all callers, and may quote any corpus.
@_route("memory", MemoryCommand, WindowText, write=True, unlimited=True)
def _memory(configured: Configured, asked: MemoryCommand) -> WindowText:
    """One call of the memory tool, on the notes that the operator chose."""
    if not configured.memory:
        raise RefusedError("this server keeps no notes; its operator can set DAYPACK_MEMORY to a name for them")
    return WindowText(configured.memory.call(msgspec.structs.asdict(asked)))
