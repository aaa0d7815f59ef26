"""Daypack beside semble, on a copy of a folder of Python: command line, warm queries, an edit, and memory.

Beside each effort stands Daypack's quality on the labelled questions. semble's is not measured.
A stand-in for semble's model (--model) is fair for speed and says nothing of its quality.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from os import environ
from pathlib import Path
from typing import Any

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client

from benchmarks import peers
from daypack import Corpus
from daypack.evaluation.measures import ndcg
from daypack.evaluation.questions import load_questions

LABELLED = Path(__file__).parent / "labels" / "stdlib.jsonl"
# For Python's standard library, beside those questions. --questions replaces both.
QUERIES = [
    "how are HTTP redirects followed",
    "parse command line options into a namespace",
    "rotate a log file when it grows too large",
    "create a temporary directory and clean it up",
    "ThreadPoolExecutor",
    "decode a JSON string with escapes",
    "cancel a task after a timeout",
    "read the central directory of a zip archive",
    "least recently used cache",
    "split a URL into scheme, host and path",
    "copytree",
    "compare two sequences and produce a diff",
    "round a decimal to a fixed exponent",
    "fold long email headers",
    "generate __init__ for a dataclass",
    "guess the delimiter of a CSV file",
    "wait for a child process and collect its output",
    "parse_qsl",
    "check whether an IP address is in a network",
    "discover test modules in a directory",
]
# semble's server looks for changes no sooner than this many times its last build's duration.
SEMBLE_COOLDOWN = 3
GIVE_UP_SECONDS = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", type=Path, required=True, help="an interpreter that has semble[mcp]")
    parser.add_argument("--model", help="a folder with a model2vec model to use in place of semble's own")
    parser.add_argument("--home", type=Path, help="a DAYPACK_HOME whose cached vectors the indexed rows may use")
    parser.add_argument("--words-only", action="store_true", help="do not write vectors before the indexed rows")
    parser.add_argument("--questions", type=Path, help="take the queries from this file")
    parser.add_argument("--runs", type=int, default=1, help="never-indexed runs to take the median of")
    parser.add_argument("--repeats", type=int, default=5, help="indexed commands, and edits, to take the median of")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(args, Path(scratch).resolve())
        peers.print_header("semble")
        race.never_indexed()
        coverage = race.indexed()
        race.edited()
    model = "a stand-in" if args.model else "its own"
    print(f"\nDaypack's index in the indexed rows: {coverage}. semble's model: {model}.")


class Race:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch = args, scratch
        self.folder = shutil.copytree(args.folder, scratch / "copy" / args.folder.resolve().name)
        self.questions = load_questions(args.questions or LABELLED)
        self.queries = [question.query for question in self.questions] + ([] if args.questions else QUERIES)
        self.home = (args.home or scratch / "home").absolute()
        self.semble = args.python.with_name("semble")
        self.our_environment = {"DAYPACK_HOME": str(self.home), **peers.OFFLINE}
        self.their_environment = {"SEMBLE_MODEL_NAME": args.model} if args.model else {}
        tiny = peers.fetch_models(scratch, self.home)
        peers.run([self.semble, "search", "cat", tiny], self.empty_cache())
        self.their_environment |= peers.OFFLINE

    def empty_cache(self) -> dict[str, str]:
        """From here on semble uses a new cache folder."""
        self.their_environment["SEMBLE_CACHE_LOCATION"] = tempfile.mkdtemp(dir=self.scratch)
        return self.their_environment

    def ours(self, query: str, effort: str = "auto") -> peers.Command:
        return [*peers.DAYPACK, "search", query, "-C", self.folder, "-k", "10", "--effort", effort]

    def theirs(self, query: str) -> peers.Command:
        return [self.semble, "search", query, self.folder, "-k", "10"]

    def never_indexed(self) -> None:
        query, ours, theirs = self.queries[0], [], []
        for _ in range(self.args.runs):
            ours.append(peers.run(self.ours(query), peers.empty_home(self.scratch, self.home)).to_exit)
            theirs.append(peers.run(self.theirs(query), self.empty_cache()).to_exit)
        peers.print_row("Command line, never indexed, default effort", *map(statistics.median, (ours, theirs)), "s")
        our_peak = peers.peak_megabytes(self.ours(query), peers.empty_home(self.scratch, self.home))
        their_peak = peers.peak_megabytes(self.theirs(query), self.empty_cache())
        peers.print_row("Peak memory to that answer, all processes (PSS)", our_peak, their_peak, "MB")

    def indexed(self) -> object:
        def median_seconds(commands: list[peers.Command], environment: dict[str, str]) -> float:
            return statistics.median(peers.run(command, environment).to_exit for command in commands)

        with Corpus.open(self.folder, home=self.home) as corpus:
            coverage = corpus.index(vectors=not self.args.words_only).coverage
        few = self.queries[-self.args.repeats :]
        theirs = median_seconds([self.theirs(query) for query in few], self.their_environment)
        for effort, name in {"fast": "`--effort fast`", "auto": "default effort"}.items():
            ours = median_seconds([self.ours(query, effort) for query in few], self.our_environment)
            peers.print_row(f"Command line, indexed, {name}", ours, theirs, "s")

        arguments = [self.folder, *self.queries]
        finished = peers.run_module(self.args.python, "benchmarks.semble_peer_warm", arguments, self.their_environment)
        for effort in ("fast", "balanced", "auto", "thorough"):
            # A process of its own, as semble has, so that no effort finds its words analysed by the one before.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                ours, answers = process.submit(warm_queries, self.folder, self.home, effort, self.queries).result()
            quality = statistics.mean(ndcg(hits, q.relevant) for q, hits in zip(self.questions, answers, strict=False))
            measure = f"Warm query in process, `{effort}`, median (NDCG@10 {quality:.3f})"
            peers.print_row(measure, ours, peers.last_json(finished), "ms")
        return coverage

    def edited(self) -> None:
        """Both over MCP on standard input and output. semble goes first, while its index matches the files."""
        command, their_arguments = [self.semble], {"repo": str(self.folder), "max_snippet_lines": 100}
        theirs = anyio.run(self.edits, command, self.their_environment, their_arguments, SEMBLE_COOLDOWN)
        ours = anyio.run(self.edits, [*peers.DAYPACK, "mcp", self.folder], self.our_environment, {"effort": "fast"}, 0)
        peers.print_row("One file edited, to an answer that shows it, `fast`", ours, theirs, "ms")

    async def edits(
        self, command: peers.Command, environment: dict[str, str], arguments: dict[str, Any], cooldown: int
    ) -> float:
        files = sorted(self.folder.rglob("*.py"), key=lambda file: file.stat().st_size)
        file, (program, *rest) = files[len(files) // 2], map(str, command)
        server = StdioServerParameters(command=program, args=rest, env=environ | environment)
        with (self.scratch / "server.log").open("w") as log:
            async with stdio_client(server, errlog=log) as streams, ClientSession(*streams) as session:
                await session.initialize()
                began = time.perf_counter()
                await session.call_tool("search", {"query": self.queries[0], **arguments})
                seconds = [time.perf_counter() - began]
                for _ in range(self.args.repeats):
                    # Waiting out the cooldown, untimed, gives semble its best case.
                    await anyio.sleep(1 + cooldown * seconds[-1])
                    seconds.append(await edit_to_answer(session, file, arguments))
        return statistics.median(seconds[1:])


def warm_queries(folder: Path, home: Path, effort: str, queries: list[str]) -> tuple[float, list[Any]]:
    with Corpus.open(folder, home=home) as corpus:
        return peers.time_queries(lambda query: corpus.search(query, effort=effort).hits, queries)


async def edit_to_answer(session: ClientSession, file: Path, arguments: dict[str, Any]) -> float:
    # An answer may repeat the query, so the proof is a word that only the file has.
    name, proof = f"quokka_{time.time_ns()}", f"proof_{time.time_ns()}"
    with file.open("a") as source:
        source.write(f"\n\ndef {name}({proof}):\n    return {proof}\n")
    began = time.perf_counter()
    while time.perf_counter() - began < GIVE_UP_SECONDS:
        result = await session.call_tool("search", {"query": name, **arguments})
        if result.is_error:
            sys.exit(f"search failed: {result.content[0].text}")
        if proof in result.content[0].text:
            return time.perf_counter() - began
    sys.exit(f"no answer showed the edit to {file}")


if __name__ == "__main__":
    main()
