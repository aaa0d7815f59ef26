import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daypack.evaluation import measures
from daypack.evaluation.intervals import paired_difference
from daypack.evaluation.questions import Item
from daypack.text.hits import Hit

paths = st.sampled_from("abcdefghijkl")


def hit(path, start=1, end=1, chunk=None):
    return Hit(path=path, start_line=start, end_line=end, text="", score=0, section="", metadata={}, chunk=chunk)


@given(
    st.lists(paths, min_size=1, max_size=20),
    st.dictionaries(paths, st.integers(1, 3), min_size=1),
    st.integers(1, 12),
    st.booleans(),
)
def test_measures_agree_with_ir_measures(ranking, grades, k, by_files):
    # To the reference, a file's second hit is an unjudged document, or is not there at all.
    documents = [path if path not in ranking[:place] else f"again{place}" for place, path in enumerate(ranking)]
    hits, relevant = list(map(hit, ranking)), [Item(path, grade=grade) for path, grade in grades.items()]
    if by_files:
        documents, hits = list(dict.fromkeys(ranking)), measures.first_per_file(hits)
    run = {"q": {document: 100.0 - place for place, document in enumerate(documents)}}
    ours = {
        ir_measures.nDCG @ k: measures.ndcg(hits, relevant, k),
        ir_measures.R @ k: measures.recall(hits, relevant, k),
        ir_measures.RR @ k: measures.reciprocal_rank(hits, relevant, k),
    }
    assert ours == pytest.approx(ir_measures.calc_aggregate(list(ours), {"q": grades}, run))


def test_a_hit_covers_by_overlap_or_by_chunk():
    lines = Item("a", 10, 12)
    spans = [(1, 9), (1, 10), (12, 20), (13, 20)]
    assert [measures.covers(hit("a", *span), lines) for span in spans] == [False, True, True, False]
    assert not measures.covers(hit("b", 10, 12), lines)
    assert [measures.covers(hit("a", chunk=chunk), Item("a", chunk=0)) for chunk in (0, 1, None)] == [
        True,
        False,
        False,
    ]


def test_one_hit_over_two_items_is_no_better_than_ideal():
    assert measures.ndcg([hit("a", 1, 9)], [Item("a", 1, 2), Item("a", 5, 6)]) == 1


@pytest.mark.parametrize(
    ("block", "excerpts", "expected"),
    [
        ("<x>One, two;\nTHREE four five six</x>", ["one two three four five six seven eight"], 6 / 8),
        ("one two three four five ... x six seven eight", ["one two three four five six seven eight"], 0),
        ("the fee is waived", ["fee is", "fee is due"], 2 / 5),
        ("", ["anything"], 0),
    ],
)
def test_evidence_recall_counts_words_in_runs(block, excerpts, expected):
    assert measures.evidence_recall(block, excerpts) == pytest.approx(expected)


def test_the_interval_is_paired_and_close_to_students():
    from scipy import stats

    baseline = [number % 10 / 10 for number in range(100)]
    other = [score + (0.05 if number % 3 else -0.04) for number, score in enumerate(baseline)]
    difference = paired_difference(baseline, other)
    expected = stats.ttest_rel(other, baseline).confidence_interval()
    assert (difference.low, difference.high) == pytest.approx(expected, abs=0.001)
    assert difference.clear and not paired_difference(baseline, baseline[::-1]).clear
    assert paired_difference([0, 0], [1, 1]).low is None
