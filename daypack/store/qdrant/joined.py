"""Several corpora in Qdrant, read as one. Nothing is copied, so what a member deletes is gone here too."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set

from msgspec.structs import replace

from daypack.errors import RefusedError
from daypack.store.records import POSITION_BITS, Catalog, Entry, FileRecord, Layer, Outline, Store, Vectors
from daypack.text.documents import Chunk


class JoinedStore:
    """Borrows its members. File ids are random and wide, so those of two members never meet.

    Each member scores words by its own statistics.
    """

    def __init__(self, members: Mapping[str, Store]) -> None:
        self._members = dict(members)
        self._joined: tuple[list[Catalog], Catalog] = [], Catalog({}, {})
        self._embedded: dict[Layer, tuple[list[Set[int]], Set[int]]] = {}

    def catalog(self) -> Catalog:
        parts, (last, catalog) = [member.catalog() for member in self._members.values()], self._joined
        if parts != last:
            records = [
                replace(record, path=f"{name}/{record.path}")
                for name, part in zip(self._members, parts, strict=True)
                for record in part.by_id.values()
            ]
            catalog = Catalog({record.path: record for record in records}, {record.id: record for record in records})
            self._joined = parts, catalog
        return catalog

    def _shares(self, items: Collection[int], shift: int) -> Iterator[tuple[Store, list[int]]]:
        for member in self._members.values():
            known = member.catalog().by_id
            if own := [item for item in items if item >> shift in known]:
                yield member, own

    def _within(self, files: Set[int] | None) -> Sequence[tuple[Store, Set[int] | None]]:
        if files is None:
            return [(member, None) for member in self._members.values()]
        return [(member, frozenset(own)) for member, own in self._shares(files, 0)]

    def _best(
        self, search: Callable[[Store, Set[int] | None], dict[int, float]], files: Set[int] | None, limit: int
    ) -> dict[int, float]:
        found = [hit for member, own in self._within(files) for hit in search(member, own).items()]
        return dict(sorted(found, key=lambda hit: -hit[1])[:limit])

    def match(self, field: str, terms: Mapping[str, float], files: Set[int] | None, limit: int) -> dict[int, float]:
        return self._best(lambda member, own: member.match(field, terms, own, limit), files, limit)

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        parts = [member.frequencies(terms) for member in self._members.values()]
        return {term: sum(part[term] for part in parts) for term in terms}

    def containing(self, text: str, files: Set[int] | None, limit: int) -> list[int]:
        return [key for member, own in self._within(files) for key in member.containing(text, own, limit)][:limit]

    def chunks(self, keys: Collection[int]) -> dict[int, Chunk]:
        return dict(item for member, own in self._shares(keys, POSITION_BITS) for item in member.chunks(own).items())

    def outline(self, file: int) -> Outline | None:
        return next((member.outline(file) for member, _ in self._shares([file], 0)), None)

    def embedded(self, layer: Layer) -> Set[int]:
        parts, last = [member.embedded(layer) for member in self._members.values()], self._embedded.get(layer)
        if last is None or any(part is not old for part, old in zip(parts, last[0], strict=True)):
            last = self._embedded[layer] = parts, frozenset[int]().union(*parts)
        return last[1]

    def nearest(self, layer: Layer, vector: Vectors, files: Set[int] | None, limit: int) -> dict[int, float]:
        return self._best(lambda member, own: member.nearest(layer, vector, own, limit), files, limit)

    def cosines(self, layer: Layer, vector: Vectors, keys: Collection[int]) -> dict[int, float]:
        shares = self._shares(keys, POSITION_BITS)
        return dict(item for member, own in shares for item in member.cosines(layer, vector, own).items())

    def write(self, entries: Sequence[Entry], restamped: Sequence[FileRecord], removed: Sequence[str]) -> None:
        raise _read_only()

    def write_vectors(self, layer: Layer, vectors: Mapping[int, Vectors]) -> None:
        raise _read_only()

    def reset(self) -> None:
        raise _read_only()

    def close(self) -> None:
        pass


def _read_only() -> RefusedError:
    return RefusedError("a joined corpus stores nothing in Qdrant; change its members instead")
