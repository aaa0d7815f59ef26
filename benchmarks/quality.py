"""Ranking and packing quality on labelled sets: what each stage adds, partial indexes, and `match`.

SETS holds one folder a set, each with queries.jsonl and either corpus/ or documents.jsonl. The first run embeds them.
"""

import argparse
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import mean

from daypack import Corpus
from daypack.evaluation import measures
from daypack.evaluation.plot import recall_plot
from daypack.evaluation.questions import load_questions
from daypack.models.reranker import load_reranker
from daypack.models.tokens import load_counter
from daypack.models.vector_cache import VectorCache
from daypack.retriever.packing.block import Piece, render
from daypack.retriever.query import analyse
from daypack.retriever.ranking import to_ranked
from daypack.retriever.weights import Weights
from daypack.settings import Settings
from daypack.store.postings import Postings
from daypack.store.records import POSITION_BITS
from daypack.text.terms import term_string

HELD_OUT = ["code/alamofire", "code/gson", "code/plug", "code/trpc"]
CONTEXTUAL, CHROMA, AWS, SCIFACT = "contextual-retrieval", "chroma-chunking", "aws-docs", "scifact"
XQUAD = ["xquad-de", "xquad-zh", "xquad-th"]
BUDGETS = (250, 500, 1000, 2000)
SIGNALS = (
    "file",
    "neighbours",
    "names",
    "file_names",
    "path",
    "named",
    "defines",
    "exact",
    "overlap",
    "order",
    "pairs",
)
ONLY_BM25 = dict.fromkeys(SIGNALS, 0) | dict.fromkeys(("aside", "docs", "generated", "spread"), 1)

Search = Callable[[str, int], list]


class Sets:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.code = sorted(f"code/{path.name}" for path in folder.glob("code/*"))
        self.tuned = [name for name in self.code if name not in HELD_OUT]

    def questions(self, name: str) -> list:
        return load_questions(self.folder / name / "queries.jsonl")

    def open(self, name: str, **options) -> Corpus:
        corpus = self.folder / name / "corpus"
        return Corpus.open(corpus if corpus.exists() else self.folder / name / "documents.jsonl", **options)

    def score(self, name: str, searcher: Callable) -> list[float]:
        """The set's own measure."""
        with searcher(self, name) as search:
            rows = []
            for question in self.questions(name):
                if name == CONTEXTUAL:
                    hits = search(question.query, 20)
                    rows.append([measures.recall(hits, question.relevant, k) for k in (5, 10, 20)])
                elif name in self.code:
                    rows.append([measures.ndcg(search(question.query, 10), question.relevant)])
                else:
                    rows.append([measures.ndcg(measures.first_per_file(search(question.query, 50)), question.relevant)])
        return [mean(column) for column in zip(*rows, strict=True)]

    def row(self, label: str, searcher: Callable, others: list[str]) -> None:
        code = {name: self.score(name, searcher)[0] for name in self.code}
        cells = [[mean(code[name] for name in names)] for names in (self.code, self.tuned, HELD_OUT)]
        print_row(label, cells + [self.score(name, searcher) for name in others])


def print_row(label: str, cells: list[list[float]]) -> None:
    print(f"| {label} | " + " | ".join(" / ".join(f"{x:.3f}" for x in cell) for cell in cells) + " |", flush=True)


def print_header(*columns: str) -> None:
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def at(effort: str, weights: dict | None = None) -> Callable:
    @contextmanager
    def searcher(sets: Sets, name: str) -> Iterator[Search]:
        with sets.open(name, weights=weights) as corpus:
            corpus.index()
            yield lambda query, k: corpus.search(query, k, effort).hits

    return searcher


@contextmanager
def without_prefix(sets: Sets, name: str) -> Iterator[Search]:
    """BM25 on the same chunks' bare text."""
    with sets.open(name) as corpus, tempfile.TemporaryDirectory() as scratch:
        corpus.index()
        store = corpus.context().store
        files = store.catalog().by_id
        chunks = store.chunks([key for record in files.values() for key in record.chunk_keys])
        postings = Postings(Path(scratch) / "bare", ["text"], create=True)
        postings.write(((key, {"text": term_string(chunk.text)}) for key, chunk in chunks.items()), [], 0)
        postings.reload()
        yield lambda query, k: [
            to_ranked(files[key >> POSITION_BITS], key, chunks[key]).hit()
            for key in postings.match("text", analyse(query, ["en"], Weights(pairs=0)).terms, None, k)
        ]


class PartialCache(VectorCache):
    """Shows a share of a full cache, and what the current query has embedded. So no query gains from an earlier one."""

    def __init__(self, settings: Settings, share: float) -> None:
        super().__init__(settings.embedder, settings.home)
        self.share, self.embedded = share, set()

    def known(self, texts):
        shown = [text in self.embedded or zlib.crc32(text.encode()) < self.share * 2**32 for text in texts]
        return [vector if show else None for vector, show in zip(super().known(texts), shown, strict=True)]

    def vectors(self, texts):
        self.embedded.update(texts)
        return super().vectors(texts)


