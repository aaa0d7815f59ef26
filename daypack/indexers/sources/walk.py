"""A folder's visible files, found by one walk and then kept up to date path by path."""

import os
import stat

from daypack import limits
from daypack.errors import LimitError, UnreadableError
from daypack.indexers.sources import secrets
from daypack.indexers.sources.paths import is_unicode
from daypack.indexers.sources.source import Listing, Policy
from daypack.indexers.sources.stamps import NOT_REGULAR, TOO_LARGE, is_settled, read_file, stamp_of, unreadable
from daypack.indexers.sources.visibility import GENERATED, RULE_NAMES, UNREMARKABLE, Scope, Visibility
from daypack.indexers.sources.watch import Watch

OUTSIDE_LINK = "a link that leaves the root; pass --allow-outside-links to follow it"
BROKEN_LINK = "a link that leads nowhere or to itself; mend or remove it"
_BAD_NAME = "its name is not valid UTF-8; rename it"


def resolve_link(file: str) -> str | None:
    try:
        return os.path.realpath(file, strict=True).replace(os.sep, "/")
    except OSError:
        return None


class Walk:
    def __init__(self, base: str, policy: Policy, visibility: Visibility, watch: Watch | None) -> None:
        self._base, self._policy, self._visibility, self._watch = base, policy, visibility, watch
        self._stamps: dict[str, str] = {}
        self._skipped: dict[str, str] = {}
        self._scopes: dict[str, Scope] = {}
        self._followed: set[str] = set()
        self._links: set[str] = set()
        self._waiting: list[tuple[str, Scope]] = []
        # Paths whose stamps will change with no event to say so.
        self.unsettled: set[str] = set()
        self._listing: Listing | None = None
        visibility.start_walk()
        self._waiting.append(("", visibility.top()))
        self._descend()

    def listing(self, earlier: Listing | None) -> Listing:
        """`earlier` itself, if nothing differs from it."""
        if self._listing is None:
            same = earlier == Listing(self._stamps, self._skipped)
            self._listing = earlier if earlier and same else Listing(dict(self._stamps), dict(self._skipped))
        return self._listing

    def update(self, paths: set[str]) -> bool:
        """Look again at these paths and the unsettled ones. False if the change calls for a new walk."""
        paths, self.unsettled = paths | self.unsettled, set()
        if not paths:
            return True
        paths = {path.rpartition("/")[0] if path.rpartition("/")[2] in RULE_NAMES else path for path in paths}
        paths = {path.rstrip("/") for path in paths}
        # Any change may have broken or mended a link.
        paths, self._links = paths | self._links, set()
        if "" in paths:
            return False
        before = self._state_of(paths)
        if folders := tuple(f"{path}/" for path in paths if f"{path}/" in self._scopes):
            for table in (self._stamps, self._skipped, self._scopes):
                for path in [path for path in table if path.startswith(folders)]:
                    del table[path]
        for path in paths:
            self._stamps.pop(path, None)
            self._skipped.pop(_printable(path), None)
            self._skipped.pop(f"{path}/", None)
            name = path.rpartition("/")[2]
            folder = path[: -len(name)]
            if scope := self._scopes.get(folder):
                self._visit(scope, folder, name, os.path.isdir(file := self._base + path) and not os.path.islink(file))
        # An ignored log that is written all the time should not cost a copy of the listing.
        if folders or self._waiting or self._state_of(paths) != before:
            self._listing = None
        self._descend()
        return True

    def _state_of(self, paths: set[str]) -> list[object]:
        skipped = self._skipped.get
        return [(self._stamps.get(path), skipped(_printable(path)), skipped(f"{path}/")) for path in paths]

    def _descend(self) -> None:
        while self._waiting:
            folder, above = self._waiting.pop()
            # Watched first and read second, so that no change falls between the two.
            if self._watch:
                self._watch.add(self._base + folder, folder)
            try:
                with os.scandir(self._base + folder) as found:
                    entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
            except OSError as error:
                self._skipped[folder or "./"] = unreadable(error)
                continue
            scope = self._scopes[folder] = self._visibility.enter(above, folder, entries)
            if scope.hidden == GENERATED and above.hidden != GENERATED:
                self._skipped[folder] = GENERATED
            for name in sorted(entries):
                self._visit(scope, folder, name, entries[name])
            if len(self._stamps) > limits.FILES or len(self._scopes) > limits.FILES:
                raise LimitError(f"{self._base} has over {limits.FILES:,} files; narrow it with --include or --exclude")

    def _visit(self, scope: Scope, folder: str, name: str, is_folder: bool) -> None:
        path = folder + name
        reason = self._visibility.refusal(scope, folder, name, is_folder)
        if reason in UNREMARKABLE or (reason == GENERATED and scope.hidden):
            return
        try:
            if not (name.isascii() or is_unicode(name)):
                reason = _BAD_NAME if os.path.lexists(self._base + path) else ""
            elif is_folder:
                if reason:
                    path += "/"
                else:
                    self._waiting.append((f"{path}/", scope))
            else:
                status = os.lstat(self._base + path)
                if not reason:
                    is_link = stat.S_ISLNK(status.st_mode)
                    reason = self._follow(scope, folder, name) if is_link else self._add(path, status)
        except FileNotFoundError, NotADirectoryError:
            return
        except OSError as error:
            reason = unreadable(error)
        except UnreadableError as error:
            reason = str(error)
        if reason:
            self._skipped[_printable(path)] = reason

    def _add(self, path: str, status: os.stat_result) -> str:
        file = self._base + path
        if not stat.S_ISREG(status.st_mode):
            return NOT_REGULAR
        if status.st_size > limits.FILE_BYTES:
            return TOO_LARGE
        if status.st_nlink > 1 and self._watch:
            # A write through another of its names is not reported to this folder.
            self._watch.add(file, path)
            status = os.stat(file)
        suspect = path.endswith(secrets.KEY_ENDINGS) and not self._policy.allow_secrets
        if suspect and secrets.holds_private_key(read_file(file)[0]):
            return secrets.PRIVATE_KEY
        stamp = self._stamps[path] = stamp_of(file, status)
        if not is_settled(stamp):
            self.unsettled.add(path)
        return ""

    def _follow(self, scope: Scope, folder: str, name: str) -> str:
        path = folder + name
        self._links.add(path)
        target = resolve_link(self._base + path)
        if target and f"{target}/".startswith(self._base):
            # Found once, under its own name.
            return ""
        if not self._policy.allow_outside_links:
            return OUTSIDE_LINK if target else BROKEN_LINK
        if self._watch:
            # Any folder on the way to the target can change unseen.
            self._watch.complete = False
        if target is None:
            return BROKEN_LINK
        is_folder = os.path.isdir(target)
        if reason := self._visibility.target_refusal(target, is_folder):
            return reason
        if is_folder and self._visibility.refusal(scope, folder, name, True):
            return ""
        inner = f"{target.rstrip('/')}/"
        if self._base.startswith(inner) or inner.startswith(tuple(self._followed)):
            return "a link to a folder above the root, or to something that another link already shows"
        self._followed.add(inner)
        if not is_folder:
            return self._add(path, os.stat(target))
        self._waiting.append((f"{path}/", scope))
        return ""


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
