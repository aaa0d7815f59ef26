"""A tool's result as text for a model: within its budget and the client's cap, and honest about coverage."""

from collections.abc import Mapping
from typing import Any

import msgspec

from daypack import limits
from daypack.corpus import Corpus
from daypack.errors import InputError, LimitError
from daypack.models.tokens import load_counter
from daypack.service.arguments import check_remote
from daypack.tools.context import Filters
from daypack.tools.registry import TOOLS

_REMARK_TOKENS = 64


def reply(corpus: Corpus, name: str, arguments: Mapping[str, Any], chosen: Any = None, scope: Filters = None) -> str:
    """`chosen` is the caller's `corpus` argument, which the arguments of a next page must repeat."""
    check_remote(arguments, corpus.settings)
    tool = TOOLS[name]
    request = tool.parse(arguments)
    counter, claude = load_counter(request.tokenizer or corpus.settings.tokenizer), load_counter("claude")
    allowed = tool.budget_for(request)
    # A first guess at the cap in the caller's counting. The count of the text itself decides.
    ratio = 1 if counter is claude else 1000 / claude.count(" a" * 1000)
    cap = int(limits.MCP_TOKENS * ratio)
    budget = min(allowed, cap)
    # A second try would rerank again, so a large block leaves room for its remarks from the start.
    if name == "pack" and budget >= 32 * _REMARK_TOKENS:
        budget -= _REMARK_TOKENS
    while True:
        try:
            result, rendered = corpus.show(name, {**arguments, "budget": budget}, scope)
        except InputError as error:
            # The tool's own advice, to raise the budget, cannot help.
            if allowed > cap and "budget" in str(error):
                limit = f"{limits.MCP_TOKENS:,} tokens"
                raise LimitError(f"that does not fit one result's {limit}; narrow it, or leave out mode") from None
            raise
        text = "\n".join([*remarks(name, result), _with_next(rendered, result, request.budget, chosen)])
        # No token is shorter than a byte, so most texts need no count against the cap.
        over_cap = claude.count(text) - limits.MCP_TOKENS if len(text.encode()) > limits.MCP_TOKENS // 2 else 0
        over_budget = counter.count(text) - allowed if text != rendered else 0
        if over_cap > 0:
            budget = min(budget, counter.count(text)) * limits.MCP_TOKENS // (limits.MCP_TOKENS + over_cap) - 1
        elif over_budget > 0 and budget > 2 * over_budget:
            budget = min(budget, counter.count(rendered)) - over_budget
        else:
            # Only a budget of a few tokens has no room for what is added here.
            return text if over_budget <= 0 else rendered


def remarks(name: str, result: Any) -> list[str]:
    """What a reader should know that the rendering leaves out. Only `pack` has such: it renders the bare block."""
    if name != "pack":
        return []
    from daypack.tools.retrieval import state_lines

    return state_lines(result.stages, result.coverage, result.notes)


def _with_next(text: str, result: Any, budget: int | None, chosen: Any) -> str:
    """The next page is asked for as this one was, and not with the budget that this one happened to be cut to."""
    if not (following := getattr(result, "next", None)):
        return text
    asked = {
        key: value for key, value in {**following, "budget": budget, "corpus": chosen}.items() if value is not None
    }
    return text.removesuffix(msgspec.json.encode(following).decode()) + msgspec.json.encode(asked).decode()
