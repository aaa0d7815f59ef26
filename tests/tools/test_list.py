import os

import pytest

from daypack.errors import NotFoundError
from daypack.models.tokens import load_counter


def paths(result):
    return [entry.path for entry in result.entries]


def test_a_small_tree_is_shown_whole_with_sizes(make_corpus):
    text = "Ünïcode costs more: 価格\n" * 5
    corpus = make_corpus({"z.txt": text, "src/main/a.txt": "one two", "src/logo.bin": b"\0"})
    tokens = load_counter("o200k_base").count(text)
    for _ in ("never indexed", "indexed"):
        shown = corpus.show("list", {})[1]
        assert shown == f"3 files, {tokens + 2} tokens\nz.txt {tokens}\nsrc/\n logo.bin (no text)\nsrc/main/\n a.txt 2"
        corpus.index(vectors=False)


def test_sizes_of_a_large_unindexed_corpus_are_marked_as_guesses(make_corpus):
    result, text = make_corpus({"a.txt": "word " * 400_000}).show("list", {})
    assert result.estimate and text.startswith("1 file, ~500k tokens")


def test_a_large_tree_folds_and_loses_no_file(make_corpus):
    files = {f"vendor/lib{n % 4}/file{n}.txt": "x" for n in range(200)} | {"README.md": "x", "src/a.txt": "x"}
    corpus = make_corpus(files)
    for budget in (30, 100, 600, 5_000):
        result = corpus.list(budget=budget)
        assert result.next is None
        assert sum(entry.files or 1 for entry in result.entries) == result.files == 202
    assert paths(corpus.list(budget=100)) == ["README.md", "src/a.txt", *(f"vendor/lib{n}/" for n in range(4))]
    assert len(corpus.list("vendor/lib1/").entries) == 50


def test_globs_files_and_metadata(make_corpus):
    corpus = make_corpus(
        {"a.md": "---\ntags: [x]\n---\n", "d/b.md": "x", "d/c.txt": "x", "[id]/e.txt": "x", "d.txt": ""}
    )
    assert paths(corpus.list("*.md")) == ["a.md", "d/b.md"]
    assert paths(corpus.list("d", paths="*.txt")) == paths(corpus.list("d/c.txt")) == ["d/c.txt"]
    assert paths(corpus.list("[id]")) == ["[id]/e.txt"]
    assert paths(corpus.list(where={"tags": "x"})) == ["a.md"]
    assert paths(corpus.list("*.go")) == paths(make_corpus({}).list()) == []
    with pytest.raises(NotFoundError, match=r"d/b\.md"):
        corpus.list("b.md")


def test_the_detailed_form_says_what_was_skipped(make_corpus):
    corpus = make_corpus({"a.txt": "x\n", "two\nlines.txt": ""})
    os.mkfifo(corpus.root / "pipe")
    assert corpus.show("list", {})[1].split("\n") == ["2 files, 2 tokens, 1 skipped", "a.txt 2", '"two\\nlines.txt" 0']
    assert "a.txt 2, 1 line\npipe (not a regular file" in corpus.show("list", {"detailed": True})[1]
