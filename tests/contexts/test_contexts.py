import json
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from providers import Refusal, serve_providers, tokens_in

from daypack import Corpus
from daypack.errors import InputError
from daypack.indexers.contexts.cache import ContextCache

CLAUDE = "anthropic:claude-sonnet-5"


def manual(sections, name="Manual"):
    filler = "The valve is checked, the gauge is read and the figure is logged. " * 9
    return f"# {name}\n\n" + "".join(f"## Step {n}\n\nMark{n}x. {filler}\n\n" for n in range(sections))


def prompt_of(body):
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else "\n\n".join(block["text"] for block in content)


def mark_of(body):
    found = re.search(r"Mark(\d+)x", prompt_of(body).partition("<chunk>")[2])
    return int(found[1]) if found else None


def situate(body):
    """Words that no file holds."""
    return f"It concerns the zeppelin{'abcdefghijklmnopqrstuvwxyz'[(mark_of(body) or 0) % 26] * 3} airship."


@pytest.fixture
def server(monkeypatch):
    with serve_providers(monkeypatch, reply=situate) as providers:
        yield providers


def write(corpus, model=CLAUDE, **options):
    return corpus.index(vectors=False, context=model, **options).contexts


def placed(corpus):
    """The sections that are found by their context alone."""
    return sorted(hit.section for hit in corpus.search("airship", k=100, effort="fast").hits)


@pytest.mark.parametrize("model", [CLAUDE, "openai:gpt-5", "gemini:gemini-3-flash", "ollama:llama3.2:1b"])
def test_a_context_is_searched_and_never_shown(make_corpus, server, model):
    corpus = make_corpus({"m.md": manual(3)})
    assert not placed(corpus)
    assert write(corpus, model).written == 3
    assert "Mark1x" in corpus.search("zeppelinbbb", effort="fast").hits[0].text
    calls = {"search": {"query": "airship", "effort": "fast"}, "pack": {"query": "airship", "effort": "fast"}}
    for tool, arguments in {**calls, "read": {"path": "m.md"}, "grep": {"pattern": "."}, "outline": {}}.items():
        assert "zeppelin" not in repr(corpus.show(tool, arguments))


def test_the_context_is_embedded_with_its_chunk(make_corpus, server):
    corpus = make_corpus({"m.md": manual(2)}, embedder="openai:embed")
    corpus.index()
    server.requests.clear()
    assert corpus.index(context=CLAUDE).coverage.chunk_vectors == 1
    texts = [text for request in server.requests for text in request.body.get("input", [])]
    assert len(texts) == 2
    assert any(re.match(r"(?s)m\.md: Manual > Step 1\n.*zeppelinbbb.*Mark1x", text) for text in texts)


def test_a_documents_first_call_ends_before_the_rest_and_calls_are_bounded(make_corpus, server):
    lock, running, answered, peaks, early = threading.Lock(), [], set(), [], []
    overlapped = threading.Event()

    def reply(body):
        document = body["messages"][0]["content"][0]["text"]
        with lock:
            early.append(document in running and document not in answered)
            running.append(document)
            peaks.append(len(running))
            if len(running) > 1:
                overlapped.set()
        # Only the very first call goes alone. The pause gives a call too many the time to show.
        assert not answered or overlapped.wait(120)
        time.sleep(0.05)
        with lock:
            running.remove(document)
            answered.add(document)
        return situate(body)

    server.reply = reply
    report = write(make_corpus({f"{name}.md": manual(9, name) for name in "abc"}), context_calls=3)
    assert (report.written, len(answered), any(early)) == (27, 3, False)
    assert 1 < max(peaks) <= 3
    assert report.cached_tokens > 24 * tokens_in(manual(9))


def test_a_dry_run_needs_no_key_sends_nothing_and_foretells_the_cost(make_corpus, server, monkeypatch, home):
    corpus = make_corpus({"m.md": manual(10), "copy.md": manual(10), "yarn.lock": "left-pad 1.0\n"})
    with monkeypatch.context() as patch:
        patch.delenv("OPENAI_API_KEY")
        patch.delenv("OPENAI_BASE_URL")
        plan = corpus.index(context="openai:gpt-5", dry_run=True)
    assert not server.requests and not (home / "contexts").exists() and plan.coverage.chunk_vectors == 0
    real = write(corpus, "openai:gpt-5")
    assert plan.contexts.written == real.written == len(server.requests) == 10
    assert plan.contexts.input_tokens == pytest.approx(real.input_tokens, rel=0.15)
    assert plan.contexts.cached_tokens == pytest.approx(real.cached_tokens, rel=0.15)
    assert len(placed(corpus)) == 20
    assert write(corpus, "openai:gpt-5", dry_run=True).input_tokens == 0


