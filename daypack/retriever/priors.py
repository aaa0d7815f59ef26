"""Files that are seldom what a question is after, unless it says so."""

import re
from collections.abc import Callable
from functools import lru_cache

from daypack.retriever.query import Query
from daypack.retriever.weights import Weights
from daypack.store.records import FileRecord

# For each kind of side matter: the folders that hold it, its files' names, and the terms that ask for it.
_ASIDES = (
    (
        re.compile(r"/(test_|(\w+[-_])?(tests?|specs?|__tests__|testdata|fixtures?|mocks?)/)"),
        re.compile(r"test_|conftest|.*([._-](tests?|spec)|[a-z](Tests?|Spec))\.\w+$"),
        {"test", "spec", "fixtur", "mock", "assert"},
    ),
    (re.compile(r"/(examples?|samples?|demos?|bench(es|marks?)?)/"), None, {"exampl", "sampl", "demo", "benchmark"}),
    (
        re.compile(r"/_?(vendor|third[-_]?party|node_modules|deps)/"),
        re.compile(r".*(\.pb\.\w+|_pb2\.py)$"),
        {"vendor", "generat"},
    ),
)
_ASKING_FOR_DOCS = {"doc", "readm", "guid", "tutori", "instal", "changelog", "licens", "contribut", "polici"}


def prior_for(query: Query, mostly_code: bool, weights: Weights) -> Callable[[FileRecord], float]:
    unasked = {kind for kind, (*_, asking) in enumerate(_ASIDES) if asking.isdisjoint(query.own)}
    pages = weights.docs if mostly_code and _ASKING_FOR_DOCS.isdisjoint(query.own) else 1.0

    def prior(record: FileRecord) -> float:
        if record.generated:
            return weights.generated
        if record.kind == "prose":
            return pages
        return 1.0 if unasked.isdisjoint(_kinds(record.path)) else weights.aside

    return prior


@lru_cache(maxsize=20_000)
def _kinds(path: str) -> tuple[int, ...]:
    folder, _, name = path.rpartition("/")
    by_name = [kind for kind, (_, names, _) in enumerate(_ASIDES) if names and names.match(name)]
    return (*_folder_kinds(folder), *by_name)


@lru_cache(maxsize=5_000)
def _folder_kinds(folder: str) -> tuple[int, ...]:
    return tuple(kind for kind, (folders, *_) in enumerate(_ASIDES) if folders.search(f"/{folder}/"))
