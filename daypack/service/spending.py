"""Where a block's tokens went."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

from daypack.models.tokens import load_counter
from daypack.settings import DEFAULT_TOKENIZER
from daypack.tools.pack import PackResult


class Spending(Struct, frozen=True):
    """`passages`, `question` and `tags` add up to the block's tokens."""

    pack: PackResult
    passages: Annotated[list[int], Meta(description="In the order of the pack's passages")]
    question: int
    tags: Annotated[int, Meta(description="The rest: tags, repeated headers and notes")]


def spending(pack: PackResult, arguments: Mapping[str, Any]) -> Spending:
    """Each part's share by the offline counter, since a provider's would take a call for each passage."""
    count = load_counter(DEFAULT_TOKENIZER).count
    question = arguments["query"] if arguments.get("question") is not False else ""
    parts = [count(text) for text in (*(passage.text for passage in pack.passages), question)]
    whole = max(1, count(pack.context), sum(parts))
    *passages, asked = (part * pack.tokens // whole for part in parts)
    return Spending(pack, passages, asked, pack.tokens - sum(passages) - asked)
