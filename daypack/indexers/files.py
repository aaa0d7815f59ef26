"""The current text of a source's files, for the tools that show or scan it without an index."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from daypack import limits
from daypack.errors import NotFoundError, RefusedError, UnreadableError
from daypack.indexers.readers import is_extracted, needs_extraction, read
from daypack.indexers.sources.source import Listing, Source
from daypack.indexers.workers import Workers
from daypack.text.decoding import decode
from daypack.text.documents import Document, Raw

# Text kept for grep. A scan would flush a least-recently-used cache, so what fits stays and the rest is read again.
_SCAN_BYTES = 256 * limits.MB
# Extracted or transcoded text is slow to make, so it has room beyond that.
_COSTLY_BYTES = 128 * limits.MB
_DOCUMENT_BYTES = 64 * limits.MB
_DERIVED = 2_000


class Files:
    def __init__(self, source: Source, workers: Workers, home: Path) -> None:
        self._source, self._workers, self._home = source, workers, home
        self._listed_bytes: Callable[[str, str], bytes | None] = getattr(source, "listed_bytes", lambda *_: None)
        self._stored: Callable[[str], Document | None] = getattr(source, "document", lambda _: None)
        self._lock = threading.Lock()
        self._documents: dict[str, tuple[Raw, Document]] = {}
        # A text of None means that the file's bytes are its text, and that there was no room to keep them.
        self._texts: dict[str, tuple[str, bytes | None]] = {}
        self._text_bytes = 0
        self._listing: Listing | None = None
        self._derived: dict[tuple[str, str], tuple[str, Any]] = {}

    def document(self, path: str) -> Document:
        """The file as it is now, under its own path if `path` is a link. The policy is checked on every call."""
        if stored := self._stored(path):
            return stored
        raw = self._source.raw(path)
        if not needs_extraction(raw):
            text = raw.data.decode(errors="replace") if raw.is_text else decode(raw.data)
            return Document(path=raw.path, text=text, metadata=raw.metadata)
        known = self._documents.get(raw.path)
        document = known[1] if known and known[0] == raw else self._extracted(raw)
        with self._lock:
            self._documents.pop(raw.path, None)
            self._documents[raw.path] = raw, document
            while len(self._documents) > 1 and self._too_many_documents():
                del self._documents[next(iter(self._documents))]
        return document

    def _extracted(self, raw: Raw) -> Document:
        from daypack.indexers.readers.cache import extracting

        with extracting(raw, self._source, self._home):
            return self._workers.call(partial(read, home=self._home), raw)

    def derived[Value](self, kind: str, path: str, derive: Callable[[str], Value]) -> Value:
        """`derive(path)`, worked out once for each version of a file that the caller has found to be visible."""
        stamp = self._source.stamp(path)
        known = self._derived.get((kind, path))
        value: Value = known[1] if known and known[0] == stamp else derive(path)
        with self._lock:
            self._derived.pop((kind, path), None)
            if stamp:
                self._derived[kind, path] = stamp, value
            if len(self._derived) > _DERIVED:
                del self._derived[next(iter(self._derived))]
        return value

    def keep_only(self, listing: Listing) -> None:
        """Let go of the text kept for versions that are not in this listing."""
        with self._lock:
            if listing is not self._listing:
                stamps, self._listing = listing.stamps, listing
                self._texts = {path: kept for path, kept in self._texts.items() if stamps.get(path) == kept[0]}
                self._text_bytes = sum(len(text or b"") for _, text in self._texts.values())

    def text(self, path: str, stamp: str) -> bytes:
        """`document(path).text` in UTF-8 for a file of the current listing; empty if it has no text to show."""
        known_stamp, text = self._texts.get(path, ("", None))
        if known_stamp == stamp and text is not None:
            return text
        data = None
        try:
            data = None if is_extracted(path) else self._listed_bytes(path, stamp)
            if known_stamp == stamp and data is not None:
                return data
            text = (self.document(path).text if data is None else decode(data)).encode(errors="replace")
        except NotFoundError, RefusedError, UnreadableError:
            text = b""
        with self._lock:
            if self._text_bytes + len(text) <= _SCAN_BYTES + (0 if text == data else _COSTLY_BYTES) or not text:
                self._text_bytes += len(text)
                self._texts[path] = stamp, text
            elif text == data:
                self._texts[path] = stamp, None
        return text

    def _too_many_documents(self) -> bool:
        sizes = [len(raw.data) + len(document.text) for raw, document in self._documents.values()]
        return len(sizes) > 32 or sum(sizes) > _DOCUMENT_BYTES
