import os

import pytest

from daypack.errors import NotFoundError, RefusedError


def views(corpus):
    """What each of the four tools says is defined, and where."""
    grepped = [(match.path, match.line, match.section) for match in corpus.grep("^def", paths="*.py").matches]
    assert grepped == [(item.path, item.start_line, item.name) for item in corpus.outline().symbols]
    assert [path for path, _, _ in grepped] == [entry.path for entry in corpus.list("*.py").entries]
    assert all(corpus.read(f"{path}#{name}").start_line == line for path, line, name in grepped)
    return grepped


@pytest.mark.parametrize("indexed", [False, True])
def test_every_change_shows_in_the_very_next_call(make_corpus, indexed):
    corpus = make_corpus({"a.py": "def one(): pass\n\n"})
    root = corpus.root
    if indexed:
        corpus.index(vectors=False)
    assert views(corpus) == [("a.py", 1, "one")]

    before = (root / "a.py").stat()
    (root / "a.py").write_text("\ndef two(): pass\n")
    os.utime(root / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert views(corpus) == [("a.py", 2, "two")]

    (root / "new").mkdir()
    (root / "a.py").rename(root / "new/b.py")
    assert views(corpus) == [("new/b.py", 2, "two")]
    with pytest.raises(NotFoundError):
        corpus.read("a.py")

    (root / ".gitignore").write_text("new\n")
    with pytest.raises(RefusedError):
        corpus.read("new/b.py")
    assert views(corpus) == []
