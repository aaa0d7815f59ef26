"""A re-index behind the running server. Its progress is a file, so that any replica can report it."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import xxhash
from filelock import FileLock, Timeout
from msgspec import DecodeError, Struct, json

from daypack.corpus import Corpus
from daypack.disk import write_atomically
from daypack.errors import DaypackError, NotFoundError, RefusedError, UnreadableError
from daypack.indexers import shards
from daypack.indexers.sources.remote import Clone
from daypack.indexers.sources.uploads import Uploads
from daypack.indexers.vectors import VectorLayers
from daypack.indexers.words import Progress
from daypack.indexers.workers import in_parallel
from daypack.store.records import Entry
from daypack.tools.context import Context

_SAVE_SECONDS = 0.5
_BATCH_FILES = 100
# Longer than any reader holds the lock to see whether it is free.
_START_SECONDS = 0.3


class Reindex(Struct, frozen=True, kw_only=True):
    state: Literal["idle", "running", "done", "failed", "interrupted"] = "idle"
    # Files for `words` and `file_vectors`, chunks for `chunk_vectors`.
    layer: str = "words"
    done: int = 0
    total: int = 0
    error: str = ""


def progress(corpus: Corpus) -> Reindex:
    if (saved := _saved(corpus)).state != "running":
        return saved
    # Whoever runs it holds the lock, and a killed process holds none.
    with suppress(Timeout), FileLock(_file(corpus).with_suffix(".lock"), timeout=0):
        saved = _saved(corpus)
        return Reindex(state="interrupted") if saved.state == "running" else saved
    return saved


def start(corpus: Corpus) -> Reindex:
    """Where one is running, in any process, that one carries on."""
    if corpus.context().indexer.words.share is shards.nothing:
        raise RefusedError(f"{corpus.name!r} only reads what others wrote to Qdrant; index its source instead")
    _file(corpus).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(_file(corpus).with_suffix(".lock"), timeout=_START_SECONDS, thread_local=False)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            # Otherwise its holder is just beginning, or has ended and is still flushing that to the disk.
            if (saved := _saved(corpus)).state == "running":
                return saved
    _save(corpus, started := Reindex(state="running"))
    threading.Thread(target=_run, args=(corpus, lock), daemon=True).start()
    return started


def _run(corpus: Corpus, lock: FileLock) -> None:
    last, saved_at = Reindex(), 0.0

    def report(layer: str, done: int, total: int) -> None:
        nonlocal last, saved_at
        last = Reindex(state="running", layer=layer, done=done, total=total)
        if time.monotonic() - saved_at > _SAVE_SECONDS:
            _save(corpus, last)
            saved_at = time.monotonic()

    try:
        context = corpus.context()
        if isinstance(corpus.source, Clone | Uploads):
            corpus.source.update()
        with context.indexer.background.giving_way():
            finished = context.indexer.rebuilding(lambda: _redo(context, report))
        end = Reindex(state="done" if finished else "interrupted", layer=last.layer, done=last.done, total=last.total)
    except Exception as error:
        logging.getLogger("daypack").error("a re-index failed with %s", type(error).__name__)
        line = str(error) if isinstance(error, DaypackError) else f"internal error ({type(error).__name__})"
        end = Reindex(state="failed", layer=last.layer, done=last.done, total=last.total, error=line)
    with suppress(OSError):
        _save(corpus, end)
    lock.release()


def _redo(context: Context, report: Progress) -> bool:
    """Read and cut every file again, then write every missing vector. False where the corpus was closed meanwhile.

    The index is never emptied: a file is replaced, in one step, only where the outcome differs.
    """
    indexer, files = context.indexer, sorted(context.source.listing().stamps.items())
    with_contexts = indexer.contexts.adder() or (lambda entry: entry)

    def parse(file: tuple[str, str]) -> Entry | None:
        # The words layer records why a file has no text.
        with suppress(UnreadableError, RefusedError, NotFoundError):
            if not indexer.words.closed and (raw := context.source.raw(file[0])).path == file[0]:
                return with_contexts(indexer.parser.parse(raw, file[1]))
        return None

    for first in range(0, len(files), _BATCH_FILES):
        entries = []
        for done, entry in enumerate(in_parallel(parse, files[first : first + _BATCH_FILES]), first + 1):
            entries.append(entry)
            report("words", done, len(files))
        if indexer.words.closed:
            return False
        current = [e for e in entries if e and context.source.stamp(e.record.path) == e.record.stamp]
        context.store.write(current, [], [])
    indexer.parser.rest()
    indexer.words.refresh()
    # Unlike the background's, this work waits for no lull in the queries and has no bound in time.
    VectorLayers(context.store, context.models, report).fill(lambda: not indexer.words.closed)
    return not indexer.words.closed


def _file(corpus: Corpus) -> Path:
    return corpus.settings.home / "reindexing" / f"{xxhash.xxh3_64_hexdigest(ascii(corpus.source.key).encode())}.json"


def _saved(corpus: Corpus) -> Reindex:
    try:
        return json.decode(_file(corpus).read_bytes(), type=Reindex)
    except FileNotFoundError, DecodeError:
        return Reindex()


def _save(corpus: Corpus, state: Reindex) -> None:
    write_atomically(_file(corpus), json.encode(state))
