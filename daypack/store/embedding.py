"""Embedding an index's texts through the cache, which must keep nothing of a file that is deleted meanwhile."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from daypack.store.records import Store, Vectors

if TYPE_CHECKING:
    from daypack.models.vector_cache import VectorCache


def vectors_for(texts: Sequence[tuple[int, str]], cache: "VectorCache", store: Store) -> Vectors:
    """A row for each of at least one text, given with its file's id."""
    vectors = cache.vectors([text for _, text in texts])
    live = store.catalog().by_id
    if gone := [text for file, text in texts if file not in live]:
        cache.forget(gone)
    return vectors
