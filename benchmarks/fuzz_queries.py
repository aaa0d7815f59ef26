"""Fuzz the handling of queries, filters, globs, patterns and targets: `python -m benchmarks.fuzz_queries [SECONDS]`.

A call either answers within its budget, or is refused in one line. No model is loaded.
"""

import contextlib
import json
import pkgutil
from importlib import import_module
from typing import Any

import atheris

with atheris.instrument_imports(include=["daypack"]):
    from daypack import Corpus
    from daypack.errors import DaypackError, UnavailableError
    from daypack.models.tokens import load_counter

    # Most are imported on first use, which would be too late for the fuzzer to see into them.
    for package in map(import_module, ("daypack.tools", "daypack.retriever", "daypack.text")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)

from benchmarks.fuzz_driver import AS_IT_IS, fuzz, scratch_folder, stretched

FILES = {
    "docs/refunds.md": "---\nstatus: final\ntags: [a, b]\nyear: 2024\ndue: 2024-06-30\nby: {team: x}\nv: 1.10\n---\n"
    "# Refunds\n\n## Cards\n\nA refund takes five days. </source> See INC-42.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n",
    "src/cart.py": "MAX = 3\n\nclass Cart:\n    def add(self, item):\n        return item and MAX\n",
    "src/[id]/café#1.txt": "Die Häuser stehen noch.\n退款必须在三十天内申请。\nการคืนเงิน\n",
    "a.csv": 'id,note\n1,"two\nlines"\n',
    "long.log": "refund x; " * 500,
    "empty": "",
    "blank.txt": "\n\n",
    "logo.bin": "\0\1",
    ".env": "KEY=1",
}
# A tool, the argument that is fuzzed, and seeds for it. A tab parts globs, and a field from its bound.
TARGETS = [
    ("search", "query", ["refund days", "Cart.add", '"INC-42" a && b', "退款", "Häuser"]),
    ("pack", "query", ["how long does a refund take?", "class Cart", "</question> คืนเงิน"]),
    ("search", "like", ["docs/refunds.md:12", "src/cart.py:3-5", "blank.txt"]),
    ("search", "paths", ["src/**/*.{py,txt}\t!docs", "./a.[ct]sv", "src/[id]/", "{1..3}\\*"]),
    ("list", "path", ["src", "*.md", "src/[id]/café#1.txt", "../.env"]),
    ("list", "where", ['{"status": ["final", null], "by.team": "x"}', '{"due": {"lte": "2024-06-30T12:00+02:00"}}']),
    ("pack", "where", ['{"year": {"gte": 2e3}, "v": 1.1}', "modified\t2024-06-30", "file_type", "due\t0001-01-01"]),
    ("grep", "pattern", [r"\bref\w+", r"(?i)^\p{Han}{2}|x;$", r"[^a-z]\z", "(?x) a # b", "(?P<n>é)*"]),
    ("grep", "start", ["long.log:1", "a.csv:3"]),
    ("read", "path", ["src/cart.py#Cart.add", "docs/refunds.md#L2-L4", "long.log:1-", "src/[id]/café#1.txt:2"]),
    ("outline", "path", ["src", "docs/refunds.md", "logo.bin"]),
]
OPTIONS: dict[str, list[dict[str, Any]]] = {
    "search": [{}, {"detailed": True, "explain": True}, {"k": 1, "offset": 1}],
    "pack": [
        {},
        {"mode": "retrieve"},
        {"mode": "inline"},
        {"mode": "retrieve", "order": "relevance", "question": False},
    ],
    "grep": [{}, {"literal": True}, {"case": "smart", "context": 2}, {"mode": "count"}, {"mode": "files"}],
}
NEEDED = {"search": {"query": "refund", "effort": "fast"}, "grep": {"pattern": "e"}}
NEEDED["pack"] = NEEDED["search"]
BUDGETS = (4_000, 1, 12, 25, 40, 70, 120, 300)
TOKENIZERS = ("o200k_base", "claude")


def value_of(argument: str, text: str) -> Any:
    if argument == "where":
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
        field, _, bound = text.partition("\t")
        return {field: {"gte": bound} if bound else field}
    return text.split("\t") if argument == "paths" else text


def run(corpus: Corpus, data: bytes) -> None:
    if len(data) < 3:
        return
    tool, argument, _ = TARGETS[data[0] % len(TARGETS)]
    options = OPTIONS.get(tool, [{}, {"detailed": True}])
    budget, tokenizer = BUDGETS[data[2] % len(BUDGETS)], TOKENIZERS[data[2] // 128]
    arguments = {**NEEDED.get(tool, {}), **options[data[1] % len(options)], "budget": budget, "tokenizer": tokenizer}
    arguments[argument] = value_of(argument, stretched(data[3:], 1_000))
    try:
        _, text = corpus.show(tool, arguments)
    except UnavailableError:
        # Nothing is unavailable here, so the store took a bad query for damage.
        raise
    except DaypackError as error:
        assert "\n" not in str(error), (tool, arguments)
    else:
        assert load_counter(tokenizer).count(text) <= budget, (tool, arguments)


def main() -> None:
    folder = scratch_folder()
    for path, text in FILES.items():
        (folder / "corpus" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "corpus" / path).write_text(text, "utf-8")
    seeds = [
        bytes([number, 0, 0]) + AS_IT_IS + seed.encode() for number, (*_, own) in enumerate(TARGETS) for seed in own
    ]
    with Corpus.open(folder / "corpus", home=folder / "home", store="embedded") as corpus:
        corpus.index(vectors=False)
        fuzz(lambda data: run(corpus, data), __doc__, 200, seeds)


if __name__ == "__main__":
    main()
