"""Many clients against one server on loopback while it re-indexes: errors, memory, /health, and each effort's rate.

    python -m benchmarks.load [FOLDER] [--questions FILE] [--clients 32] [--seconds 60]

FOLDER is uploaded to a server of the benchmark's own. The time is split evenly among the efforts, since under a mix
every effort would show the queue of the slowest. Throughout, a re-index is started again whenever it ends, and one
document a second is replaced. The clients share the machine with the server; /health is timed from another process.
"""

import argparse
import asyncio
import itertools
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil

from daypack.settings import Settings

EFFORTS = ("fast", "balanced", "thorough", "auto")
_DATA = Path(__file__).parent.parent / "data"
_PATIENCE = 120


@dataclass
class Phase:
    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    refused: int = 0
    megabytes: list[float] = field(default_factory=list)


@contextmanager
def server() -> Iterator[tuple[str, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder:
        home, log = Path(folder, "home"), Path(folder, "log")
        home.mkdir()
        if (built := Settings.load().home / "models").is_dir():
            (home / "models").symlink_to(built)
        kept = {name: value for name, value in os.environ.items() if name not in ("DAYPACK_API_KEY", "DAYPACK_STORE")}
        with log.open("w") as sink:
            line = [sys.executable, "-m", "daypack", "serve", "--port", "0"]
            process = subprocess.Popen(line, stderr=sink, env=kept | {"DAYPACK_HOME": str(home)})
        try:
            deadline = time.monotonic() + _PATIENCE
            while not (url := re.search(r"http://\S+:\d+", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"the server did not start: {log.read_text()}")
                time.sleep(0.1)
            yield url[0], psutil.Process(process.pid)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()


def prepare(url: str, folder: Path, query: str) -> int:
    """Upload the folder and load the models. Returns the number of chunks."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    with httpx.Client(base_url=url, timeout=_PATIENCE, trust_env=False) as client:
        client.put("/corpora/load").raise_for_status()
        for first in range(0, len(files), 200):
            parts = [("files", (p.relative_to(folder).as_posix(), p.read_bytes())) for p in files[first : first + 200]]
            client.post("/corpora/load/documents", files=parts).raise_for_status()
        client.post("/search", json={"query": query, "effort": "thorough"}).raise_for_status()
        return int(client.get("/status").json()["chunks"])


def time_health(url: str, begin: Any, end: Any, results: Any) -> None:
    latencies = []
    with httpx.Client(base_url=url, timeout=_PATIENCE, trust_env=False) as client:
        client.get("/health")
        begin.set()
        while not end.wait(0.1):
            began = time.perf_counter()
            client.get("/health").raise_for_status()
            latencies.append(time.perf_counter() - began)
    results.put(latencies)


class Load:
    def __init__(self, url: str, queries: list[str]) -> None:
        self.url, self.queries = url, itertools.cycle(queries)
        self.phase, self.errors, self.writes = Phase(), Counter[str](), Counter[str]()

    def connect(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(base_url=self.url, timeout=_PATIENCE, trust_env=False)

    async def send(self, client: httpx.AsyncClient, method: str, route: str, **options: Any) -> Any:
        """The answer, or None. A 429 or 503 is deliberate only where it says that the server is full."""
        try:
            response = await client.request(method, route, **options)
        except httpx.HTTPError as error:
            self.errors[f"{route}: {type(error).__name__}"] += 1
            return None
        if response.is_success:
            return response.json()
        if "Retry-After" in response.headers and re.search("queued|under way", response.text):
            self.phase.refused += 1
            await asyncio.sleep(float(response.headers["Retry-After"]))
        else:
            self.errors[f"{route}: {response.status_code} {response.text[:200]}"] += 1
        return None

    async def ask(self, effort: str, until: float) -> None:
        async with self.connect() as client:
            while (began := time.perf_counter()) < until:
                body = {"query": next(self.queries), "effort": effort, "budget": 2000, "mode": "retrieve"}
                if await self.send(client, "POST", "/pack", json=body):
                    self.phase.latencies.append(time.perf_counter() - began)

    async def write(self) -> None:
        async with self.connect() as client:
            for turn in itertools.count():
                job = await self.send(client, "GET", "/corpora/load/reindex")
                if job and job["state"] == "failed":
                    self.errors[f"re-index: {job['error']}"] += 1
                if job and job["state"] != "running":
                    self.writes["re-indexes"] += bool(await self.send(client, "POST", "/corpora/load/reindex"))
                text = f"# Journal\n\nThis is entry {turn}.\n"
                stored = await self.send(client, "PUT", "/corpora/load/documents/journal.md", content=text)
                self.writes["uploads"] += bool(stored)
                await asyncio.sleep(1)

    async def weigh(self, process: psutil.Process) -> None:
        while True:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                self.phase.megabytes.append(sum(each.memory_info().rss for each in family) / 1e6)
            await asyncio.sleep(0.25)

    async def run(self, process: psutil.Process, clients: int, seconds: float) -> dict[str, Phase]:
        beside = [asyncio.create_task(self.write()), asyncio.create_task(self.weigh(process))]
        phases = {}
        for effort in EFFORTS:
            phases[effort] = self.phase = Phase()
            began = time.perf_counter()
            await asyncio.gather(*(self.ask(effort, began + seconds / len(EFFORTS)) for _ in range(clients)))
            self.phase.seconds = time.perf_counter() - began
        for task in beside:
            if not task.cancel():
                task.result()
        return phases


def milliseconds(latencies: list[float], share: float) -> str:
    return f"{1000 * sorted(latencies)[int(share * (len(latencies) - 1))]:,.0f}" if latencies else "-"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=_DATA / "kb")
    parser.add_argument("--questions", type=Path, default=_DATA / "questions.jsonl", help='JSON Lines with "query"')
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    queries = [json.loads(line)["query"] for line in args.questions.read_text("utf-8").splitlines() if line.strip()]
    with server() as (url, process):
        chunks, load = prepare(url, args.folder, queries[0]), Load(url, queries)
        begin, end, results = multiprocessing.Event(), multiprocessing.Event(), multiprocessing.Queue()
        multiprocessing.Process(target=time_health, args=(url, begin, end, results), daemon=True).start()
        begin.wait(_PATIENCE)
        phases = asyncio.run(load.run(process, args.clients, args.seconds))
        end.set()
        health = results.get(timeout=_PATIENCE)

    print(f"{args.clients} clients, /pack at 2,000 tokens, {chunks:,} chunks; meanwhile", end=" ")
    print(f"{load.writes['re-indexes']} re-indexes and {load.writes['uploads']} uploads.\n")
    print("| Effort | Seconds | Requests a second | p50 ms | p99 ms | 429/503 | Memory MB: start, middle, end (peak) |")
    print("|---|---|---|---|---|---|---|")
    for effort, phase in phases.items():
        sizes, times = phase.megabytes or [0], phase.latencies
        memory = f"{sizes[0]:.0f}, {sizes[len(sizes) // 2]:.0f}, {sizes[-1]:.0f} ({max(sizes):.0f})"
        rate = f"{phase.seconds:.0f} | {len(times) / phase.seconds:.1f}"
        print(f"| {effort} | {rate} | {milliseconds(times, 0.5)} | {milliseconds(times, 0.99)} |", end=" ")
        print(f"{phase.refused} | {memory} |")
    p50, p99, most = (milliseconds(health, share) for share in (0.5, 0.99, 1))
    print(f"\n/health, {len(health)} calls: p50 {p50} ms, p99 {p99} ms, slowest {most} ms.")
    print(f"Other errors: {load.errors.total()}", *(f"{n} x {error}" for error, n in load.errors.items()), sep="\n")
    return bool(load.errors)


if __name__ == "__main__":
    sys.exit(main())
