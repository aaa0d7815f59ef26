"""After a deletion, no byte under DAYPACK_HOME holds a marker. Markers have no vowel, so that stemming keeps them."""

import base64
import contextlib
import io
import json
import os
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from providers import serve_providers
from qdrant_client import QdrantClient
from reportlab.pdfgen.canvas import Canvas
from tantivy import Index

from daypack import Corpus
from daypack.errors import NotFoundError, RefusedError
from daypack.indexers.sources.uploads import Header
from daypack.service import reindexing, uploading
from daypack.service.corpora import Corpora
from daypack.service.documents import Documents
from daypack.service.keys import OPERATOR
from daypack.service.library import Library
from daypack.settings import Settings
from daypack.text.documents import Raw


def marker(seed):
    return "".join(random.Random(seed).choices("bcdfghjklmnpqrtvwxz", k=24))


def pdf(text):
    canvas = Canvas(buffer := io.BytesIO())
    canvas.drawString(72, 720, text)
    canvas.save()
    return base64.b64encode(buffer.getvalue()).decode()


@pytest.fixture
def traces(holders, wait_until):
    """A term dictionary is an automaton, in which no search of bytes finds a term. So it is asked as well."""

    def in_terms(meta, word):
        about, searcher = json.loads(meta.read_text()), Index.open(str(meta.parent)).searcher()
        # A term's frequency counts deleted items too.
        if any(searcher.doc_freq(field["name"], word) for field in about["schema"] if field["type"] == "text"):
            yield f"terms of {meta.parent}"
        listed = {segment["segment_id"].replace("-", "") for segment in about["segments"]}
        yield from (f"left over: {file}" for file in meta.parent.glob("*.term") if file.stem not in listed)

    def find(home, word):
        found = holders(home, word)
        for meta in [Path(folder, "meta.json") for folder, _, names in os.walk(home) if "meta.json" in names]:
            try:
                found += in_terms(meta, word)
            except OSError, ValueError:
                # A server is clearing away the empty index of a corpus that another one deleted.
                wait_until(lambda meta=meta: not meta.exists())
        return found

    return find


def test_a_deleted_document_leaves_no_byte(corpus, replica, server, traces):
    old, text, name, label, kept = map(marker, range(5))
    others = [{"path": f"{n}.md", "text": f"{kept} stays {n}. " * (n + 1)} for n in range(30)]
    corpus.post({"path": f"{name}.pdf", "base64": pdf(f"first {old}")}, *others[:15])
    assert corpus.found(old, corpus=[corpus.name, "folder"])
    corpus.post({"path": f"{name}.pdf", "base64": pdf(f"second {text}"), "metadata": {"label": label}}, *others[15:])
    assert corpus.found(text, corpus=[corpus.name, "folder"]) and corpus.on(replica).found(text)
    assert corpus.call("grep", pattern=text).json()["matches"]
    places = " ".join(traces(server.home, text))
    assert "extracted" in places and places.count("terms of") >= 2 and places.count("tables.sqlite") >= 2

    # The replica has never opened the joined index, and does not serve its other member.
    assert corpus.on(replica).send("DELETE", f"/documents/{name}.pdf").is_success
    assert [traces(server.home, word) for word in (old, text, name, label)] == [[], [], [], []]
    for side in (corpus, corpus.on(replica)):
        assert not side.found(text) and not side.call("grep", pattern=text).json()["matches"]
        assert name not in side.call("list").text + side.call("outline").text + side.call("pack", query="a").text
        assert side.call("read", path=f"{name}.pdf").status_code == 404
        assert side.send("GET", f"/documents/{name}.pdf").status_code == 404
        assert len(side.found(kept, k=50)) == 30
    assert len(corpus.found(kept, k=50, corpus=[corpus.name, "folder"])) == 30
    assert corpus.send("DELETE", f"/documents/{name}.pdf").status_code == 404


def test_a_deleted_corpus_leaves_no_byte(server, replica, create, traces, wait_until):
    name, text = marker(10), marker(11)
    corpus = create(server, name)
    corpus.post({"path": "a.pdf", "base64": pdf(text)}, {"path": "b.md", "text": text})
    assert len(corpus.found(text, corpus=[name, "folder"])) == 2
    assert corpus.on(replica).send("DELETE").is_success
    assert traces(server.home, text) == traces(server.home, name) == []
    assert name not in server.get("/corpora").text
    wait_until(lambda: not list(server.home.glob(f"indexes/*{name}*")))


@pytest.fixture
def corpora():
    with contextlib.closing(Corpora({}, Library(Settings.load()))) as held:
        held.create("a", OPERATOR)
        # These tests look into files, so nothing may write but what they call.
        held.get(held.choose("a")).context().indexer.background.stop()
        yield held


