"""Removing all that was derived from a deleted upload: its entries in an index, and what the caches hold of it."""

import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from daypack.errors import DamagedError, InputError
from daypack.models.embedder import embedder_id
from daypack.models.vector_cache import VectorCache
from daypack.settings import Settings
from daypack.store import FORMAT_VERSION
from daypack.store.embedded import EmbeddedStore
from daypack.store.records import FileRecord, StampOf, Store


def make_erasable(store: Store, current_stamp: StampOf) -> str | None:
    """Call this before the store's first use. It gives the index's name, where that lies in DAYPACK_HOME."""
    if not isinstance(store, EmbeddedStore):
        return None
    store.current_stamp = current_stamp
    return store.folder.name


@contextmanager
def opened(settings: Settings, index: str) -> Iterator[Store]:
    """An index in DAYPACK_HOME, to remove files from. A damaged one is thrown away, which removes them all."""
    store = EmbeddedStore(settings.home / "indexes" / index, embedder_id(settings.embedder), FORMAT_VERSION)
    store.current_stamp = lambda path: None
    with closing(store):
        try:
            yield store
        except DamagedError:
            store.reset()


def embedded_texts(store: Store, records: Iterable[FileRecord | None]) -> Iterator[str]:
    """The texts under which the vector cache knows these files."""
    for record in filter(None, records):
        if outline := store.outline(record.id):
            yield outline.card
        yield from (chunk.in_context for chunk in store.chunks(record.chunk_keys).values())


def forget_vectors(texts: Iterable[str], settings: Settings) -> None:
    """Under every embedder that was ever used."""
    texts = list(texts)
    for file in (settings.home / "vectors").glob("*.sqlite"):
        with closing(VectorCache(settings.embedder, settings.home, file)) as cache:
            cache.forget(texts)


def erase(store: Store, settings: Settings, prefix: str, kept: Collection[str], deleted: Collection[str]) -> None:
    """Remove the files under `prefix` that are not `kept`. `deleted` names those that may be on their way in."""
    known = store.catalog().by_path
    doomed = {path for path in known if path.startswith(prefix) and path.removeprefix(prefix) not in kept}
    texts = list(embedded_texts(store, map(known.get, doomed)))
    # Any removal waits for other writers and clears what earlier ones left, so there is always one.
    store.write([], [], sorted(doomed | {prefix + path for path in deleted}) or [prefix])
    forget_vectors(texts, settings)


def drop(store: Store, settings: Settings) -> None:
    """Delete a whole index."""
    # In Qdrant, one whose drop was cut short cannot be read.
    with suppress(DamagedError, InputError):
        forget_vectors(embedded_texts(store, store.catalog().by_id.values()), settings)
    store.reset()
    if isinstance(store, EmbeddedStore):
        shutil.rmtree(store.folder, ignore_errors=True)
