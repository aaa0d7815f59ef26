"""Freeing derived data that no corpus uses. Uploads, notes, keys, choices and paid-for contexts always stay."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from daypack.indexers import erasing
from daypack.indexers.homes import SOURCE_FILE
from daypack.indexers.readers.cache import cache_folder
from daypack.models.vector_cache import VectorCache
from daypack.settings import Settings

UNUSED_DAYS = 60


def prune(settings: Settings, days: float = UNUSED_DAYS) -> int:
    """Remove indexes whose source is gone, what is older than `days`, and vectors of no index. Returns the bytes."""
    home, cutoff = settings.home, time.time() - days * 86_400
    before = _size(home)
    for index in home.glob("indexes/*/"):
        if not _in_use(index / SOURCE_FILE, cutoff):
            shutil.rmtree(index)
    # Each open fetches, which touches git's folder.
    for git in home.glob("clones/*/.git"):
        if git.stat().st_mtime < cutoff:
            shutil.rmtree(git.parent)
    for entry in cache_folder(home).glob("*"):
        if entry.stat().st_mtime < cutoff:
            entry.unlink(missing_ok=True)
    for file in home.glob("vectors/*.sqlite"):
        with closing(VectorCache(settings.embedder, home, file)) as cache:
            cache.keep_only(_indexed_texts(settings))
    return max(0, before - _size(home))


def _in_use(note: Path, cutoff: float) -> bool:
    if not note.exists():
        return note.parent.stat().st_mtime >= cutoff
    key = os.fsdecode(note.read_bytes())
    # An upload's index is how its deletion finds the vectors to erase.
    if key.startswith("uploads:"):
        return True
    return note.stat().st_mtime >= cutoff and (not os.path.isabs(key) or os.path.exists(key))


def _indexed_texts(settings: Settings) -> Iterator[str]:
    for index in settings.home.glob("indexes/*/"):
        with erasing.opened(settings, index.name) as store:
            yield from erasing.embedded_texts(store, store.catalog().by_id.values())


def _size(home: Path) -> int:
    total = 0
    for folder, _, names in os.walk(home):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(folder, name)).st_size
    return total
