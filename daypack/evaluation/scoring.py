"""Asking a corpus every question under one choice of settings."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from daypack import limits
from daypack.errors import InputError, LimitError
from daypack.evaluation import measures
from daypack.evaluation.questions import Question
from daypack.evaluation.variants import Variant
from daypack.text.hits import Coverage, Match

if TYPE_CHECKING:
    from daypack.corpus import Corpus

_AT_K = {"ndcg": measures.ndcg, "recall": measures.recall, "mrr": measures.reciprocal_rank}
# To rank k files, ask for this many hits for each.
_HITS_A_FILE = 5


class Plan(Struct, frozen=True, kw_only=True):
    """What to measure."""

    cutoffs: tuple[int, ...] = (10,)
    budgets: tuple[int, ...] = (250, 500, 1000, 2000)
    by: Literal["hits", "files"] = "hits"

    def __post_init__(self) -> None:
        if not self.cutoffs or not all(1 <= k <= limits.K for k in self.cutoffs):
            raise InputError(f"k must be from 1 to {limits.K:,}; give one or several, as in -k 5,10")
        if not all(1 <= budget <= limits.BUDGET for budget in self.budgets):
            raise InputError(f"a budget must be from 1 to {limits.BUDGET:,}; give several, as in --budgets 500,2000")

    def measures(self, questions: Sequence[Question]) -> list[str]:
        """The names of the measures that these questions' labels allow."""
        budgets = self.budgets if any(map(_has_evidence, questions)) else ()
        return [f"{name}@{k}" for name in _AT_K for k in self.cutoffs] + [f"evidence@{each}" for each in budgets]


class Returned(Struct, frozen=True):
    path: str
    start_line: int
    end_line: int
    section: str
    relevant: bool


class Answer(Struct, frozen=True, kw_only=True):
    """How one question fared."""

    id: str
    scores: dict[str, float]
    match: Match
    hits: list[Returned]


class Latency(Struct, frozen=True):
    median_ms: float
    p95_ms: float


class Run(Struct, frozen=True, kw_only=True):
    """How all questions fared under one variant."""

    name: str
    settings: Variant
    # Evidence recall is averaged over the questions that have lines or excerpts.
    means: dict[str, float]
    latency: dict[str, Latency]
    coverage: Coverage
    notes: list[str]
    answers: list[Answer]


def score_questions(
    corpus: Corpus,
    questions: Sequence[Question],
    plan: Plan,
    variant: Variant,
    name: str,
    progress: Callable[[str, int, int], None],
) -> Run:
    asker = _Asker(corpus, plan, variant)
    # Loads the models, which is no part of a query's latency. Not a scored question, whose work might be cached.
    corpus.search("what is this about", effort=variant.effort or "auto")
    answers = []
    for question in questions:
        try:
            answers.append(asker.ask(question))
        except (InputError, LimitError) as error:
            raise type(error)(f"question {question.id}: {error}") from None
        progress(f"Scoring {name}", len(answers), len(questions))
    return Run(
        name=name,
        settings=variant,
        means={measure: statistics.fmean(scores_of(answers, measure)) for measure in plan.measures(questions)},
        latency={tool: _latency(seconds) for tool, seconds in asker.seconds.items() if seconds},
        coverage=corpus.status().coverage,
        notes=list(asker.notes),
        answers=answers,
    )


def scores_of(answers: Sequence[Answer], measure: str) -> list[float]:
    return [answer.scores[measure] for answer in answers if measure in answer.scores]


class _Asker:
    def __init__(self, corpus: Corpus, plan: Plan, variant: Variant) -> None:
        self._corpus, self._plan, self._variant = corpus, plan, variant
        self.seconds: dict[str, list[float]] = {"search": [], "pack": []}
        self.notes: dict[str, None] = {}

    def ask(self, question: Question) -> Answer:
        deepest, by_files = max(self._plan.cutoffs), self._plan.by == "files"
        k = min(limits.K, _HITS_A_FILE * deepest) if by_files else deepest
        began = time.perf_counter()
        result = self._corpus.search(question.query, k=k, effort=self._variant.effort or "auto")
        self.seconds["search"].append(time.perf_counter() - began)
        self.notes.update(dict.fromkeys(result.notes))
        hits = (measures.first_per_file(result.hits) if by_files else result.hits)[:deepest]
        scores = {
            f"{name}@{cutoff}": measure(hits, question.relevant, cutoff)
            for name, measure in _AT_K.items()
            for cutoff in self._plan.cutoffs
        }
        earning = set(measures.first_ranks(hits, question.relevant))
        returned = [
            Returned(hit.path, hit.start_line, hit.end_line, hit.section, rank in earning)
            for rank, hit in enumerate(hits, 1)
        ]
        return Answer(id=question.id, scores=scores | dict(self._evidence(question)), match=result.match, hits=returned)

    def _evidence(self, question: Question) -> Iterator[tuple[str, float]]:
        excerpts = _excerpts(question)
        options = {name: getattr(self._variant, name) for name in ("effort", "mode", "order", "tokenizer")}
        for budget in self._plan.budgets if _has_evidence(question) else ():
            began = time.perf_counter()
            block = self._corpus.pack(question.query, budget=budget, question=False, **options).context
            self.seconds["pack"].append(time.perf_counter() - began)
            yield f"evidence@{budget}", measures.evidence_recall(block, excerpts)


def _excerpts(question: Question) -> list[str]:
    return [item.excerpt for item in question.relevant if item.excerpt]


def _has_evidence(question: Question) -> bool:
    """Lines of a missing file have no excerpt, and must still count as a miss."""
    return any(item.excerpt or item.start_line for item in question.relevant)


def _latency(seconds: list[float]) -> Latency:
    p95 = sorted(seconds)[int(0.95 * len(seconds))]
    return Latency(round(1000 * statistics.median(seconds), 2), round(1000 * p95, 2))
