"""How chunks, files and terms become Qdrant's points."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from uuid import UUID

import xxhash
from msgspec import json
from qdrant_client import models

from daypack.store.qdrant.collection import Collection, Payload
from daypack.store.records import CHUNK_FIELDS, FILE_FIELDS, POSITION_BITS, Entry, Outline

# The chunk vector that holds punctuation, which no term does.
MARKS = "marks"
# Among the files, the position that holds a file's Document. Its outline and vectors are at position 0.
DOCUMENT = 1
# Tantivy's, so that both stores rank alike.
_K1, _B = 1.2, 0.75
# A vector of more terms keeps its most frequent, so that any point fits a request.
_MOST_TERMS = 100_000
_PIECE_CHARS = 250_000
_PIECE_BITS = 24
_MARK_RUNS = re.compile(r"[^\w\s]+|_")

Lengths = Mapping[str, float]


def wide_hash(text: str) -> int:
    """Qdrant's integers are signed and have 64 bits."""
    return int(xxhash.xxh3_64_intdigest(text.encode(errors="surrogatepass"))) >> 1


def point_id(key: int, piece: int = 0) -> str:
    return str(UUID(int=key << _PIECE_BITS | piece))


def key_of(point: object) -> int:
    return UUID(str(point)).int >> _PIECE_BITS


def sparse(weights: Mapping[str, float]) -> models.SparseVector:
    merged: dict[int, float] = {}
    # Two terms may share a dimension, and Qdrant refuses a repeated one.
    for term, weight in weights.items():
        dimension = xxhash.xxh32_intdigest(term.encode(errors="surrogatepass"))
        merged[dimension] = merged.get(dimension, 0.0) + weight
    dimensions = sorted(merged)
    return models.SparseVector(indices=dimensions, values=[merged[dimension] for dimension in dimensions])


def marks(text: str) -> dict[str, float]:
    """Each punctuation mark, and each pair of neighbouring ones. A piece of a text has none that the text lacks."""
    runs = set(_MARK_RUNS.findall(text))
    return {run[start : start + size]: 1.0 for run in runs for start in range(len(run)) for size in (1, 2)}


def _bm25(terms: str, average: float) -> dict[str, float]:
    """BM25 without its IDF, which Qdrant applies at query time from its own counts."""
    counts = Counter(terms.split())
    damping = _K1 * (1 - _B + _B * counts.total() / average)
    kept = counts.most_common(_MOST_TERMS) if len(counts) > _MOST_TERMS else counts.items()
    return {term: round(count * (_K1 + 1) / (count + damping), 5) for term, count in kept}


def add_lengths(totals: Mapping[str, list[int]], entries: Iterable[Entry]) -> dict[str, list[int]]:
    """For each field, the terms and the items written so far."""
    added = {field: list(totals.get(field, (0, 0))) for field in (*CHUNK_FIELDS, *FILE_FIELDS)}
    for entry in entries:
        whole = {field: [terms] for field, terms in entry.file_terms.items() if entry.record.chunks}
        for field, items in (entry.chunk_terms | whole).items():
            added[field][0] += sum(len(terms.split()) for terms in items)
            added[field][1] += len(items)
    return added


def chunk_points(file: int, entry: Entry, lengths: Lengths) -> Iterator[models.PointStruct]:
    for position, chunk in enumerate(entry.cut.chunks):
        weights = {field: _bm25(terms[position], lengths[field]) for field, terms in entry.chunk_terms.items()}
        weights[MARKS] = dict(list(marks(chunk.text).items())[:_MOST_TERMS])
        yield from _pieces(file << POSITION_BITS | position, chunk, weights, {})


def file_points(file: int, entry: Entry, lengths: Lengths, owner: Payload) -> Iterator[models.PointStruct]:
    fields = entry.file_terms if entry.record.chunks else {}
    weights = {field: _bm25(terms, lengths[field]) for field, terms in fields.items()}
    yield from _pieces(file << POSITION_BITS, Outline(entry.cut.card, entry.cut.symbols), weights, owner)
    if entry.document:
        yield from _pieces(file << POSITION_BITS | DOCUMENT, entry.document, {}, {})


def _pieces(
    key: int, value: object, weights: Mapping[str, Mapping[str, float]], more: Payload
) -> Iterator[models.PointStruct]:
    """The value's JSON in one point, and in further points where it is too long for one request."""
    data, file = json.encode(value).decode(), key >> POSITION_BITS
    first, *rest = (data[start : start + _PIECE_CHARS] for start in range(0, len(data), _PIECE_CHARS))
    vectors: dict[str, models.Vector] = {field: sparse(terms) for field, terms in weights.items() if terms}
    payload = {"file": file, "data": first, **more} | ({"pieces": len(rest)} if rest else {})
    yield models.PointStruct(id=point_id(key), vector=vectors, payload=payload)
    for number, piece in enumerate(rest, 1):
        yield models.PointStruct(id=point_id(key, number), vector={}, payload={"file": file, "data": piece})


def fetch(collection: Collection, keys: Iterable[int]) -> dict[int, str]:
    """The JSON of those values that are there in full."""
    found = {}
    for point, payload in collection.get(map(point_id, keys)).items():
        key = key_of(point)
        ids = [point_id(key, number) for number in range(1, payload.get("pieces", 0) + 1)]
        if len(rest := collection.get(ids)) == len(ids):
            found[key] = payload["data"] + "".join(rest[piece]["data"] for piece in ids)
    return found
