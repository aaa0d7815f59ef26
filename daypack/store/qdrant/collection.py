"""One collection, with what a server insists on and local mode forgives: bounded requests, paging and waiting."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from qdrant_client import models

from daypack import limits
from daypack.errors import UnavailableError
from daypack.models.batches import batches
from daypack.store.qdrant.connection import Connection

Payload = dict[str, Any]

# A quarter of the 32 MB that Qdrant takes by default.
_REQUEST_BYTES = 8 * limits.MB
_REQUEST_POINTS = 256
_PAGE = 1_000
# A number in JSON, at its longest.
_NUMBER_BYTES = 25
# One leader orders the writes to a shard, so that a condition comes out the same on each of its replicas.
_WRITE: dict[str, Any] = {"wait": True, "ordering": models.WriteOrdering.MEDIUM}


def slices[Item](items: Iterable[Item], size: int = _PAGE) -> Iterator[list[Item]]:
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def among(field: str, values: Iterable[int]) -> models.Filter:
    return models.Filter(must=[models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))])


def within(field: str, **bounds: int) -> models.Filter:
    return models.Filter(must=[models.FieldCondition(key=field, range=models.Range(**bounds))])


def with_ids(ids: Iterable[str]) -> models.Filter:
    return models.Filter(must=[models.HasIdCondition(has_id=list(ids))])


class Collection:
    def __init__(self, connection: Connection, name: str) -> None:
        self.connection, self.name = connection, name

    def get(self, ids: Iterable[str], timeout: int | None = None) -> dict[str, Payload]:
        """The payloads of those points that exist."""
        found: dict[str, Payload] = {}
        for some in slices(ids):
            with self.connection.client() as client:
                found |= {str(p.id): p.payload or {} for p in client.retrieve(self.name, some, timeout=timeout)}
        return found

    def holds_at_least(self, points: int) -> bool:
        # The estimate is immediate, and an exact count reads every point.
        with self.connection.client() as client:
            return any(client.count(self.name, exact=exact).count >= points for exact in (False, True))

    def scroll(self, where: models.Filter | None, fields: Sequence[str] = ()) -> Iterator[tuple[str, Payload]]:
        offset = None
        while True:
            with self.connection.client() as client:
                page, offset = client.scroll(self.name, where, _PAGE, offset=offset, with_payload=list(fields) or True)
            yield from ((str(point.id), point.payload or {}) for point in page)
            if offset is None:
                return

    def search(self, requests: Iterable[models.QueryRequest], together: int = 1) -> Iterator[list[models.ScoredPoint]]:
        for some in slices(requests, together):
            with self.connection.client() as client:
                answers = client.query_batch_points(self.name, some)
            yield from (answer.points for answer in answers)

    def put(self, points: Iterable[models.PointStruct], only: models.Filter | None = None, new: bool = False) -> None:
        """Upsert. A point that exists is replaced only if it passes `only`, and never with `new`."""
        mode = models.UpdateMode.INSERT_ONLY if new else None
        for batch in _batches(points, _point_bytes):
            with self.connection.client() as client:
                _applied(client.upsert(self.name, batch, update_filter=only, update_mode=mode, **_WRITE))

    def put_vectors(self, name: str, vectors: Iterable[tuple[str, list[float]]]) -> None:
        """Raises MissingError, with the work partly done, if one of the points is gone."""
        for batch in _batches(vectors, lambda point: _NUMBER_BYTES * len(point[1])):
            points = [models.PointVectors(id=point, vector={name: vector}) for point, vector in batch]
            with self.connection.client() as client:
                _applied(client.update_vectors(self.name, points, **_WRITE))

    def patch(self, where: models.Filter, payload: Payload) -> None:
        """Set these keys and keep the others."""
        with self.connection.client() as client:
            _applied(client.set_payload(self.name, payload, where, **_WRITE))

    def patch_each(self, payloads: Mapping[str, Payload]) -> None:
        for some in slices(payloads.items(), _REQUEST_POINTS):
            changes = [models.SetPayload(payload=payload, points=[point]) for point, payload in some]
            operations = [models.SetPayloadOperation(set_payload=change) for change in changes]
            with self.connection.client() as client:
                _applied(*client.batch_update_points(self.name, operations, **_WRITE))

    def delete(self, where: models.Filter) -> None:
        with self.connection.client() as client:
            _applied(client.delete(self.name, where, **_WRITE))


def _applied(*results: models.UpdateResult) -> None:
    # A server that tires of waiting still answers 200. Each step of a write relies on the one before.
    if any(result.status != models.UpdateStatus.COMPLETED for result in results):
        raise UnavailableError("Qdrant is too busy to apply a write in time; try again")


def _batches[Item](items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    return batches(items, size_of, _REQUEST_POINTS, _REQUEST_BYTES)


def _point_bytes(point: models.PointStruct) -> int:
    return len(point.model_dump_json(exclude_none=True).encode())
