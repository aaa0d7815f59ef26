"""One file on disk: a stamp that changes whenever its content may have, and a read that cannot hang."""

import os
import stat
import time

from daypack import limits
from daypack.errors import UnreadableError

_SECOND = 1_000_000_000
# File times come from a clock that ticks every 1 to 10 ms (16 ms on Windows). FAT's ticks every two seconds.
_TICK = 20_000_000 if os.name == "nt" else 12_000_000
_COARSE_TICK = 2 * _SECOND + _TICK
_OPEN = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)

TOO_LARGE = f"too large: over the limit of {limits.FILE_BYTES // limits.MB} MB a file; split it"
NOT_REGULAR = "not a regular file: a pipe, socket or device is never opened"


def settled_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def stamp_of(file: str, status: os.stat_result) -> str:
    """The stamp, valid for whatever is read after this returns.

    A second edit within one tick of the clock leaves the times as they were. A short tick is waited out, so that the
    stamp is final. During a long one the stamp carries a hash of the content.
    """
    changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    age = time.time_ns() - changed
    if -_COARSE_TICK < age < _COARSE_TICK:
        if changed % _SECOND == 0 or age < -_TICK:
            return f"{settled_stamp(status)}#{_digest(file)}"
        if age < _TICK:
            time.sleep((_TICK - age) / _SECOND)
    return settled_stamp(status)


def is_settled(stamp: str) -> bool:
    return "#" not in stamp


def size_in(stamp: str) -> int | None:
    """The size in bytes, where a stamp starts with one."""
    size, colon, _ = stamp.partition(":")
    return int(size) if colon and size.isdecimal() else None


def current_stamp(file: str) -> str | None:
    """The stamp of a regular file, or None if there is none by that name."""
    try:
        status = os.stat(file)
    except OSError, ValueError:
        return None
    return stamp_of(file, status) if stat.S_ISREG(status.st_mode) else None


def read_file(file: str) -> tuple[bytes, os.stat_result]:
    """The bytes, and the status of the very file that they came from."""
    try:
        descriptor = os.open(file, _OPEN)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError(NOT_REGULAR)
            if status.st_size > limits.FILE_BYTES:
                raise UnreadableError(TOO_LARGE)
            data = os.read(descriptor, status.st_size)
            while len(data) < status.st_size and (rest := os.read(descriptor, status.st_size - len(data))):
                data += rest
            return data, status
        finally:
            os.close(descriptor)
    except OSError as error:
        raise UnreadableError(unreadable(error)) from None


def unreadable(error: OSError) -> str:
    return f"unreadable: {(error.strerror or str(error)).lower()}"


def _digest(file: str) -> str:
    import xxhash

    try:
        return str(xxhash.xxh3_64_hexdigest(read_file(file)[0]))
    except UnreadableError:
        return ""
