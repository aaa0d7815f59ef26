"""Where chunks, terms and vectors are kept."""

from daypack.errors import InputError
from daypack.settings import Settings
from daypack.store.records import Store

# Raise this when a reader, the chunker, the analyser or a store's layout changes what is written.
FORMAT_VERSION = 1


def open_store(settings: Settings, index: str, embedder: str) -> Store:
    """The index of that name, holding vectors of that embedder."""
    if settings.store in ("", "embedded"):
        from daypack.store.embedded import EmbeddedStore

        return EmbeddedStore(settings.home / "indexes" / index, embedder, FORMAT_VERSION)
    raise InputError(f"unknown store {settings.store!r}; leave DAYPACK_STORE unset for the embedded store")
