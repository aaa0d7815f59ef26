import shutil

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
