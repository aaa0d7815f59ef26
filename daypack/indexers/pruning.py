"""Freeing derived data that no corpus uses. Uploads, notes, keys, choices and paid-for contexts always stay."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from daypack.disk import exists
from daypack.errors import DamagedError
from daypack.indexers.erasing import embedded_texts
from daypack.indexers.homes import SOURCE_FILE
from daypack.indexers.readers.cache import cache_folder
from daypack.indexers.sources.remote import WHOLE_FILE
from daypack.models.embedder import embedder_id
from daypack.models.vector_cache import VectorCache
from daypack.settings import Settings
from daypack.store import FORMAT_VERSION
from daypack.store.embedded import EmbeddedStore

UNUSED_DAYS = 60
# In DAYPACK_HOME: the copies of BEIR corpora that `daypack eval` indexes.
BEIR_FOLDER = "beir"


class Pruned(Struct, frozen=True):
    freed_bytes: int
    notes: list[str]


def prune(settings: Settings, days: float = UNUSED_DAYS) -> Pruned:
    """Remove indexes whose source is gone, what is older than `days`, and vectors of no index."""
    home, cutoff = settings.home, time.time() - days * 86_400
    before = _size(home)
    for index in home.glob("indexes/*/"):
        if not _in_use(index / SOURCE_FILE, cutoff):
            shutil.rmtree(index)
    for git in home.glob("clones/*/.git"):
        if max(path.stat().st_mtime for path in (git, *git.glob(WHOLE_FILE))) < cutoff:
            # First, so that a server which has it open fetches it anew.
            (git / WHOLE_FILE).unlink(missing_ok=True)
            shutil.rmtree(git.parent)
    for entry in cache_folder(home).glob("*"):
        if entry.stat().st_mtime < cutoff:
            entry.unlink(missing_ok=True)
    sources = {note.read_bytes() for note in home.glob(f"indexes/*/{SOURCE_FILE}")}
    for copy in home.glob(f"{BEIR_FOLDER}/*.jsonl"):
        if os.fsencode(copy.resolve()) not in sources:
            copy.unlink(missing_ok=True)
    notes = []
    try:
        for file in home.glob("vectors/*.sqlite"):
            with closing(VectorCache(settings.embedder, home, file)) as cache:
                cache.keep_only(_indexed_texts(settings))
    except DamagedError as error:
        # The rebuild of that index will want its vectors, which may have taken hours, and nothing says which they are.
        notes.append(f"kept every cached vector, since {error}; use that corpus once or delete that folder")
    return Pruned(max(0, before - _size(home)), notes)


def _in_use(note: Path, cutoff: float) -> bool:
    if not exists(note):
        return note.parent.stat().st_mtime >= cutoff
    key = os.fsdecode(note.read_bytes())
    # An upload's index is how its deletion finds the vectors to erase.
    if key.startswith("uploads:"):
        return True
    return note.stat().st_mtime >= cutoff and (not os.path.isabs(key) or os.path.exists(key))


def _indexed_texts(settings: Settings) -> Iterator[str]:
    # A folder with no such file has never been built.
    for pointer in settings.home.glob("indexes/*/format-*"):
        index = pointer.parent
        # Opening it would empty it.
        if pointer.name != f"format-{FORMAT_VERSION}":
            raise DamagedError(f"{index} has another format")
        try:
            with closing(EmbeddedStore(index, embedder_id(settings.embedder), FORMAT_VERSION)) as store:
                yield from embedded_texts(store, store.catalog().by_id.values())
        except DamagedError:
            raise DamagedError(f"{index} is damaged") from None


def _size(home: Path) -> int:
    total = 0
    for folder, _, names in os.walk(home):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(folder, name)).st_size
    return total
