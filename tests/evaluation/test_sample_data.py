from functools import partial
from pathlib import Path

import pytest

from daypack import Corpus
from daypack.evaluation.questions import load_questions
from daypack.evaluation.rendering import render_report
from daypack.evaluation.report import evaluate
from daypack.evaluation.scoring import Plan
from daypack.evaluation.variants import Variant

DATA = Path(__file__).parents[2] / "data"
QUESTIONS = load_questions(DATA / "questions.jsonl")
# About two questions' worth under the scores with the tests' small embedder. Raise them as the scores rise.
FLOORS = {
    "fast": {"ndcg@10": 0.49, "recall@10": 0.8, "evidence@1000": 0.7},
    "auto": {"ndcg@10": 0.75, "recall@10": 0.87, "evidence@1000": 0.81},
}


def test_every_excerpt_stands_on_its_lines():
    for item in (item for question in QUESTIONS for item in question.relevant):
        lines = (DATA / "kb" / item.path).read_text().splitlines()
        assert item.excerpt in "\n".join(lines[item.start_line - 1 : item.end_line]), item


@pytest.mark.parametrize("effort", FLOORS)
def test_quality_stays_above_the_floor(effort):
    variants = {effort: Variant(effort=effort)}
    report = evaluate(
        partial(Corpus.open, DATA / "kb"), QUESTIONS, variants, Plan(budgets=(1000,)), floors=FLOORS[effort]
    )
    assert not report.bad_labels
    assert not report.shortfalls, render_report(report)
