"""Layers 2 and 3: one vector a file, then one a chunk."""

import time
from collections.abc import Callable, Iterator, Sequence, Set
from typing import TYPE_CHECKING

from daypack.indexers.shards import Share, everything
from daypack.indexers.words import Progress
from daypack.models.chosen import Models
from daypack.store.embedding import vectors_for
from daypack.store.records import LAYERS, Catalog, FileRecord, Layer, Store

if TYPE_CHECKING:
    from daypack.store.records import Vectors

# A query first completes the index when no more than this many texts are new: an edit, or a tiny corpus.
_CATCH_UP_TEXTS = 32
# It looks for such texts among at most this many, most of which the cache will have.
_CATCH_UP_SCAN = 1_000
_STEP = 32
_WRITE_SECONDS = 2.0


class VectorLayers:
    def __init__(self, store: Store, models: Models, progress: Progress) -> None:
        self._store, self._models, self._progress = store, models, progress
        self._last: dict[Layer, tuple[Catalog, Set[int], list[FileRecord], int, int]] = {}
        self._too_far: list[FileRecord] | None = None
        self.share: Share = everything
        self.members: Sequence[VectorLayers] = ()

    def backlog(self, layer: Layer, catalog: Catalog | None = None) -> tuple[list[FileRecord], int, int]:
        """The files that lack this layer, the vectors that they need, and the vectors of the whole layer."""
        catalog, embedded, last = catalog or self._store.catalog(), self._store.embedded(layer), self._last.get(layer)
        if last is None or last[0] is not catalog or last[1] is not embedded:
            files = [record for record in catalog.by_id.values() if record.chunks]
            waiting = [record for record in files if record.id not in embedded]
            last = self._last[layer] = (catalog, embedded, waiting, _rows(layer, waiting), _rows(layer, files))
        return last[2:]

    def coverage(self, layer: Layer, catalog: Catalog) -> float:
        _, left, total = self.backlog(layer, catalog)
        return 1 - left / max(1, total)

    def fill(self, go_on: Callable[[], bool] = lambda: True) -> None:
        """Write every missing vector. `go_on` is asked between small steps; it may wait, and False stops the work."""
        for member in self.members:
            member.fill(go_on)
        for layer in LAYERS:
            waiting, left, total = self.backlog(layer)
            waiting = [record for record in waiting if self.share(record.path)]
            ready: dict[int, Vectors] = {}
            since = time.monotonic()
            try:
                for file, vectors in self._embed(layer, waiting, total - left, total, go_on):
                    ready[file] = vectors
                    if time.monotonic() - since > _WRITE_SECONDS:
                        self._store.write_vectors(layer, ready)
                        ready, since = {}, time.monotonic()
            finally:
                if ready:
                    self._store.write_vectors(layer, ready)

    def _embed(
        self, layer: Layer, waiting: list[FileRecord], done: int, total: int, go_on: Callable[[], bool]
    ) -> Iterator[tuple[int, Vectors]]:
        import numpy as np

        for group in self._groups(layer, waiting):
            texts = [(record.id, text) for record, own in group for text in own]
            steps = []
            for start in range(0, max(1, len(texts)), _STEP):
                if not go_on():
                    return
                step = texts[start : start + _STEP]
                steps.append(
                    vectors_for(step, self._models.cache, self._store) if step else np.empty((0, 1), np.float32)
                )
                self._progress(layer, done + start + len(step), total)
            vectors, start = np.concatenate(steps), 0
            for record, own in group:
                yield record.id, vectors[start : start + len(own)]
                start += len(own)
            done += _rows(layer, [record for record, _ in group])
            self._progress(layer, done, total)

    def _groups(self, layer: Layer, waiting: list[FileRecord]) -> Iterator[list[tuple[FileRecord, list[str]]]]:
        """Files with their texts, enough at a time to keep every core busy. Prose gains most, so it comes first."""
        group, size = [], 0
        for record in sorted(waiting, key=lambda record: (record.kind != "prose", record.path)):
            if (texts := self.texts(layer, record)) is not None:
                group.append((record, texts))
                size += len(texts)
            if size >= _STEP:
                yield group
                group, size = [], 0
        if group:
            yield group

    def texts(self, layer: Layer, record: FileRecord) -> list[str] | None:
        """What to embed for one file. None where it has been replaced meanwhile."""
        if not record.suits(self._models.cache.embedder.english_only):
            return []
        if layer == "file_vectors":
            outline = self._store.outline(record.id)
            return [outline.card] if outline else None
        chunks = self._store.chunks(record.chunk_keys)
        return [chunks[key].in_context for key in record.chunk_keys] if len(chunks) == record.chunks else None

    def catch_up(self, catalog: Catalog | None = None) -> None:
        """Complete the index if that is quick."""
        for member in self.members:
            member.catch_up()
        if self.share is not everything:
            return
        backlogs = {layer: self.backlog(layer, catalog) for layer in LAYERS}
        waiting = backlogs["chunk_vectors"][0]
        if waiting is self._too_far or not 0 < sum(left for _, left, _ in backlogs.values()) <= _CATCH_UP_SCAN:
            return
        texts = [t for layer in LAYERS for record in backlogs[layer][0] for t in self.texts(layer, record) or ()]
        if sum(vector is None for vector in self._models.cache.known(texts)) <= _CATCH_UP_TEXTS:
            self.fill()
        else:
            self._too_far = waiting


def _rows(layer: Layer, files: list[FileRecord]) -> int:
    return len(files) if layer == "file_vectors" else sum(record.chunks for record in files)
