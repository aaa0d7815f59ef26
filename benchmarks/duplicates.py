"""What copies cost: evidence recall on a labelled set, alone and with every document present again and again.

python -m benchmarks.duplicates SET [--effort fast] [--budget 1000]

SET is a folder with `corpus/` (text files) and `queries.jsonl` (with excerpts). Any effort but `fast` first embeds
the copies, which takes minutes.
"""

import argparse
import tempfile
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from daypack import Corpus
from daypack.evaluation.measures import evidence_recall
from daypack.evaluation.questions import Question, load_questions

_HEADER = "# Archived copy\n\nExported from the old wiki on 3 March 2021. Ask the records team before you edit it.\n\n"


def reformatted(text: str) -> str:
    lines = (textwrap.fill(line, 80, break_long_words=False, break_on_hyphens=False) for line in text.split("\n"))
    return "\n".join(lines)


Copies = Mapping[str, Callable[[str], str]]
EXACT: Copies = {"exact": str}
ALTERED: Copies = {"reformatted": reformatted, "changed-header": lambda text: _HEADER + text}
CASES: Mapping[str, Copies] = {
    "none": {},
    "exact": EXACT,
    "reformatted and changed header": ALTERED,
    "exact, reformatted and changed header": {**EXACT, **ALTERED},
}


def write_corpus(source: Path, target: Path, copies: Copies) -> None:
    for path in sorted(source.rglob("*")):
        if path.is_file():
            text = path.read_text(encoding="utf-8")
            for folder, copy in {"original": str, **copies}.items():
                written = target / folder / path.relative_to(source)
                written.parent.mkdir(parents=True, exist_ok=True)
                written.write_text(copy(text), encoding="utf-8")


def recall(source: Path, copies: Copies, questions: Sequence[Question], effort: str, budget: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(source, Path(folder), copies)
        with Corpus.open(folder) as corpus:
            corpus.index(vectors=effort != "fast")
            return 100 * fmean(
                evidence_recall(
                    corpus.pack(question.query, budget=budget, effort=effort, mode="retrieve", question=False).context,
                    [item.excerpt for item in question.relevant if item.excerpt],
                )
                for question in questions
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--effort", default="fast")
    parser.add_argument("--budget", type=int, default=1000)
    args = parser.parse_args()
    questions = load_questions(args.set / "queries.jsonl")

    print(f"| Copies of each document | Evidence recall at {args.budget:,} tokens | Change |\n|---|---|---|")
    alone = None
    for name, copies in CASES.items():
        score = recall(args.set / "corpus", copies, questions, args.effort, args.budget)
        alone = score if alone is None else alone
        print(f"| {name} | {score:.1f} | {score - alone:+.1f} |", flush=True)


if __name__ == "__main__":
    main()
