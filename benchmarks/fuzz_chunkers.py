"""Fuzz the chunkers and the sentence splitter with atheris: `python -m benchmarks.fuzz_chunkers [SECONDS]`."""

import atheris

with atheris.instrument_imports(include=["daypack"]):
    from daypack.indexers.chunkers import cut
    from daypack.text.documents import Document
    from daypack.text.sentences import sentence_spans

from benchmarks.fuzz_driver import fuzz, stretched
from tests.chunkers.code_samples import SAMPLES
from tests.chunkers.invariants import check

SEEDS = {path: text for path, (text, _) in SAMPLES.items()} | {
    "a.md": "---\ntitle: T\n---\n# A\n\nDr. No. 你好。\n\nB\n--\n\n```\nx\n```\na|b\n-|-\n1|2\n<!-- c -->",
    "a.rst": "===\nOne\n===\n\n:mod:`two`\n----------\n\nText.\n",
    "a.adoc": "= A\n\n----\nx\n----\n|===\n|a\n|b\n|===\n",
    "a.org": "#+TITLE: T\n* A :t:\n#+begin_src\nx\n#+end_src\n| a |\n|---|\n| 1 |\n",
    "a.csv": 'title\n\na,b\n1,"x\ny"\n',
    "a.yaml": "a:\n  b: 1\n\n---\nkind: K\nmetadata:\n  name: n\n",
    "a.toml": "# c\n[a]\nb = '''\n[x]\n'''\n[[c]]\nname = 'd'\n",
    "b.rst": "= =\na b\n= =\n1 2\n= =\n\n+-+\n|a|\n+=+\n|1|\n+-+\n\n  :header-rows: 1\n\n  * - a\n    - b\n  * - 1\n",
    "b.csv": "# c\na,b\n1,2\n\nc,d\n3,4\n",
}
PATHS = list(SEEDS)


def run(data: bytes) -> None:
    if data:
        text = stretched(data[1:], 64)
        document = Document(path=PATHS[data[0] % len(PATHS)], text=text)
        check(document, cut(document))
        assert "".join(text[start:end] for start, end in sentence_spans(text)) == text


if __name__ == "__main__":
    fuzz(run, __doc__, 600, (bytes([number, 2, 0, 255]) + text.encode() for number, text in enumerate(SEEDS.values())))