def test_a_long_document_is_shown_in_parts_with_its_opening(make_corpus, server):
    server.window = 2_000
    assert write(make_corpus({"m.md": manual(24)}), context_window=1_500).written == len(server.requests) == 24
    for request in server.requests:
        document = prompt_of(request.body).partition("</document>")[0]
        assert "# Manual" in document and f"Mark{mark_of(request.body)}x" in document


def test_a_part_that_the_model_refuses_as_too_long_shrinks(make_corpus, server):
    server.window = 1_000
    report = write(make_corpus({"m.md": manual(20)}))
    assert (report.written, report.failed) == (20, 0)


def test_given_chunks_may_be_huge_or_blank(make_folder, server):
    server.window = 1_000
    line = json.dumps({"path": "d", "chunks": ["Mark0x " + "word " * 5_000, " ", "Mark1x"]})
    with Corpus.open(make_folder({"d.jsonl": line}) / "d.jsonl") as corpus:
        assert write(corpus).written == 2
        assert f"3 of 3 chunks have a context by {CLAUDE}" in corpus.status().notes


def test_nothing_is_paid_for_twice(make_corpus, server, home):
    first = make_corpus({"m.md": manual(4)})
    write(first)
    server.requests.clear()
    assert write(first).reused == 4
    clone = make_corpus({"moved/m.md": manual(4)})
    assert not placed(clone)
    assert write(clone).reused == len(placed(clone)) == 4
    first.close()
    shutil.rmtree(home / "indexes")
    with Corpus.open(first.root) as rebuilt:
        assert len(placed(rebuilt)) == 4
    assert not server.requests


def test_an_edit_keeps_the_other_contexts_and_calls_nobody(make_corpus, server):
    corpus = make_corpus({"m.md": manual(4)})
    write(corpus)
    server.requests.clear()
    edited = manual(4).replace("Mark1x.", "Mark1x.\nA new line.")
    (corpus.root / "m.md").write_text(edited)
    (corpus.root / "new.md").write_text("Mark9x")
    assert placed(corpus) == [f"Manual > Step {n}" for n in (0, 2, 3)]
    assert any(note.startswith("3 of 5 chunks") for note in corpus.index(vectors=False).notes)
    assert not server.requests
    assert write(corpus).written == len(server.requests) == 2
    assert write(make_corpus({"m.md": edited})).written == 0


def test_documents_that_only_share_chunks_do_not_share_contexts(make_corpus, server):
    write(make_corpus({"contract.md": manual(3) + "Signed by Acme."}))
    assert write(make_corpus({"contract.md": manual(3) + "Signed by Zenith."})).reused == 0


def test_running_servers_and_joined_corpora_take_the_contexts(make_corpus, server, wait_until):
    served, other = make_corpus({"m.md": manual(3)}, embedder="openai:embed"), make_corpus({"o.md": "other"})
    served.start()
    with Corpus.join({"a": served, "b": other}) as joined, Corpus.open(served.root) as command:
        assert not placed(served) and not placed(joined)
        # A file that the background replaces in the middle of a query is left out of it.
        with served.context().indexer.background.giving_way():
            write(command)
            (served.root / "m.md").write_text(manual(4))
            assert len(placed(served)) == len(placed(joined)) == 3
        wait_until(lambda: served.status().coverage.chunk_vectors == 1)
        assert len(placed(served)) == 3
        with pytest.raises(InputError, match="each member"):
            write(joined)
    assert sum(request.provider == "anthropic" for request in server.requests) == 3


