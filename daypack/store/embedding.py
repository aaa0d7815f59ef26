"""Embedding an index's texts through the cache, which must keep nothing of a file that is deleted meanwhile."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from daypack.store.records import Store, Vectors

if TYPE_CHECKING:
    from daypack.models.vector_cache import VectorCache


def vectors_for(texts: Sequence[tuple[int, str]], cache: VectorCache, store: Store) -> Vectors:
    """A row for each of at least one text, given with its file's id."""
    vectors = cache.vectors([text for _, text in texts])
    live, stamp_of = store.catalog().by_id, getattr(store, "current_stamp", None)

    def is_gone(file: int) -> bool:
        # An index that spans several corpora learns of a replaced upload only at its next call.
        return file not in live or (stamp_of is not None and stamp_of(live[file].path) != live[file].stamp)

    if gone := set(filter(is_gone, {file for file, _ in texts})):
        cache.forget(text for file, text in texts if file in gone)
    return vectors
