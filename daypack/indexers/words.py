"""Layer 1, words and structure: keep the store's files equal to the source's."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from functools import partial

from msgspec.structs import replace

from daypack.errors import NotFoundError, RefusedError, UnreadableError
from daypack.futures import started
from daypack.indexers.contexts.layer import ContextLayer
from daypack.indexers.parsing import Parser, digest
from daypack.indexers.shards import Share, everything
from daypack.indexers.sources.source import Listing, Source
from daypack.indexers.workers import in_parallel
from daypack.store.records import Catalog, Entry, FileRecord, Store

Progress = Callable[[str, int, int], None]

# A batch is written when it reaches either. They bound memory, the time the lock is held, and what a kill loses.
_BATCH_CHUNKS = 15_000
_BATCH_SECONDS = 4.0


class WordsLayer:
    def __init__(
        self, source: Source, store: Store, parser: Parser, contexts: ContextLayer, progress: Progress
    ) -> None:
        self._contexts = contexts
        self._source, self._store, self._parser, self._progress = source, store, parser, progress
        self._updating = threading.Lock()
        # None while no update runs, and in the moment between taking the lock and beginning.
        self._began: float | None = None
        self._compared: tuple[Listing, Catalog, dict[str, str], list[str]] | None = None
        self.closed = False
        self.share: Share = everything
        self.members: Sequence[WordsLayer] = ()

    def behind(self) -> tuple[dict[str, str], list[str]]:
        """The files to index, with their stamps, and the paths to delete."""
        listing, catalog, last = self._source.listing(), self._store.catalog(), self._compared
        if last is None or last[0] is not listing or last[1] is not catalog:
            known = catalog.by_path
            stale = {
                path: stamp
                for path, stamp in listing.stamps.items()
                if not (record := known.get(path)) or record.stamp != stamp or (record.note and self._outdone(record))
            }
            last = self._compared = (listing, catalog, stale, list(known.keys() - listing.stamps.keys()))
        return last[2], last[3]

    def _outdone(self, record: FileRecord) -> bool:
        """The file is unchanged, but `read` and `grep` now see more of it than the index has."""
        from daypack.indexers.readers.formats import gains_from_ocr

        return gains_from_ocr(record.note) and self.share(record.path)

    def coverage(self) -> float:
        """As of the last comparison."""
        if self._compared is None:
            return 0.0
        listing, _, stale, _ = self._compared
        return 1 - (len(stale) + listing.awaited) / max(1, len(listing.stamps) + listing.awaited)

    def skipped(self) -> dict[str, str]:
        """Files without text, with their stamps. A reader may have been installed, or have failed only once."""
        stamps, records = self._source.listing().stamps, self._store.catalog().by_path.values()
        return {record.path: stamps[record.path] for record in records if record.skipped and record.path in stamps}

    def refresh(self, patience: float | None = None, stamps: Mapping[str, str] | None = None) -> None:
        """Index what changed, and the given versions. With `patience`, work that takes longer goes on behind."""
        for member in self.members:
            member.refresh(patience)
        if not stamps and not any(self.behind()):
            return
        if patience is None:
            self._updating.acquire()
            self._update(stamps or {})
        # Callers share one wait, counted from the start of the work, so a long first index delays only the first.
        elif self._updating.acquire(timeout=max(0.0, patience - self._seconds_spent())):
            done = started(partial(self._update, stamps or {}))
            if wait([done], patience).done:
                done.result()
        self.behind()

    def _seconds_spent(self) -> float:
        return 0.0 if (began := self._began) is None else time.monotonic() - began

    def _update(self, stamps: Mapping[str, str]) -> None:
        """Called with the lock, which it releases."""
        self._began = time.monotonic()
        try:
            stale, removed = self.behind()
            own = {path: stamp for path, stamp in {**stale, **stamps}.items() if self.share(path)}
            self._index(own, list(filter(self.share, removed)))
        finally:
            self._began = None
            self._updating.release()

    def _index(self, stamps: Mapping[str, str], removed: list[str]) -> None:
        entries: list[Entry] = []
        restamped: list[FileRecord] = []
        chunks, since = 0, time.monotonic()
        with_contexts = self._contexts.adder()

        def write() -> None:
            nonlocal entries, restamped, removed
            batch, entries, restamped, removed = (entries, restamped, removed), [], [], []
            if any(batch) and not self.closed:
                self._store.write(*batch)

        try:
            for done, outcome in enumerate(in_parallel(self._prepare, sorted(stamps.items())), 1):
                if self.closed:
                    return
                if isinstance(outcome, Entry):
                    entries.append(with_contexts(outcome) if with_contexts else outcome)
                    chunks += outcome.record.chunks
                elif outcome:
                    restamped.append(outcome)
                if chunks > _BATCH_CHUNKS or time.monotonic() - since > _BATCH_SECONDS:
                    write()
                    chunks, since = 0, time.monotonic()
                self._progress("words", done, len(stamps))
        finally:
            self._parser.rest()
            # After Ctrl-C too.
            write()

    def _prepare(self, file: tuple[str, str]) -> Entry | FileRecord | None:
        """A new entry, the old record under a new stamp, or None for a file that is gone or done already."""
        path, stamp = file
        known = self._store.catalog().by_path.get(path)
        if known and known.note and self._outdone(known):
            known = None
        if known and known.stamp == stamp and not known.skipped:
            return None
        try:
            raw = self._source.raw(path)
            if known and known.digest.startswith(digest(raw)):
                return replace(known, stamp=stamp, modified=raw.modified)
            entry = self._parser.parse(raw, stamp)
            return entry if raw.path == path else replace(entry, record=replace(entry.record, path=path))
        except NotFoundError:
            return None
        except (UnreadableError, RefusedError) as error:
            return Entry(record=FileRecord(path=path, stamp=stamp, skipped=str(error)))