def put(corpora, texts, name="a"):
    raws = [Raw(path=path, data=text.encode()) for path, text in texts.items()]
    uploading.put(Documents(corpora, name, OPERATOR), raws)


def cached_vectors(home):
    [file] = home.glob("vectors/*.sqlite")
    with contextlib.closing(sqlite3.connect(file)) as connection:
        return {vector for (vector,) in connection.execute("SELECT vector FROM vectors")}


def test_vectors_and_contexts_go_too(corpora, home, holders, monkeypatch, wait_until):
    def embedded():
        reindexing.start(corpus)
        wait_until(lambda: reindexing.progress(corpus).state != "running")
        assert (reindexing.progress(corpus).state, corpus.status().coverage.chunk_vectors) == ("done", 1)
        return cached_vectors(home)

    put(corpora, {"stays.md": "Parcels ship on Monday."})
    corpus = corpora.get(("a",))
    staying = embedded()
    put(corpora, {"goes.md": "A refund takes five days."})
    going = embedded() - staying
    put(corpora, {"goes.md": "A refund takes nine days."})
    going |= embedded() - staying
    written = marker(20)
    with serve_providers(monkeypatch, reply=lambda body: written if "refund" in str(body) else "Shipping."):
        corpus.index(vectors=False, context="anthropic:claude-sonnet-5")
    assert len(going) >= 2 and any("contexts" in place for place in holders(home, written))
    Documents(corpora, "a", OPERATOR).delete(["goes.md"])
    assert not holders(home, written)
    assert [place for vector in going for place in holders(home, vector[:64])] == []
    assert staying <= cached_vectors(home)


def test_a_slow_indexer_cannot_bring_a_document_back(corpora, home, traces):
    put(corpora, {"deleted.md": marker(30), "replaced.md": "old", "again.md": "here"})
    documents = Documents(corpora, "a", OPERATOR)
    source, context = documents.source, documents.context
    late = [context.indexer.parser.parse(source.raw(p), source.stamp(p)) for p in ("deleted.md", "replaced.md")]
    documents.delete(["deleted.md"])
    put(corpora, {"replaced.md": "new"})
    context.store.write(late, [], ["again.md"])
    assert {path: record.stamp for path, record in context.store.catalog().by_path.items()} == source.listing().stamps
    assert not traces(home, marker(30))


@pytest.mark.parametrize("tool", ["read", "outline"])
def test_a_slow_reader_leaves_no_extracted_text(corpora, home, holders, monkeypatch, tool):
    documents = Documents(corpora, "a", OPERATOR)
    raw = Raw(path="a.pdf", data=base64.b64decode(pdf(marker(35))))
    with documents.source.changing([raw.path]):
        documents.source.put([(Header.of(raw), raw.data)])
    call = documents.context.workers.call

    def overtaken(*arguments):
        documents.delete([raw.path])
        return call(*arguments)

    monkeypatch.setattr(documents.context.workers, "call", overtaken)
    with contextlib.suppress(NotFoundError):
        corpora.get(("a",)).call(tool, {"path": raw.path})
    assert not documents.source.has(raw.path) and not holders(home, marker(35))


def test_a_slow_query_leaves_no_vector(corpora, home, monkeypatch):
    put(corpora, {"goes.md": "".join(f"# Plan {n}\n\n{f'A refund takes {n} days. ' * 60}\n\n" for n in range(40))})
    documents = Documents(corpora, "a", OPERATOR)
    cache = documents.context.models.cache
    vectors = cache.vectors

    def overtaken(texts):
        documents.delete(["goes.md"])
        return vectors(texts)

    monkeypatch.setattr(cache, "vectors", overtaken)
    corpora.get(("a",)).search("how long until I get my refund", effort="balanced")
    assert not documents.source.has("goes.md") and not cached_vectors(home)


@pytest.mark.parametrize("whole", [False, True])
def test_vectors_go_though_an_indexer_drops_the_document_first(corpora, home, monkeypatch, whole):
    put(corpora, {"goes.md": "A refund takes five days."})
    corpus = corpora.get(("a",))
    corpus.index()
    assert cached_vectors(home)
    with corpora.library.open("a", corpus.source.folder.name) as other:
        # The last step of removing the originals.
        for module in ("indexers.sources.uploads", "service.library"):
            monkeypatch.setattr(f"daypack.{module}.sync_folder", lambda _: other.index(vectors=False))
        corpora.delete("a", OPERATOR) if whole else Documents(corpora, "a", OPERATOR).delete(["goes.md"])
    assert not cached_vectors(home)


@pytest.fixture
def span(corpora, monkeypatch):
    """The indexer of another replica's index over `a` and `b`."""
    monkeypatch.setattr("daypack.Corpus.start", lambda corpus: None)
    corpora.create("b", OPERATOR)
    with contextlib.closing(Corpora({}, corpora.library)) as other:
        yield other.get(other.choose(None)).context().indexer


