import socket

import numpy as np
import pytest
from providers import NAMES, bag_of_words, key_of, serve_providers, tokens_in

from daypack.errors import InputError, UnavailableError
from daypack.models.embedder import embedder_id, load_embedder
from daypack.models.llm import load_llm
from daypack.models.reranker import load_reranker
from daypack.models.tokens import load_counter

DOCUMENT = "The quarterly report covers revenue and staffing. " * 200


@pytest.fixture
def server(monkeypatch):
    with serve_providers(monkeypatch) as server:
        yield server


@pytest.mark.parametrize("name", ["anthropic:claude-sonnet-5", "openai:gpt-5", "gemini:gemini-2.5-flash"])
def test_a_repeated_document_is_read_from_the_cache(server, name):
    llm = load_llm(name)
    first, second = (llm.complete(f"Place chunk {n}.", system="Be brief.", cached_prefix=DOCUMENT) for n in (1, 2))
    assert first.text == "A short answer." and first.output_tokens == 4 and not first.cut
    assert first.cached_tokens == 0
    assert first.input_tokens == second.input_tokens > second.cached_tokens > 0.9 * tokens_in(DOCUMENT)


@pytest.mark.parametrize("name", ["anthropic:m", "openai:m", "ollama:llama3.2:1b", "llamacpp:m"])
def test_cut_and_empty_answers_and_awkward_prompts(server, name):
    llm = load_llm(name)
    assert llm.complete("half a pair: \ud83d", cached_prefix=" \n", max_tokens=2).cut
    assert server.requests[0].body["model"] == name.partition(":")[2]
    server.reply = lambda body: ""
    assert llm.complete("hello").text == ""


@pytest.mark.parametrize("name", ["anthropic:m", "openai:m"])
def test_passing_failures_are_retried_and_lasting_ones_reported(server, name):
    server.failures = [429, 529]
    assert load_llm(name).complete("hello").text
    server.failures = [500] * 10
    with pytest.raises(UnavailableError, match="try again"):
        load_llm(name).complete("hello")
    assert len(server.requests) == 3 + 4


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_refusals_name_the_remedy_and_never_the_key(server, monkeypatch, provider):
    with pytest.raises(InputError, match="check the name"):
        load_llm(f"{provider}:missing").complete("hello")
    server.window = 100
    with pytest.raises(InputError, match="maximum"):
        load_llm(f"{provider}:m").complete(DOCUMENT)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "mistyped-secret")
    with pytest.raises(InputError, match=f"{provider.upper()}_API_KEY") as caught:
        load_llm(f"{provider}:m").complete("hello")
    assert "mistyped-secret" not in str(caught.value)
    assert len(server.requests) == 3


@pytest.mark.parametrize("name", ["anthropic:m", "openai:m"])
def test_a_redirect_is_not_followed(server, name):
    server.failures = [307]
    with pytest.raises(InputError, match="BASE_URL"):
        load_llm(name).complete("hello")
    assert len(server.requests) == 1


def test_a_provider_is_sent_nothing_of_another(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: gate-private\nauthorization: Bearer more-private")
    load_llm("gemini:m").complete("hello")
    monkeypatch.delenv("OLLAMA_API_KEY")
    with pytest.raises(InputError):
        load_llm("ollama:m").complete("hello")
    for request in server.requests:
        assert "private" not in str(request.headers)
        assert not any(key_of(name) in str(request.headers) for name in NAMES if name != request.provider)
    assert len(server.requests) == 2


def test_bad_settings_are_refused_before_anything_is_sent(server, monkeypatch, home):
    for name in ("gpt-5", "acme:m", "openai:", "cohere:m"):
        with pytest.raises(InputError):
            load_llm(name)
    with pytest.raises(InputError, match="choose among openai"):
        load_embedder("anthropic:m", home)
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.delenv("GEMINI_BASE_URL")
    with pytest.raises(InputError, match="set GEMINI_API_KEY"):
        load_llm("gemini:m")
    assert not server.requests


def test_a_server_that_is_down_is_unavailable(server, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_BASE_URL", f"http://127.0.0.1:{reserved.getsockname()[1]}/v1")
        with pytest.raises(UnavailableError, match="OLLAMA_BASE_URL"):
            load_llm("ollama:m").complete("hello")


@pytest.mark.parametrize("name", ["openai:text-embedding-3-small", "gemini:gemini-embedding-001"])
def test_embeddings_keep_their_order_within_the_batch_limits(server, home, name):
    texts = [f"note {number}" for number in range(2100)] + ["", "\ud800"] + ["长" * 20_000] * 45
    vectors = load_embedder(name, home).embed(texts)
    expected = np.array([bag_of_words(text) for text in texts[:2100]])
    assert vectors.shape == (len(texts), 64) and vectors.dtype == np.float32
    assert np.allclose(vectors[:2100], expected / np.linalg.norm(expected, axis=1, keepdims=True))


def test_a_failing_embedder_is_not_asked_again_at_once(server, home):
    # A name of its own, since its rest outlasts this test and another may get the same port.
    embedder = load_embedder("vllm:failing", home)
    server.failures = [503] * 4
    for _ in range(2):
        with pytest.raises(UnavailableError):
            embedder.embed(["hello"])
    assert len(server.requests) == 4


def test_an_answer_of_the_wrong_shape_is_one_clear_error(server, home):
    server.failures = [200, 200, 200]
    for ask in (
        lambda: load_embedder("jina:m", home).embed(["a"]),
        lambda: load_reranker("jina:m", home).score("a", ["b"]),
        lambda: load_llm("anthropic:m").complete("a"),
    ):
        with pytest.raises(UnavailableError, match="wrong shape"):
            ask()


def test_one_name_on_two_servers_is_two_embedders(server, monkeypatch):
    before = embedder_id("vllm:m")
    monkeypatch.setenv("VLLM_BASE_URL", f"{server.url}/other")
    assert embedder_id("vllm:m") != before


@pytest.mark.parametrize("name", ["cohere:rerank-v3.5", "llamacpp:m"])
def test_rerank_scores_are_logits_in_the_order_given(server, home, name):
    texts = ["nothing here"] * 1000 + ["refund policy", "our policy", ""]
    scores = load_reranker(name, home).score("refund policy", texts)
    assert np.allclose(scores, [-6] * 1000 + [2, -2, -6], atol=1e-3)


def test_anthropic_counts_tokens_once_a_text(server):
    counter = load_counter("anthropic:claude-counted-once")
    assert counter.remote
    assert [counter.count(text) for text in (DOCUMENT, DOCUMENT, "", "\n")] == [2500, 2500, 0, 1]
    assert len(server.requests) == 2


def test_a_text_that_the_model_finds_too_long_is_cut(server, home):
    server.longest = 2000
    assert load_embedder("vllm:m", home).embed([DOCUMENT, "fee"]).shape == (2, 64)
    assert server.requests[-1].body["input"][1] == "fee"
    server.longest = 10
    with pytest.raises(InputError, match="tokens"):
        load_embedder("vllm:m", home).embed([DOCUMENT])


def test_another_model_under_the_same_name_is_refused(server, make_corpus, monkeypatch):
    corpus = make_corpus({"a.md": "The fee is five."}, embedder="vllm:m")
    corpus.index()
    monkeypatch.setattr("providers.bag_of_words", lambda text: [1.0] * 96)
    with pytest.raises(InputError, match=r"96 numbers, not 64.*name of its own"):
        corpus.search("fee", effort="balanced")
