"""Daypack beside the usual stack (`benchmarks.baseline`): time to the first answer, and a warm query.

Each SET is a folder and its labelled questions. The first answer is timed on the code.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks import peers
from daypack import Corpus
from daypack.evaluation.measures import ndcg
from daypack.evaluation.questions import Question, load_questions
from daypack.text.hits import Hit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="has sentence-transformers, qdrant-client and rank-bm25")
    parser.add_argument("--code", nargs=2, type=Path, required=True, metavar=("FOLDER", "QUESTIONS"))
    parser.add_argument("--prose", nargs=2, type=Path, metavar=("FOLDER", "QUESTIONS"))
    parser.add_argument("--home", type=Path, help="a DAYPACK_HOME whose cached vectors the warm rows may use")
    parser.add_argument("--runs", type=int, default=1, help="first answers to take the median of")
    parser.add_argument("--queries", type=int, default=20, help="warm queries a set")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        home = (args.home or scratch / "home").absolute()
        tiny = peers.fetch_models(scratch, home)
        peers.run_module(args.python, "benchmarks.baseline", ["pack", tiny, "cat"], {})

        peers.print_header("Usual stack")
        folder, query = args.code[0], load_questions(args.code[1])[0].query
        ours, theirs = [], []
        for _ in range(args.runs):
            ours.append(peers.run([*peers.DAYPACK, "pack", query, "-C", folder], peers.empty_home(scratch, home)))
            theirs.append(peers.run_module(args.python, "benchmarks.baseline", ["pack", folder, query], peers.OFFLINE))
        medians = (statistics.median(run.to_output for run in runs) for runs in (ours, theirs))
        peers.print_row("Process start to first packed answer, never indexed", *medians, "s")

        for kind, (folder, file) in {"code": args.code, **({"prose": args.prose} if args.prose else {})}.items():
            questions = load_questions(file)
            warm_rows(kind, folder, questions[:: max(1, len(questions) // args.queries)][: args.queries], home, args)


def warm_rows(kind: str, folder: Path, questions: list[Question], home: Path, args: argparse.Namespace) -> None:
    queries = [question.query for question in questions]
    finished = peers.run_module(args.python, "benchmarks.baseline", ["time", folder, "--", *queries], peers.OFFLINE)
    their_seconds, chunks = peers.last_json(finished)
    their_hits = [[Hit(**chunk, score=0, section="", metadata={}) for chunk in answer] for answer in chunks]
    with Corpus.open(folder, home=home) as corpus:
        corpus.index()
        our_seconds, our_hits = peers.time_queries(lambda query: corpus.search(query).hits, queries)
    peers.print_row(f"Warm search, {kind}, default effort, median of {len(queries)}", our_seconds, their_seconds, "ms")
    ours, theirs = (
        statistics.fmean(ndcg(hits, question.relevant) for hits, question in zip(side, questions, strict=True))
        for side in (our_hits, their_hits)
    )
    print(f"| NDCG@10 of those answers | {ours:.3f} | {theirs:.3f} | |", flush=True)


if __name__ == "__main__":
    main()
