"""Arguments as agents really send them."""

import pytest

from daypack import Corpus
from daypack.api.cli import main
from daypack.errors import RefusedError

FILES = {
    "src/fee.py": "def fee():\n    pass\n",
    "tests/test_fee.py": "fee()\n",
    "src/tests/more.py": "fee()\n",
    ".env": "fee",
}


def matching(corpus, paths):
    return [file.path for file in corpus.grep("fee", paths=paths, mode="files").files]


def test_an_absolute_path_inside_the_folder_means_that_file(make_corpus, capsys):
    corpus = make_corpus(FILES)
    root = corpus.root.resolve()
    assert corpus.read(f"{root}/src/fee.py#fee") == corpus.read("src/fee.py#fee")
    assert corpus.list(root) == corpus.list() and corpus.outline(root / "src") == corpus.outline("src")
    like = [corpus.search(like=place, effort="fast") for place in (f"{root}/src/fee.py:1", "src/fee.py:1")]
    assert like[0].hits == like[1].hits != []
    assert matching(corpus, [root]) == matching(corpus, None)
    assert matching(corpus, [f"!{root}/tests"]) == ["src/fee.py", "src/tests/more.py"]
    assert main(["grep", "fee", f"{root}/tests", "-l", "-C", str(root)]) == 0
    assert capsys.readouterr().out == "tests/test_fee.py\n"
    for hidden in (f"{root}/.env", f"{root}/../other", f"{root}2/src/fee.py", f"{root}//etc/passwd"):
        with pytest.raises(RefusedError):
            corpus.read(hidden)


def test_across_corpora_a_glob_applies_in_each_unless_it_names_one(make_corpus):
    a, b = make_corpus(FILES), make_corpus(FILES)
    with Corpus.join({"a": a, "b": b}) as both:
        assert matching(both, "tests/**") == matching(both, "./tests") == ["a/tests/test_fee.py", "b/tests/test_fee.py"]
        assert matching(both, ["{a,b}/src", "!{src,docs}/tests"]) == ["a/src/fee.py", "b/src/fee.py"]
        assert matching(both, ["b", "!src/tests", "!b/tests"]) == ["b/src/fee.py"]
        assert matching(both, b.root.resolve() / "tests") == ["b/tests/test_fee.py"]
        assert both.read(b.root.resolve() / "src/fee.py").path == "b/src/fee.py"


@pytest.mark.parametrize("glob", ["src/*.py", "src/**", "*.py", "{src,tests}/*.py", "./tests/*", "!src/**"])
def test_across_corpora_a_glob_as_lists_path_applies_in_each(make_corpus, glob):
    a, b = make_corpus(FILES), make_corpus(FILES)
    alone = {entry.path for entry in a.list(glob).entries}
    with Corpus.join({"a": a, "b": b}) as both:
        assert {entry.path for entry in both.list(glob).entries} == {f"{n}/{path}" for n in "ab" for path in alone}
        assert alone and [entry.path for entry in both.list("b/src/*.py").entries] == ["b/src/fee.py"]


@pytest.mark.parametrize("line", ["2", 2.0])
def test_a_number_may_come_as_text_or_with_a_point(make_corpus, line):
    assert make_corpus(FILES).read("src/fee.py", line).text == "    pass\n"
