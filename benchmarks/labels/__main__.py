"""The share of labelled lines of code that a packed block holds.

python -m benchmarks.labels STDLIB [--effort fast]

STDLIB is the `lib/python3.11` folder of Python 3.11.7, whose lines the labels name.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from daypack import Corpus
from daypack.evaluation.questions import Question, load_questions
from daypack.text.hits import Hit

PACKAGES = ("asyncio", "concurrent", "email", "http", "json", "logging", "urllib")
BUDGETS = (500, 1000, 2000, 4000)


def labelled_lines(question: Question, root: Path) -> set[tuple[str, int]]:
    """Blank lines carry no evidence, so they do not count."""
    return {
        (item.path, number)
        for item in question.relevant
        for number, line in enumerate((root / item.path).read_text(encoding="utf-8").split("\n"), 1)
        if (item.start_line or 1) <= number <= (item.end_line or number) and line.strip()
    }


def share_held(lines: set[tuple[str, int]], passages: Sequence[Hit]) -> float:
    held = {(hit.path, number) for hit in passages for number in range(hit.start_line, hit.end_line + 1)}
    return len(lines & held) / len(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stdlib", type=Path)
    parser.add_argument("--effort", default="fast")
    args = parser.parse_args()
    root = args.stdlib
    questions = load_questions(Path(__file__).with_name("stdlib.jsonl"))
    labels = [labelled_lines(question, root) for question in questions]

    print("| Budget | Labelled lines held | Odd questions (tuning) | Even (held out) | Questions with every line |")
    print("|---|---|---|---|---|")
    with Corpus.open(root, include=[f"/{package}/**/*.py" for package in PACKAGES]) as corpus:
        corpus.index(vectors=args.effort != "fast")
        for budget in BUDGETS:
            shares = [
                share_held(
                    lines, corpus.pack(question.query, budget=budget, effort=args.effort, question=False).passages
                )
                for question, lines in zip(questions, labels, strict=True)
            ]
            means = " | ".join(f"{fmean(part):.1%}" for part in (shares, shares[::2], shares[1::2]))
            print(f"| {budget:,} | {means} | {shares.count(1)} of {len(shares)} |", flush=True)


if __name__ == "__main__":
    main()
