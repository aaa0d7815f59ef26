import pytest

from daypack.errors import NotFoundError, UnreadableError

FILES = {
    "src/cart.py": "class Cart:\n    def add(self, item: str):\n        pass\n\n\ndef empty():\n    pass\n",
    "src/guide.md": "# Guide\n## Prices\n### Tax\nNone.\n",
    "src/logo.bin": b"\0",
    "top.txt": "",
}


def test_a_file_before_and_after_indexing(make_corpus):
    corpus = make_corpus(FILES)
    for _ in range(2):
        assert corpus.show("outline", {"path": "src/cart.py"})[1] == "src/cart.py\n Cart 1-3\n  add 2-3\n empty 6-7"
        corpus.index(vectors=False)
    assert "def add(self, item: str)" in corpus.show("outline", {"path": "src/cart.py", "detailed": True})[1]


def test_a_folder_shows_top_levels_unless_detailed(make_corpus):
    corpus = make_corpus(FILES)

    def names(**arguments):
        return [symbol.name for symbol in corpus.outline(**arguments).symbols]

    assert names(path="src") == names() == ["Cart", "empty", "Guide", "Prices"]
    assert names(path="src/", paths="*.md", detailed=True) == ["Guide", "Prices", "Tax"]
    assert names(path="top.txt") == []


def test_mistakes(make_corpus):
    corpus = make_corpus(FILES)
    with pytest.raises(NotFoundError, match=r"src/cart\.py"):
        corpus.outline("cart.py")
    with pytest.raises(UnreadableError, match=r"logo\.bin.*binary"):
        corpus.outline("src/logo.bin")
