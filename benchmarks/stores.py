"""Quality on Qdrant beside the embedded store, on the same questions.

python -m benchmarks.stores SET... [--store URL] [--effort fast balanced] [--limit N]

A SET is a folder with `queries.jsonl`, and `corpus/` or `documents.jsonl`. Without --store, Qdrant runs in local mode
in a temporary folder. Texts that DAYPACK_HOME's vector cache lacks are embedded first, which takes minutes.
The exit status is 1 if Qdrant is behind by more than 0.01 on any measure.
"""

import argparse
import secrets
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from daypack import Corpus
from daypack.evaluation import measures
from daypack.evaluation.questions import Question, load_questions
from daypack.settings import Settings

TOLERANCE = 0.01
MEASURES = {"NDCG@10": measures.ndcg, "Recall@10": measures.recall}


def score(corpus: Corpus, questions: list[Question], effort: str) -> list[float]:
    answers = [(corpus.search(question.query, effort=effort).hits, question.relevant) for question in questions]
    return [fmean(measure(hits, relevant, 10) for hits, relevant in answers) for measure in MEASURES.values()]


def compare(folder: Path, home: Path, store: str, efforts: list[str], limit: int | None) -> float:
    """Prints a row for each effort, and returns Qdrant's largest shortfall."""
    source = folder / "corpus" if (folder / "corpus").is_dir() else folder / "documents.jsonl"
    questions = [question for question in load_questions(folder / "queries.jsonl") if question.relevant][:limit]
    worst = 0.0
    with ExitStack() as stack:
        embedded = stack.enter_context(Corpus.open(source, home=home, store="embedded"))
        name = f"benchmark-{secrets.token_hex(4)}"
        qdrant = stack.enter_context(Corpus.open(source, home=home, store=store, name=name))
        stack.callback(qdrant.drop)
        for corpus in (embedded, qdrant):
            corpus.index(vectors=efforts != ["fast"])
        for effort in efforts:
            pairs = list(zip(score(embedded, questions, effort), score(qdrant, questions, effort), strict=True))
            cells = " | ".join(f"{ours:.3f} | {theirs:.3f} | {theirs - ours:+.3f}" for ours, theirs in pairs)
            print(f"| {folder.name} | {len(questions)} | {effort} | {cells} |", flush=True)
            worst = max(worst, *(ours - theirs for ours, theirs in pairs))
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--store", metavar="URL")
    parser.add_argument("--effort", nargs="+", default=["balanced"])
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N questions of each set")
    args = parser.parse_args()
    columns = [
        "Set",
        "Questions",
        "Effort",
        *(c for name in MEASURES for c in (f"{name} embedded", "Qdrant", "Change")),
    ]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    with tempfile.TemporaryDirectory() as folder:
        # Both indexes are new, and share the user's models and vector cache.
        home, store = Path(folder), args.store or f"qdrant:{folder}/qdrant"
        for cache in ("models", "vectors"):
            (kept := Settings.load().home / cache).mkdir(parents=True, exist_ok=True)
            (home / cache).symlink_to(kept)
        worst = max(compare(each, home, store, args.effort, args.limit) for each in args.sets)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
