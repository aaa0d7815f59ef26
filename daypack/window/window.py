"""One object for an agent loop: `request = window.fit(request)`."""

import os
from typing import Any, Literal, Self

from daypack.errors import InputError, LimitError
from daypack.tools.tool import parse_arguments
from daypack.window import compaction, layout
from daypack.window.archive import Archive
from daypack.window.bodies import Json, as_json, plain
from daypack.window.clearing import clear_in_steps
from daypack.window.facts import model_facts
from daypack.window.layout import Layers
from daypack.window.ledger import Ledger
from daypack.window.policy import Fitted, Policy, Report
from daypack.window.record import Summariser, Writer, write_record
from daypack.window.shapes.shape import ShapeName
from daypack.window.thinking import Sent
from daypack.window.view import FRAME_TOKENS, View, total

# A record gets a third of the room under the threshold, within these bounds.
_RECORD_TOKENS = (300, 8_000)
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


class Window:
    """Takes either the whole untouched history on each turn, or what it last returned plus the new turns."""

    def __init__(
        self,
        *,
        summariser: str | Summariser | None = None,
        archive: str | os.PathLike[str] | Archive | None = None,
        tokenizer: str | None = None,
        **policy: Any,
    ) -> None:
        """`summariser` is "PROVIDER:MODEL" or a function of a prompt and a token limit. `policy`: see `Policy`."""
        self.policy = parse_arguments("window", Policy, policy)
        self.archive = archive if archive is None or isinstance(archive, Archive) else Archive(archive)
        self.tokenizer = tokenizer
        # Of the latest call. Threads that share a window should use `apply`, which returns each call's own.
        self.report = Report()
        self._writer = _model(summariser) if isinstance(summariser, str) else Writer(summariser) if summariser else None
        self._ledger, self._sent = Ledger(self.archive), Sent()

    def fit(self, request: Any) -> Json:
        """Clear; compact only if that is not enough; lay out for the cache. The result is within the model's limit."""
        return self.apply("fit", request).request

    def clear(self, request: Any) -> Json:
        return self.apply("clear", request).request

    def compact(self, request: Any) -> Json:
        """Compact now, whatever the request's size."""
        return self.apply("compact", request).request

    def build(self, shape: ShapeName, **arguments: Any) -> Json:
        """A fitted request from `Layers`. Other arguments (model, max_tokens...) are copied into it."""
        arguments = plain(arguments)
        layers = {name: arguments.pop(name) for name in Layers.__struct_fields__ if name in arguments}
        layers = {name: layer for name, layer in layers.items() if layer is not None}
        layers["settings"] = layers.get("settings", {}) | arguments
        return self.apply("fit", Layers(shape=shape, **layers)).request

    def apply(self, action: Literal["fit", "clear", "compact"], request: Any, policy: Policy | None = None) -> Fitted:
        policy = policy or self.policy
        shape, volatile = policy.shape, False
        if isinstance(request, Layers):
            shape, volatile, request = request.shape, bool(request.retrieved or request.question), request.request()
        view = View.of(request, shape, self.tokenizer, policy.window)
        try:
            run = _Run(self, policy, view).do(action)
        except LimitError:
            # The tokens of media are a guess, which is no ground for a refusal.
            if (certain := view.with_media_uncounted()).tokens == view.tokens:
                raise
            run = _Run(self, policy, certain).do(action)
            guess = view.tokens - certain.tokens
            run.report.notes.append(f"the request may not fit: its media, guessed at {guess:,} tokens, is not counted")
        fitted = run.finish(action == "fit", volatile)
        self.report = fitted.report
        return fitted


