"""The documents of one uploaded corpus, as one key may see, fetch and delete them."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence, Set, Sized
from contextlib import contextmanager, suppress

from msgspec import Struct

from daypack import limits
from daypack.errors import LimitError, NotFoundError, RefusedError, UnavailableError, UnreadableError
from daypack.indexers.sources.paths import clean_path, missing
from daypack.indexers.sources.uploads import Header, Uploads
from daypack.service.corpora import Corpora
from daypack.service.keys import Key
from daypack.text.documents import Metadata, Raw
from daypack.tools.context import Context


class Kept(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A stored document. With its content, it has the field that it was uploaded in, and can be uploaded as it is."""

    path: str
    size: int
    sha256: str
    modified: float
    metadata: Metadata
    text: str | None = None
    chunks: tuple[str, ...] | None = None
    base64: bytes | None = None
    # Its content was asked for, and storage no longer has it whole.
    damaged: bool = False


class KeptPage(Struct, frozen=True):
    documents: list[Kept]
    # The `start` of the next page.
    next: str | None


class Deletion(Struct, frozen=True):
    deleted: list[str]
    missing: list[str]


def check_batch(items: Sized) -> None:
    if len(items) > limits.BATCH_DOCUMENTS:
        raise LimitError(f"one request takes at most {limits.BATCH_DOCUMENTS:,} documents; send several")


class Documents:
    """It serves one request."""

    def __init__(self, corpora: Corpora, name: str, key: Key) -> None:
        self._corpus = corpora.get(corpora.choose(name, key))
        if not isinstance(self._corpus.source, Uploads) or corpora.library is None:
            raise RefusedError(f"{name!r} is served from its own files; change those, or create another corpus")
        self.source, self.library = self._corpus.source, corpora.library
        self.context = self._corpus.context(key.where)

    def get(self, path: str) -> bytes:
        """The original. A hidden document is told apart from an absent one by nothing."""
        path = clean_path(path)

        def original(context: Context) -> bytes:
            context.check(path)
            data = self.source.raw(path).data
            context.check(path)
            return data

        return self.context.run(original)

    def page(self, paths: Sequence[str], start: str, content: bool) -> KeptPage:
        """Those of `paths` that are there, or all, in order from `start`."""
        check_batch(paths)
        return self.context.run(lambda context: self._page(context, set(map(clean_path, paths)), start, content))

    def _page(self, context: Context, paths: Set[str], start: str, content: bool) -> KeptPage:
        wanted = [path for path in context.visible(None) if not paths or path in paths]
        found: list[Kept] = []
        size = 0
        for path in wanted[bisect_left(wanted, start) :]:
            if len(found) == limits.BATCH_DOCUMENTS or size >= limits.CALL_BYTES:
                return KeptPage(found, path)
            with suppress(NotFoundError):
                try:
                    header, raw = self.source.stored(path) if content else (self.source.header(path), None)
                except UnreadableError:
                    header, raw = self.source.header(path), None
                context.check(path)
                if header:
                    found.append(_kept(header, raw, damaged=content and raw is None))
                    size += header.size * content
        return KeptPage(found, None)

    @contextmanager
    def holding(self, paths: Collection[str]) -> Iterator[Set[str]]:
        """Keep other writers out, and give those of the paths that exist for this key."""
        # Before the lock, because it may wait for the index.
        visible = None
        if self.context.scoped:
            visible = {record.path: record.stamp for record in self.context.run(Context.select).records}
        with self.source.hold():
            self.library.check_there(self.source)
            self.library.mend(self.source, self.context)
            there = {path for path in paths if self.source.has(path) and (visible is None or path in visible)}
            if visible is not None and any(self.source.stamp(path) != visible[path] for path in there):
                raise UnavailableError("another request has just changed one of these documents; try again")
            yield there

    def delete(self, paths: Sequence[str]) -> Deletion:
        """On return they are gone from every index and cache too."""
        check_batch(paths)
        asked = sorted(set(map(clean_path, paths)))
        with self.holding(asked) as there:
            if there:
                with self.source.changing(there), self.library.forgetting(self.source, self.context, there):
                    for path in there:
                        self.context.indexer.contexts.cache.forget(path)
                    self.source.remove(there)
                    self.library.erase(self.source, self.context, there)
        return Deletion(sorted(there), [path for path in asked if path not in there])

    def delete_one(self, path: str) -> Deletion:
        if (deletion := self.delete([path])).missing:
            raise missing(clean_path(path))
        return deletion


def _kept(header: Header, raw: Raw | None, damaged: bool) -> Kept:
    return Kept(
        path=header.path,
        size=header.size,
        sha256=header.sha256,
        modified=header.modified,
        metadata=header.metadata,
        text=raw.data.decode() if raw and raw.is_text and raw.chunks is None else None,
        chunks=raw.chunks if raw else None,
        base64=raw.data if raw and not raw.is_text else None,
        damaged=damaged,
    )
