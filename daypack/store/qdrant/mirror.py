"""The catalog collection, copied into memory and kept current for one small request.

A changed point first bears a serial above PENDING. Its writer then raises the head's `latest`, and only then gives
the point that number. So "every serial above the last `latest` I saw" misses no change, with no lock and no clock.
"""

import threading
import time
from collections.abc import Iterable, Set
from secrets import randbelow
from uuid import UUID

import xxhash
from msgspec import json
from msgspec.structs import replace

from daypack.store.qdrant.collection import Payload, within
from daypack.store.qdrant.layout import Head, Layout
from daypack.store.records import LAYERS, Catalog, FileRecord, Layer

# Qdrant compares ranges as doubles, which are exact up to twice this.
PENDING = 1 << 52
# How long a look at the head is trusted, and so how late another process's write may be seen.
FRESH_SECONDS = 0.1
UNFINISHED = "still being indexed"
CLAIMED = "claimed-"

_as_record = json.Decoder(FileRecord).decode


def new_mark() -> int:
    return PENDING + randbelow(PENDING)


def path_id(path: str) -> str:
    return str(UUID(int=xxhash.xxh3_128_intdigest(path.encode(errors="surrogatepass"))))


class Mirror:
    def __init__(self, layout: Layout, stand_ins: bool) -> None:
        """The stand-ins of files that are still being written concern only a process that could finish them."""
        self._layout, self._stand_ins = layout, stand_ins
        self._lock = threading.RLock()
        self._looked = float("-inf")
        self.head: Head | None = None
        self.catalog = Catalog({}, {})
        self.embedded: dict[Layer, Set[int]] = dict.fromkeys(LAYERS, frozenset())
        self._paths: dict[str, str] = {}
        # Marks that a writer had not yet settled when the whole catalog was read. That writer may be dead.
        self.unsettled: set[int] = set()
        self._doubted = False

    def sync(self, force: bool = False) -> None:
        if not force and self._fresh():
            return
        with self._lock:
            if not force and self._fresh():
                return
            began, head, last = time.monotonic(), self._layout.head(), self.head
            if head is None:
                if last:
                    self._apply([], anew=True)
            elif last is None or head.epoch != last.epoch or self._doubted:
                self._apply(list(self._layout.catalog.scroll(within("serial", gte=0))), anew=True)
            elif head.latest != last.latest:
                self._apply(list(self._layout.catalog.scroll(within("serial", gt=last.latest))), anew=False)
            # Counted from the end where reading took long, or a busy catalog would leave no time for queries.
            self.head, self._doubted = head, False
            self._looked = max(began, time.monotonic() - FRESH_SECONDS / 2)

    def _fresh(self) -> bool:
        return time.monotonic() - self._looked < FRESH_SECONDS

    def doubt(self) -> None:
        """After a failed write, read everything again, as the run after a crash would."""
        with self._lock:
            self._doubted, self._looked = True, float("-inf")

    def _apply(self, points: list[tuple[str, Payload]], anew: bool) -> None:
        paths, known = ({}, {}) if anew else (self._paths, self.catalog.by_path)
        changes: dict[str, FileRecord | None] = {}
        gained: dict[Layer, set[int]] = {layer: set() for layer in LAYERS}
        lost = set()
        for point, payload in points:
            old = known.get(paths.get(point, ""))
            # The version that is held keeps its stamp. Machines stamp the same bytes differently, and would
            # otherwise take turns at restamping them for ever.
            if old is None or old.id != payload.get("file"):
                if old:
                    changes[paths.pop(point)] = None
                    lost.add(old.id)
                if (record := _record(payload)) and (self._stand_ins or record.skipped != UNFINISHED):
                    changes[record.path], paths[point] = record, record.path
            for layer in LAYERS:
                if payload.get(layer):
                    gained[layer].add(payload["file"])
        for layer in LAYERS:
            held = frozenset() if anew else self.embedded[layer]
            if anew or not (gained[layer] <= held and held.isdisjoint(lost)):
                self.embedded[layer] = (held - lost) | gained[layer]
        if anew:
            self.unsettled = {payload["serial"] for _, payload in points if payload["serial"] >= PENDING}
        if anew or changes:
            self._paths = paths
            self._change(Catalog({}, {}) if anew else self.catalog, changes)

    def restamp(self, records: Iterable[FileRecord]) -> None:
        with self._lock:
            if changes := {record.path: record for record in records if record.id in self.catalog.by_id}:
                self._change(self.catalog, dict(changes))

    def _change(self, catalog: Catalog, changes: dict[str, FileRecord | None]) -> None:
        by_path, by_id = dict(catalog.by_path), dict(catalog.by_id)
        for path, record in changes.items():
            if old := by_path.pop(path, None):
                del by_id[old.id]
            if record:
                by_path[path] = by_id[record.id] = record
        self.catalog = Catalog(by_path, by_id)


def _record(payload: Payload) -> FileRecord | None:
    """None for a deleted path. One that a writer has claimed matches no stamp, so a rerun indexes or deletes it."""
    record = _as_record(payload["record"]) if "record" in payload else None
    if record and (stamp := payload.get("stamp")) and stamp[0] == record.id:
        record = replace(record, stamp=stamp[1], modified=stamp[2])
    return replace(record, stamp=f"{CLAIMED}{record.id}", digest="") if record and "claim" in payload else record
