import shutil
import sqlite3
from contextlib import closing

import pytest

from daypack import Corpus
from daypack.api.cli import main
from daypack.window.memory import Memory


def test_prune_frees_what_a_deleted_folder_left_and_nothing_else(make_corpus, home, capsys):
    kept = make_corpus({"a.txt": "The pump is checked weekly."})
    gone = make_corpus({f"{n}.txt": f"Valve {n} is replaced yearly." for n in range(60)})
    for corpus in (kept, gone):
        corpus.index()
        corpus.close()
    Memory().create("/memories/a.md", "Keep me.")
    shutil.rmtree(gone.root)
    vectors = next(home.glob("vectors/*.sqlite"))
    size = vectors.stat().st_size

    assert main(["prune"]) == 0
    assert capsys.readouterr().out.startswith("freed 0.")
    assert len(list(home.glob("indexes/*"))) == 1
    assert vectors.stat().st_size < size / 3
    with Corpus.open(kept.root) as corpus:
        assert corpus.status().coverage.chunk_vectors == 1

    assert main(["prune", "--days", "0"]) == 0
    assert list(home.glob("indexes/*")) == []
    assert "Keep me." in Memory().view("/memories/a.md")


@pytest.mark.parametrize("harm", ["garbled", "another format"])
def test_the_vectors_of_an_unreadable_index_stay_for_its_rebuild(make_corpus, home, capsys, harm):
    corpus = make_corpus({f"{n}.txt": f"Valve {n} is replaced yearly." for n in range(20)})
    corpus.index()
    corpus.close()
    (pointer,) = home.glob("indexes/*/format-*")
    if harm == "garbled":
        next(home.glob("indexes/*/*/tables.sqlite")).write_bytes(b"noise" * 2000)
    else:
        pointer.rename(pointer.with_name("format-0"))

    def cached():
        with closing(sqlite3.connect(next(home.glob("vectors/*.sqlite")))) as cache:
            return cache.execute("SELECT count(*) FROM vectors").fetchone()[0]

    before = cached()
    for _ in range(2):
        assert main(["prune"]) == 0
        assert str(pointer.parent) in capsys.readouterr().err
    assert cached() == before >= 20
    assert main(["prune", "--days", "0"]) == 0
    assert cached() == 0
