"""A key with a `where` reads a document while another request replaces it."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from daypack.errors import NotFoundError
from daypack.service import uploading
from daypack.service.corpora import Corpora
from daypack.service.documents import Documents
from daypack.service.keys import OPERATOR
from daypack.service.library import Library
from daypack.settings import Settings
from daypack.text.documents import Raw

PUBLIC = {"audience": "public"}
KEY = replace(OPERATOR, where=PUBLIC)


def tool(name, **arguments):
    return lambda corpora: corpora.get(("a",)).call(name, arguments, PUBLIC)


READERS = {
    "grep": tool("grep", pattern="plan"),
    "outline": tool("outline"),
    "read": tool("read", path="x.md"),
    "section": tool("read", path="x.md#Plan"),
    "list": tool("list", detailed=True),
    "get": lambda corpora: Documents(corpora, "a", KEY).get("x.md"),
    "page": lambda corpora: [kept.text for kept in Documents(corpora, "a", KEY).page([], "", True).documents],
}


@pytest.fixture
def corpora(monkeypatch):
    monkeypatch.setattr("daypack.Corpus.start", lambda corpus: None)
    with closing(Corpora({}, Library(Settings.load()))) as held:
        held.create("a", OPERATOR)
        yield held


def put(corpora, text, metadata):
    uploading.put(Documents(corpora, "a", OPERATOR), [Raw(path="x.md", data=text.encode(), metadata=metadata)])


def outcome(read, corpora):
    try:
        return read(corpora)
    except NotFoundError as error:
        return str(error)


@pytest.mark.parametrize("audience", ["public", "staff"])
@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_whenever_that_happens_the_key_gets_the_answer_from_before_or_after(corpora, monkeypatch, read, audience):
    source, looks_left = Documents(corpora, "a", OPERATOR).source, None

    def counting(look):
        def counted(*arguments):
            nonlocal looks_left
            if looks_left is not None and (looks_left := looks_left - 1) < 0:
                looks_left = None
                put(corpora, "# Plan\n\n## Layoffs\n\nThe plan is to close the depot.\n", {"audience": audience})
            return look(*arguments)

        return counted

    for method in ("listing", "header", "stored"):
        monkeypatch.setattr(source, method, counting(getattr(source, method)))
    for looks in range(100):
        put(corpora, "# Plan\n\nNo plan yet.\n", PUBLIC)
        before, looks_left = outcome(read, corpora), looks
        during = outcome(read, corpora)
        if looks_left is not None:
            break
        assert during in (before, outcome(read, corpora)), looks
    assert 2 < looks < 99
