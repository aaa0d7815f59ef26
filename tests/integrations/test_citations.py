import json
import os

import pytest
from providers import serve_providers

from daypack import Corpus
from daypack.api.citations import cited_passage, search_results
from daypack.errors import InputError

FILES = {
    "refunds.md": "---\ntitle: Refunds\nurl: https://shop.test/refunds\n---\n# Refunds\n\n## Time\n\nDays.\n",
    "refund.py": "def refund(order):\n    return order.total\n",
}


def test_blocks_have_the_sdks_shape_and_a_citation_leads_back(make_corpus, monkeypatch):
    import anthropic
    from anthropic.types import CitationsSearchResultLocation, SearchResultBlockParam, TextBlockParam
    from pydantic import TypeAdapter

    passages = make_corpus(FILES).pack("refund", effort="fast").passages
    blocks = search_results(passages)
    assert [block["source"] for block in blocks] == ["refund.py:1-2", "https://shop.test/refunds"]
    assert blocks[1]["title"].startswith("Refunds")
    adapter = TypeAdapter(SearchResultBlockParam)
    for block, passage in zip(blocks, passages, strict=True):
        assert adapter.validate_python(block).keys() == block.keys()
        assert TypeAdapter(list[TextBlockParam]).validate_python(block["content"])[0]["text"] == passage.text

    with serve_providers(monkeypatch) as server:
        client = anthropic.Anthropic(base_url=os.environ["ANTHROPIC_BASE_URL"], open_telemetry=False)
        client.messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": blocks}])
    assert server.requests[0].body["messages"][0]["content"] == blocks

    citation = CitationsSearchResultLocation(
        type="search_result_location",
        cited_text=passages[1].text,
        source=blocks[1]["source"],
        search_result_index=3,
        start_block_index=0,
        end_block_index=1,
    )
    assert cited_passage(passages, citation, earlier=2) is passages[1]
    assert cited_passage(passages, citation.to_dict(), earlier=2) is passages[1]
    for earlier in (0, 3, 4):
        with pytest.raises(InputError):
            cited_passage(passages, citation, earlier=earlier)


def test_no_block_is_blank(make_folder):
    line = json.dumps({"path": "d", "chunks": ["one", " ", "two"], "metadata": {"title": " "}})
    with Corpus.open(make_folder({"d.jsonl": line}) / "d.jsonl") as corpus:
        blocks = search_results(corpus.pack("one", mode="inline").passages, citations=False)
    assert [(block["title"], block["content"][0]["text"]) for block in blocks] == [("d", "one"), ("d", "two")]
    assert blocks[0]["citations"] == {"enabled": False}
