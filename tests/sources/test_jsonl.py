import json

import pytest

from daypack import Corpus
from daypack.errors import InputError, RefusedError

DOCUMENTS = [
    {"path": "a.md", "text": "Grüße\u2028zwei", "metadata": {"year": 2024}},
    {"path": "./notes/b.pdf", "chunks": ["one ", "two"]},
]


def lines(documents):
    return "".join(json.dumps(document, ensure_ascii=False) + "\n\n" for document in documents)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_whole_and_cut_documents(source, tmp_path, encoding, end):
    (tmp_path / "docs.jsonl").write_text(lines(DOCUMENTS), encoding=encoding, newline=end)
    documents = source(tmp_path / "docs.jsonl")
    whole, cut = map(documents.raw, documents.listing().stamps)
    assert (whole.data.decode(), whole.metadata, whole.chunks) == ("Grüße\u2028zwei", {"year": 2024}, None)
    assert (cut.path, cut.data, cut.chunks, cut.is_text) == ("notes/b.pdf", b"one two", ("one ", "two"), True)


@pytest.mark.parametrize("change", [{"chunks": ["one", " two"]}, {"metadata": {"a": 1}}])
def test_only_the_changed_document_gets_a_new_stamp(source, tmp_path, change):
    file = tmp_path / "docs.jsonl"
    file.write_text(lines(DOCUMENTS))
    documents = source(file)
    before = documents.listing()
    assert documents.listing() is before
    file.write_text(lines([DOCUMENTS[1] | change, DOCUMENTS[0]]))
    assert [path for path, stamp in before.stamps.items() if documents.stamp(path) != stamp] == ["notes/b.pdf"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{broken", "line 3"),
        ("[1]", "line 3"),
        ('{"text": "x"}', "line 3.*path"),
        ('{"path": "b"}', "line 3.*either"),
        ('{"path": "b", "text": "x", "chunks": []}', "line 3.*either"),
        ('{"path": "../b", "text": "x"}', "line 3.*outside"),
        ('{"path": "./a", "text": "x"}', "lines 1 and 3"),
        ('{"path": "b", "text": "x", "metadata": {"a": ' + "[" * 200 + "]" * 200 + "}}", "line 3.*nested"),
        ('{"path": "b", "text": "x", "metadata": {"a": ' + "[" * 100_000, "line 3"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named(source, tmp_path, line, message):
    (tmp_path / "docs.jsonl").write_text('{"path": "a", "text": "x"}\n\n' + line)
    with pytest.raises(InputError, match=message):
        source(tmp_path / "docs.jsonl").listing()


def test_the_policy_holds_for_documents(source, tmp_path):
    (tmp_path / "docs.jsonl").write_text(lines({"path": path, "text": "x"} for path in ("a.md", "b.py", ".env")))
    documents = source(tmp_path / "docs.jsonl", exclude=("*.py",))
    assert (set(documents.listing().stamps), set(documents.listing().skipped)) == ({"a.md"}, {".env"})
    with pytest.raises(RefusedError, match="--allow-secrets"):
        documents.raw(".env")


def test_a_number_that_cannot_be_stored_is_named_by_its_line(make_folder):
    root = make_folder({"d.jsonl": '{"path": "a", "text": "x", "metadata": {"card": 89014103211118510720}}'})
    with Corpus.open(root / "d.jsonl") as corpus, pytest.raises(InputError, match=r"line 1.*64 bits"):
        corpus.status()
