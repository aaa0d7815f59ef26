"""Passages as Anthropic's `search_result` blocks, and the way from a citation back to its passage."""

# What only a type checker imports stays in quotes, or `inspect.signature` would fail on it.
# ruff: noqa: UP037

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from daypack.errors import InputError
from daypack.models.tokens import well_formed
from daypack.text.hits import Hit

if TYPE_CHECKING:
    from anthropic.types import SearchResultBlockParam

# A title is repeated for every passage of its file.
_TITLE_CHARS = 200


def search_results(passages: Sequence[Hit], *, citations: bool = True) -> list["SearchResultBlockParam"]:
    """One block for each of a pack's passages or a search's hits, for a user message or a tool result."""
    return [
        {
            "type": "search_result",
            "source": _source(hit),
            "title": _title(hit),
            "content": [{"type": "text", "text": well_formed(hit.text)}],
            "citations": {"enabled": citations},
        }
        for hit in _citable(passages)
    ]


def cited_passage(passages: Sequence[Hit], citation: Any, *, earlier: int = 0) -> Hit:
    """The passage that a `search_result_location` names. The request had `earlier` search results before these."""
    fields = citation if isinstance(citation, Mapping) else vars(citation)
    citable, index = _citable(passages), int(fields.get("search_result_index", -1)) - earlier
    if not 0 <= index < len(citable) or fields.get("source") != _source(citable[index]):
        raise InputError("that citation names none of these passages; check `earlier` and the citation's type")
    return citable[index]


def _citable(passages: Sequence[Hit]) -> list[Hit]:
    # The API refuses a blank text block, and a chunk that came already cut may be one.
    return [hit for hit in passages if hit.text.strip()]


def _source(hit: Hit) -> str:
    return well_formed(str(hit.metadata.get("url") or f"{hit.path}:{hit.start_line}-{hit.end_line}"))


def _title(hit: Hit) -> str:
    place = "".join(f", {name} {value}" for name, value in hit.places.items())
    title = str(hit.metadata.get("title") or "").strip() or hit.path
    trail = " > ".join(dict.fromkeys(filter(None, [title, *hit.section.split(" > ")])))
    return well_formed(trail[:_TITLE_CHARS] + place)
