"""What a caller may ask of a window, and what the window reports back."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from daypack.errors import InputError
from daypack.window.bodies import Json
from daypack.window.shapes.shape import Lifetime, ShapeName

_Positive = Annotated[int, Meta(ge=1)]
_Count = Annotated[int, Meta(ge=0)]
# When a provider compacts on its own side: Anthropic's default, and its minimum.
COMPACT_TOKENS = 150_000
_LEAST_SERVER_TRIGGER = 50_000


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a window is managed. None of it names a file, a model or a provider, so remote callers may set it."""

    shape: Annotated[ShapeName | None, Meta(description="The request's format, if it is not to be detected")] = None
    window: Annotated[_Positive | None, Meta(description="The model's window in tokens, if not the table's")] = None
    trigger: Annotated[_Count, Meta(description="Clear past this many input tokens")] = 100_000
    keep: Annotated[_Count, Meta(description="Newest tool results that are not cleared")] = 3
    at_least: Annotated[_Count | None, Meta(description="Tokens that a step must free, if not trigger / 5")] = None
    spare: Annotated[list[str], Meta(description="Tools whose results are not cleared")] = []
    spare_notes: Annotated[bool, Meta(description="Also spare memory, skill and tool-search results")] = True
    keep_thinking: Annotated[_Positive | None, Meta(description="Clear thinking but for this many replies")] = None
    compact_at: Annotated[float, Meta(gt=0, le=1, description="Compact past this share of the window")] = 0.65
    keep_turns: Annotated[_Positive, Meta(description="Newest replies that compaction keeps word for word")] = 3
    stale_thinking: Annotated[
        Literal["strip", "drop_block"], Meta(description="Remove invalidated thinking, or have Anthropic drop it")
    ] = "strip"
    ttl: Annotated[Lifetime | None, Meta(description="Lifetime of Anthropic's cache entries")] = None

    @property
    def spared(self) -> list[str]:
        return [*self.spare, *("memory", "skill", "Skill", "load_skill", "find_tools") * self.spare_notes]

    def step(self, trigger: int) -> int:
        """The fewest tokens that are worth a broken cache."""
        return trigger // 5 if self.at_least is None else self.at_least


class Report(Struct, kw_only=True):
    """What one call did. Token counts are estimates."""

    tokens_before: int = 0
    tokens: int = 0
    limit: int = 0
    cleared: int = 0
    trimmed: int = 0
    thinking_removed: int = 0
    compacted_messages: int = 0
    # What the summary had lost, and the record holds all the same.
    added_back: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Fitted(Struct, frozen=True):
    request: Json
    report: Report


def server_settings(shape: ShapeName, policy: Policy | None = None, *, compact_tokens: int = COMPACT_TOKENS) -> Json:
    """Arguments that have the provider clear and compact on its own side, by the same policy as far as it can."""
    policy = policy or Policy()
    if shape == "responses":
        return {"context_management": [{"type": "compaction", "compact_threshold": compact_tokens}]}
    if shape != "anthropic":
        raise InputError(f"the {shape} API has no server-side clearing or compaction; use `fit`")
    if compact_tokens < _LEAST_SERVER_TRIGGER:
        raise InputError(f"Anthropic compacts at {_LEAST_SERVER_TRIGGER:,} tokens or more; raise `compact_tokens`")
    edits: list[Json] = [
        {
            "type": "clear_tool_uses_20250919",
            "trigger": {"type": "input_tokens", "value": policy.trigger},
            "keep": {"type": "tool_uses", "value": policy.keep},
            "clear_at_least": {"type": "input_tokens", "value": policy.step(policy.trigger)},
            "exclude_tools": policy.spared,
        },
        {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": compact_tokens}},
    ]
    if policy.keep_thinking:
        # The API wants this edit first.
        keep = {"type": "thinking_turns", "value": policy.keep_thinking}
        edits.insert(0, {"type": "clear_thinking_20251015", "keep": keep})
    return {"betas": ["context-management-2025-06-27", "compact-2026-01-12"], "context_management": {"edits": edits}}
