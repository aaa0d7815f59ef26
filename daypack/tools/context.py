"""What a tool works with: one corpus's parts, as one caller may see them."""

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from msgspec import json

from daypack.errors import ChangedError
from daypack.indexers.files import Files
from daypack.indexers.indexer import Indexer
from daypack.indexers.parsing import Parser
from daypack.indexers.sources.paths import missing
from daypack.indexers.sources.source import Source
from daypack.indexers.words import Progress
from daypack.indexers.workers import Workers
from daypack.models.chosen import Models
from daypack.models.tokens import TokenCounter, load_counter
from daypack.retriever.ranking import Ranker
from daypack.retriever.weights import Weights
from daypack.settings import Settings
from daypack.store.records import Catalog, FileRecord, Store
from daypack.text.documents import Symbol
from daypack.text.globs import path_filter
from daypack.tools.tool import NONE_PASSES, Request, parse_arguments

Filters = Mapping[str, Any] | None

_RERUNS = 2


@dataclass(frozen=True)
class Selection:
    """The indexed files that pass a call's filters."""

    catalog: Catalog
    records: list[FileRecord]
    filtered: bool

    @cached_property
    def ids(self) -> Set[int] | None:
        return frozenset(record.id for record in self.records) if self.filtered else None

    @cached_property
    def tokens(self) -> int:
        return sum(record.tokens for record in self.records)

    @property
    def notes(self) -> list[str]:
        """Without this, a misspelt glob or a sweeping ignore rule reads as a query that found nothing."""
        if self.records:
            return []
        if self.filtered:
            return [NONE_PASSES]
        return ["no file is visible: the source is empty, or its ignore rules hide all of it (see --allow-ignored)"]


@dataclass(frozen=True)
class Context:
    settings: Settings
    source: Source
    store: Store
    workers: Workers
    files: Files
    models: Models
    indexer: Indexer
    ranker: Ranker
    # A `where` that the caller cannot lift.
    scope: Filters = None
    _last_run: bool = False
    # An agent repeats its filters, and applying one takes a pass over every file.
    _selections: dict[bytes, Selection] = field(default_factory=dict)

    @property
    def scoped(self) -> bool:
        return bool(self.scope)

    def counter(self, request: Request) -> TokenCounter:
        return load_counter(request.tokenizer or self.settings.tokenizer)

    def select(self, paths: str | Sequence[str] | None = None, where: Filters = None) -> Selection:
        """Bring the index up to date, and filter its files."""
        self.indexer.refresh()
        return self._filter(self.store.catalog(), paths, where)

    def _filter(self, catalog: Catalog, paths: str | Sequence[str] | None = None, where: Filters = None) -> Selection:
        key = json.encode([paths, where, self.scope])
        if (known := self._selections.get(key)) and known.catalog is catalog:
            return known
        records = list(catalog.by_id.values())
        if self.scope or where:
            from daypack.retriever.where import check_fields, where_filter

            records = list(filter(where_filter(self.scope or {}, exact=True), records))
            if records and self.indexer.words.coverage() == 1:
                check_fields(where or {}, records)
            records = list(filter(where_filter(where or {}), records))
        if keeps := path_filter(paths):
            records = [record for record in records if keeps(record.path)]
        if len(self._selections) > 16:
            self._selections.clear()
        selection = self._selections[key] = Selection(catalog, records, bool(keeps or where or self.scope))
        return selection

    def visible(self, paths: str | Sequence[str] | None, where: Filters = None) -> list[str]:
        """The current paths that pass the filters, sorted. Only metadata needs the index."""
        if not (where or self.scope):
            return sorted(filter(path_filter(paths), self.source.listing().stamps))
        before, catalog = self._snapshot
        now = self.source.listing().stamps
        records = self._filter(catalog, paths, where).records
        return sorted(
            record.path for record in records if record.stamp in (before.get(record.path), now.get(record.path))
        )

    @cached_property
    def _snapshot(self) -> tuple[Mapping[str, str], Catalog]:
        """The stamps when this call first needed metadata, and the index brought up to them. It judges a whole call."""
        stamps = self.source.listing().stamps
        self.indexer.refresh()
        return stamps, self.store.catalog()

    def check(self, path: str) -> None:
        """To a caller whose scope hides a file, it does not exist. After a read, it vouches for the version read."""
        if self.scope:
            record = self._catalog.by_path.get(path)
            if record is None or record.id not in self._in_scope:
                raise missing(path)
            if (stamp := self.source.stamp(path)) != record.stamp:
                # A watcher can miss a write.
                self.indexer.refresh({path: stamp} if stamp else None)
                raise ChangedError("a document has just changed, and is still being indexed; try again")

    @cached_property
    def _in_scope(self) -> Set[int]:
        return self._filter(self._catalog).ids or frozenset()

    def vouches_for(self, path: str) -> bool:
        """`check`, for one of many files. In the end a call does without one that keeps changing."""
        with suppress(ChangedError) if self._last_run else nullcontext():
            self.check(path)
            return True
        return False

    def run[Result](self, call: Callable[[Context], Result]) -> Result:
        """Run one call; and again from the start if the index was damaged, or `check` saw a file change."""
        for _ in range(_RERUNS):
            with suppress(ChangedError):
                return self.indexer.rebuilding(lambda: call(replace(self)))
        return self.indexer.rebuilding(lambda: call(replace(self, _last_run=True)))

    def record(self, path: str, stamp: str | None) -> FileRecord | None:
        """What the index holds for exactly that version."""
        record = self._catalog.by_path.get(path)
        return record if record and record.stamp == stamp else None

    @cached_property
    def _catalog(self) -> Catalog:
        # A context serves one call, which may look up every file.
        return self._snapshot[1] if self.scope else self.store.catalog()

    def symbols(self, path: str) -> Sequence[Symbol]:
        """The definitions and headings of the file as it is now."""
        record = self.record(path, self.source.stamp(path))
        if record and (outline := self.store.outline(record.id)):
            return outline.symbols
        return self.indexer.parser.parse(self.source.raw(path), "").cut.symbols

    def close(self) -> None:
        for part in (self.indexer, self.workers, self.models, self.store, self.source):
            part.close()


def open_context(
    source: Source,
    store: Store,
    settings: Settings,
    *,
    weights: Mapping[str, float] | None = None,
    progress: Progress | None = None,
    isolated: bool = True,
) -> Context:
    """`isolated` parses in worker processes. Without it nothing is slow to start, and no native grammar runs."""
    workers, models = Workers(), Models(settings)
    parser = Parser(source, workers if isolated else None, settings.home)
    indexer = Indexer(source, store, parser, models, progress or (lambda *_: None))
    ranker = Ranker(store, models, parse_arguments("weights", Weights, weights or {}))
    return Context(settings, source, store, workers, Files(source, workers, settings.home), models, indexer, ranker)
