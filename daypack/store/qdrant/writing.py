"""Changing a corpus in Qdrant, which has no transactions, from any number of machines at once.

1. Claim each path's point in the catalog. A later claim overrides an earlier one.
2. Write the new version's points under an id of its own, which no reader knows yet.
3. Commit: replace the path's point, provided that it still bears this claim. One point changes atomically.
4. Tell readers, then delete each version of the path that is neither current nor claimed, and so never can be.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from secrets import randbits

from msgspec import Struct, json
from msgspec.structs import replace
from qdrant_client import models

from daypack import limits
from daypack.errors import UnavailableError
from daypack.store.qdrant import points
from daypack.store.qdrant.collection import Payload, among, slices, with_ids, within
from daypack.store.qdrant.connection import MissingError
from daypack.store.qdrant.layout import Head, Layout
from daypack.store.qdrant.mirror import CLAIMED, FRESH_SECONDS, PENDING, UNFINISHED, Mirror, new_mark, path_id
from daypack.store.records import POSITION_BITS, Entry, FileRecord, Layer, StampOf, Vectors

_ATTEMPTS = 4
# How long to wait for a writer that took a path over, before taking it back.
_RIVAL_SECONDS = limits.LOCK_SECONDS / _ATTEMPTS


class Origin(Struct, frozen=True):
    """The source that a process writes from."""

    key: str
    count_files: Callable[[], int] | None = None
    # For documents that users delete. Writers then take turns, and write only what the source still has: one that
    # was overtaken by a deletion would put the text back, and leave it there if it died before it could clear up.
    current_stamp: StampOf | None = None
    hold: Callable[[], AbstractContextManager[None]] = nullcontext


class Writer:
    def __init__(self, layout: Layout, mirror: Mirror, origin: Origin) -> None:
        self._layout, self._mirror, self.origin = layout, mirror, origin

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._mirror.doubt()
            raise
        self._mirror.sync(force=True)

    def _head(self) -> Head:
        self._mirror.sync(force=True)
        if (head := self._mirror.head) is None:
            raise MissingError(f"{self._layout.name!r} was dropped from Qdrant meanwhile; index it again")
        return head

    def recover(self) -> None:
        """Finish what a dead writer committed. It does no harm if that writer is alive."""
        marks, self._mirror.unsettled = self._mirror.unsettled, set()
        with self._writing():
            for mark in marks:
                self._publish(mark)

    def count_files(self, head: Head) -> None:
        if (count := self.origin.count_files) and (listed := count()) != head.listed:
            self._layout.note(listed=listed)

    def write(self, entries: Sequence[Entry], restamped: Sequence[FileRecord], removed: Sequence[str]) -> None:
        with self._writing():
            self._restamp([record for record in restamped if record.id in self._mirror.catalog.by_id])
            self._remove(removed)
            if removed and self.origin.current_stamp:
                self._finish_others()
            left = list(map(_bounded, entries))
            for _ in range(_ATTEMPTS):
                self._mirror.sync(force=True)
                if left := self._needed(left):
                    left = self._add(left)
                if not left:
                    return self.count_files(self._head())
                self._await_rivals(left)
            raise UnavailableError("other processes keep writing the same files; try again")

    def _needed(self, entries: list[Entry]) -> list[Entry]:
        """Those that no other process has indexed meanwhile."""
        needed, same = [], []
        for entry in entries:
            new, old = entry.record, self._mirror.catalog.by_path.get(entry.record.path)
            if old is None or old.stamp.startswith(CLAIMED) or self._version(old) != self._version(new):
                needed.append(entry)
            elif old.stamp != new.stamp:
                same.append(replace(old, stamp=new.stamp, modified=new.modified))
        self._restamp(same)
        return needed

    def _version(self, record: FileRecord) -> tuple[str, ...]:
        # An upload has one stamp on every machine, and they learn of a new one only with a new version.
        return record.digest, record.skipped, record.stamp if self.origin.current_stamp else ""

    def _restamp(self, records: list[FileRecord]) -> None:
        # For this machine's next run. Other processes are not told, as they have stamps of their own.
        self._layout.catalog.patch_each({path_id(r.path): {"stamp": [r.id, r.stamp, r.modified]} for r in records})
        self._mirror.restamp(records)

    def _remove(self, paths: Sequence[str]) -> None:
        held = self._layout.catalog.get(map(path_id, paths))
        # Also one that another process has just removed, since that process may not have deleted its text yet.
        if paths := [path for path in paths if path_id(path) in held]:
            mark = new_mark()
            # What stays holds nothing of the file, not even its path, and tells other processes that it is gone.
            self._layout.catalog.put(_catalog_point(path, {"serial": mark}) for path in paths)
            self._publish(mark)

    def _finish_others(self) -> None:
        """Where writers take turns, a mark that is still there may be from one that died before it deleted a text."""
        pending = self._layout.catalog.scroll(within("serial", gte=PENDING), ["serial"])
        for mark in {payload["serial"] for _, payload in pending}:
            self._publish(mark)

    def _add(self, entries: list[Entry]) -> list[Entry]:
        """Returns those whose path another writer took over."""
        layout, mark = self._layout, new_mark()
        versions = {randbits(63): entry for entry in entries}
        ids = {file: path_id(entry.record.path) for file, entry in versions.items()}
        totals = points.add_lengths(self._head().lengths, entries)
        lengths = {field: max(terms, 1) / max(items, 1) for field, (terms, items) in totals.items()}

        # A new or deleted path gets a stand-in, so that a rerun after a crash knows of it even if the file is gone.
        stand_ins = (FileRecord(path=e.record.path, stamp="", id=randbits(63), skipped=UNFINISHED) for e in entries)
        deleted = models.Filter(must=[models.IsEmptyCondition(is_empty=models.PayloadField(key="file"))])
        layout.catalog.put((_version_point(record, mark) for record in stand_ins), only=deleted)
        for some in slices(ids.values()):
            layout.catalog.patch(with_ids(some), {"claim": mark})

        # Files first: they are how a version's chunks are found again.
        layout.files.put(
            point
            for file, entry in versions.items()
            for point in points.file_points(file, entry, lengths, {"owner": _owner(ids[file]), "claim": mark})
        )
        layout.chunks.put(p for file, entry in versions.items() for p in points.chunk_points(file, entry, lengths))

        commit = new_mark()
        records = (replace(entry.record, id=file) for file, entry in versions.items())
        layout.catalog.put((_version_point(record, commit) for record in records), only=among("claim", [mark]))
        layout.note(lengths=totals)
        current = layout.catalog.get(ids.values())
        lost = [file for file in versions if current.get(ids[file], {}).get("file") != file]
        self._publish(commit, lost)
        return [versions[file] for file in lost]

    def _await_rivals(self, entries: list[Entry]) -> None:
        ids, deadline = [path_id(entry.record.path) for entry in entries], time.monotonic() + _RIVAL_SECONDS
        while ids and time.monotonic() < deadline:
            time.sleep(FRESH_SECONDS)
            ids = [point for point, payload in self._layout.catalog.get(ids).items() if "claim" in payload]
        # The rival may have committed and not yet said so.
        self._announce()

    def write_vectors(self, layer: Layer, vectors: Mapping[int, Vectors]) -> None:
        layout = self._layout
        with self._writing():
            width = next((rows.shape[1] for rows in vectors.values() if len(rows)), 0)
            if not getattr(self._head(), layer) and width:
                layout.create_layer(layer, width)
            while files := [file for file in vectors if file in self._mirror.catalog.by_id]:
                try:
                    self._put_vectors(layer, {file: vectors[file] for file in files})
                    break
                except MissingError:
                    # Some file was replaced meanwhile, and Qdrant may have stopped there.
                    self._mirror.sync(force=True)
                    if self._mirror.catalog.by_id.keys() >= set(files):
                        raise
            mark = new_mark()
            for some in slices(files):
                layout.catalog.patch(among("file", some), {layer: True, "serial": mark})
            self._publish(mark)

    def _put_vectors(self, layer: Layer, vectors: Mapping[int, Vectors]) -> None:
        rows = (row for file, matrix in vectors.items() for row in enumerate(matrix, file << POSITION_BITS))
        # Six decimals halve the request, and move a cosine by a millionth.
        listed = ((points.point_id(key), row.astype(float).round(6).tolist()) for key, row in rows)
        self._layout.holding(layer).put_vectors(layer, listed)

    def _announce(self) -> int:
        """Raise the head's `latest`, which never falls. If another writer raises it first, that serves as well."""
        head = self._layout.head()
        serial = head.latest + 1 if head else 0
        self._layout.catalog.patch(within("latest", lt=serial), {"latest": serial})
        return serial

    def _publish(self, mark: int, lost: Sequence[int] = ()) -> None:
        """The mark is taken off last, so that after a crash anywhere in here all of it is done again."""
        layout = self._layout
        changed = [point for point, _ in layout.catalog.scroll(among("serial", [mark]), ["serial"])]
        serial = self._announce()
        if dead := [*lost, *(file for some in slices(changed) for file in self._dead_versions(some))]:
            # Other processes get time to learn of the new versions before the old ones go.
            time.sleep(0 if layout.connection.local else 2 * FRESH_SECONDS)
            self._mirror.sync(force=True)
            for some in slices(dead):
                layout.chunks.delete(among("file", some))
                layout.files.delete(among("file", some))
        layout.catalog.patch(among("serial", [mark]), {"serial": serial})

    def _dead_versions(self, ids: list[str]) -> list[int]:
        # Versions before paths: whatever is listed here was claimed before the paths are read.
        owners = {_owner(point): point for point in ids}
        versions = [v for _, v in self._layout.files.scroll(among("owner", owners), ["file", "owner", "claim"])]
        paths = self._layout.catalog.get({owners[version["owner"]] for version in versions})
        return [
            version["file"]
            for version in versions
            if all(paths.get(owners[version["owner"]], {}).get(key) != version[key] for key in ("file", "claim"))
        ]


def _owner(point: str) -> int:
    return points.wide_hash(point)


def _catalog_point(path: str, payload: Payload) -> models.PointStruct:
    return models.PointStruct(id=path_id(path), vector={}, payload=payload)


def _version_point(record: FileRecord, mark: int) -> models.PointStruct:
    return _catalog_point(record.path, {"file": record.id, "record": json.encode(record).decode(), "serial": mark})


def _bounded(entry: Entry) -> Entry:
    if len(json.encode(entry.record.metadata)) <= limits.STORED_METADATA_BYTES:
        return entry
    most = limits.STORED_METADATA_BYTES // limits.MB
    reason = f"its metadata is over this store's limit of {most} MB a file; move it into the text"
    return Entry(record=FileRecord(path=entry.record.path, stamp=entry.record.stamp, skipped=reason))
