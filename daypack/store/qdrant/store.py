"""The Store protocol on Qdrant. Apart from a copy of the catalog, a process holds nothing of a corpus."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from itertools import islice

from msgspec import json
from msgspec.structs import replace
from qdrant_client import models

from daypack.errors import RefusedError
from daypack.store.qdrant import points
from daypack.store.qdrant.collection import Collection as Points
from daypack.store.qdrant.collection import among, slices, with_ids
from daypack.store.qdrant.connection import connect
from daypack.store.qdrant.layout import Head, Layout
from daypack.store.qdrant.mirror import Mirror
from daypack.store.qdrant.writing import Origin, Writer
from daypack.store.records import (
    CHUNK_FIELDS,
    POSITION_BITS,
    POSITIONS,
    Catalog,
    Entry,
    FileRecord,
    Layer,
    Outline,
    Vectors,
    still_current,
)
from daypack.text.documents import Chunk, Document

# The file ids in one filter: about 200 kB.
_FILTER_IDS = 10_000
# The chunks that `containing` reads, of those that have the right punctuation.
_CANDIDATES = 1_000
_TERMS_TOGETHER = 16
_CACHED_TERMS = 50_000
# Qdrant searches int8 copies of the vectors. This has it score what it found with the originals.
_RESCORED = models.SearchParams(quantization=models.QuantizationSearchParams(rescore=True))

_as_chunk = json.Decoder(Chunk).decode


class QdrantStore:
    def __init__(self, address: str, name: str, embedder: str, version: int, origin: Origin | None) -> None:
        """Without an origin it only reads, so a read-only key will do."""
        self._layout = Layout(connect(address), name, embedder, version)
        self._mirror = Mirror(self._layout, stand_ins=origin is not None)
        self._writer = Writer(self._layout, self._mirror, origin) if origin else None
        self._counted: tuple[Catalog, int, dict[str, int]] | None = None
        self._filtered: tuple[Set[int], list[models.Filter | None]] | None = None
        self._closed = self._greeted = self._whole = False

    def _head(self, force: bool = False) -> Head | None:
        self._mirror.sync(force)
        head, writer = self._mirror.head, self._writer
        if head is None and writer is None:
            raise self._layout.absent()
        if head and writer:
            if head.origin != writer.origin.key:
                raise self._layout.taken()
            if self._mirror.unsettled:
                writer.recover()
            if not self._greeted:
                self._greeted = True
                writer.count_files(head)
        return head

    def _writable(self) -> Writer:
        if self._writer is None:
            raise RefusedError(f"stored:{self._layout.name} can only be read; index its source instead")
        return self._writer

    def _create(self) -> None:
        if self._head() is None:
            self._layout.create(self._writable().origin.key)
            # Another source may have won the name meanwhile.
            self._head(force=True)

    def adopt(self) -> None:
        """Make the corpus this source's. Files with the same content stay as they are."""
        origin = self._writable().origin
        if self._layout.head():
            self._layout.note(origin=origin.key)
        self._mirror.sync(force=True)
        self._create()

    def catalog(self) -> Catalog:
        self._head()
        if not self._whole:
            self._check_whole()
        return self._mirror.catalog

    def _check_whole(self) -> None:
        """Collections that were restored or lost apart would answer that nothing matches, with full coverage."""
        catalog = self._mirror.catalog
        chunks = sum(record.chunks for record in catalog.by_id.values())
        files = sum(record.chunks > 0 for record in catalog.by_id.values())
        layout = self._layout
        self._whole = not chunks or (layout.chunks.holds_at_least(chunks) and layout.files.holds_at_least(files))
        if not self._whole:
            # A writer changes the catalog before it deletes any point.
            self._head(force=True)
            if self._mirror.catalog is catalog:
                raise layout.incomplete()

    def listed(self) -> int:
        """How many files the source had when it was last written from."""
        return head.listed if (head := self._mirror.head) else 0

    def write(self, entries: Sequence[Entry], restamped: Sequence[FileRecord], removed: Sequence[str]) -> None:
        writer = self._writable()
        with writer.origin.hold():
            if stamp_of := writer.origin.current_stamp:
                entries, restamped, removed = still_current(stamp_of, entries, restamped, removed)
            if entries:
                self._create()
            if entries or self._head(force=True):
                writer.write(entries, restamped, removed)

    def match(self, field: str, terms: Mapping[str, float], files: Set[int] | None, limit: int) -> dict[int, float]:
        if not terms or not self._mirror.head:
            return {}
        collection = self._layout.chunks if field in CHUNK_FIELDS else self._layout.files
        return self._best(collection, models.QueryRequest(query=points.sparse(terms), using=field, limit=limit), files)

    def _best(self, collection: Points, request: models.QueryRequest, files: Set[int] | None) -> dict[int, float]:
        requests = (request.model_copy(update={"filter": where}) for where in self._filters(files))
        scores = {points.key_of(hit.id): hit.score for hits in collection.search(requests) for hit in hits}
        # A filter that names what to leave out lets in files that are newer than the catalog.
        keys = [key for key in scores if files is None or key >> POSITION_BITS in files]
        keys.sort(key=lambda key: (-scores[key], self._place(key)))
        return {key: scores[key] for key in keys[: request.limit]}

    def _place(self, key: int) -> tuple[str, int]:
        """Ties go by this and not by key, since ids are random and two indexes of one source should rank alike."""
        record = self._mirror.catalog.by_id.get(key >> POSITION_BITS)
        return record.path if record else "", key & POSITIONS

    def _filters(self, files: Set[int] | None) -> list[models.Filter | None]:
        """Filters that between them pass those files, each small enough for a request."""
        if files is None:
            return [None]
        if (last := self._filtered) and last[0] is files:
            return last[1]
        filters: list[models.Filter | None]
        if len(files) > _FILTER_IDS and len(others := self._mirror.catalog.by_id.keys() - files) <= _FILTER_IDS:
            filters = [models.Filter(must_not=among("file", others).must) if others else None]
        else:
            filters = [among("file", some) for some in slices(files, _FILTER_IDS)]
        if len(files) > _FILTER_IDS:
            self._filtered = files, filters
        return filters

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        catalog, counted = self._mirror.catalog, self._counted
        if counted is None or counted[0] is not catalog or len(counted[2]) > _CACHED_TERMS:
            counted = self._counted = catalog, sum(record.chunks for record in catalog.by_id.values()), {}
        _, size, known = counted
        new = [term for term in terms if term not in known] if size else []
        # Qdrant does not give out its counts, but a term's score in any chunk is its weight there times its IDF.
        asked = [points.sparse({term: 1.0}) for term in new]
        requests = (models.QueryRequest(query=one, using="text", limit=1, with_vector=["text"]) for one in asked)
        for term, one, hits in zip(new, asked, self._layout.chunks.search(requests, _TERMS_TOGETHER), strict=True):
            known[term] = _frequency(hits[0], one.indices[0], size) if hits else 0
        return {term: known.get(term, 0) for term in terms}

    def containing(self, text: str, files: Set[int] | None, limit: int) -> list[int]:
        catalog, keys = self._mirror.catalog, list[int]()
        if not self._mirror.head:
            return []
        if wanted := points.marks(text):
            request = models.QueryRequest(
                query=points.sparse(wanted), using=points.MARKS, limit=_CANDIDATES, score_threshold=len(wanted) - 0.5
            )
            keys += self._best(self._layout.chunks, request, files)
        else:
            records = (record for _, record in sorted(catalog.by_path.items()) if files is None or record.id in files)
            keys += islice((key for record in records for key in record.chunk_keys), _CANDIDATES)
        return sorted((key for key, chunk in self.chunks(keys).items() if text in chunk.text), key=self._place)[:limit]

    def chunks(self, keys: Collection[int]) -> dict[int, Chunk]:
        if not self._mirror.head:
            return {}
        known, found = self._mirror.catalog.by_id, points.fetch(self._layout.chunks, keys)
        # A version that is being deleted gives all that was asked of it or nothing, never a part.
        going = {
            key >> POSITION_BITS
            for key in keys
            if key not in found and not ((file := known.get(key >> POSITION_BITS)) and key & POSITIONS >= file.chunks)
        }
        return {key: _as_chunk(data) for key, data in found.items() if key >> POSITION_BITS not in going}

    def outline(self, file: int) -> Outline | None:
        found = points.fetch(self._layout.files, [file << POSITION_BITS]) if self._mirror.head else {}
        return next((json.decode(data, type=Outline) for data in found.values()), None)

    def documents(self, records: Iterable[FileRecord]) -> dict[int, Document]:
        """Those versions' documents, with their text. One that has been replaced meanwhile is left out."""
        wanted = {record.id << POSITION_BITS | points.DOCUMENT: record for record in records}
        found = {
            key: json.decode(data, type=Document) for key, data in points.fetch(self._layout.files, wanted).items()
        }
        chunks = self.chunks([key for own, kept in found.items() if not kept.text for key in wanted[own].chunk_keys])
        documents = {}
        for own, document in found.items():
            keys = () if document.text else wanted[own].chunk_keys
            if all(key in chunks for key in keys):
                text = document.text or "".join(chunks[key].text for key in keys)
                documents[wanted[own].id] = replace(document, path=wanted[own].path, text=text)
        if len(documents) < len(wanted):
            self._head(force=True)
        return documents

    def embedded(self, layer: Layer) -> Set[int]:
        self._head()
        return self._mirror.embedded[layer]

    def write_vectors(self, layer: Layer, vectors: Mapping[int, Vectors]) -> None:
        if self._head(force=True):
            self._writable().write_vectors(layer, vectors)

    def nearest(self, layer: Layer, vector: Vectors, files: Set[int] | None, limit: int) -> dict[int, float]:
        if not getattr(self._mirror.head, layer, False):
            return {}
        return self._best(self._layout.holding(layer), self._dense(layer, vector, limit), files)

    def cosines(self, layer: Layer, vector: Vectors, keys: Collection[int]) -> dict[int, float]:
        if not getattr(self._mirror.head, layer, False):
            return {}
        requests = (
            self._dense(layer, vector, len(some), with_ids(map(points.point_id, some))) for some in slices(keys)
        )
        found = self._layout.holding(layer).search(requests)
        return {points.key_of(hit.id): hit.score for hits in found for hit in hits}

    def _dense(
        self, layer: Layer, vector: Vectors, limit: int, where: models.Filter | None = None
    ) -> models.QueryRequest:
        params = None if self._layout.connection.local else _RESCORED
        return models.QueryRequest(query=vector.tolist(), using=layer, limit=limit, filter=where, params=params)

    def reset(self) -> None:
        """Only ever at a user's request: this store never reports itself as damaged."""
        self._layout.drop(self._writer.origin.key if self._writer else None)
        self._mirror.sync(force=True)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._layout.connection.close()


def _frequency(hit: models.ScoredPoint, dimension: int, size: int) -> int:
    """Qdrant's IDF is ln((size + 1) / (frequency + 0.5))."""
    stored = hit.vector["text"] if isinstance(hit.vector, dict) else None
    assert isinstance(stored, models.SparseVector)
    idf = hit.score / stored.values[stored.indices.index(dimension)]
    return min(size, max(1, round((size + 1) / math.exp(idf) - 0.5)))
