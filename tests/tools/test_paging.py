import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daypack.errors import InputError
from daypack.models.tokens import load_counter

LONG = "x = '" + "価格 🙂 <|endoftext|> " * 60 + "'\n"
FILES = {
    "a.py": "".join(f"def f{n}(x):\n    return x\n\n" for n in range(30)) + LONG + "\n\nx = 1",
    "d/guide.md": "".join(f"# Part {n}\n\nx marks it\n" for n in range(20)),
    **{f"{folder}{n}.log": "x\n" for folder in ("", "d/", "d.") for n in range(12)},
}


def matches(page):
    return [(match.path, match.line) for match in page.matches]


CALLS = [
    ("grep", {"pattern": "x"}, matches),
    ("grep", {"pattern": "x", "context": 2, "paths": "a.py"}, matches),
    ("grep", {"pattern": "x", "mode": "count"}, lambda page: page.files),
    ("read", {"path": "a.py"}, lambda page: list(page.text)),
    ("read", {"path": "a.py:80-92"}, lambda page: list(page.text)),
    ("outline", {}, lambda page: page.symbols),
    ("outline", {"path": "a.py"}, lambda page: page.symbols),
    ("list", {"path": "*"}, lambda page: page.entries),
]


@pytest.mark.parametrize(("tool", "arguments", "items"), CALLS)
def test_pages_fit_and_neither_repeat_nor_skip(make_corpus, tool, arguments, items):
    corpus = make_corpus(FILES)
    corpus.index(vectors=False)

    @settings(max_examples=8)
    @given(st.integers(1, 300), st.sampled_from(["o200k_base", "claude"]), st.booleans())
    def check(budget, tokenizer, detailed):
        asked = arguments | {"detailed": detailed}
        whole = items(corpus.call(tool, asked | {"budget": 100_000}))
        asked, seen = asked | {"budget": budget, "tokenizer": tokenizer}, []
        while asked:
            try:
                page, text = corpus.show(tool, asked)
            except InputError as error:
                assert budget < 130 and "pass at least" in str(error)
                return
            assert load_counter(tokenizer).count(text) <= budget
            assert items(page)
            seen += items(page)
            if asked := page.next:
                assert json.loads(text.rpartition("; next: ")[2]) == asked
                assert tool in ("read", "outline") or page.more == len(whole) - len(seen)
        assert seen == whole

    check()


def test_a_crowded_top_level_is_paged(make_corpus):
    corpus = make_corpus(FILES)
    asked, seen = {"budget": 60}, []
    while asked:
        page = corpus.list(**asked)
        asked, seen = page.next, seen + [entry.path for entry in page.entries]
    assert seen == ["d/", *sorted(path for path in FILES if "/" not in path)]


def test_the_budget_that_an_error_names_is_enough(make_corpus):
    corpus = make_corpus(FILES)
    with pytest.raises(InputError) as error:
        corpus.read("a.py", budget=3)
    assert corpus.read("a.py", budget=int(str(error.value).split()[-1])).text


def test_an_edit_to_an_earlier_page_does_not_shift_the_next(make_corpus):
    corpus = make_corpus({f"{n:02}.log": "x" for n in range(40)})
    first = corpus.grep("x", budget=100)
    (corpus.root / "00.log").unlink()
    assert corpus.grep(**first.next).matches[0].path == f"{len(first.matches):02}.log"
