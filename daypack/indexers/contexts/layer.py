"""Contexts in the index. Only `write` can reach a provider; all else takes what the cache has."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from daypack.errors import InputError, NotFoundError, RefusedError, UnavailableError, UnreadableError
from daypack.indexers.contexts.cache import ContextCache, chunk_key
from daypack.indexers.contexts.report import ContextReport
from daypack.indexers.parsing import Parser
from daypack.indexers.sources.source import Source
from daypack.indexers.workers import in_parallel
from daypack.store.records import Entry, FileRecord, Store
from daypack.text.documents import Chunk
from daypack.text.terms import term_string

if TYPE_CHECKING:
    from daypack.indexers.contexts.writing import Writing

OFF = "off"
_BATCH_FILES = 200


class ContextLayer:
    def __init__(
        self, source: Source, store: Store, parser: Parser, home: Path, progress: Callable[[str, int, int], None]
    ) -> None:
        self._source, self._store, self._parser, self._progress = source, store, parser, progress
        self.cache = ContextCache(home, source.key)
        # For a joined corpus: each member's layer, by the folder that its paths start with.
        self.members: Mapping[str, ContextLayer] = {}
        self._applied: list[int] = []

    def _runs(self) -> list[int]:
        """When contexts were last asked for. Empty for all who never asked."""
        own = filter(None, [self.cache.chosen_at()])
        return [*own, *(run for member in self.members.values() for run in member._runs())]

    def adder(self) -> Callable[[Entry], Entry] | None:
        """What gives a newly parsed file the contexts that still apply to it."""
        return self._with_contexts if self._runs() else None

    def _cached(self, record: FileRecord, chunks: Sequence[Chunk]) -> tuple[str, list[str]]:
        """The mark that the record should bear, and each chunk's context or ""."""
        layer, path = self, record.path
        while layer.members:
            name, _, path = path.partition("/")
            layer = layer.members[name]
        if not (model := layer.cache.model()):
            return "", []
        keys = [chunk_key(record.path, chunk) for chunk in chunks]
        contexts = layer.cache.document(path, model, keys)
        # A cache that cannot be written must not stop a search.
        with suppress(UnavailableError):
            contexts.keep({})
        found = [contexts.known.get(key, "") for key in keys]
        done = sum(bool(context) or not chunk.text.strip() for context, chunk in zip(found, chunks, strict=True))
        return f" {done} {model}" if any(found) else "", found

    def _with_contexts(self, entry: Entry) -> Entry:
        record = entry.record
        mark, contexts = self._cached(record, entry.cut.chunks)
        if not mark:
            return entry
        chunks, terms = list(entry.cut.chunks), list(entry.chunk_terms["text"])
        for position, context in enumerate(contexts):
            if context:
                chunks[position] = replace(chunks[position], prefix=f"{chunks[position].prefix}\n{context}")
                terms[position] = f"{term_string(context, record.language)} {terms[position]}"
        return replace(
            entry,
            # The same bytes with other contexts are not indexed alike, so the digest must tell them apart.
            record=replace(record, digest=record.digest + mark),
            cut=replace(entry.cut, chunks=tuple(chunks)),
            chunk_terms={**entry.chunk_terms, "text": terms},
        )

    def prepare(self, model: str | None, dry_run: bool, concurrency: int | None, window: int | None) -> Writing | None:
        """Check a request before any work is done."""
        if model in (None, OFF) and (dry_run or concurrency is not None or window is not None):
            raise InputError("a dry run, a number of calls and a window apply to contexts; name their model too")
        if model is not None and self.members:
            raise InputError("a joined corpus uses its members' contexts; index each member instead")
        if model == OFF and self.cache.model():
            self.cache.choose("")
        if model is None or model == OFF:
            return None
        from daypack.indexers.contexts.writing import Writing

        return Writing(model, dry_run, concurrency, window)

    def write(self, writing: Writing) -> ContextReport:
        files = sorted(filter(_worth_it, self._store.catalog().by_id.values()), key=lambda record: record.path)
        total = sum(record.chunks for record in files)
        try:
            writing.run(self._store, self.cache, files, lambda done: self._progress("contexts", done, total))
        finally:
            self._progress("contexts", total, total)
        return writing.report

    def apply(self, go_on: Callable[[], bool] | None = None) -> None:
        """Index again each file whose contexts in the cache are not those in the index.

        Background work, which gives `go_on`, comes here after every query, so it looks only once for each run.
        """
        if not (runs := self._runs()) or (go_on and runs == self._applied):
            return
        files = list(filter(_worth_it, self._store.catalog().by_id.values()))
        for start in range(0, len(files), _BATCH_FILES):
            if go_on and not go_on():
                return
            behind = filter(self._is_behind, files[start : start + _BATCH_FILES])
            if entries := list(filter(None, in_parallel(self._parsed_again, behind))):
                self._store.write(entries, [], [])
        self._parser.rest()
        self._applied = runs

    def _is_behind(self, record: FileRecord) -> bool:
        chunks = [chunk for _, chunk in sorted(self._store.chunks(record.chunk_keys).items())]
        return len(chunks) == record.chunks and self._cached(record, chunks)[0].split() != record.digest.split()[1:]

    def _parsed_again(self, record: FileRecord) -> Entry | None:
        # A file that has changed meanwhile has a new stamp, and the words layer sees to it.
        with suppress(UnreadableError, RefusedError, NotFoundError):
            entry = self._parser.parse(self._source.raw(record.path), record.stamp)
            return self._with_contexts(replace(entry, record=replace(entry.record, path=record.path)))
        return None

    def notes(self, records: Sequence[FileRecord]) -> list[str]:
        if not (model := self.cache.model()):
            return []
        files = list(filter(_worth_it, records))
        total = sum(record.chunks for record in files)
        marks = (record.digest.split(" ", 2) for record in files)
        done = sum(int(mark[1]) for mark in marks if mark[2:] == [model])
        rest = f"; `daypack index --context {model}` writes the rest" if done < total else ""
        return [f"{done:,} of {total:,} chunks have a context by {model}{rest}"]


def _worth_it(record: FileRecord) -> bool:
    return bool(record.chunks) and not record.generated
