"""Token counters: what a budget is measured in."""

import os
from collections.abc import Callable

import msgspec

from daypack.models.loading import Loaded

# Claude's tokenizer is not public. It counts 15 to 20% more than o200k on older models and about 30% more again from
# Claude 4.7, which makes 1.56 at the most. A budget must not be exceeded, so the estimate is rounded up from there.
_CLAUDE_TENTHS = 16


class TokenCounter(msgspec.Struct, frozen=True):
    name: str
    count: Callable[[str], int]
    # The model itself may count differently.
    estimate: bool = False
    # Each count is a request to a provider.
    remote: bool = False


_LOADED = Loaded[TokenCounter]()


def load_counter(name: str) -> TokenCounter:
    """`o200k_base`, `claude`, `anthropic:MODEL`, or a Hugging Face model's name, folder or tokenizer.json."""
    return _LOADED.get(
        (name, name.startswith("anthropic:") and os.environ.get("ANTHROPIC_BASE_URL")), lambda: _load(name)
    )


def _load(name: str) -> TokenCounter:
    if name == "o200k_base":
        from rs_bpe.bpe import openai

        return TokenCounter(name, _for_any_text(openai.o200k_base().count))
    if name == "claude":
        exact = load_counter("o200k_base").count
        return TokenCounter(name, lambda text: -(-exact(text) * _CLAUDE_TENTHS // 10), estimate=True)
    if name.startswith("anthropic:"):
        from daypack.models.llm import anthropic_counter

        return TokenCounter(name, anthropic_counter(name), remote=True)
    from daypack.models.hub import load_tokenizer

    encode = load_tokenizer(name)
    return TokenCounter(name, lambda text: len(encode(text).ids))


def well_formed(text: str) -> str:
    """`text` as a provider would receive it: a lone surrogate, which native code refuses, becomes U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _for_any_text(count: Callable[[str], int]) -> Callable[[str], int]:
    def counted(text: str) -> int:
        try:
            return count(text)
        except UnicodeEncodeError:
            return count(well_formed(text))

    return counted
