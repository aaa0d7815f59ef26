"""The service on Qdrant, from upload to /pack."""

from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient
from readers import samples

from daypack.api.http.app import build_app
from daypack.api.http.guard import Access
from daypack.service.corpora import Corpora
from daypack.service.library import Library
from daypack.settings import Settings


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
        # The background may have met the outage last, and the rest after a failure starts from then.
        wait_until(lambda: settle(1) or one.get("/ready").is_success)
        assert found(one, "moon") == ["wiki/moon.md"]

        for corpus in ("docs", "wiki"):
            assert one.delete(f"/corpora/{corpus}").is_success
        # The other replica learns of it at its next request, and clears up whatever its background made since.
        assert two.get("/corpora").is_success
        wait_until(lambda: server.collections() == [])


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
