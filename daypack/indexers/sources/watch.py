"""Which paths changed, from Linux's inotify.

The kernel queues an event before the writer's system call returns, so draining the queue just before answering misses
nothing. Watchers that deliver on a thread cannot promise that.
"""

import errno
import os
import sys
from functools import cache

# Network and user-space file systems do not report what other machines write.
_LOCAL = frozenset(
    {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "ramfs", "overlay", "squashfs"}
)


class Watch:
    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self._inotify = INotify(nonblocking=True)
        self._mask = (
            flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.MOVED_FROM | flags.MOVED_TO | flags.CREATE
        ) | (flags.DELETE | flags.EXCL_UNLINK)
        self._lost = flags.Q_OVERFLOW | flags.UNMOUNT
        self._removed = flags.IGNORED
        self._paths: dict[int, set[str]] = {}
        self._process = os.getpid()
        # False once some change could go unreported.
        self.complete = True

    @classmethod
    def start(cls) -> Watch | None:
        try:
            return cls() if sys.platform == "linux" else None
        except OSError:
            return None

    def add(self, file: str, path: str) -> None:
        """Report changes to `file` as `path`, and those in a folder as `path` plus the entry's name."""
        try:
            if self.complete and _is_local(os.stat(file).st_dev):
                self._paths.setdefault(self._inotify.add_watch(file, self._mask), set()).add(path)
            else:
                self.complete = False
        except OSError as error:
            # The parent's watch reports a folder that vanished or became readable.
            self.complete = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EACCES)

    def drain(self) -> set[str] | None:
        """The paths that changed since the last call, or None if events were lost."""
        if os.getpid() != self._process:
            # A forked child would take its parent's events.
            return None
        changed: set[str] = set()
        for event in self._inotify.read(timeout=0):
            if event.mask & self._lost:
                return None
            if event.mask & self._removed:
                changed.update(self._paths.pop(event.wd, ()))
            else:
                changed.update(path + event.name for path in self._paths.get(event.wd, ()))
        return changed

    def close(self) -> None:
        self._inotify.close()


@cache
def _is_local(device: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}"
    with open("/proc/self/mountinfo", errors="replace") as mounts:
        kinds = {line.partition(" - ")[2].split()[0] for line in mounts if line.split()[2] == number}
    # A Btrfs subvolume has a device number of its own and no line.
    return kinds <= _LOCAL
