"""A whole evaluation: every variant scored on the same questions, compared with the first, and held to floors."""

# What only a type checker imports stays in quotes, or `inspect.signature` would fail on it.
# ruff: noqa: UP037

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from daypack.errors import InputError
from daypack.evaluation.intervals import Difference, paired_difference
from daypack.evaluation.labels import BadLabel, check_labels, check_not_indexed
from daypack.evaluation.questions import Question
from daypack.evaluation.scoring import Plan, Run, score_questions, scores_of
from daypack.evaluation.variants import Variant

if TYPE_CHECKING:
    from daypack.corpus import Corpus


class Shortfall(Struct, frozen=True):
    measure: str
    score: float
    floor: float


class Report(Struct, frozen=True, kw_only=True):
    plan: Plan
    questions: list[Question]
    runs: list[Run]
    # For each run after the first, by name: each measure's difference from the first.
    differences: dict[str, dict[str, Difference]]
    # The floors that the first run is under.
    shortfalls: list[Shortfall]
    bad_labels: list[BadLabel]
    # The ids of questions with no relevant item, which no measure here can score.
    unlabelled: list[str]

    def recall_by_budget(self) -> dict[str, dict[int, float]]:
        """The series for `recall_plot`."""
        return {
            run.name: {each: run.means[name] for each in self.plan.budgets if (name := f"evidence@{each}") in run.means}
            for run in self.runs
        }


def evaluate(
    open_corpus: Callable[..., "Corpus"],
    questions: Sequence[Question],
    variants: Mapping[str, Variant] | None = None,
    plan: Plan | None = None,
    *,
    floors: Mapping[str, float] | None = None,
    questions_file: Path | None = None,
    complete: bool = True,
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None,
) -> Report:
    """`open_corpus` is `Corpus.open` with its source filled in. `complete` writes every vector before scoring.

    A corpus that holds `questions_file` is refused.
    """
    variants, plan, floors = variants or {"default": Variant()}, plan or Plan(), floors or {}
    labelled = [question for question in questions if question.relevant]
    if not labelled:
        raise InputError("no question has a relevant item; label at least one with a path")
    known = plan.measures(labelled)
    for measure in floors.keys() - known:
        raise InputError(f"{measure} is not measured in this run; put the floor on one of {', '.join(known)}")

    runs = []
    with ExitStack() as stack:
        # Opening is cheap, and shows a misspelt setting before any long work.
        corpora = [stack.enter_context(open_corpus(**variant.corpus_options())) for variant in variants.values()]
        if questions_file:
            check_not_indexed(corpora[0], questions_file)
        labelled, bad_labels = check_labels(corpora[0], labelled)
        for corpus, (name, variant) in zip(corpora, variants.items(), strict=True):
            corpus.index(vectors=complete and variant.effort != "fast")
            runs.append(score_questions(corpus, labelled, plan, variant, name, progress))
            corpus.close()

    first, *others = runs
    return Report(
        plan=plan,
        questions=labelled,
        runs=runs,
        differences={run.name: _differences(first, run) for run in others},
        shortfalls=[
            Shortfall(name, first.means[name], floor) for name, floor in floors.items() if first.means[name] < floor
        ],
        bad_labels=bad_labels,
        unlabelled=[question.id for question in questions if not question.relevant],
    )


def _differences(first: Run, other: Run) -> dict[str, Difference]:
    return {
        name: paired_difference(scores_of(first.answers, name), scores_of(other.answers, name)) for name in first.means
    }
