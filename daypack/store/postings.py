"""BM25 over one kind of item (chunks or files), in a Tantivy index that holds terms and keys only."""

from collections.abc import Iterable, Mapping, Sequence, Set
from operator import itemgetter
from pathlib import Path
from typing import cast

from msgspec import json
from tantivy import Document, FieldType, Index, Occur, Query, SchemaBuilder

from daypack.store.records import POSITION_BITS

_WRITER_BYTES = 96_000_000
# For this few, a term each is quicker than a set of terms.
_FEW_FILES = 16


class Postings:
    def __init__(self, folder: Path | None, fields: Sequence[str], create: bool, erasable: bool = False) -> None:
        """Without a folder it is in memory. An erasable index also stores each item's terms, which `scrub` needs."""
        self._folder = folder
        if create:
            builder = SchemaBuilder()
            builder.add_unsigned_field("key", fast=True, indexed=erasable)
            builder.add_unsigned_field("owner", indexed=True)
            for field in fields:
                builder.add_text_field(field, stored=erasable, tokenizer_name="whitespace", index_option="freq")
            if folder:
                folder.mkdir()
            self._index = Index(builder.build(), str(folder) if folder else None)
        else:
            self._index = Index.open(str(folder))
        self._index.config_reader(reload_policy="manual")
        self._schema = self._index.schema
        self._searcher = self._index.searcher()
        self._last_filter: tuple[Set[int], Query] | None = None

    def reload(self) -> None:
        self._index.reload()
        self._searcher = self._index.searcher()

    def write(self, items: Iterable[tuple[int, Mapping[str, str]]], removed: Sequence[int], first_new: int) -> None:
        """Add (key, field to terms) items and delete whole files, in one commit.

        Anything from file id `first_new` on was left by a writer that died before the catalog knew of it.
        """
        writer = self._index.writer(_WRITER_BYTES, 1)
        try:
            orphans = Query.range_query(self._schema, "key", FieldType.Unsigned, first_new << POSITION_BITS)
            writer.delete_documents_by_query(orphans)
            if removed:
                writer.delete_documents_by_query(Query.term_set_query(self._schema, "owner", removed))
            for key, fields in items:
                writer.add_document(_document(key, fields))
            writer.commit()
        finally:
            # This also gives up Tantivy's own lock.
            writer.wait_merging_threads()

    def scrub(self) -> None:
        """Rewrite each segment that has deleted items. Their terms stay in it until a merge, which cannot be forced."""
        assert self._folder
        segments = json.decode((self._folder / "meta.json").read_bytes())["segments"]
        # A searcher numbers the segments in the same order.
        soiled = {number for number, segment in enumerate(segments) if segment["deletes"]}
        self._index.reload()
        searcher = self._index.searcher()
        hits = searcher.search(Query.all_query(), searcher.num_docs, count=False).hits if soiled else []
        addresses = [address for _, address in hits if address.segment_ord in soiled]
        keys = [key for key in searcher.fast_field_values("key", addresses) if isinstance(key, int)]
        writer = self._index.writer(_WRITER_BYTES, 1)
        try:
            if keys:
                # A segment with nothing left in it is dropped.
                writer.delete_documents_by_query(Query.term_set_query(self._schema, "key", keys))
                for key, address in zip(keys, addresses, strict=True):
                    fields = searcher.doc(address).to_dict()
                    writer.add_document(_document(key, {field: terms[0] for field, terms in fields.items()}))
            # A commit also deletes the files that no segment uses.
            writer.commit()
        finally:
            writer.wait_merging_threads()

    def match(self, field: str, terms: Mapping[str, float], files: Set[int] | None, limit: int) -> dict[int, float]:
        clauses = []
        for term, weight in terms.items():
            clause = Query.term_query(self._schema, field, term, "freq")
            clauses.append((Occur.Should, clause if weight == 1 else Query.boost_query(clause, weight)))
        query = Query.boolean_query(clauses)
        if files is not None:
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, self._within(files))])
        searcher = self._searcher
        hits = searcher.search(query, limit, count=False).hits
        keys = searcher.fast_field_values("key", [address for _, address in hits])
        return dict(zip(cast("list[int]", keys), map(itemgetter(0), hits), strict=True))

    def _within(self, files: Set[int]) -> Query:
        # One query asks several fields with the same filter, and a large one is slow to build.
        last = self._last_filter
        if last is None or last[0] is not files:
            if 0 < len(files) <= _FEW_FILES:
                owners = [(Occur.Should, Query.term_query(self._schema, "owner", file, "basic")) for file in files]
                query = Query.boolean_query(owners)
            else:
                query = Query.term_set_query(self._schema, "owner", list(files))
            query = Query.const_score_query(query, 0.0)
            last = self._last_filter = (files, query)
        return last[1]

    def frequency(self, field: str, term: str) -> int:
        return self._searcher.doc_freq(field, term)


def _document(key: int, fields: Mapping[str, str]) -> Document:
    document = Document()
    document.add_unsigned("key", key)
    document.add_unsigned("owner", key >> POSITION_BITS)
    for field, terms in fields.items():
        if terms:
            document.add_text(field, terms)
    return document
