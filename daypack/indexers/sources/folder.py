"""A folder on disk as a source."""

import os
import stat
import threading
from pathlib import Path

from daypack.errors import DaypackError, NotFoundError, RefusedError, UnreadableError
from daypack.indexers.sources import secrets
from daypack.indexers.sources.paths import clean_path, missing
from daypack.indexers.sources.source import Listing, Policy
from daypack.indexers.sources.stamps import NOT_REGULAR, current_stamp, read_file, settled_stamp, unreadable
from daypack.indexers.sources.visibility import RULE_NAMES, Visibility
from daypack.indexers.sources.walk import BROKEN_LINK, OUTSIDE_LINK, Walk, resolve_link
from daypack.indexers.sources.watch import Watch
from daypack.text.documents import Raw


class Folder:
    def __init__(self, root: Path, policy: Policy, home: Path) -> None:
        """`root` has its links resolved."""
        self.name = root.name or "root"
        self.key = str(root)
        self._base = root.as_posix().rstrip("/") + "/"
        self._policy = policy
        self._visibility = Visibility(root, policy, home)
        self._lock = threading.RLock()
        self._listing: Listing | None = None
        self._walk: Walk | None = None
        self._watch: Watch | None = None
        self._watchable = True
        self._identity = (0, 0)
        # The version of each file that was last found to hold no private key.
        self._keyless: dict[str, str] = {}

    def listing(self) -> Listing:
        with self._lock:
            identity = self._root_identity()
            changed = self._watch.drain() if self._watch and identity == self._identity else None
            # Set aside, so that an interrupted update is followed by a new walk.
            walk, self._walk = self._walk, None
            if walk is None or changed is None or self._visibility.outside_changed() or not walk.update(changed):
                walk = self._new_walk()
            if self._watch and not self._watch.complete:
                self.close()
            self._walk, self._identity, self._listing = walk, identity, walk.listing(self._listing)
            return self._listing

    def stamp(self, path: str) -> str | None:
        try:
            path = clean_path(path)
        except DaypackError:
            return None
        stamp = current_stamp(self._base + path)
        if self._listing and self._listing.stamps.get(path, stamp) != stamp:
            with self._lock:
                if self._walk:
                    # A write through a memory map raises no event.
                    self._walk.unsettled.add(path)
        return stamp

    def raw(self, path: str) -> Raw:
        path, expected = self._admit(clean_path(path))
        data, status = read_file(self._base + path)
        if not os.path.samestat(status, expected):
            # Replaced since it was checked, perhaps by a link.
            path, expected = self._admit(path)
            data, status = read_file(self._base + path)
            if not os.path.samestat(status, expected):
                raise UnreadableError("it keeps being replaced while it is read; try again")
        if not self._policy.allow_secrets and secrets.holds_private_key(data):
            raise _refusal(path, secrets.PRIVATE_KEY)
        return Raw(path=path, data=data, modified=status.st_mtime, allow_secrets=self._policy.allow_secrets)

    def listed_bytes(self, path: str, stamp: str) -> bytes | None:
        """A shortcut past `raw` for a file of the current listing. None unless it is still that very version."""
        data, status = read_file(self._base + path)
        if settled_stamp(status) != stamp:
            return None
        if not self._policy.allow_secrets and self._keyless.get(path) != stamp:
            if secrets.holds_private_key(data):
                return None
            self._keyless[path] = stamp
        return data

    def close(self) -> None:
        with self._lock:
            self._watchable = False
            self._stop_watching()

    def _stop_watching(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch = None

    def _new_walk(self) -> Walk:
        self._stop_watching()
        # A command that lists once should not pay for watches.
        if self._listing is not None and self._watchable:
            self._watch = Watch.start()
        if self._listing and len(self._keyless) > len(self._listing.stamps):
            self._keyless.clear()
        return Walk(self._base, self._policy, self._visibility, self._watch)

    def _root_identity(self) -> tuple[int, int]:
        try:
            status = os.stat(self._base)
        except OSError as error:
            self._walk = None
            raise NotFoundError(f"the folder {self.key} is gone ({error.strerror}); restore it") from None
        return status.st_dev, status.st_ino

    def _admit(self, asked: str) -> tuple[str, os.stat_result]:
        """The file's own path and status, if the policy shows both the path asked for and where it leads."""
        with self._lock:
            listed = self._listing is not None and asked in self._listing.stamps
            scope, folder = self._visibility.top(), ""
            *folders, last = asked.split("/")
            for depth, name in enumerate((*folders, last)):
                here = self._base + folder
                marks = {mark for mark in RULE_NAMES if os.access(here + mark, os.F_OK)}
                scope = self._visibility.enter(scope, folder, marks)
                try:
                    status = os.lstat(here + name)
                    # Where a file system disregards case, another spelling would slip past the rules.
                    if not listed and name not in os.listdir(here):
                        raise missing(asked)
                except PermissionError as error:
                    raise UnreadableError(unreadable(error)) from None
                except OSError:
                    raise missing(asked) from None
                is_folder = depth < len(folders) or stat.S_ISDIR(status.st_mode)
                if reason := self._visibility.refusal(scope, folder, name, is_folder):
                    raise _refusal(asked, reason)
                if stat.S_ISLNK(status.st_mode):
                    target = self._target(asked, here + name)
                    if f"{target}/".startswith(self._base):
                        rest = asked[len(folder + name) :]
                        return self._admit((target + rest)[len(self._base) :])
                    status = os.stat(target)
                folder += f"{name}/"
        if stat.S_ISDIR(status.st_mode):
            raise NotFoundError(f"{asked!r} is a folder; `list` and `outline` show what it holds")
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(NOT_REGULAR)
        return asked, status

    def _target(self, asked: str, link: str) -> str:
        target = resolve_link(link)
        if target is None:
            raise _refusal(asked, BROKEN_LINK)
        if not f"{target}/".startswith(self._base):
            if not self._policy.allow_outside_links:
                raise _refusal(asked, OUTSIDE_LINK)
            if self._base.startswith(f"{target.rstrip('/')}/"):
                raise _refusal(asked, "behind a link to a folder above the root; open that folder instead")
            if reason := self._visibility.target_refusal(target, os.path.isdir(target)):
                raise _refusal(asked, reason)
        return target


def _refusal(path: str, reason: str) -> RefusedError:
    return RefusedError(f"{path!r} is {reason}")