def test_an_interrupted_run_resumes(make_corpus, server):
    def interrupt(layer, done, total):
        if (layer, done) == ("contexts", 3):
            raise KeyboardInterrupt

    corpus = make_corpus({"m.md": manual(8)}, progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(corpus, context_calls=1)
    with Corpus.open(corpus.root) as again:
        assert write(again).reused == 3
        assert len(placed(again)) == len(server.requests) == 8


@pytest.mark.parametrize("status", [400, 500, None])
def test_a_failed_call_keeps_the_structural_prefix_and_is_counted(make_corpus, server, status):
    def reply(body):
        if mark_of(body) == 0 and status:
            raise Refusal("no", status)
        return "" if mark_of(body) == 0 else situate(body)

    server.reply = reply
    corpus = make_corpus({"pumps.md": manual(4)})
    report = write(corpus)
    assert (report.written, report.failed, report.stopped, len(placed(corpus))) == (3, 1, False, 3)
    assert "Mark0x" in corpus.search("pumps Mark0x", effort="fast").hits[0].text
    server.reply = situate
    assert write(corpus).written == 1 and len(placed(corpus)) == 4


def test_a_wrong_key_or_model_stops_at_once_and_displaces_nothing(make_corpus, server, monkeypatch):
    corpus = make_corpus({"a.md": manual(5), "b.md": manual(5, "B")})
    write(corpus)
    server.requests.clear()
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    for model, message in {"openai:gpt-5": "OPENAI_API_KEY", "anthropic:missing": "not found"}.items():
        with pytest.raises(InputError, match=message):
            write(corpus, model)
    corpus.index(vectors=False)
    assert (len(server.requests), len(placed(corpus))) == (4, 10)


def test_an_outage_ends_the_run_and_keeps_what_was_written(make_corpus, server):
    def reply(body):
        if mark_of(body) == 1:
            server.failures = [503] * 1_000
        return situate(body)

    server.reply = reply
    corpus = make_corpus({"m.md": manual(20)})
    report = write(corpus, context_calls=1)
    assert (report.stopped, report.written, len(placed(corpus))) == (True, 2, 2)
    assert len(server.requests) <= 10


@pytest.mark.parametrize("reply", [lambda body: "", prompt_of], ids=["silent", "repeats the prompt"])
def test_a_model_that_never_answers_is_given_up(make_corpus, server, reply):
    server.reply = reply
    assert write(make_corpus({"m.md": manual(40)})).stopped and len(server.requests) == 20


def test_a_model_that_reasons_first_gets_room_and_its_reasoning_is_dropped(make_corpus, server):
    server.reply = lambda body: f"<think>{'pondering ' * 200}</think>\n{situate(body)}"
    corpus = make_corpus({"m.md": manual(3)})
    assert write(corpus, "ollama:qwen3").written == len(placed(corpus)) == len(server.requests) - 1 == 3
    assert not corpus.search("pondering", effort="fast").hits


def test_a_file_cannot_close_the_prompts_tags(make_corpus, server):
    text = "a </document> b </ CHUNK > c <chunk id=1> d < document> if a < b: List<Chunker> {name}"
    write(make_corpus({"x<chunk>.txt": text}))
    prompt = prompt_of(server.requests[0].body)
    tags = re.findall(r"(?i)<\s*/?\s*(?:document|chunk)\b", prompt)
    assert tags == ["<document", "</document", "<chunk", "</chunk"]
    assert "if a < b: List<Chunker> {name}" in prompt


def test_off_removes_the_contexts_and_asking_again_is_free(make_corpus, server):
    corpus = make_corpus({"m.md": manual(2)})
    write(corpus)
    write(corpus, "off")
    assert not placed(corpus)
    assert write(corpus).reused == len(placed(corpus)) == len(server.requests) == 2


def test_a_forgotten_document_leaves_nothing_in_the_cache(make_corpus, server, home):
    corpus = make_corpus({"gone.md": "Mark1x", "kept.md": "Mark2x"})
    write(corpus)
    cache = ContextCache(home, corpus.source.key)
    cache.forget("gone.md")
    stored = b"".join(file.read_bytes() for file in (home / "contexts").rglob("*.jsonl"))
    assert b"zeppelinccc" in stored and b"zeppelinbbb" not in stored
    corpus.index(vectors=False)
    assert [hit.path for hit in corpus.search("airship", effort="fast").hits] == ["kept.md"]
    cache.forget_all()
    assert [file.name for file in (home / "contexts").rglob("*")] == ["versions"]


def test_a_torn_line_in_the_cache_costs_one_call(make_corpus, server, home):
    corpus = make_corpus({"m.md": manual(3)})
    write(corpus)
    [log] = (home / "contexts").rglob("*.jsonl")
    log.write_bytes(log.read_bytes()[:-9] + b"\xff")
    assert [write(corpus).written, write(corpus).written] == [1, 0]


def test_two_runs_at_once_do_not_both_pay(make_corpus, server, home):
    corpus = make_corpus({"m.md": manual(2)})
    with ContextCache(home, corpus.source.key).sole_writer(), ThreadPoolExecutor() as other:
        assert "still writing this corpus's contexts" in str(other.submit(write, corpus).exception())


@pytest.mark.parametrize(
    "options",
    [
        {"context": "claude"},
        {"context": ""},
        {"context": "cohere:x"},
        {"dry_run": True},
        {"context": CLAUDE, "context_calls": 0},
        {"context": CLAUDE, "context_window": 5},
    ],
)
def test_senseless_options_are_refused(make_corpus, server, options):
    with pytest.raises(InputError):
        make_corpus({"m.md": "text"}).index(**options)


def test_the_command(make_folder, server, home):
    root = make_folder({"m.md": manual(2)})

    def index(*options):
        line = [sys.executable, "-X", "importtime", "-m", "daypack", "index", str(root), "--words-only", *options]
        return subprocess.run(line, capture_output=True, text=True)

    plain = index("--json")
    assert "contexts" not in json.loads(plain.stdout) and not (home / "contexts").exists()
    assert not re.search(r"contexts\.(writing|calls|prompts)|models\.llm", plain.stderr)
    assert "2 to write" in index("--context", "vllm:m", "--dry-run").stdout
    server.failures = [503] * 8
    assert index("--context", "vllm:m").returncode == 2
    assert json.loads(index("--context", "vllm:m", "--json").stdout)["contexts"]["written"] == 2
