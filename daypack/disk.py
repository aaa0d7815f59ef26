"""Writes that a crash cannot leave half done, and the lock that keeps two writers apart."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from daypack import limits
from daypack.errors import UnavailableError

_WRITERS = 16


def exists(path: Path) -> bool:
    """For Daypack's own files. `Path.exists` says no to one that cannot be looked at, which is not the same."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    """Each file atomically. Flushes that wait at the same time share one turn of the disk."""
    from concurrent.futures import ThreadPoolExecutor

    def write(name: str) -> None:
        with _drafted(folder / name, 0o600) as file:
            file.write(files[name])

    with ThreadPoolExecutor(_WRITERS) as threads:
        list(threads.map(write, files))
    sync_folder(folder)


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """A file that becomes `path`, on disk, when the block ends. After a crash `path` is wholly old or wholly new."""
    with _drafted(path, mode) as file:
        yield file
    sync_folder(path.parent)


@contextmanager
def _drafted(path: Path, mode: int) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Clear up after a writer that was killed. Call this under the lock that the folder's writers hold."""
    for draft in folder.glob(".*.draft"):
        draft.unlink()


def sync_folder(folder: Path) -> None:
    """Make a rename or a deletion in `folder` survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def locked(path: Path, work: str, seconds: float | None = None) -> Iterator[None]:
    """Keep other threads and processes from `work`, such as "writing this index".

    A thread may take the lock again while it holds it. The system frees it when its holder dies.
    """
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(path, is_singleton=True, poll_interval=0.005)
        held = lock.acquire(timeout=limits.LOCK_SECONDS if seconds is None else seconds)
    except Timeout:
        raise UnavailableError(f"another process is still {work}; try again when it is done") from None
    with held:
        yield


def unusable(what: str, cause: object) -> UnavailableError:
    """The error for something in Daypack's home that cannot be written."""
    remedy = "free some space, or set DAYPACK_HOME to a folder that you can write to"
    return UnavailableError(f"cannot use {what} ({cause}); {remedy}")
