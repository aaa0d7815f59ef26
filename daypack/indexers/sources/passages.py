"""Passages that another retriever found, as a source."""

from collections.abc import Mapping

from daypack.indexers.sources.source import Listing
from daypack.text.documents import Raw


class Passages:
    name = key = "passages"

    def __init__(self, raws: Mapping[str, Raw]) -> None:
        self._raws = raws
        self._listing = Listing(dict.fromkeys(self._raws, "given"), {})

    def listing(self) -> Listing:
        return self._listing

    def stamp(self, path: str) -> str | None:
        return self._listing.stamps.get(path)

    def raw(self, path: str) -> Raw:
        return self._raws[path]

    def close(self) -> None:
        pass
