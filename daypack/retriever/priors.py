"""Files that are seldom what a question is after, unless it says so."""

import re
from collections.abc import Callable
from functools import lru_cache

from daypack.retriever.query import Query
from daypack.retriever.weights import Weights
from daypack.store.records import FileRecord

# For each kind of side matter: the paths that hold it, and the query terms that ask for it.
_ASIDES = (
    (
        re.compile(
            r"(^|/)(\w+[-_])?(tests?|specs?|__tests__|testdata|fixtures?|mocks?)/|(^|/)(test_|conftest)"
            r"|[._-](tests?|spec)\.\w+$|[a-z](Tests?|Spec)\.\w+$"
        ),
        {"test", "spec", "fixtur", "mock", "assert"},
    ),
    (re.compile(r"(^|/)(examples?|samples?|demos?|bench(es|marks?)?)/"), {"exampl", "sampl", "demo", "benchmark"}),
    (re.compile(r"(^|/)_?(vendor|third[-_]?party|node_modules|deps)/|\.pb\.\w+$|_pb2\.py$"), {"vendor", "generat"}),
)
_ASKING_FOR_DOCS = {"doc", "readm", "guid", "tutori", "instal", "changelog", "licens", "contribut", "polici"}


def prior_for(query: Query, mostly_code: bool, weights: Weights) -> Callable[[FileRecord], float]:
    unasked = {kind for kind, (_, asking) in enumerate(_ASIDES) if asking.isdisjoint(query.own)}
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
    return tuple(kind for kind, (pattern, _) in enumerate(_ASIDES) if pattern.search(path))
