"""Where chunks, terms and vectors are kept."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import TYPE_CHECKING

from daypack.errors import InputError
from daypack.settings import Settings
from daypack.store.records import StampOf, Store

if TYPE_CHECKING:
    from daypack.store.qdrant.store import QdrantStore

# Raise this when a reader, the chunker, the analyser or a store's layout changes what is written.
FORMAT_VERSION = 1


def is_embedded(settings: Settings) -> bool:
    return settings.store in ("", "embedded")


def open_store(
    settings: Settings,
    index: str,
    embedder: str,
    *,
    name: str | None = None,
    count_files: Callable[[], int] | None = None,
    current_stamp: StampOf | None = None,
    hold: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Store:
    """The index of that name, holding vectors of that embedder.

    In Qdrant other machines find it by `name`, and learn from `count_files` whether it is complete. With
    `current_stamp` and the `hold` that deletions take, a file that is deleted while it is being indexed is not written.
    """
    if is_embedded(settings):
        from daypack.store.embedded import EmbeddedStore

        return EmbeddedStore(settings.home / "indexes" / index, embedder, FORMAT_VERSION)
    _check_qdrant(settings)
    from daypack.store.qdrant.store import QdrantStore
    from daypack.store.qdrant.writing import Origin

    origin = Origin(index, count_files, current_stamp, hold)
    return QdrantStore(settings.store, name or index, embedder, FORMAT_VERSION, origin)


def open_stored(settings: Settings, name: str, embedder: str) -> QdrantStore:
    """A corpus in Qdrant, to be read whatever its source."""
    if is_embedded(settings):
        raise InputError("a stored corpus is one in Qdrant; set DAYPACK_STORE to its URL")
    if not name:
        raise InputError("a stored corpus needs its name; write stored:NAME")
    _check_qdrant(settings)
    from daypack.store.qdrant.store import QdrantStore

    return QdrantStore(settings.store, name, embedder, FORMAT_VERSION, None)


def _check_qdrant(settings: Settings) -> None:
    # The value is not repeated, since a mistyped URL may hold a key.
    if not settings.store.startswith(("http://", "https://", "qdrant:")):
        raise InputError("unknown store; DAYPACK_STORE is a Qdrant URL (http:// or https://), qdrant:FOLDER, or unset")
    if find_spec("qdrant_client") is None:
        raise InputError(
            "DAYPACK_STORE names Qdrant, whose client is not installed; run pip install '.[qdrant]' in a clone"
        )
