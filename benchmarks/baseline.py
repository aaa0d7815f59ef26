"""The usual stack, wired plainly. `benchmarks.first_answer` runs this in an interpreter that has its libraries.

all-MiniLM-L6-v2 through sentence-transformers, Qdrant in local mode, rank-bm25, reciprocal rank fusion, and the
cross-encoder on the top 20.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.peers import time_queries

# About 200 tokens, as Daypack's chunks are.
CHUNK_CHARACTERS = 800
CHARACTERS_A_TOKEN = 4
CANDIDATES = 50
RERANKED = 20
FUSION_OFFSET = 60


def chunks_of(folder: Path) -> Iterator[dict]:
    for file in sorted(folder.rglob("*")):
        path = file.relative_to(folder)
        if not file.is_file() or any(part.startswith(".") for part in path.parts):
            continue
        try:
            lines = file.read_text(encoding="utf-8").split("\n")
        except UnicodeDecodeError:
            continue
        start, size = 0, 0
        for number, line in enumerate(lines, 1):
            size += len(line) + 1
            if size >= CHUNK_CHARACTERS or number == len(lines):
                if (text := "\n".join(lines[start:number])).strip():
                    yield {"path": path.as_posix(), "start_line": start + 1, "end_line": number, "text": text}
                start, size = number, 0


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


class UsualStack:
    def __init__(self, folder: Path) -> None:
        from qdrant_client import QdrantClient, models
        from rank_bm25 import BM25Okapi
        from sentence_transformers import CrossEncoder, SentenceTransformer

        self.chunks = list(chunks_of(folder))
        texts = [chunk["text"] for chunk in self.chunks]
        self.embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
        self.reranker = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", device="cpu")
        self.bm25 = BM25Okapi([words(text) for text in texts])
        vectors = self.embedder.encode(texts, normalize_embeddings=True)
        self.qdrant = QdrantClient(":memory:")
        self.qdrant.create_collection("chunks", models.VectorParams(size=vectors.shape[1], distance="Cosine"))
        self.qdrant.upload_collection("chunks", vectors, ids=range(len(texts)))

    def search(self, query: str) -> list[dict]:
        vector = self.embedder.encode(query, normalize_embeddings=True)
        dense = [point.id for point in self.qdrant.query_points("chunks", vector, limit=CANDIDATES).points]
        sparse = self.bm25.get_scores(words(query)).argsort()[::-1][:CANDIDATES].tolist()
        fused = Counter()
        for ranking in (dense, sparse):
            fused.update({number: 1 / (FUSION_OFFSET + rank) for rank, number in enumerate(ranking, 1)})
        best = [self.chunks[number] for number, _ in fused.most_common(RERANKED)]
        scores = self.reranker.predict([(query, chunk["text"]) for chunk in best])
        return [best[place] for place in scores.argsort()[::-1]]

    def pack(self, query: str, budget: int = 4000) -> str:
        block = ""
        for chunk in self.search(query):
            passage = f"[{chunk['path']}:{chunk['start_line']}]\n{chunk['text']}\n\n"
            if len(block) + len(passage) + len(query) <= budget * CHARACTERS_A_TOKEN:
                block += passage
        return block + query


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["pack", "time"], help="print the first query's block, or time them all")
    parser.add_argument("folder", type=Path)
    parser.add_argument("queries", nargs="+")
    args = parser.parse_args()
    stack = UsualStack(args.folder)
    if args.action == "pack":
        print(stack.pack(args.queries[0]), flush=True)
    else:
        print(json.dumps(time_queries(stack.search, args.queries)))


if __name__ == "__main__":
    main()
