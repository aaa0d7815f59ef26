"""Every tool's time through the library, HTTP, MCP and the command line, with grep beside ripgrep.

python -m benchmarks.interfaces FOLDER... [--effort fast] [--runs 15] [--pattern REGEX] [--query TEXT]

Times are medians of warm calls, each with its freshness check. The command line's include the start of its process, and
so do ripgrep's. At `fast` only words are indexed and the servers are given no model; any other effort embeds everything
first, which takes minutes. The grep is in `count` mode, so that every tool reads every file.
"""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import httpx
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from daypack import Corpus

COMMAND = [sys.executable, "-m", "daypack"]

Caller = Callable[[str, dict[str, Any]], object]


def milliseconds(action: Callable[[], object], runs: int) -> float:
    action()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def calls_for(corpus: Corpus, args: argparse.Namespace) -> dict[str, tuple[str, dict[str, Any]]]:
    """`read` and `outline` get a largish file: the one at the 90th percentile of size."""
    files = [entry for entry in corpus.list("**", budget=2_000_000).entries if not entry.skipped]
    path = sorted(files, key=lambda entry: entry.tokens)[len(files) * 9 // 10].path
    asked = {"query": args.query, "effort": args.effort}
    return {
        "`search`": ("search", asked),
        "`search`, `like`": ("search", {"like": f"{path}:40", "effort": args.effort}),
        "`pack`": ("pack", asked),
        # MCP lowers this to what its clients take.
        "`pack`, budget 100,000": ("pack", {**asked, "budget": 100_000, "mode": "retrieve"}),
        "`list`": ("list", {}),
        "`grep`": ("grep", {"pattern": args.pattern, "mode": "count"}),
        "`read`": ("read", {"path": path}),
        "`outline`": ("outline", {"path": path}),
    }


@contextlib.contextmanager
def over_http(folder: str, environment: dict[str, str]) -> Iterator[tuple[str, Caller]]:
    line = [*COMMAND, "serve", folder, "--port", "0"]
    with subprocess.Popen(line, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline()
            if not (url := re.search(r"http://\S+", said)):
                sys.exit(said)
            with httpx.Client(base_url=url[0], timeout=120, trust_env=False) as client:
                yield url[0], lambda tool, given: client.post(f"/{tool}", json=given).raise_for_status().json()
        finally:
            server.terminate()


@contextlib.contextmanager
def over_mcp(server: str | StdioServerParameters) -> Iterator[Caller]:
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        portal.call(client.list_tools)

        def call(tool: str, given: dict[str, Any]) -> None:
            if (result := portal.call(client.call_tool, tool, given)).is_error:
                raise RuntimeError(result.content)

        yield call


def run(line: list[str], environment: dict[str, str] | None = None) -> None:
    if (done := subprocess.run(line, env=environment, capture_output=True, check=False)).returncode > 1:
        raise RuntimeError(done.stderr)


def environment_for(home: str, effort: str) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name != "DAYPACK_API_KEY"}
    environment["DAYPACK_HOME"] = home
    if effort == "fast":
        # Or the servers would embed in the background while they are timed.
        environment |= {"HF_HOME": os.path.join(home, "no-models"), "HF_HUB_OFFLINE": "1"}
    return environment


def report(folder: str, home: str, args: argparse.Namespace) -> None:
    environment = environment_for(home, args.effort)
    columns: dict[str, list[float]] = {}

    def measure(interface: str, caller: Caller, runs: int = args.runs) -> None:
        columns[interface] = [milliseconds(partial(caller, *call), runs) for call in calls.values()]

    def command(tool: str, given: dict[str, Any]) -> None:
        words = [value if key in ("query", "pattern", "path") else f"--{key}={value}" for key, value in given.items()]
        run([*COMMAND, tool, *words, "-C", folder], environment)

    with Corpus.open(folder, home=home) as corpus:
        status = corpus.index(vectors=args.effort != "fast")
        calls = calls_for(corpus, args)
        measure("Library", corpus.call)
    with over_http(folder, environment) as (url, post), over_mcp(f"{url}/mcp") as call:
        measure("HTTP", post)
        measure("MCP, HTTP", call)
    began = time.perf_counter()
    with over_mcp(
        StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", folder], env=environment)
    ) as call:
        handshake = time.perf_counter() - began
        measure("MCP, stdio", call)
    measure("Command line", command, max(1, args.runs // 5))

    print(f"\n{status.files:,} files, {status.tokens:,} tokens, effort {args.effort}; median milliseconds\n")
    print(f"| {os.path.basename(folder)} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for tool, times in zip(calls, zip(*columns.values(), strict=True), strict=True):
        print(f"| {tool} | {' | '.join(f'{each:.1f}' for each in times)} |")
    print(f"\nProcess start to MCP handshake and tool list: {handshake:.2f} s.")
    if shutil.which("rg"):
        line = ["rg", "--count", "--hidden", "--no-require-git", "--glob=!.git", "-e", args.pattern, folder]
        theirs = milliseconds(partial(run, line), args.runs)
        ours = columns["MCP, stdio"][list(calls).index("`grep`")]
        print(f"ripgrep: {theirs:.1f} ms; `grep` over MCP on stdio takes {ours / theirs:.1f} times as long.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--effort", default="fast")
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--pattern", default=r"def \w+_timeout")
    parser.add_argument("--query", default="how is a request retried after a timeout")
    args = parser.parse_args()
    for folder in args.folders:
        with tempfile.TemporaryDirectory() as home:
            report(os.path.abspath(folder), home, args)


if __name__ == "__main__":
    main()
