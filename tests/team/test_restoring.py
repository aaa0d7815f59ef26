"""Files under DAYPACK_HOME vanish and return beneath a running server. Nothing indexes in the background here."""

import os
import shutil
import subprocess
from contextlib import closing

import pytest

from daypack import Corpus
from daypack.errors import UnavailableError
from daypack.indexers.pruning import prune
from daypack.service import calls, reindexing, uploading
from daypack.service.corpora import Corpora
from daypack.service.documents import Documents
from daypack.service.keys import OPERATOR
from daypack.service.library import Library
from daypack.settings import Settings
from daypack.text.documents import Raw


@pytest.fixture(autouse=True)
def no_background(monkeypatch):
    monkeypatch.setattr("daypack.Corpus.start", lambda corpus: None)
    monkeypatch.setattr("daypack.limits.FIRST_LAYER_SECONDS", 240)


@pytest.fixture
def replicas():
    with closing(Corpora({}, Library(Settings.load()))) as one, closing(Corpora({}, one.library)) as other:
        for name in "ab":
            one.create(name, OPERATOR)
            put(one, name, "x.md")
        yield one, other


@pytest.fixture
def reindex(wait_until):
    def run(corpora):
        reindexing.start(corpus := corpora.get(("a",)))
        return wait_until(lambda: (end := reindexing.progress(corpus)).state != "running" and end)

    return run


def put(corpora, name, path):
    uploading.put(Documents(corpora, name, OPERATOR), [Raw(path=path, data=b"A refund takes five days.")])


def found(corpora, name="a"):
    hits = calls.call(corpora, OPERATOR, "search", {"corpus": name, "query": "refund", "effort": "fast"}).hits
    return {hit.path for hit in hits}


def test_a_corpus_whose_folder_is_missing_says_so_and_keeps_its_index(replicas, tmp_path):
    one, _ = replicas
    corpus = one.get(("a",))
    shutil.move(corpus.source.folder, tmp_path / "away")
    for corpora in replicas:
        for call in (found, lambda c: put(c, "a", "y.md"), lambda c: Documents(c, "a", OPERATOR).get("x.md")):
            with pytest.raises(UnavailableError, match=f"uploads/{corpus.source.folder.name}.*restore"):
                call(corpora)
        assert found(corpora, "b") == {"x.md"} and corpora.is_ready()
    assert list(corpus.context().store.catalog().by_path) == ["x.md"]
    shutil.move(tmp_path / "away", corpus.source.folder)
    assert found(one) == {"x.md"}
    shutil.rmtree(corpus.source.folder)
    one.delete("a", OPERATOR)
    assert one.names == ("b",)


def test_a_corpus_that_another_replica_deletes_during_a_call_is_not_called_missing(replicas):
    one, other = replicas
    source = Documents(one, "a", OPERATOR).source
    other.delete("a", OPERATOR)
    assert source.listing().stamps == {}


def test_a_reindex_shows_every_replica_what_was_restored(replicas, reindex):
    one, other = replicas
    [file] = one.get(("a",)).source.folder.glob("*.doc")
    backup = file.read_bytes()
    Documents(one, "a", OPERATOR).delete(["x.md"])
    assert found(one) == found(other) == set()
    file.write_bytes(backup)
    assert reindex(one).state == "done"
    assert found(other) == found(one) == {"x.md"}
    file.write_bytes(backup[:-2])
    assert reindex(one).state == "done"
    assert [each.path for each in other.get(("a",)).status().skipped] == ["x.md"]


def commit(origin, path):
    (origin / path).write_text("A refund takes five days.")
    for command in ("init -q", "add .", "-c user.name=Test -c user.email=test@example.invalid commit -qm more"):
        subprocess.run(["git", *command.split()], cwd=origin, check=True)


@pytest.fixture
def origin(make_folder):
    commit(root := make_folder({}), "x.md")
    return root


@pytest.fixture
def served(origin):
    with closing(Corpora({"a": Corpus.open(origin.as_uri())})) as corpora:
        assert found(corpora) == {"x.md"}
        yield corpora


def test_a_reindex_fetches_and_says_when_it_cannot(served, origin, reindex, tmp_path):
    commit(origin, "y.md")
    assert reindex(served).state == "done"
    assert found(served) == {"x.md", "y.md"}
    shutil.move(origin, tmp_path / "away")
    end = reindex(served)
    assert end.state == "failed" and "cannot fetch" in end.error
    assert found(served) == {"x.md", "y.md"}


def test_prune_counts_from_a_servers_last_call(served, home):
    [clone], [index] = home.glob("clones/*/"), home.glob("indexes/*/")

    def age_and_prune(meanwhile):
        for path in (clone / ".git", *clone.glob(".git/*"), index, *index.glob("*")):
            os.utime(path, (1e9, 1e9))
        meanwhile()
        prune(Settings.load())
        return clone.exists(), index.exists()

    for _ in range(2):
        assert age_and_prune(lambda: found(served)) == (True, True)
        assert age_and_prune(lambda: None) == (False, False)
        assert "refund" in calls.call(served, OPERATOR, "read", {"path": "x.md"}).text
        assert found(served) == {"x.md"}
