"""A LangChain retriever (the `langchain` extra)."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor

from daypack.api.frameworks import find
from daypack.corpus import Corpus


class DaypackRetriever(BaseRetriever):
    """`DaypackRetriever(corpus, k=5)` searches and `DaypackRetriever(corpus, budget=2000)` packs.

    It takes any argument of `search` or `pack`, and so does `invoke`.
    """

    corpus: Corpus
    arguments: dict[str, Any]

    def __init__(self, corpus: Corpus, **arguments: Any) -> None:
        # LangChain would drop an argument that it does not know, a misspelt filter too. Daypack refuses it.
        theirs = {name: arguments.pop(name) for name in type(self).model_fields if name in arguments}
        fields: dict[str, Any] = theirs | {"corpus": corpus, "arguments": theirs.get("arguments", {}) | arguments}
        super().__init__(**fields)

    def _get_relevant_documents(self, query: str, *, run_manager: Any, **arguments: Any) -> list[Document]:
        arguments.pop("verbose", None)
        return [
            Document(id=found.id, page_content=found.text, metadata={**found.metadata, "score": found.score})
            for found in find(self.corpus, query, self.arguments | arguments)
        ]

    async def _aget_relevant_documents(self, query: str, *, run_manager: Any, **arguments: Any) -> list[Document]:
        # The inherited one takes no arguments.
        documents: list[Document] = await run_in_executor(
            None, self._get_relevant_documents, query, run_manager=run_manager, **arguments
        )
        return documents
