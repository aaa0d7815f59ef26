"""The candidates of one query, and what each signal gives them."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from operator import itemgetter

from daypack.store.records import POSITION_BITS, POSITIONS, Catalog, FileRecord


class Scores:
    def __init__(self, catalog: Catalog, prior: Callable[[FileRecord], float], decay: float) -> None:
        """`decay` is the share of its score that a file's second hit keeps."""
        self.files = catalog.by_id
        self._prior, self._decay = prior, decay
        self._priors: dict[int, float] = {}
        # Each chunk's own points, and each file's, which all of its chunks share.
        self._chunks: dict[int, float] = {}
        self._whole: dict[int, float] = {}
        # What every candidate has.
        self._base = 0.0
        self._totals: dict[int, float] | None = None
        self._signals: dict[str, tuple[Mapping[int, float], float, bool, float]] = {}

    def admit(self, keys: Iterable[int]) -> None:
        self._totals = None
        for key in keys:
            self._chunks.setdefault(key, 0.0)

    def add(
        self, signal: str, values: Mapping[int, float], weight: float, whole_file: bool = False, otherwise: float = 0.0
    ) -> None:
        """Give each key `weight` times its value, or times `otherwise`. Chunks named here become candidates."""
        if not values:
            return
        self._signals[signal], self._totals = (values, weight, whole_file, otherwise), None
        self._base += weight * otherwise
        points = self._whole if whole_file else self._chunks
        for key, value in values.items():
            points[key] = points.get(key, 0.0) + weight * (value - otherwise)

    def add_scaled(
        self, signal: str, values: Mapping[int, float], weight: float, whole_file: bool = False, otherwise: float = 0.0
    ) -> None:
        """The same for values on a scale of their own, best first: the best gets `weight`."""
        if best := next(iter(values.values()), 0.0):
            self.add(signal, values, weight / best, whole_file, otherwise)

    def call_for(self, keys: Iterable[int]) -> None:
        """The query is after one of these chunks. If all lie in files that count for less, those no longer do."""
        files = {key >> POSITION_BITS for key in keys if key >> POSITION_BITS in self.files}
        if all(self._prior(self.files[file]) < 1 for file in files):
            self._priors |= dict.fromkeys(files, 1.0)
            self._totals = None

    def best_files(self, count: int) -> list[int]:
        """Keys of the files with the most points of their own."""
        known = [key for key in self._whole if key >> POSITION_BITS in self.files]
        return sorted(known, key=self._whole.__getitem__, reverse=True)[:count]

    def files_of_best(self, count: int) -> list[FileRecord]:
        """The file of each of the best chunks."""
        return [self.files[key >> POSITION_BITS] for key in islice(self.totals(), count)]

    def totals(self) -> dict[int, float]:
        """Key to score for each candidate that the catalog knows, best first."""
        if self._totals is not None:
            return self._totals
        priors, whole, base, totals = self._priors, self._whole, self._base, {}
        for key, points in self._chunks.items():
            file = key >> POSITION_BITS
            if (prior := priors.get(file)) is None:
                prior = priors[file] = self._prior(self.files[file]) if file in self.files else 0.0
            if prior:
                totals[key] = prior * (base + points + whole.get(key & ~POSITIONS, 0.0))
        self._totals = dict(sorted(totals.items(), key=itemgetter(1), reverse=True))
        return self._totals

    def spread(self, limit: int) -> dict[int, float]:
        """The best `limit`, after each further hit in a file has lost a share of its score."""
        factors: dict[int, float] = {}
        spread, decay = {}, self._decay
        for key, score in self.totals().items():
            if len(factors) == limit:
                break
            factor = factors.get(key >> POSITION_BITS, 1.0)
            spread[key], factors[key >> POSITION_BITS] = score * factor, decay if factor == 1 else decay * decay
        return {key: spread[key] for key in sorted(spread, key=spread.__getitem__, reverse=True)[:limit]}

    def shares(self, key: int, score: float) -> dict[str, float]:
        """What each signal gave. `penalty` is the rest: the kind of file, and better hits in the same file."""
        given = {
            signal: weight * values.get(key & ~POSITIONS if whole_file else key, otherwise)
            for signal, (values, weight, whole_file, otherwise) in self._signals.items()
        }
        given["penalty"] = score - sum(given.values())
        return {signal: round(points, 4) for signal, points in given.items() if abs(points) >= 5e-5}
