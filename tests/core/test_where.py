import os
from datetime import date

import pytest

from daypack.errors import InputError, NotFoundError

NOTES = {
    "a.md": "---\nstatus: final\ntags: [hr, pay]\nyear: 2023\ndue: 2024-06-30\n---\nThe policy on pay.\n",
    "b.md": "---\nstatus: Draft\ntags: [hr]\nyear: 2024\ndue: 2024-07-01\n---\nThe policy on leave.\n",
    "c.md": "---\nstatus: [broken\n---\nThe policy on desks.\n",
    "d.TXT": "The policy on parking.\n",
}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "abcd"),
        ({"status": "final"}, "a"),
        ({"status": "draft"}, "b"),
        ({"tags": "hr"}, "ab"),
        ({"tags": ["pay", "other"]}, "a"),
        ({"year": {"gte": 2024}}, "b"),
        ({"year": "2023"}, "a"),
        ({"due": {"lte": date(2024, 6, 30)}}, "a"),
        ({"tags": "hr", "due": {"gt": "2024-06-30"}}, "b"),
        ({"file_type": "txt"}, "d"),
        ({"modified": {"lt": "2020-01-01"}}, "c"),
    ],
)
def test_where_keeps_the_right_files(make_corpus, where, expected):
    corpus = make_corpus(NOTES)
    os.utime(corpus.root / "c.md", (1e9, 1e9))
    for found in (
        corpus.search("policy", where=where, effort="fast").hits,
        corpus.pack("policy", where=where).passages,
        corpus.grep("policy", where=where).matches,
    ):
        assert "".join(sorted({item.path[0] for item in found})) == expected


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"staus": "final"}, "file_type, modified, status, tags, year"),
        ({"a" * 100_000: 1}, "^no file has the field 'a{80}';"),
        ({"year": {"over": 3}}, "gt, gte, lt or lte"),
        ({"year": {"gt": "soon"}}, "a number or a date"),
    ],
)
def test_a_bad_filter_says_what_would_work(make_corpus, where, cause):
    with pytest.raises(InputError, match=cause):
        make_corpus(NOTES).search("policy", where=where)


def test_a_scope_binds_every_tool(make_corpus):
    corpus, scope = make_corpus(NOTES), {"status": "final"}
    calls = {
        "search": {"query": "policy"},
        "pack": {"query": "policy"},
        "list": {},
        "grep": {"pattern": "policy"},
        "outline": {},
    }
    for tool, arguments in calls.items():
        assert "b.md" not in corpus.show(tool, arguments, scope)[1]
    assert corpus.call("search", {"query": "policy", "where": {"status": "draft"}}, scope).hits == []
    assert corpus.call("search", {"query": "policy"}, {"status": "draft"}).hits == []
    assert "pay" in corpus.show("read", {"path": "a.md"}, scope)[1]
    for tool, arguments in (("read", {"path": "b.md"}), ("outline", {"path": "b.md"}), ("search", {"like": "b.md:1"})):
        with pytest.raises(NotFoundError):
            corpus.call(tool, arguments, scope)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"access": "none"}, ["a.md"]),
        ({"access": None}, ["b.md"]),
        ({"author": "Jos\u00e9"}, ["a.md"]),
        ({"version": "1.10"}, ["a.md"]),
        ({"owner": "ann"}, []),
    ],
)
def test_a_value_is_compared_as_it_was_written(make_corpus, where, expected):
    corpus = make_corpus({"a.md": "---\naccess: none\nauthor: Jose\u0301\nversion: 1.10\nowner:\n---\n", "b.md": "b"})
    assert [entry.path for entry in corpus.list(where=where).entries] == expected


def test_a_number_that_is_no_year_is_seconds_since_1970(make_corpus):
    corpus = make_corpus({"a.md": "tide"})
    found = [corpus.search("tide", effort="fast", where={"modified": {bound: 10**9}}).hits for bound in ("gte", "lte")]
    assert list(map(len, found)) == [1, 0]
