"""The service on Qdrant, from upload to /pack."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient
from msgspec.structs import replace
from readers import samples
from store.server import Refusal

from daypack.api.http.app import build_app
from daypack.api.http.guard import Access
from daypack.errors import NotFoundError, UnavailableError
from daypack.service import uploading
from daypack.service.corpora import Corpora
from daypack.service.documents import Documents
from daypack.service.keys import OPERATOR
from daypack.service.library import Library
from daypack.settings import Settings
from daypack.text.documents import Raw


@contextmanager
def replica():
    app = build_app(Corpora({}, Library(Settings.load())), Access.load())
    with TestClient(app, base_url="http://localhost") as client:
        yield client


def upload(client, corpus, files):
    client.put(f"/corpora/{corpus}").raise_for_status()
    answer = client.post(f"/corpora/{corpus}/documents", files=[("files", file) for file in files.items()])
    assert (answer.status_code, answer.json()["rejected"]) == (200, [])


def found(client, query):
    answer = client.post("/search", json={"query": query, "effort": "fast"}).raise_for_status()
    return sorted(hit["path"] for hit in answer.json()["hits"])


def test_two_replicas_share_uploads_deletions_and_an_outage(server, monkeypatch, settle, wait_until):
    monkeypatch.setenv("DAYPACK_STORE", server.url)
    # The background may note the outage at any time, and the rest that follows would last until the next `settle`.
    monkeypatch.setattr("daypack.store.qdrant.connection._REST_SECONDS", 0)
    with replica() as one, replica() as two:
        upload(one, "docs", {"tides.md": b"The tide turns at noon.", "secret.md": b"The tide hides a wreck."})
        assert found(two, "tide") == ["secret.md", "tides.md"]
        upload(two, "wiki", {"moon.md": b"The moon drives the tide."})
        assert two.delete("/corpora/docs/documents/secret.md").is_success
        assert found(one, "tide") == ["docs/tides.md", "wiki/moon.md"]
        assert "wreck" not in server.contents() and "secret" not in server.contents()

        server.stop()
        settle()
        refused = one.post("/search", json={"query": "tide"})
        assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        # The background may have had an answer just before the stop, which is trusted for a moment.
        wait_until(lambda: settle() or one.get("/ready").status_code == 503)
        assert one.get("/health").is_success
        server.start()
        wait_until(lambda: settle() or one.get("/ready").is_success)
        assert found(one, "moon") == ["wiki/moon.md"]

        for corpus in ("docs", "wiki"):
            assert one.delete(f"/corpora/{corpus}").is_success
        # The other replica learns of it at its next request, and clears up whatever its background made since.
        assert two.get("/corpora").is_success
        wait_until(lambda: server.collections() == [])


@pytest.fixture
def replicas(server, stack, monkeypatch):
    """Two, whose corpus `docs` holds `secret.md`. They write only what a test calls for."""
    monkeypatch.setenv("DAYPACK_STORE", server.url)
    monkeypatch.setattr("daypack.Corpus.start", lambda corpus: None)
    both = [stack.enter_context(closing(Corpora({}, Library(Settings.load())))) for _ in range(2)]
    both[0].create("docs", OPERATOR)
    put(both[0], "The tide hides a wreck.")
    return both


def documents(corpora):
    return Documents(corpora, "docs", OPERATOR)


def put(corpora, text):
    uploading.put(documents(corpora), [Raw(path="secret.md", data=text.encode())])


def reindexing(corpora):
    """It has read `secret.md`. Calling the result writes that."""
    context = documents(corpora).context
    entry = context.indexer.parser.parse(context.source.raw("secret.md"), context.source.stamp("secret.md"))
    entry = replace(entry, record=replace(entry.record, digest="cut another way"))
    return lambda: context.store.write([entry], [], [])


@pytest.mark.parametrize("moment", ["catalog", "files", "chunks"])
def test_a_deletion_outlasts_a_write_that_another_replica_has_begun(server, replicas, moment):
    write, deleting = reindexing(replicas[0]), []

    def delete():
        documents(replicas[1]).delete(["secret.md"])
        return len(server.requests)

    def overtake(route, collection):
        if collection.endswith(moment):
            server.before_write = lambda *_: None
            deleting.append(pool.submit(delete))
            wait(deleting, 1)

    with ThreadPoolExecutor(1) as pool:
        server.before_write = overtake
        write()
    assert server.requests[deleting[0].result() :] == [] and "wreck" not in server.contents()


@pytest.mark.parametrize("change", ["replace", "delete", "delete the corpus"])
def test_a_write_that_comes_late_undoes_nothing(server, replicas, change):
    write, store = reindexing(replicas[0]), documents(replicas[0]).context.store
    if change == "replace":
        put(replicas[1], "The tide is out.")
    elif change == "delete":
        documents(replicas[1]).delete(["secret.md"])
    else:
        replicas[1].delete("docs", OPERATOR)
    left = server.collections(), "The tide is out." in server.contents()
    server.requests.clear()
    write()
    store.write([], [], ["secret.md"])
    assert "wreck" not in str(server.requests)
    assert (server.collections(), "The tide is out." in server.contents()) == left


def test_a_corpus_is_deleted_while_another_replica_lets_go_of_it(server, replicas):
    documents(replicas[1])

    def notice(route, collection):
        if route == "POST points/payload":
            server.before_write = lambda *_: None
            assert replicas[1].names == ()
            time.sleep(1)

    server.before_write = notice
    replicas[0].delete("docs", OPERATOR)
    assert server.collections() == []


def refuse(server, refused):
    def before(route, collection):
        if route == refused:
            server.before_write = lambda *_: None
            raise Refusal(500, "cut off")

    server.before_write = before


@pytest.mark.parametrize("then", ["a new start", "the same request"])
def test_a_corpus_whose_drop_was_cut_short_is_still_deleted(server, replicas, then):
    refuse(server, "DELETE")
    with pytest.raises(UnavailableError):
        replicas[0].delete("docs", OPERATOR)
    replicas[1].library.recover() if then == "a new start" else replicas[1].delete("docs", OPERATOR)
    assert server.collections() == []
    with pytest.raises(NotFoundError):
        replicas[1].delete("docs", OPERATOR)


def test_a_running_replica_finishes_a_deletion_that_another_left_half_done(server, replicas, settle):
    documents(replicas[1]).context.store.catalog()
    refuse(server, "POST points/delete")
    with pytest.raises(UnavailableError):
        documents(replicas[0]).delete(["secret.md"])
    settle()
    assert "wreck" in server.contents()
    documents(replicas[1]).delete(["secret.md"])
    assert "wreck" not in server.contents()


def test_a_corpus_of_another_embedder_can_be_deleted(server, replicas, home, make_folder):
    with closing(Corpora({}, Library(Settings.load(embedder=str(make_folder({})))))) as changed:
        changed.delete("docs", OPERATOR)
    assert server.collections() == [] and not list(home.glob("uploads/*/*.doc"))


def test_the_same_bytes_uploaded_again_leave_another_replica_nothing_to_write(replicas, settle):
    words = documents(replicas[1]).context.indexer.words
    assert not any(words.behind())
    put(replicas[0], "The tide hides a wreck.")
    settle()
    assert not any(words.behind())


@pytest.mark.heavy
def test_sentence_transformers_unstructured_and_qdrant_work_together(qdrant, name, monkeypatch, tmp_path):
    from msgforge import Message

    monkeypatch.setenv("DAYPACK_EMBEDDER", "st:sentence-transformers/all-MiniLM-L6-v2")
    Message(subject="Wages", html_body="<p>Salaries are paid on the last Friday.</p>").save(tmp_path / "pay.msg")
    files = {
        "pay.msg": (tmp_path / "pay.msg").read_bytes(),
        "scan.pdf": samples.pdf(["Typed cover."], samples.scanned("Dogs must be kept on a lead")),
        "parking.md": b"Cars may be left behind the warehouse.",
    }
    with replica() as client:
        upload(client, name, files)
        # Neither question shares a word with its answer, so only the vectors can find it.
        for question, path in {"when do employees get their money": "pay.msg", "pet rules": "scan.pdf"}.items():
            result = client.post("/search", json={"query": question, "effort": "balanced"}).raise_for_status().json()
            assert result["hits"][0]["path"] == path
        asked = {"query": "must a puppy be on a lead", "effort": "balanced", "mode": "retrieve", "order": "relevance"}
        packed = client.post("/pack", json=asked).raise_for_status().json()
    assert (packed["stages"], packed["coverage"]["chunk_vectors"]) == (["words", "embeddings"], 1)
    assert "Dogs must be kept on a lead" in packed["context"] and packed["passages"][0]["page"] == 2
