"""A LlamaIndex retriever (the `llamaindex` extra)."""

import asyncio
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from daypack.api.frameworks import Found, find
from daypack.corpus import Corpus

# LlamaIndex writes metadata into the prompt, where a file's own could be of any size.
_SHOWN = frozenset({"path", "section", "page", "slide", "sheet", "cell"})


class DaypackRetriever(BaseRetriever):
    """`DaypackRetriever(corpus, k=5)` searches and `DaypackRetriever(corpus, budget=2000)` packs.

    It takes any argument of `search` or `pack`.
    """

    def __init__(self, corpus: Corpus, *, callback_manager: CallbackManager | None = None, **arguments: Any) -> None:
        super().__init__(callback_manager=callback_manager)
        self._corpus, self._arguments = corpus, arguments

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(_node, find(self._corpus, query_bundle.query_str, self._arguments)))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        # The inherited one blocks the loop.
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(found: Found) -> NodeWithScore:
    hidden = [name for name in found.metadata if name not in _SHOWN]
    node = TextNode(
        id_=found.id,
        text=found.text,
        metadata=found.metadata,
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=hidden,
    )
    return NodeWithScore(node=node, score=found.score)
