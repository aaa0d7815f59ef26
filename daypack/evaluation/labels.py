"""Labels checked against the corpus, so that a wrong label is not taken for a retrieval failure."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from daypack import limits
from daypack.errors import DaypackError, InputError
from daypack.evaluation.measures import evidence_recall, words
from daypack.evaluation.questions import Item, Question

if TYPE_CHECKING:
    from daypack.corpus import Corpus

# An excerpt with less of its words in the file than this comes from another file or version.
_LEAST_PRESENT = 0.5


class BadLabel(Struct, frozen=True):
    question: str
    path: str
    reason: str


def check_labels(corpus: Corpus, questions: Sequence[Question]) -> tuple[list[Question], list[BadLabel]]:
    """The questions with labelled lines filled in as excerpts, and the labels that no result can meet.

    A bad label stays and counts as a miss: a file that drops out of the corpus must lower the score.
    """
    # A source that cannot be read is not the labels' fault, so let it raise here.
    corpus.list()
    checked, bad, any_read = [], [], False
    for question in questions:
        items = []
        for item in question.relevant:
            try:
                item, problem = _checked(corpus, item)
                any_read = True
            except DaypackError as error:
                problem = str(error)
            items.append(item)
            if problem:
                bad.append(BadLabel(question.id, item.path, problem))
        checked.append(structs.replace(question, relevant=tuple(items)))
    if bad and not any_read:
        raise InputError(
            f"no label fits the corpus (question {bad[0].question}: {bad[0].reason}); "
            "mend the labels, or give -C the folder that their paths start from"
        )
    return checked, bad


def check_not_indexed(corpus: Corpus, questions: Path) -> None:
    """The file of questions matches every query and holds every excerpt. In a clone of its repository too."""
    for path in corpus.source.listing().stamps:
        if path.rpartition("/")[2] == questions.name and corpus.source.raw(path).data == questions.read_bytes():
            raise InputError(
                f"the corpus holds the questions, so they would be scored as answers; "
                f"move {path} out of it, list it in .daypackignore, or add --exclude {shlex.quote(path)}"
            )


def _checked(corpus: Corpus, item: Item) -> tuple[Item, str]:
    """The item as hits will spell it, and what is wrong with it. Raises if the corpus does not show its lines."""
    if item.start_line is None and (":" in item.path or "#" in item.path):
        item = _with_lines(corpus, item)
    last = item.end_line or (None if item.excerpt else 1)
    found = corpus.read(item.path, item.start_line, last, budget=limits.BUDGET)
    excerpt = item.excerpt or (found.text if item.start_line else None)
    problem = ""
    if item.excerpt and words(item.excerpt) and evidence_recall(found.text, [item.excerpt]) < _LEAST_PRESENT:
        problem = "the excerpt is not in " + (f"lines {item.start_line}-{last}" if item.start_line else "the file")
    if item.chunk is not None and (given := _given_chunks(corpus, found.path)) <= item.chunk:
        problem = f"it has {given} chunks, counted from 0" if given else "it was not given in chunks; label its lines"
    return structs.replace(item, path=found.path, excerpt=excerpt), problem


def _given_chunks(corpus: Corpus, path: str) -> int:
    record = corpus.context().select().catalog.by_path.get(path)
    return record.chunks if record and record.given else 0


def _with_lines(corpus: Corpus, item: Item) -> Item:
    """`a.py:10-40` and `a.py#run`, as `search` prints and `read` takes them, unless a file has that very name."""
    found = corpus.read(item.path, budget=limits.BUDGET)
    if not item.path.startswith((f"{found.path}:", f"{found.path}#")):
        return item
    # `read` goes on from a lone line, and a label means that one.
    last = found.start_line if item.path == f"{found.path}:{found.start_line}" else found.end_line
    return structs.replace(item, path=found.path, start_line=found.start_line, end_line=last)
