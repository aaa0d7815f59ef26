"""`daypack eval QUESTIONS`. Exit status 1 means that a score is under its floor."""

import argparse
from functools import partial
from pathlib import Path

from daypack.api.cli import streams
from daypack.api.cli.options import add_json_option, add_source_options, open_corpus
from daypack.api.cli.progress import Progress
from daypack.errors import InputError, NotFoundError
from daypack.evaluation.beir import convert_beir_corpus, load_beir_questions
from daypack.evaluation.plot import recall_plot
from daypack.evaluation.questions import Question, load_questions
from daypack.evaluation.rendering import render_report, warnings
from daypack.evaluation.report import evaluate
from daypack.evaluation.scoring import Plan
from daypack.evaluation.variants import Variant, finite_number
from daypack.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, default = parser.add_argument, Plan()
    add("questions", type=Path, metavar="QUESTIONS", help="a JSON Lines file of labelled questions, or a BEIR folder")
    add("-k", type=_numbers, default=default.cutoffs, metavar="K,...", help="ranks to measure at (default: 10)")
    add(
        "--budgets",
        type=_numbers,
        default=default.budgets,
        metavar="TOKENS,...",
        help=f"budgets for evidence recall, or none (default: {','.join(map(str, default.budgets))})",
    )
    add("--by", choices=["hits", "files"], help="what is ranked (default: hits; files for a BEIR folder)")
    add("--effort", choices=["auto", "fast", "balanced", "thorough"], help="short for --set effort=...")
    add("--set", action="append", default=[], metavar="NAME=VALUE,...", help="settings for every column")
    add(
        "--compare",
        action="append",
        default=[],
        metavar="NAME=VALUE,...",
        help="a column with other settings: effort, mode, order, tokenizer, embedder, reranker, store, weights.NAME",
    )
    add(
        "--fail-under",
        action="append",
        default=[],
        metavar="MEASURE=SCORE",
        help="exit 1 if the first column is under this floor, as in ndcg@10=0.8 (repeatable)",
    )
    add("--worst", type=int, default=5, metavar="N", help="how many of the worst questions to show (default: 5)")
    add("--plot", type=Path, metavar="FILE.svg", help="draw evidence recall against budget")
    add("--as-is", action="store_true", help="score the index as it stands, without first writing every vector")
    add("--split", default="test", help="which judgements of a BEIR folder to use (default: test)")
    add("--limit", type=int, metavar="N", help="use only N questions, evenly spread")
    add_json_option(parser)
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    is_beir = args.questions.is_dir()
    plan = Plan(cutoffs=args.k, budgets=args.budgets, by=args.by or ("files" if is_beir else "hits"))
    # Sorted, so that of two floors for one measure the higher stands.
    variants, floors = _variants(args), dict(sorted(map(_floor, args.fail_under)))
    questions = load_beir_questions(args.questions, args.split) if is_beir else load_questions(args.questions)
    questions = _sample(questions, args.limit)
    if args.plot:
        _check_plot(args.plot, plan.measures(questions))
    source = args.source
    if is_beir and (source is None or Path(source).resolve() == args.questions.resolve()):
        source = convert_beir_corpus(args.questions, Settings.load().home)

    opener = partial(open_corpus, args, source=source)
    report = evaluate(
        opener,
        questions,
        variants,
        plan,
        floors=floors,
        questions_file=None if is_beir else args.questions,
        complete=not args.as_is,
        progress=Progress(),
    )
    if args.json:
        streams.write_json(report)
    else:
        streams.write(render_report(report, max(0, args.worst)))
    for warning in warnings(report):
        streams.note(warning)
    if args.plot:
        drawing = recall_plot(report.recall_by_budget(), subtitle=f"{args.questions.name}, source tags counted")
        args.plot.write_text(drawing, encoding="utf-8")
    for shortfall in report.shortfalls:
        streams.note(f"{shortfall.measure} is {shortfall.score:.4f}, under the floor of {shortfall.floor:g}")
    return 1 if report.shortfalls else 0


def _numbers(text: str) -> tuple[int, ...]:
    try:
        return () if text == "none" else tuple(sorted(set(map(int, text.split(",")))))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not whole numbers with commas between") from None


def _variants(args: argparse.Namespace) -> dict[str, Variant]:
    shared = ",".join([*args.set, *([f"effort={args.effort}"] if args.effort else [])])
    first = Variant().changed(shared) if shared else Variant()
    return {shared or "default": first} | {text: first.changed(text) for text in args.compare}


def _floor(text: str) -> tuple[str, float]:
    measure, equals, score = text.partition("=")
    if not equals or not 0 <= (floor := finite_number(score, measure)) <= 1:
        raise InputError(f"--fail-under {text!r} is not a measure and a score from 0 to 1; write it like ndcg@10=0.8")
    return measure.strip().lower(), floor


def _sample(questions: list[Question], limit: int | None) -> list[Question]:
    if limit is None or limit >= len(questions):
        return questions
    if limit < 1:
        raise InputError("--limit leaves no question; give 1 or more")
    return [questions[number * len(questions) // limit] for number in range(limit)]


def _check_plot(path: Path, measures: list[str]) -> None:
    """Before the run, which may take minutes."""
    if path.suffix.lower() != ".svg":
        raise InputError(f"the plot is an SVG picture; name it {path.stem}.svg")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give --plot a file's name")
    if not path.parent.is_dir():
        raise NotFoundError(f"there is no folder {path.parent} for the plot; create it")
    if not any(name.startswith("evidence@") for name in measures):
        raise InputError("there is no evidence recall to draw; label lines or excerpts, and give budgets")
