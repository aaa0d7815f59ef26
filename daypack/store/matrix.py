"""One layer's vectors in memory, as int8, and the scan that finds the nearest."""

from collections.abc import Collection, Set

import numkong
import numpy as np
from numpy.typing import NDArray

from daypack.store.records import POSITION_BITS, POSITIONS, Vectors

# Past this many rows, one bit a dimension picks a shortlist and only that is scored in int8.
_EXACT_ROWS = 20_000
_SHORTLIST = 1_000
_BLOCK = 20_000


def quantise(vectors: Vectors) -> NDArray[np.int8]:
    """Each row on its own scale, which a cosine ignores. It moves a cosine by about 0.001."""
    peaks = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    quantised: NDArray[np.int8] = np.rint(vectors * (127 / peaks)).astype(np.int8)
    return quantised


class Matrix:
    def __init__(self, width: int, capacity: int) -> None:
        # Pages that are never written cost no memory.
        self._rows = np.empty((capacity, width), np.int8)
        self._keys = np.empty(capacity, np.int64)
        # A row for each 64 dimensions, so that a scan runs along whole rows.
        self._bits = np.empty((-(-width // 64), capacity), np.uint64)
        self._centre: NDArray[np.int8] | None = None
        self._signed = 0
        self.size = 0
        self.spans: dict[int, tuple[int, int]] = {}
        self._dead: list[tuple[int, int]] = []

    def add(self, file: int, data: memoryview) -> bool:
        """False where there is no room left."""
        rows = np.frombuffer(data, np.int8).reshape(-1, self._rows.shape[1])
        start, end = self.size, self.size + len(rows)
        if end > len(self._rows):
            return False
        self._rows[start:end] = rows
        self._keys[start:end] = np.arange(file << POSITION_BITS, (file << POSITION_BITS) + len(rows))
        self.spans[file], self.size = (start, end), end
        return True

    def remove(self, file: int) -> None:
        self._dead.append(self.spans.pop(file))

    def nearest(self, vector: Vectors, files: Set[int] | None, limit: int) -> dict[int, float]:
        query = quantise(vector)
        allowed = np.full(self.size, files is None)
        for start, end in self._dead if files is None else [self.spans[f] for f in files if f in self.spans]:
            allowed[start:end] = files is not None
        if np.count_nonzero(allowed) > _EXACT_ROWS:
            rows = self._shortlist(query, allowed, min(max(_SHORTLIST, self.size // 500, 4 * limit), _EXACT_ROWS))
        else:
            rows = np.flatnonzero(allowed)
        scores = _cosines(query, self._rows[: self.size] if len(rows) == self.size else self._rows[rows])
        best = np.argpartition(-scores, limit)[:limit] if len(scores) > limit else np.arange(len(scores))
        best = best[np.argsort(-scores[best], kind="stable")]
        return dict(zip(self._keys[rows[best]].tolist(), scores[best].tolist(), strict=True))

    def _shortlist(self, query: NDArray[np.int8], allowed: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
        # A model's vectors share a large common part, so a bit says which side of the mean a row lies on.
        if self._centre is None:
            self._centre = np.rint(self._rows[: self.size : self.size // 4096].mean(axis=0)).astype(np.int8)
        for start in range(self._signed, self.size, _BLOCK):
            self._signed = min(start + _BLOCK, self.size)
            self._bits[:, start : self._signed] = _packed(self._rows[start : self._signed] > self._centre).T
        distances = np.zeros(self.size, np.uint16)
        for bits, own in zip(self._bits, _packed(query[None] > self._centre)[0], strict=True):
            distances += np.bitwise_count(bits[: self.size] ^ own)
        distances[~allowed] = len(query) + 1
        furthest = np.searchsorted(np.cumsum(np.bincount(distances)), count)
        return np.flatnonzero(distances <= int(furthest))

    def cosines(self, vector: Vectors, keys: Collection[int]) -> dict[int, float]:
        rows = {}
        for key in keys:
            start, end = self.spans.get(key >> POSITION_BITS, (0, 0))
            if start < end:
                rows[key] = start + (key & POSITIONS)
        return dict(zip(rows, _cosines(quantise(vector), self._rows[list(rows.values())]).tolist(), strict=True))


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    padded = np.zeros((len(bits), -(-bits.shape[1] // 64) * 64), np.bool_)
    padded[:, : bits.shape[1]] = bits
    return np.packbits(padded, axis=1).view(np.uint64)


def _cosines(query: NDArray[np.int8], rows: NDArray[np.int8]) -> Vectors:
    if not len(rows):
        return np.empty(0, np.float32)
    cosines: Vectors = 1 - np.asarray(numkong.cdist(query[None], rows, "angular"), np.float32)[0]
    return cosines
