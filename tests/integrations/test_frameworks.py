import asyncio
import threading

import pytest

from daypack.errors import InputError

pytestmark = pytest.mark.heavy

FILES = {
    "refunds.md": "---\nstatus: final\nsource: forged.md\n---\n# Refunds\n\nA refund is paid within five days.\n",
    "draft.md": "---\nstatus: draft\n---\n# Draft\n\nA refund may one day be instant.\n",
    "ledger.txt": "".join(f"Entry {n} of the ledger holds {n * 7} euros.\n" for n in range(300)),
}


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    """LangChain sends every run to LangSmith if the developer's shell says so."""
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.delenv(name, raising=False)


def test_langchain(make_corpus):
    from langchain_core.tools import create_retriever_tool

    from daypack.api.langchain import DaypackRetriever

    corpus = make_corpus(FILES)
    retriever = DaypackRetriever(corpus, k=2, effort="fast", tags=["shop"])
    assert len(retriever.invoke("refund")) == 2 and retriever.tags == ["shop"]
    [document] = retriever.invoke("refund", where={"status": "final"}, verbose=False)
    [hit] = corpus.search("refund", effort="fast", paths="refunds.md").hits
    assert document.page_content == hit.text
    assert [document.metadata[name] for name in ("source", "status", "end_line")] == ["refunds.md", "final", 7]
    assert asyncio.run(retriever.ainvoke("paid", k=1))[0].id == document.id
    assert retriever.batch(["xylophone", "instant"])[0] == []
    assert "five days" in create_retriever_tool(retriever, "shop", "Searches.").invoke({"query": "paid"})
    with pytest.raises(InputError, match="wehre"):
        DaypackRetriever(corpus, wehre={"status": "final"}).invoke("refund")

    packed = DaypackRetriever(corpus=corpus, budget=100, effort="fast").invoke("ledger euros")
    assert 0 < sum(len(document.page_content) for document in packed) < 400


def test_llamaindex(make_corpus):
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine

    from daypack.api.llamaindex import DaypackRetriever

    threads = set()
    corpus = make_corpus(FILES, progress=lambda *_: threads.add(threading.current_thread()))
    retriever = DaypackRetriever(corpus, effort="fast", where={"status": "final"})
    [found] = asyncio.run(retriever.aretrieve("refund"))
    assert threads and threading.current_thread() not in threads
    assert found.score == corpus.search("refund", effort="fast", where={"status": "final"}).hits[0].score
    assert retriever.retrieve("paid")[0].node_id == found.node_id
    # This model answers with its prompt.
    prompt = str(RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query("refund"))
    assert "path: refunds.md" in prompt and "five days" in prompt and "start_line" not in prompt
