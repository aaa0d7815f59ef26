"""What the side-by-side benchmarks share: running a process, timing warm queries, and the table."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

DAYPACK = [sys.executable, "-m", "daypack"]
# Once models are on disk, no side should spend its time asking the hub about them.
OFFLINE = {"HF_HUB_OFFLINE": "1"}
# uv installs no bytecode. Unless the warm-up run may write it, every timed start compiles its libraries again.
_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
_SAMPLE_SECONDS = 0.05

Command = Sequence[str | Path]


class Finished(NamedTuple):
    to_output: float
    to_exit: float
    output: str


@contextlib.contextmanager
def _started(command: Command, environment: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, env=os.environ | _BYTECODE | environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        yield process
        nothing_found = process.wait() == 1 and list(command[: len(DAYPACK)]) == DAYPACK
        if process.returncode and not nothing_found:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} ended with {process.returncode}:\n{errors.read()[-2000:]}")


def run(command: Command, environment: dict[str, str]) -> Finished:
    began = time.perf_counter()
    with _started(command, environment) as process:
        first = process.stdout.read(1)
        to_output = time.perf_counter() - began
        output = first + process.stdout.read()
    return Finished(to_output, time.perf_counter() - began, output)


def peak_megabytes(command: Command, environment: dict[str, str]) -> float:
    """The peak of a process and its descendants together, with shared pages counted once (PSS, Linux only).

    Sampling takes processor time, so this is never a timed run.
    """
    import psutil

    peak = 0
    with _started(command, environment) as process:
        root = psutil.Process(process.pid)
        while process.returncode is None:
            total = 0
            for member in [root, *root.children(recursive=True)]:
                with contextlib.suppress(psutil.Error):
                    total += member.memory_full_info().pss
            peak = max(peak, total)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_SAMPLE_SECONDS)
    return peak / 1e6


def time_queries(ask: Callable[[str], Any], queries: Sequence[str]) -> tuple[float, list[Any]]:
    """The median seconds, and the answers. Each query is asked once, so that no cache of answers is timed."""
    ask("a first query that loads the models")
    seconds, answers = [], []
    for query in queries:
        began = time.perf_counter()
        answers.append(ask(query))
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), answers


def run_module(python: str, module: str, arguments: Command, environment: dict[str, str]) -> Finished:
    """One of these modules, in a peer's own interpreter."""
    return run([python, "-m", module, *arguments], {**environment, "PYTHONPATH": str(Path(__file__).parents[1])})


def last_json(finished: Finished) -> Any:
    return json.loads(finished.output.splitlines()[-1])


def empty_home(scratch: Path, warm_home: Path) -> dict[str, str]:
    """The environment for a Daypack that has built its models, and has no index and no vector."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    (home / "models").symlink_to(warm_home / "models")
    return {"DAYPACK_HOME": str(home), **OFFLINE}


def fetch_models(scratch: Path, home: Path) -> Path:
    """Have Daypack download and build both of its models. Returns the tiny folder that it searched."""
    tiny = scratch / "tiny"
    tiny.mkdir()
    for name, text in {"a.md": "The cat sleeps on the mat.", "b.md": "The cat eats.", "c.py": "cat = 1"}.items():
        (tiny / name).write_text(text + "\n")
    command = [*DAYPACK, "search", "where does the cat sleep", "-C", tiny, "--effort", "thorough", "--json"]
    result = last_json(run(command, {"DAYPACK_HOME": str(home)}))
    if not {"embeddings", "rerank"} <= set(result["stages"]):
        sys.exit(f"Daypack ran without its models, so its times would flatter it: {result['notes']}")
    return tiny


def print_header(peer: str) -> None:
    print(f"| Measure | Daypack | {peer} | {peer} / Daypack |\n|---|---|---|---|", flush=True)


def print_row(measure: str, ours: float, theirs: float, unit: str) -> None:
    """Times are given in seconds."""
    scale, places = {"s": (1, 2), "ms": (1000, 1), "MB": (1, 0)}[unit]
    figures = " | ".join(f"{value * scale:,.{places}f} {unit}" for value in (ours, theirs))
    print(f"| {measure} | {figures} | {theirs / ours:.2f}x |", flush=True)