class _Run:
    """One call: `view` moves from the given request to the one returned."""

    def __init__(self, window: Window, policy: Policy, given: View) -> None:
        self.policy, self.given = policy, given
        self.archive, self.writer, self.ledger, self.sent = window.archive, window._writer, window._ledger, window._sent
        self.report = Report(tokens_before=given.tokens, limit=given.limit)
        self.key = as_json(policy)
        self.view = self.recalled = self.ledger.recall(given, self.key)

    def do(self, action: str) -> Self:
        {"fit": self.fit, "clear": self.clear, "compact": self.compact}[action]()
        return self

    def finish(self, lay_out: bool, volatile: bool) -> Fitted:
        self._mend_thinking()
        view, request = self.view, self.view.request
        if view.messages is not self.recalled.messages:
            self.ledger.remember(self.given, view, self.key)
        if view.shape.name == "anthropic":
            self.sent.add(view)
        if lay_out:
            request, notes = layout.with_breakpoints(view, self.policy.ttl, volatile)
            self.report.notes += notes
        if self.policy.stale_thinking == "drop_block" and view.shape.name == "anthropic":
            request = _with_drop_block(request)
        self.report.tokens = view.tokens
        return Fitted(view.shape.for_sdk(request), self.report)

    def fit(self) -> None:
        self.view = layout.with_sorted_tools(self.view)
        _, threshold = self._bounds()
        self.clear(min(self.policy.trigger, threshold))
        self._mend_thinking()
        if self.view.tokens > threshold:
            if self.writer:
                self.compact(forced=False)
            else:
                self.report.notes.append("the request is past the threshold for compaction, but no summariser is set")
        if self.view.tokens > self.view.limit:
            self.view, cleared, self.report.trimmed = compaction.squeeze(self.view, self.policy.spared, self.archive)
            self.report.cleared += cleared
            self._mend_thinking()
        if self.view.tokens > self.view.limit:
            remedy = "shorten the last turns" if self.writer else "set a summariser"
            raise self._over("the request, with its tool results cleared, is", self.view.tokens, remedy)

    def clear(self, trigger: int | None = None) -> None:
        policy = self.policy
        trigger = policy.trigger if trigger is None else trigger
        self.view, self.report.cleared, self.report.thinking_removed = clear_in_steps(
            self.view,
            trigger=trigger,
            at_least=policy.step(trigger),
            keep=policy.keep,
            spare=policy.spared,
            keep_thinking=policy.keep_thinking,
            archive=self.archive,
        )

    def compact(self, forced: bool = True) -> None:
        if not self.writer:
            raise InputError("compaction needs a model to write the summary; set a summariser (PROVIDER:MODEL)")
        view, (fixed, threshold) = self.view, self._bounds()
        third = (threshold - fixed) // 3
        budget = min(max(third, _RECORD_TOKENS[0]), _RECORD_TOKENS[1])
        plan = compaction.plan(view, self.policy.keep_turns, third)
        # A summary is paid for only if it frees as much as it may take, which is also why compaction cannot loop.
        least = 0 if forced else budget if view.tokens > view.limit else 2 * budget
        if total(plan.span) <= least or not any(block.role == "assistant" for block in plan.span):
            self.report.notes.append("there is too little old history to compact")
            return
        if (floor := plan.floor(view, self.archive) + budget) > view.limit:
            if forced:
                raise self._over("what compaction must keep word for word is", floor, "shorten the last turn")
            # Clearing alone may still be enough.
            self.report.notes.append("there is no room for a summary beside what must stay word for word")
            return
        task = [block for block in view.history if block.message < plan.start and block.kind == "text"]
        record, self.report.added_back = write_record(
            view, task, plan.span, budget - FRAME_TOKENS, self.writer, self.archive
        )
        self.view = plan.applied(view, record)
        self.report.compacted_messages = plan.end - plan.start - len(plan.kept)
        self._mend_thinking()
        # At once, so that the summary is not bought again even if this call goes on to fail.
        self.ledger.remember(self.given, self.view, self.key, paid=True)

    def _bounds(self) -> tuple[int, int]:
        """The tokens that nothing can remove, and the size past which to compact."""
        view, start = self.view, compaction.opening(self.view)
        fixed = total(block for block in view.blocks if block.message < start and block.kind != "result")
        if fixed > view.limit:
            raise self._over("the stable layers (tools, system prompt, first message) are", fixed, "shorten them")
        # Large stable layers raise the threshold, or every turn would be past it.
        threshold = max(int(self.policy.compact_at * view.facts.window), fixed + min(fixed, view.limit - fixed) // 2)
        return fixed, min(threshold, view.limit)

    def _mend_thinking(self) -> None:
        view = self.view
        if view.shape.name != "anthropic" or not view.facts.binds_thinking:
            return
        if self.policy.stale_thinking == "drop_block" or '"drop_block"' in as_json(view.request.get("thinking")):
            return
        if stale := self.sent.stale(self.given, self.recalled, view):
            self.view = view.edited(removed=stale)
            self.report.thinking_removed += len(stale)

    def _over(self, what: str, tokens: int, remedy: str) -> LimitError:
        view = self.view
        less = f" (a window of {view.facts.window:,} less {view.reserved:,} for output)" if view.reserved else ""
        return LimitError(
            f"{what} about {tokens:,} tokens, over the limit of {view.limit:,}{less}; "
            f"{remedy}, or set `window` if the model's is larger"
        )


def _model(name: str) -> Writer:
    from daypack.models.llm import load_llm

    model, facts = load_llm(name), model_facts(name.partition(":")[2])
    return Writer(lambda prompt, tokens: model.complete(prompt, max_tokens=tokens).text, facts.window)


def _with_drop_block(request: Json) -> Json:
    thinking = request.get("thinking") or {"type": "adaptive"}
    betas = request.get("betas") or []
    if not isinstance(thinking, dict) or not isinstance(betas, list):
        raise InputError("`thinking` must be an object and `betas` a list; correct the request")
    if thinking.get("type") == "disabled":
        return request
    thinking = {**thinking, "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    return {**request, "thinking": thinking, "betas": betas + [_BINDING_BETA] * (_BINDING_BETA not in betas)}
