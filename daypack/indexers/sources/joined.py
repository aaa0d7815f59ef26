"""Several sources as one, each under a folder of its name."""

import threading
from collections.abc import Mapping

import msgspec

from daypack.errors import InputError, NotFoundError
from daypack.indexers.sources.paths import clean_path
from daypack.indexers.sources.source import Listing, Source
from daypack.text.documents import Document, Raw


class Joined:
    """Borrows its sources: whoever opened them closes them."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        for name in sources:
            if name in ("", ".", "..") or "/" in name or "\\" in name:
                raise InputError(f"{name!r} cannot name a corpus; use a word without slashes")
        self.members = dict(sorted(sources.items()))
        self.name = "+".join(self.members)
        self.key = msgspec.json.encode({name: source.key for name, source in self.members.items()}).decode()
        self._lock = threading.Lock()
        self._parts: dict[str, Listing] = {}
        self._listing = Listing({}, {})
        if bounds := [bound for source in sources.values() if (bound := getattr(source, "scan_bytes", None))]:
            self.scan_bytes = min(bounds)

    def listing(self) -> Listing:
        with self._lock:
            parts = {name: source.listing() for name, source in self.members.items()}
            if any(part is not self._parts.get(name) for name, part in parts.items()):
                self._listing = Listing(
                    {f"{name}/{path}": stamp for name, part in parts.items() for path, stamp in part.stamps.items()},
                    {f"{name}/{path}": why for name, part in parts.items() for path, why in part.skipped.items()},
                    sum(part.awaited for part in parts.values()),
                )
                self._parts = parts
            return self._listing

    def stamp(self, path: str) -> str | None:
        name, _, inner = path.partition("/")
        return self.members[name].stamp(inner) if name in self.members else None

    def raw(self, path: str) -> Raw:
        name, _, inner = clean_path(path).partition("/")
        if name not in self.members or not inner:
            raise NotFoundError(f"no file {path!r}; a path starts with its corpus: {', '.join(self.members)}")
        raw = self.members[name].raw(inner)
        return msgspec.structs.replace(raw, path=f"{name}/{raw.path}")

    def document(self, path: str) -> Document | None:
        name, _, inner = clean_path(path).partition("/")
        stored = getattr(self.members.get(name), "document", None)
        document = stored(inner) if stored and inner else None
        return msgspec.structs.replace(document, path=f"{name}/{document.path}") if document else None

    def listed_bytes(self, path: str, stamp: str) -> bytes | None:
        name, _, inner = path.partition("/")
        shortcut = getattr(self.members[name], "listed_bytes", None)
        return shortcut(inner, stamp) if shortcut else None

    def close(self) -> None:
        pass
