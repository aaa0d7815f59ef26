"""`stored:NAME`: a corpus that another machine indexed into Qdrant, read without any copy of its source."""

import threading
from bisect import bisect_left
from typing import TYPE_CHECKING

from daypack import limits
from daypack.errors import UnavailableError, UnreadableError
from daypack.indexers.sources.paths import clean_path, missing
from daypack.indexers.sources.source import Listing
from daypack.store.records import Catalog, FileRecord
from daypack.text.documents import Document, Raw

if TYPE_CHECKING:
    from daypack.store.qdrant.store import QdrantStore

# A scan in path order fetches this much ahead, since a request for each small file is what takes the time.
_AHEAD_FILES, _AHEAD_CHUNKS = 100, 1_000


class Stored:
    """It shows what the indexer's policy let in. It borrows the store."""

    scan_bytes = limits.STORED_SCAN_BYTES

    def __init__(self, store: QdrantStore, name: str) -> None:
        self.name, self.key, self._store = name, f"stored:{name}", store
        self._lock = threading.Lock()
        self._listed: tuple[Catalog, int, Listing, list[str]] | None = None
        self._ahead: dict[int, Document] = {}
        self._last_place = -_AHEAD_FILES

    def _current(self) -> tuple[Catalog, int, Listing, list[str]]:
        catalog, expected = self._store.catalog(), self._store.listed()
        with self._lock:
            if self._listed is None or self._listed[0] is not catalog or self._listed[1] != expected:
                stamps = {path: record.stamp for path, record in catalog.by_path.items()}
                listing = Listing(stamps, {}, max(0, expected - len(stamps)))
                self._listed, self._ahead = (catalog, expected, listing, sorted(stamps)), {}
            return self._listed

    def listing(self) -> Listing:
        return self._current()[2]

    def stamp(self, path: str) -> str | None:
        record = self._store.catalog().by_path.get(path)
        return record.stamp if record else None

    def document(self, path: str) -> Document:
        """As its reader made it, with its pages, slides or sheets."""
        path = clean_path(path)
        # Once more, where the file was replaced between the look at the catalog and the fetch.
        for _ in range(3):
            catalog, _, _, paths = self._current()
            if (record := catalog.by_path.get(path)) is None:
                raise missing(path)
            if record.skipped:
                raise UnreadableError(record.skipped)
            place = bisect_left(paths, path)
            scanning, self._last_place = 0 < place - self._last_place < 4, place
            if record.id not in (documents := self._ahead):
                following = paths[place + 1 : place + _AHEAD_FILES] if scanning else []
                wanted = _few(record, [catalog.by_path[other] for other in following])
                documents = self._ahead = self._store.documents(wanted)
            if record.id in documents:
                return documents[record.id]
        raise UnavailableError(f"{path!r} keeps changing in Qdrant, or has lost its text there; try again")

    def raw(self, path: str) -> Raw:
        document = self.document(path)
        return Raw(path=document.path, data=document.text.encode(), metadata=document.metadata, is_text=True)

    def close(self) -> None:
        pass


def _few(first: FileRecord, following: list[FileRecord]) -> list[FileRecord]:
    records, chunks = [first], first.chunks
    for record in following:
        if (chunks := chunks + record.chunks) > _AHEAD_CHUNKS:
            break
        records.append(record)
    return records