def test_a_span_that_is_indexed_after_its_deletion_keeps_no_text(corpora, span, home, traces):
    put(corpora, {"x.md": marker(36)}, "b")
    corpora.delete("a", OPERATOR)
    span.refresh()
    Documents(corpora, "b", OPERATOR).delete(["x.md"])
    assert not traces(home, marker(36))


def test_a_span_embeds_no_version_that_has_been_replaced(corpora, span, home):
    put(corpora, {"x.md": "The first version."})
    span.refresh()
    put(corpora, {"x.md": "The second version."})
    span.vectors.fill()
    assert not cached_vectors(home)


def test_a_deletion_that_was_cut_short_is_finished_at_the_next_start(corpora, home, traces):
    put(corpora, {"a.md": marker(40), "b.md": marker(41)})
    source = Documents(corpora, "a", OPERATOR).source
    corpora.close()
    with pytest.raises(KeyboardInterrupt), source.changing(["a.md"]):
        source.remove(["a.md"])
        (source.folder / ".half.draft").write_text(marker(40))
        raise KeyboardInterrupt
    corpora.library.recover()
    assert not traces(home, marker(40)) and traces(home, marker(41))
    corpora.library.unlist("a")
    corpora.library.recover()
    assert not traces(home, marker(41))


def test_segments_of_every_size_are_cleared_and_keep_the_rest(corpora, home, traces):
    chance, live = random.Random(0), {}
    for turn in range(12):
        new = {f"{chance.randrange(25)}.md": marker(100 * turn + n) for n in range(chance.randrange(1, 7))}
        put(corpora, {path: f"{word} text.\n\n" * chance.randrange(1, 60) for path, word in new.items()})
        live |= new
        if turn % 3 == 2:
            Documents(corpora, "a", OPERATOR).delete([path := chance.choice(sorted(live))])
            assert not traces(home, live.pop(path))
    for path, word in live.items():
        assert {hit.path for hit in corpora.get(("a",)).search(word, effort="fast").hits} == {path}


def test_queries_go_on_while_another_replica_deletes(corpus, replica):
    corpus.put({"stays.md": "refund"} | {f"{n}.md": f"refund {n}" for n in range(6)})
    with ThreadPoolExecutor(1) as pool:
        deleting = pool.submit(lambda: [corpus.on(replica).send("DELETE", f"/documents/{n}.md") for n in range(6)])
        while not deleting.done():
            assert "stays.md" in corpus.found("refund")
    assert all(answer.is_success for answer in deleting.result())
    assert corpus.found("refund") == {"stays.md"}


def test_a_reindex_that_is_asked_for_as_the_last_one_ends_still_runs(make_corpus, monkeypatch, wait_until):
    corpus, release = make_corpus({}), reindexing.FileLock.release

    def slowly(lock, force=False):
        # As on a slow disk: the end is there to read while its writer still holds the lock.
        if lock.is_locked and reindexing._saved(corpus).state == "done":
            time.sleep(2 * reindexing._START_SECONDS)
        release(lock, force)

    monkeypatch.setattr(reindexing, "FileLock", type("Slow", (reindexing.FileLock,), {"release": slowly}))
    for _ in range(2):
        assert reindexing.start(corpus).state == "running"
        wait_until(lambda: reindexing.progress(corpus).state == "done")


def test_a_stored_corpus_is_not_reindexed(tmp_path, make_corpus):
    make_corpus({"a.md": "text"}, store=f"qdrant:{tmp_path}", name="theirs").index(vectors=False)
    with Corpus.open("stored:theirs", store=f"qdrant:{tmp_path}") as corpus, pytest.raises(RefusedError):
        reindexing.start(corpus)


def test_the_same_on_qdrant(tmp_path, make_folder):
    settings = Settings.load(store=f"qdrant:{tmp_path}", embedder=str(make_folder({})))
    with contextlib.closing(Corpora({}, Library(settings))) as corpora:
        for name in "ab":
            corpora.create(name, OPERATOR)
        put(corpora, {"stays.md": "refund", "goes.md": "old"})
        put(corpora, {"goes.md": "refund"})
        assert len(corpora.get(("a", "b")).search("refund", effort="fast").hits) == 2
        Documents(corpora, "a", OPERATOR).delete(["goes.md"])
        assert [hit.path for hit in corpora.get(("a", "b")).search("refund", effort="fast").hits] == ["a/stays.md"]
        assert corpora.is_ready()
        for name in "ab":
            corpora.delete(name, OPERATOR)
    with contextlib.closing(QdrantClient(path=str(tmp_path))) as client:
        assert client.get_collections().collections == []
