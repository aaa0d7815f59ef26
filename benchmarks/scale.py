"""Time and memory as the corpus grows: generated shapes at 1x and 10x, a million vectors, and a real large tree."""

import argparse
import random
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import peers
from daypack import Corpus
from daypack.store.matrix import Matrix, quantise

QUERIES = [
    "how is a page fault handled",
    "allocate a network buffer",
    "schedule_timeout",
    "flush dirty pages to disk",
    "register an interrupt handler",
    "parse the device tree",
    "TCP congestion window after a loss",
    "take a read lock",
    "kmalloc_array",
    "suspend and resume a USB device",
]
PATTERNS = ["schedule_timeout_killable", r"static \w+ \w+_congestion_\w+\("]


def prose(generator: random.Random, size: int) -> str:
    words = ["".join(generator.choices("aeioubcdlmnrst", k=generator.randint(2, 9))) for _ in range(20_000)]
    lines = (" ".join(generator.choices(words, k=30)) + ".\n\n" for _ in range(size // 197))
    return "".join(lines)


def shapes(scale: int) -> dict[str, dict[str, str]]:
    text = prose(random.Random(0), 5_000_000 * scale)
    return {
        f"One file of {5 * scale} MB": {"large.txt": text},
        f"{10_000 * scale:,} tiny files": {
            f"{n % 300}/{n}.txt": text[n * 9 : n * 9 + 60] for n in range(10_000 * scale)
        },
        f"{100 * scale:,} near-identical files": {f"{n}.txt": f"Copy {n}\n{text[:20_000]}" for n in range(100 * scale)},
    }


def write(root: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def index_row(name: str, folder: Path, home: Path, queries: list[str]) -> None:
    command, environment = [*peers.DAYPACK, "status", "-C", folder], {"DAYPACK_HOME": str(home)}
    seconds = peers.run(command, environment).to_exit
    shutil.rmtree(home / "indexes")
    peak = peers.peak_megabytes(command, environment)
    with Corpus.open(folder, home=home) as corpus:
        query, _ = peers.time_queries(lambda text: corpus.search(text, effort="fast"), queries)
    print(
        f"| {name} | {seconds:.1f} s | {peak:,.0f} MB | {megabytes(home):,.0f} MB | {query * 1000:.1f} ms |", flush=True
    )


def grown(scratch: Path) -> None:
    for scale in (1, 10):
        for name, files in shapes(scale).items():
            write(scratch / "corpus", files)
            words = next(iter(files.values()))[:2000].split()
            index_row(name, scratch / "corpus", scratch / "home", [" ".join(words[n : n + 4]) for n in range(8)])
            shutil.rmtree(scratch / "corpus")
            shutil.rmtree(scratch / "home")


def edits(scratch: Path) -> None:
    text = prose(random.Random(1), 2_000_000)
    write(scratch / "edited", {f"{n}.txt": text[n * 10_000 :][:10_000] for n in range(100)})
    sizes = []
    with Corpus.open(scratch / "edited", home=scratch / "home") as corpus:
        for edit in range(1001):
            write(scratch / "edited", {f"{edit % 100}.txt": text[edit * 1_000 :][:10_000]})
            corpus.index(vectors=False)
            sizes.append(megabytes(scratch / "home"))
    print(f"\nThe index of 1 MB of text: {sizes[0]:.1f} MB, and at most {max(sizes):.1f} MB during 1,000 edits.")


def vectors(rows: int = 1_000_000, width: int = 384, block: int = 10_000) -> None:
    """Clusters around a common part, as a model's vectors lie."""
    generator = np.random.default_rng(0)
    centres = generator.standard_normal((5_000, width), np.float32) + 2 * generator.standard_normal(width, np.float32)

    def draw(count: int) -> np.ndarray:
        drawn = centres[generator.integers(len(centres), size=count)] + generator.standard_normal((count, width), "f4")
        return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)

    matrix, queries, exact = Matrix(width, rows), draw(20), []
    for file in range(rows // block):
        drawn = draw(block)
        matrix.add(file, memoryview(quantise(drawn).tobytes()))
        exact.append(queries @ drawn.T)
    matrix.nearest(queries[0], None, 10)
    seconds, found = [], []
    for query, cosines in zip(queries, np.concatenate(exact, axis=1), strict=True):
        began = time.perf_counter()
        keys = matrix.nearest(query, None, 50)
        seconds.append(time.perf_counter() - began)
        found += [(row // block << 24) + row % block in keys for row in np.argpartition(-cosines, 10)[:10].tolist()]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{rows:,} vectors: {statistics.median(seconds) * 1000:.1f} ms a scan, {peak:,.0f} MB for the whole process;")
    print(f"its 50 candidates hold {np.mean(found):.1%} of the exact top 10.\n")


def grep_rows(folder: Path, home: Path) -> None:
    print("\n| Pattern, matching files | Daypack, warm | ripgrep |\n|---|---|---|")
    with Corpus.open(folder, home=home) as corpus:
        for pattern in PATTERNS:
            ours, _ = peers.time_queries(lambda _, p=pattern: corpus.grep(p, mode="files"), [""] * 5)
            command = ["rg", "--hidden", "-l", pattern, folder]
            theirs, _ = peers.time_queries(lambda _, c=command: subprocess.run(c, capture_output=True), [""] * 5)
            print(f"| `{pattern}` | {ours:.2f} s | {theirs:.2f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, help="measure this folder, such as the Linux source, and nothing else")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if not args.tree:
            vectors()
        print("| Corpus | Searchable in | Peak memory | Index | Warm `fast` query |\n|---|---|---|---|---|")
        if args.tree:
            index_row(args.tree.name, args.tree, scratch, QUERIES)
            grep_rows(args.tree, scratch)
        else:
            grown(scratch)
            edits(scratch)


if __name__ == "__main__":
    main()
