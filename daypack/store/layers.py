"""One vector layer of the embedded store, kept in step with what any process writes."""

from collections.abc import Collection, Set
from threading import RLock
from typing import TYPE_CHECKING

from daypack.store.records import Catalog, Vectors
from daypack.store.tables import Tables

if TYPE_CHECKING:
    from daypack.store.matrix import Matrix


class VectorLayer:
    def __init__(self, tables: Tables, space: str, per_chunk: bool) -> None:
        self._tables, self.space, self._per_chunk = tables, space, per_chunk
        self._lock = RLock()
        self._serials: dict[int, int] = {}
        self._newest = 0
        self._seen: Catalog | None = None
        self._files: Set[int] = frozenset()
        self._matrix: Matrix | None = None
        self._loaded: Set[int] = self._files

    def files(self) -> Set[int]:
        with self._lock:
            arrived = self._tables.embedded(self.space, self._newest)
            catalog = self._tables.catalog()
            if arrived or catalog is not self._seen:
                for self._newest, file in arrived:
                    self._serials[file] = self._newest
                for gone in self._serials.keys() - catalog.by_id.keys():
                    del self._serials[gone]
                self._seen, self._files = catalog, frozenset(self._serials)
            return self._files

    def nearest(self, vector: Vectors, files: Set[int] | None, limit: int) -> dict[int, float]:
        with self._lock:
            return self._current(len(vector)).nearest(vector, files, limit)

    def cosines(self, vector: Vectors, keys: Collection[int]) -> dict[int, float]:
        with self._lock:
            return self._current(len(vector)).cosines(vector, keys)

    def _current(self, width: int) -> Matrix:
        from daypack.store.matrix import Matrix

        files = self.files()
        if self._matrix is not None and files is self._loaded:
            return self._matrix
        # Rows of replaced files stay until the spare room is used up; then the matrix is read afresh.
        while self._matrix is None or not self._fill(self._matrix, files):
            records = self._tables.catalog().by_id.values()
            rows = sum(record.chunks for record in records) if self._per_chunk else len(records)
            self._matrix, files = Matrix(width, rows + rows // 4 + 1000), self.files()
        self._loaded = files
        return self._matrix

    def _fill(self, matrix: Matrix, files: Set[int]) -> bool:
        for gone in matrix.spans.keys() - files:
            matrix.remove(gone)
        for file in sorted(files - matrix.spans.keys()):
            rows = self._tables.vectors(self._serials[file])
            if rows is not None and not matrix.add(file, rows):
                return False
        return True
