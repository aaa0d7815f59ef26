"""Fuzz the chunkers and the sentence splitter with atheris: `python -m benchmarks.fuzz_chunkers [SECONDS]`.

An input that breaks an invariant, or takes over ten seconds, is saved in the current folder as crash-* or timeout-*.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["daypack"]):
    from daypack.indexers.chunkers import cut
    from daypack.text.documents import Document
    from daypack.text.sentences import sentence_spans

from tests.chunkers.code_samples import SAMPLES
from tests.chunkers.invariants import check

SEEDS = {path: text for path, (text, _) in SAMPLES.items()} | {
    "a.md": "---\ntitle: T\n---\n# A\n\nDr. No. 你好。\n\nB\n--\n\n```\nx\n```\na|b\n-|-\n1|2\n<!-- c -->",
    "a.rst": "===\nOne\n===\n\n:mod:`two`\n----------\n\nText.\n",
    "a.adoc": "= A\n\n----\nx\n----\n|===\n|a\n|b\n|===\n",
    "a.org": "#+TITLE: T\n* A :t:\n#+begin_src\nx\n#+end_src\n| a |\n|---|\n| 1 |\n",
    "a.csv": 'title\n\na,b\n1,"x\ny"\n',
    "a.yaml": "a:\n  b: 1\n\n",
}
PATHS = list(SEEDS)
# Short inputs fit one chunk, so the middle of each is repeated to reach the code that splits.
REPEATS = (1, 1, 8, 64)


def run(data: bytes) -> None:
    if len(data) < 4:
        return
    path, repeats, text = (
        PATHS[data[0] % len(PATHS)],
        REPEATS[data[1] % len(REPEATS)],
        data[4:].decode(errors="replace"),
    )
    low, high = sorted(len(text) * byte // 255 for byte in data[2:4])
    text = text[:low] + text[low:high] * repeats + text[high:]
    document = Document(path=path, text=text)
    check(document, cut(document))
    assert "".join(text[start:end] for start, end in sentence_spans(text)) == text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=int, default=60)
    seconds = parser.parse_args().seconds
    # libFuzzer ends the process itself, so nothing here could remove the folder.
    seeds = Path(tempfile.mkdtemp(prefix="daypack-fuzz-"))
    for number, text in enumerate(SEEDS.values()):
        (seeds / str(number)).write_bytes(bytes([number, 2, 0, 255]) + text.encode())
    atheris.Setup([sys.argv[0], str(seeds), f"-max_total_time={seconds}", "-max_len=600", "-timeout=10"], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
