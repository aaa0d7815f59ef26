import inspect

import numpy as np
import pytest

import daypack
from daypack import window
from daypack.api.citations import search_results
from daypack.errors import InputError
from daypack.evaluation.report import evaluate

FILLER = [{"path": f"other/{n}.md", "text": f"Desk {n} stands by window {n * 7}. " * 20} for n in range(8)]
ANSWER = {"path": "terms.md", "text": "Refunds are paid within 30 days.", "start_line": 41, "page": 3, "score": 0.2}


def test_the_best_passage_is_packed_with_its_own_lines():
    result = daypack.pack("How soon are refunds paid?", [*FILLER, ANSWER], budget=80)
    assert result.tokens <= 80
    assert result.stages == ["words", "embeddings", "rerank"]
    best = max(result.passages, key=lambda passage: passage.score)
    assert (best.path, best.start_line, best.page, best.text) == ("terms.md", 41, 3, ANSWER["text"])
    assert {drop.path for drop in result.dropped} | {p.path for p in result.passages} >= {p["path"] for p in FILLER}


def test_passages_of_one_file_stay_apart():
    second = {"path": "terms.md", "text": "Refunds need a receipt.", "start_line": 90}
    for mode in ("auto", "retrieve"):
        result = daypack.pack("refunds", [second, ANSWER], mode=mode, effort="fast")
        assert [(p.start_line, p.end_line) for p in result.passages] == [(41, 41), (90, 90)]


def test_a_copy_is_dropped_even_when_all_would_fit():
    result = daypack.pack("refunds", [ANSWER, {**ANSWER, "path": "copy.md"}], effort="fast")
    assert len(result.passages) == 1
    assert "duplicate" in result.dropped[0].reason


def test_hits_are_passages_too(make_corpus):
    hits = make_corpus({"a.md": "\n\nRefunds are paid within 30 days.\n"}).search("refunds", effort="fast").hits
    assert [(hit.path, hit.start_line) for hit in daypack.rank("refunds", hits, effort="fast")] == [("a.md", 3)]


@pytest.mark.parametrize("passages", [[{"text": "no path"}], ["bare text"], "text", None])
def test_a_malformed_passage_is_named(passages):
    with pytest.raises(InputError, match="passages"):
        daypack.pack("refunds", passages)


def test_the_package_exports_only_its_public_names():
    assert sorted(daypack.__all__) == ["AsyncCorpus", "Corpus", "DaypackError", "pack", "rank"]
    assert all(getattr(daypack, name) for name in daypack.__all__)


def test_public_signatures_can_be_inspected():
    exported = [getattr(package, name) for package in (daypack, window) for name in package.__all__]
    methods = [method for each in exported for _, method in inspect.getmembers(each, inspect.isfunction)]
    for function in filter(inspect.isfunction, [*exported, *methods, search_results, evaluate]):
        inspect.signature(function)


def test_a_passage_keeps_its_cell_and_the_lines_it_was_extracted_from(make_corpus):
    page = make_corpus({"a.html": "\n<p>Refunds\nare\npaid.</p>\n"}).search("refunds", effort="fast").hits[0]
    cell = {"path": "b.ipynb", "text": "refunds = 3", "cell": 4, "metadata": None}
    first, second = daypack.pack("refunds", [page, cell], effort="fast").passages
    assert (first.start_line, first.end_line, first.extracted, second.cell) == (2, 4, True, 4)


def test_passages_need_no_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "file"))
    # Otherwise Python would look for another folder.
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "file"))
    result = daypack.pack("How soon are refunds paid?", [*FILLER, ANSWER], budget=80, effort="fast")
    assert (ANSWER["text"] in result.context, result.notes) == (True, [])


def test_having_no_passages_is_not_blamed_on_ignore_rules():
    assert daypack.pack("refunds", [], effort="fast").notes == ["no passage was given"]
    assert daypack.pack("refunds", [ANSWER], paths="*.py", effort="fast").notes == ["no passage passes the filters"]


def test_values_from_a_data_frame_are_taken():
    passage = {**ANSWER, "start_line": np.int64(41), "metadata": {"rank": np.float32(0.5)}}
    (hit,) = daypack.pack("refunds", [passage], effort="fast").passages
    assert (hit.start_line, hit.metadata) == (41, {"rank": 0.5})
