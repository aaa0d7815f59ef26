"""A corpus's three collections: their names, their indexes, and the head point that says what they hold.

catalog  one point a path, which names the version that counts, and the head
files    one version's outline, document, card vector and file-level terms
chunks   one version's chunks, with their vectors and terms
"""

import re
from contextlib import suppress
from secrets import token_hex
from typing import Any

from msgspec import Struct, convert, to_builtins
from qdrant_client import models

from daypack.errors import InputError, NotFoundError
from daypack.store.qdrant.collection import Collection, with_ids
from daypack.store.qdrant.connection import Connection, ExistsError, MissingError
from daypack.store.qdrant.points import MARKS, point_id, wide_hash
from daypack.store.records import CHUNK_FIELDS, FILE_FIELDS, Layer

HEAD = point_id(0)
# Every call begins with a look at the head, so this is how long it takes to learn that Qdrant hangs.
_HEAD_SECONDS = 3


class Head(Struct, frozen=True, kw_only=True):
    format: int
    embedder: str
    # A hash of the source and its policy.
    origin: str
    # Differs when the collections were dropped and made again.
    epoch: str
    # Rises with each change to the catalog.
    latest: int = 0
    # The files in the source when it was last written from.
    listed: int = 0
    # For each field, the terms and the items written: BM25's average lengths.
    lengths: dict[str, list[int]] = {}
    # Whether that named vector exists yet.
    file_vectors: bool = False
    chunk_vectors: bool = False


class Layout:
    def __init__(self, connection: Connection, name: str, embedder: str, version: int) -> None:
        self.connection, self.name, self._embedder, self._version = connection, name, embedder, version
        # A collection is a folder on the server, whose file system may ignore case.
        plain = re.fullmatch(r"[a-z0-9_.-]{1,80}", name)
        label = name if plain else f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:60]}-{wide_hash(name):x}"
        self.catalog, self.files, self.chunks = (
            Collection(connection, f"daypack-{label}-{part}") for part in ("catalog", "files", "chunks")
        )

    def holding(self, layer: Layer) -> Collection:
        return self.files if layer == "file_vectors" else self.chunks

    def head(self) -> Head | None:
        """None where there is no such corpus. A mismatch is an error, since a collection is never rebuilt unasked."""
        try:
            payload = self.catalog.get([HEAD], _HEAD_SECONDS).get(HEAD)
        except MissingError:
            return None
        if payload is None:
            return None
        anew = f"`daypack drop {self.name}` and index it again"
        if payload.get("dropping"):
            raise InputError(f"{self.name!r} is being dropped from Qdrant; if that was cut short, {anew}")
        if payload.get("format") != self._version:
            formats = f"format {payload.get('format')}, and this Daypack uses {self._version}"
            raise InputError(f"Qdrant holds {self.name!r} in {formats}; run the version that wrote it, or {anew}")
        head = convert(payload, Head)
        if head.embedder != self._embedder:
            embedders = f"embedded by {head.embedder}, not {self._embedder}"
            raise InputError(f"Qdrant holds {self.name!r} {embedders}; set DAYPACK_EMBEDDER to that model, or {anew}")
        return head

    def note(self, **fields: Any) -> None:
        self.catalog.patch(with_ids([HEAD]), fields)

    def create(self, origin: str) -> None:
        """Several machines may do this at once, and after a crash it is done again: the head comes last."""
        shards = self.connection.shards
        # One shard, so that the catalog's writes have one order.
        self._create(self.catalog, 1, (), lookups=("file", "claim"), ranges=("serial", "latest"))
        self._create(self.files, shards, FILE_FIELDS, lookups=("file", "owner"))
        self._create(self.chunks, shards, (*CHUNK_FIELDS, MARKS), lookups=("file",))
        head = Head(format=self._version, embedder=self._embedder, origin=origin, epoch=token_hex(8))
        self.catalog.put([models.PointStruct(id=HEAD, vector={}, payload=to_builtins(head))], new=True)

    def _create(
        self,
        collection: Collection,
        shards: int | None,
        fields: tuple[str, ...],
        lookups: tuple[str, ...],
        ranges: tuple[str, ...] = (),
    ) -> None:
        replicas = self.connection.replicas
        index = models.SparseIndexParams(on_disk=True)
        int8 = models.ScalarQuantizationConfig(type=models.ScalarType.INT8, quantile=0.99, always_ram=True)
        with suppress(ExistsError), self.connection.client() as client:
            client.create_collection(
                collection.name,
                vectors_config={},
                sparse_vectors_config={
                    field: models.SparseVectorParams(
                        index=index, modifier=None if field == MARKS else models.Modifier.IDF
                    )
                    for field in fields
                },
                shard_number=shards,
                replication_factor=replicas,
                write_consistency_factor=replicas and replicas // 2 + 1,
                quantization_config=models.ScalarQuantization(scalar=int8) if fields else None,
            )
        for field in () if self.connection.local else (*lookups, *ranges):
            schema = models.IntegerIndexParams(type=models.IntegerIndexType.INTEGER, lookup=True, range=field in ranges)
            with self.connection.client() as client:
                client.create_payload_index(collection.name, field, schema, wait=True)

    def create_layer(self, layer: Layer, width: int) -> None:
        """Not with the collections, since words are indexed without loading the model that knows the width."""
        dense = models.DenseVectorConfig(size=width, distance=models.Distance.COSINE)
        name = self.holding(layer).name
        with self.connection.client() as client:
            client.create_vector_name(name, layer, models.DenseVectorNameConfig(dense=dense), wait=True)
            client.update_collection(name, vectors_config={layer: models.VectorParamsDiff(on_disk=True)})
        self.note(**{layer: True})

    def absent(self) -> NotFoundError:
        return NotFoundError(f"Qdrant has no corpus {self.name!r}; `daypack index SOURCE --name {self.name}` makes it")

    def incomplete(self) -> InputError:
        remedy = f"restore its three collections from one moment, or `daypack drop {self.name}` and index it again"
        return InputError(f"Qdrant has lost a part of {self.name!r}; {remedy}")

    def taken(self) -> InputError:
        return InputError(
            f"{self.name!r} in Qdrant is from another source, or other include, exclude or allow options; choose "
            f"another name, read it as stored:{self.name}, or have `daypack index --adopt` make it this source's"
        )

    def drop(self, origin: str | None) -> None:
        """Whatever its format or embedder; but given an origin, never another source's corpus of the same name."""
        try:
            head = self.catalog.get([HEAD]).get(HEAD, {})
        except MissingError:
            if origin is None:
                raise self.absent() from None
            return
        if origin and head.get("origin", origin) != origin:
            raise self.taken()
        self.note(dropping=True)
        for collection in (self.chunks, self.files, self.catalog):
            with suppress(MissingError), self.connection.client() as client:
                client.delete_collection(collection.name)
