"""Token counters: what a budget is measured in."""

import os
import re
from collections.abc import Callable, Sized
from functools import cache, partial
from typing import TYPE_CHECKING

import msgspec

from daypack.futures import native_call, started
from daypack.models.loading import Loaded

if TYPE_CHECKING:
    from splintr import AnyTokenizer

# Claude's tokenizer is not public. It counts 15 to 20% more than o200k on older models and about 30% more again from
# Claude 4.7, which makes 1.56 at the most. A budget must not be exceeded, so the estimate is rounded up from there.
_CLAUDE_TENTHS = 16
# Encoding takes up to some hundred bytes a character, so a long text is counted in windows.
_WINDOW_CHARS = 1 << 20
# No o200k token spans such a place. A window without one is cut where it ends, which can move the count by a token.
_LAST_GAP = re.compile(r"(?s:.*)(?:\S(?= )|[^\W_](?=\n))")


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


def warm_up() -> None:
    """o200k builds its merge table, in 0.1 s, at the first word of several tokens. Have another core do that now."""
    # Only this method lets go of the GIL.
    started(partial(native_call()(_o200k().encode_batch), ["xqzvlorp"]))


@cache
def _o200k() -> AnyTokenizer:
    from splintr import Tokenizer

    return Tokenizer.from_pretrained("o200k_base")


def _load(name: str) -> TokenCounter:
    if name == "o200k_base":
        return TokenCounter(name, _by_windows(_o200k().encode_ordinary))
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


def _by_windows(encode: Callable[[str], Sized]) -> Callable[[str], int]:
    def count(text: str) -> int:
        text, start, total = well_formed(text), 0, 0
        while len(text) - start > _WINDOW_CHARS:
            gap = _LAST_GAP.match(text, start, start + _WINDOW_CHARS)
            end = gap.end() if gap else start + _WINDOW_CHARS
            start, total = end, total + len(encode(text[start:end]))
        return total + len(encode(text[start:]))

    return count