def partial(share: float) -> Callable:
    @contextmanager
    def searcher(sets: Sets, name: str) -> Iterator[Search]:
        settings = Settings.load()
        with tempfile.TemporaryDirectory() as home:
            (Path(home) / "models").symlink_to(settings.home / "models")
            with sets.open(name, home=home) as corpus:
                vectors = corpus.context().models.cache = PartialCache(settings, share)

                def search(query: str, k: int) -> list:
                    vectors.embedded.clear()
                    return corpus.search(query, k).hits

                yield search

    return searcher


def whole_chunks(corpus: Corpus, query: str, budget: int) -> str:
    """The same ranking and tags, with no trimming."""
    count, pieces = load_counter("o200k_base").count, []
    for item in corpus.context().ranker.rank(query, 40, "auto", None, spread=False).ranked:
        if count(render([*pieces, Piece(item.hit())])) <= budget:
            pieces.append(Piece(item.hit()))
    return render(pieces)


def evidence(sets: Sets, plot: Path | None) -> None:
    print_header("Evidence recall, tags counted", *map(str, BUDGETS))
    series = {}
    with sets.open(CHROMA) as corpus:
        corpus.index()

        def packed(effort: str) -> Callable[[str, int], str]:
            return lambda query, budget: corpus.pack(query, budget, effort=effort, question=False).context

        packers = {
            "Daypack": packed("auto"),
            "Daypack, balanced": packed("balanced"),
            "Daypack, fast (no model)": packed("fast"),
            "Same ranking, whole chunks": lambda query, budget: whole_chunks(corpus, query, budget),
        }
        asked = [(q.query, [item.excerpt for item in q.relevant]) for q in sets.questions(CHROMA)]
        for label, block in packers.items():
            series[label] = {b: mean(measures.evidence_recall(block(q, b), gold) for q, gold in asked) for b in BUDGETS}
            print_row(label, [[recall] for recall in series[label].values()])
    if plot:
        plot.write_text(recall_plot(series, "Evidence in the block", "Chroma's chunking set; tags count as tokens"))


def verdicts(sets: Sets) -> None:
    def shares(pairs: list[tuple[str, str]], step: int) -> list[list[float]]:
        found = []
        for questions, source in pairs:
            with sets.open(source) as corpus:
                found += [corpus.search(question.query).match for question in sets.questions(questions)[::step]]
        return [[found.count(match) / len(found)] for match in ("good", "weak", "none")]

    print_header("Questions", "Own corpus: good", "weak", "none", "Unrelated corpus", "good", "weak", "none")
    unrelated = {"code": CHROMA, CONTEXTUAL: SCIFACT, CHROMA: AWS, AWS: SCIFACT, SCIFACT: AWS}
    for label, other in (unrelated | dict.fromkeys(XQUAD, AWS)).items():
        names = sets.code if label == "code" else [label]
        own, foreign = shares([(name, name) for name in names], 1), shares([(name, other) for name in names], 3)
        cells = [f"{share:.1%}" for (share,) in own + foreign]
        print("| " + " | ".join([label, *cells[:3], other, *cells[3:]]) + " |", flush=True)


def stages(sets: Sets) -> None:
    print_header("Ranking", "Code", "tuned 8", "held-out 4", "Contextual, Pass@5 / 10 / 20", "SciFact", "AWS docs")
    for label, searcher in {
        "BM25 on chunks": without_prefix,
        "with the prefix": at("fast", ONLY_BM25),
        "with structure (`fast`)": at("fast"),
        "with embeddings (`balanced`)": at("balanced"),
        "with the reranker (`auto`)": at("auto"),
    }.items():
        sets.row(label, searcher, [CONTEXTUAL, SCIFACT, AWS])
    print_header("Vectors cached", "Code", "tuned 8", "held-out 4", "AWS docs")
    for share in (0, 0.3):
        sets.row(f"{share:.0%}", partial(share), [AWS])
    print_header("nDCG@10", *XQUAD)
    for effort in ("fast", "auto"):
        print_row(f"`{effort}`", [sets.score(name, at(effort)) for name in XQUAD])


def remember_logits() -> None:
    """The same pairs come up in several tables, and scoring them is most of the run."""
    import numpy as np

    settings = Settings.load()
    reranker = load_reranker(settings.reranker, settings.home)
    score = cache(type(reranker).score)
    type(reranker).score = lambda self, query, texts: np.concatenate([score(self, query, (text,)) for text in texts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--plot", type=Path, help="write recall against budget here, as SVG")
    args = parser.parse_args()
    sets = Sets(args.sets)
    remember_logits()
    stages(sets)
    evidence(sets, args.plot)
    verdicts(sets)


if __name__ == "__main__":
    main()
