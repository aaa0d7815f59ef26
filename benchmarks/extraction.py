"""Pages a second and peak memory for each main format, at a usual size and at ten times that, beside unstructured.

    python -m benchmarks.extraction [--peer PYTHON] [FOLDER]

The documents are generated: a page is a heading and about 400 words, or 40 rows of a sheet. FOLDER adds real files: it
holds corpus/ and an expected.jsonl of {"path", "phrase"}. PYTHON is an interpreter that has unstructured with its
format extras and spaCy's en_core_web_sm. Each measurement has a process of its own, which first reads a small file, so
neither side pays for imports. Daypack's time includes writing its cache, and never a read from it.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from pathlib import Path

FORMATS = ("pdf", "docx", "pptx", "xlsx", "odt", "rtf", "epub", "html", "eml", "ipynb")
WORDS = (  # noqa: SIM905
    "the a of to and in harbour pilot tide cargo crane ledger opens reads carries waits northern early heavy"
).split()
QUIET = {
    "DO_NOT_TRACK": "true",
    "SCARF_NO_ANALYTICS": "true",
    "UNSTRUCTURED_DISABLE_NOTICE": "1",
    "UNSTRUCTURED_SPACY_AUTO_INSTALL": "false",
    "ORT_DISABLE_TELEMETRY": "1",
}

# A file, and the phrases that its text must hold.
Case = tuple[str, list[str]]


def generate(folder: Path, extension: str, pages: int) -> Case:
    from tests.readers import samples

    chance = random.Random(pages)

    def sentences(count: int, words: int) -> str:
        return " ".join(" ".join(chance.choices(WORDS, k=words)).capitalize() + "." for _ in range(count))

    phrases = [f"Berth {7 * page} takes timber" for page in range(pages)]
    sections = [
        (sentences(1, 3)[:-1], [f"{phrase} today.", *(sentences(5, 16) for _ in range(5))]) for phrase in phrases
    ]
    if extension == "pdf":
        lines = [
            [title, *(line for text in texts for line in ["", *textwrap.wrap(text, 85)])] for title, texts in sections
        ]
        data = samples.pdf(*lines)
    elif extension == "xlsx":
        rows = [[phrase, row, chance.random(), sentences(1, 6)] for phrase in phrases for row in range(40)]
        data = samples.xlsx({"Berths": [["Berth", "Row", "Share", "Note"], *rows]})
    else:
        data = getattr(samples, extension)(sections)
    path = folder / f"{pages}.{extension}"
    path.write_bytes(data)
    return str(path), phrases


def daypack_text(path: str, home: Path) -> str:
    from daypack.indexers.readers import read
    from daypack.text.documents import Raw

    document = read(Raw(path=path, data=Path(path).read_bytes()), home)
    return document.readable.text if document.readable else document.text


def unstructured_text(path: str, home: Path) -> str:
    from unstructured.partition.auto import partition

    # Its quickest settings: no layout model, and no detection of the language.
    return "\n".join(element.text for element in partition(path, strategy="fast", languages=["eng"]))


READERS: dict[str, Callable[[str, Path], str]] = {"daypack": daypack_text, "unstructured": unstructured_text}


def measure_here(reader: str, warm_up: list[str], cases: list[Case]) -> dict[str, float]:
    def words(text: str) -> str:
        return " ".join(re.findall(r"\w+", text))

    with tempfile.TemporaryDirectory() as home:
        for path in warm_up:
            READERS[reader](path, Path(home, "warm"))
        start = time.perf_counter()
        texts = [READERS[reader](path, Path(home)) for path, _ in cases]
        seconds = time.perf_counter() - start
    # Unlike ru_maxrss, this figure is not inherited from the parent process. It needs Linux.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    pairs = zip(map(words, texts), cases, strict=True)
    found = sum(words(phrase) in text for text, (_, phrases) in pairs for phrase in phrases)
    return {"seconds": seconds, "peak": peak, "found": found}


def measure(python: str, reader: str, warm_up: list[str], cases: list[Case]) -> dict[str, float]:
    command = [python, "-m", "benchmarks.extraction", "--child"]
    job = json.dumps([reader, warm_up, cases])
    return json.loads(subprocess.check_output(command, input=job, text=True, env=os.environ | QUIET).splitlines()[-1])


def row(name: str, pages: int | None, warm_up: list[str], cases: list[Case], peer: str | None) -> str:
    expected = sum(len(phrases) for _, phrases in cases)

    def cells(result: dict[str, float]) -> list[str]:
        rate = f"{pages / result['seconds']:,.0f}" if pages else f"({result['seconds']:.2f} s)"
        return [rate, f"{result['peak']:.0f}", f"{result['found']}/{expected}"]

    ours = measure(sys.executable, "daypack", warm_up, cases)
    theirs = measure(peer, "unstructured", warm_up, cases) if peer else None
    beside = [*cells(theirs), f"{theirs['seconds'] / ours['seconds']:.1f}x"] if theirs else [""] * 4
    return "| " + " | ".join([name, str(pages or ""), *cells(ours), *beside]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--pages", type=int, default=20, help="the usual size")
    parser.add_argument("--formats", nargs="*", choices=FORMATS, default=FORMATS)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        print(json.dumps(measure_here(*json.load(sys.stdin))))
        return
    print("| Format | Pages | Pages/s | Peak MB | Phrases | unstructured pages/s | Peak MB | Phrases | Speed-up |")
    print("|---|" + "---:|" * 8)
    with tempfile.TemporaryDirectory() as scratch:
        for extension in args.formats:
            warm_up = [generate(Path(scratch), extension, 1)[0]]
            # unstructured has no reader for notebooks, and at ten times the size it would take most of the run.
            for pages, peer in [(args.pages, args.peer if extension != "ipynb" else None), (10 * args.pages, None)]:
                print(row(extension, pages, warm_up, [generate(Path(scratch), extension, pages)], peer), flush=True)
    if args.folder:
        lines = map(json.loads, (args.folder / "expected.jsonl").read_text(encoding="utf-8").splitlines())
        cases = [(str(args.folder / "corpus" / line["path"]), [line["phrase"]]) for line in lines if "phrase" in line]
        warm_up = list({Path(path).suffix: path for path, _ in cases}.values())
        print(row(f"{len(cases)} real files", None, warm_up, cases, args.peer))


if __name__ == "__main__":
    main()
