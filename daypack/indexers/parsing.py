"""One file's way from bytes to what the store keeps. The work runs in a worker process."""

from functools import partial
from pathlib import Path

import xxhash
from msgspec import json
from msgspec.structs import replace

from daypack.indexers.readers import needs_extraction, read
from daypack.indexers.sources.source import Source
from daypack.indexers.workers import CrashedError, Workers
from daypack.settings import DEFAULT_TOKENIZER
from daypack.store.records import Entry, FileRecord
from daypack.text.documents import Cut, Document, Raw
from daypack.text.languages import language_of
from daypack.text.terms import term_string, whole

_CRASHED = "cut on lines, with no symbols: its grammar crashed or hung"


def digest(raw: Raw) -> str:
    """Equal for two reads of a file only if they would be indexed alike."""
    state = xxhash.xxh3_128(raw.data)
    state.update(json.encode([raw.metadata, raw.is_text, raw.chunks and [len(chunk) for chunk in raw.chunks]]))
    return state.hexdigest()


class Parser:
    def __init__(self, source: Source, workers: Workers | None, home: Path) -> None:
        """Without workers, text is cut in this process and no native grammar runs."""
        self._source, self._workers, self._home = source, workers, home
        self._warm = False

    def parse(self, raw: Raw, stamp: str) -> Entry:
        """One of the source's files. Raises UnreadableError for one that yields no text."""
        if not needs_extraction(raw):
            return self.parse_new(raw, stamp)
        from daypack.indexers.readers.cache import extracting

        with extracting(raw, self._source, self._home):
            return self.parse_new(raw, stamp)

    def parse_new(self, raw: Raw, stamp: str) -> Entry:
        """One that the source need not have yet."""
        job = partial(_parse, stamp=stamp, home=self._home)
        if self._workers is None:
            return job(raw, grammars=False)
        try:
            return self._workers.call(partial(job, grammars=True), raw)
        except CrashedError:
            if needs_extraction(raw):
                raise
            entry = self._workers.call(partial(job, grammars=False), raw)
            return replace(entry, record=replace(entry.record, note=_CRASHED))

    def warm_up(self) -> None:
        """Start a worker now, so that the first edit does not wait for one."""
        if not self._warm:
            self._warm = True
            self.parse(Raw(path="warm.py", data=b"pass"), "")

    def rest(self) -> None:
        if self._workers:
            self._workers.trim()


def _parse(raw: Raw, *, stamp: str, home: Path, grammars: bool) -> Entry:
    from daypack.indexers.chunkers import cut

    document = read(raw, home)
    return _analyse(raw, stamp, document, cut(document, grammars=grammars))


def _analyse(raw: Raw, stamp: str, document: Document, cut: Cut) -> Entry:
    from daypack.models.tokens import load_counter

    text = document.readable.text if document.readable else document.text
    language = "en" if cut.kind == "code" else language_of(text)
    count = load_counter(DEFAULT_TOKENIZER).count
    bodies = [term_string(chunk.text, language) for chunk in cut.chunks]
    prefixes = {prefix: term_string(prefix, language) for prefix in {chunk.prefix for chunk in cut.chunks}}
    # Headings and titles are in every prefix already. Counting them again makes prose rank worse.
    prose = cut.kind == "prose"
    names = ["" if prose else term_string(" ".join(chunk.names), language) for chunk in cut.chunks]
    title = term_string(f"{raw.path.rpartition('.')[0] or raw.path} {cut.title}", language)
    record = FileRecord(
        path=raw.path,
        stamp=stamp,
        digest=digest(raw),
        kind=cut.kind,
        language=language,
        chunks=len(cut.chunks),
        tokens=count(text),
        lines=document.text.count("\n", 0, len(document.text) - 1) + bool(document.text),
        modified=raw.modified,
        metadata=document.metadata,
        given=document.chunks is not None,
        note=document.note or cut.note,
    )
    return Entry(
        record=record,
        # The chunks already hold the text, unless they were cut from its readable form.
        document=replace(document, text=document.text if document.readable else "", readable=None, chunks=None),
        cut=cut,
        chunk_terms={
            "text": [f"{prefixes[chunk.prefix]} {body}" for chunk, body in zip(cut.chunks, bodies, strict=True)],
            "names": names,
            "defines": [" ".join(map(whole, chunk.names)) for chunk in cut.chunks],
        },
        file_terms={"file": " ".join([title, *bodies]), "path": "" if prose else title, "file_names": " ".join(names)},
    )
