"""Real chunks for the packer, ranked by the share of the query's terms that they hold."""

import re

from msgspec.structs import replace

from daypack.indexers.chunkers import cut
from daypack.models.tokens import load_counter
from daypack.retriever.packing import pack_ranked, pack_whole
from daypack.text.documents import Document
from daypack.text.hits import Ranked
from daypack.text.terms import terms

O200K = load_counter("o200k_base")


class Files:
    def __init__(self, texts, **document):
        self.texts = texts
        self.cuts = {path: cut(Document(path=path, text=text, **document)) for path, text in texts.items()}
        self.chunks = {
            path: [
                Ranked(
                    path=path,
                    position=position,
                    chunk=chunk,
                    kind=found.kind,
                    score=0.0,
                    metadata=document.get("metadata", {}),
                    given="chunks" in document,
                )
                for position, chunk in enumerate(found.chunks)
            ]
            for path, found in self.cuts.items()
        }

    def ranked(self, query):
        asked = set(terms(query))
        scored = [
            replace(item, score=0.3 + len(asked & set(terms(item.chunk.text))) / max(len(asked), 1))
            for items in self.chunks.values()
            for item in items
        ]
        return sorted(scored, key=lambda item: -item.score)

    def pack(self, query, budget, *, top=None, counter=O200K, **options):
        return pack_ranked(
            query,
            self.ranked(query)[:top],
            budget=budget,
            counter=counter,
            neighbours=lambda item, span: self.chunks[item.path][span.start : span.stop],
            symbols=lambda path: self.cuts[path].symbols,
            **options,
        )

    def inline(self, query, budget, *, counter=O200K, **options):
        files = [self.chunks[path] for path in sorted(self.chunks)]
        return pack_whole(query, files, budget=budget, counter=counter, **options)

    def lines(self, path, first, last):
        return "\n".join(self.texts[path].split("\n")[first - 1 : last])


def filler(count, subject="garden"):
    """Sentences that differ from each other and answer nothing."""
    return [f"Note {n} on the {subject} says that bed {n * 7} was watered before plot {n * 13}." for n in range(count)]


def tags(context):
    """Everything in a block that a reader could take for one of its tags."""
    found = re.findall(r"<\s*(/?)\s*(source|at|under|question)(?=[\s/>])", context, re.IGNORECASE)
    return ["".join(tag) for tag in found]
