"""What the LangChain and LlamaIndex retrievers share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import to_builtins
from xxhash import xxh3_128_hexdigest

from daypack.corpus import Corpus
from daypack.text.hits import Hit, Match


class Found(NamedTuple):
    # The same for the same passage in any query, since the frameworks merge results by it.
    id: str
    text: str
    score: float
    metadata: dict[str, Any]


def find(corpus: Corpus, query: str, arguments: Mapping[str, Any]) -> list[Found]:
    """A search's whole hits, or with a `budget` a pack's passages. Nothing where nothing matches."""
    if arguments.get("budget") is None:
        result = corpus.search(query, **arguments)
        return [] if result.match == "none" else [_found(corpus, hit, result.match) for hit in result.hits]
    packed = corpus.pack(query, **{"question": False, "order": "relevance", **arguments})
    return [_found(corpus, hit, packed.match) for hit in packed.passages]


def _found(corpus: Corpus, hit: Hit, match: Match) -> Found:
    fields = to_builtins(hit)
    own, text, score = fields.pop("metadata"), fields.pop("text"), fields.pop("score")
    identity = xxh3_128_hexdigest(ascii((corpus.source.key, hit.path, hit.start_line, hit.chunk, text)).encode())
    # A file's own metadata comes first, so that it cannot pass itself off as another file.
    return Found(identity, text, score, {**own, **fields, "source": hit.path, "match": match})
