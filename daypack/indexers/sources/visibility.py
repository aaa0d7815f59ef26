"""The one policy on names: what git ignores, what the user left out, and secrets.

A walk and a check of one path both step from folder to folder through `Visibility.enter`, so they cannot disagree.
"""

import os
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

from msgspec import Struct

from daypack.errors import InputError, UnreadableError
from daypack.indexers.sources import secrets, worktree
from daypack.indexers.sources.gitignore import DaypackIgnoreFile, IgnoreFile
from daypack.indexers.sources.source import Policy
from daypack.indexers.sources.stamps import current_stamp, read_file
from daypack.text.globs import from_root, path_filter

IGNORED = "ignored by git's rules; pass --allow-ignored to show it"
NARROWED = "left out by a .daypackignore; remove the line that names it"
EXCLUDED = "left out by --include or --exclude; change that option"
INTERNAL = "version control's or Daypack's own data, which no option shows"
GENERATED = "a folder of dependencies or caches; pass --allow-ignored to show it"
# The user asked for these, or would never miss them, so `status` does not list them.
UNREMARKABLE = (IGNORED, NARROWED, EXCLUDED, INTERNAL)

# Names whose presence in a folder changes the rules inside it.
_GENERATED_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
RULE_NAMES = frozenset({".git", ".gitignore", ".daypackignore", *_GENERATED_MARKS})
VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".jj", ".bzr"})
_GENERATED_NAMES = frozenset({"node_modules", "bower_components", ".tox", ".nox", ".ipynb_checkpoints", ".terraform"})

# Ignore files, strongest first, each with the length of its folder's absolute path.
Layers = tuple[tuple[int, IgnoreFile], ...]


class Repository(Struct, frozen=True):
    top_length: int
    index: str
    hash_bytes: int
    ignore_case: bool


class Scope(Struct, frozen=True):
    """The rules inside one folder."""

    git: Layers
    narrowing: Layers
    repository: Repository
    # Why nothing here is shown unless git tracks it.
    hidden: str = ""


class Visibility:
    """Paths given to it are relative to the root; a folder's ends with a slash, and the root's is empty."""

    def __init__(self, root: Path, policy: Policy, home: Path) -> None:
        self._root = root
        self._base = root.as_posix().rstrip("/") + "/"
        self._policy = policy
        self._home = home.resolve().as_posix()
        self._included = path_filter([from_root(glob, root) for glob in policy.include])
        self._excluded = path_filter([from_root(glob, root) for glob in policy.exclude])
        self._prunes = not any(glob.startswith("!") for glob in policy.exclude)
        self._loaded: dict[tuple[Any, ...], tuple[str | None, Any]] = {}
        # Rule files that no watch on the corpus covers, and what each said during the last walk.
        self._outside: dict[tuple[Any, ...], Any] = {}
        self._tracked: dict[Repository, worktree.Tracked] = {}

    def top(self) -> Scope:
        """The rules above the root, read afresh. `enter` then adds the root's own."""
        self._tracked = {}
        alone = self._repository(self._base, ())
        top = worktree.enclosing_work_tree(self._root)
        if top is None or top == self._root:
            return alone
        scope, folder = alone, top.as_posix().rstrip("/") + "/"
        for name in self._root.relative_to(top).parts:
            names = {name for name in (".git", ".gitignore", ".daypackignore") if name != ".git" or scope is alone}
            scope = self._extend(scope, folder, names, outside=True)
            path = os.fsencode(folder + name)
            # The user named a folder that its work tree ignores, so that work tree's rules are not meant.
            if _ignores(scope.narrowing, path, True) or (
                _ignores(scope.git, path, True) and not self._tracks(scope, path, True)
            ):
                return alone
            if _ignores(scope.git, path, True) and not self._policy.allow_ignored:
                scope = Scope(scope.git, scope.narrowing, scope.repository, IGNORED)
            folder += name + "/"
        return scope

    def enter(self, scope: Scope, folder: str, names: Container[str]) -> Scope:
        """The rules inside `folder`, given those of its parent and the names that it holds."""
        hidden = self._untracked_reason(scope, folder[:-1], True) if folder else scope.hidden
        if folder and not (hidden or self._policy.allow_ignored) and any(mark in names for mark in _GENERATED_MARKS):
            hidden = GENERATED
        scope = Scope(scope.git, scope.narrowing, scope.repository, hidden)
        if hidden == GENERATED and folder and not self._tracks(scope, os.fsencode(self._base + folder[:-1]), True):
            return scope
        return self._extend(scope, self._base + folder, names)

    def refusal(self, scope: Scope, folder: str, name: str, is_folder: bool) -> str:
        """Why this entry of `folder` is not shown, or an empty string."""
        path = folder + name
        if name.lower() in VERSION_CONTROL or (is_folder and self._base + path == self._home):
            return INTERNAL
        if scope.narrowing and _ignores(scope.narrowing, os.fsencode(self._base + path), is_folder):
            return NARROWED
        reason = self._untracked_reason(scope, path, is_folder)
        if reason and not self._tracks(scope, os.fsencode(self._base + path), is_folder):
            return reason
        if self._excluded and (self._prunes or not is_folder) and self._excluded(path):
            return EXCLUDED
        if is_folder:
            return ""
        if self._included and not self._included(path):
            return EXCLUDED
        return "" if self._policy.allow_secrets or not secrets.is_secret(self._base + folder, name) else secrets.SECRET

    def target_refusal(self, target: str, is_folder: bool) -> str:
        """Why a link may not lead to this absolute path outside the root, even where such links are allowed."""
        if f"{target}/".startswith(f"{self._home}/") or not VERSION_CONTROL.isdisjoint(target.lower().split("/")):
            return INTERNAL
        folder, name = (target, "") if is_folder else target.rsplit("/", 1)
        return "" if self._policy.allow_secrets or not secrets.is_secret(f"{folder}/", name) else secrets.SECRET

    def start_walk(self) -> None:
        self._outside = {}

    def outside_changed(self) -> bool:
        """Whether git's index, its config or an ignore file above the root says something new since the walk."""
        return any(
            (now := self._load(*key)) is not before and now != before for key, before in list(self._outside.items())
        )

    def _untracked_reason(self, scope: Scope, path: str, is_folder: bool) -> str:
        if scope.hidden or self._policy.allow_ignored:
            return scope.hidden
        ignored = _ignores(scope.git, os.fsencode(self._base + path), is_folder) if scope.git else None
        if ignored is None and is_folder:
            name = path.rpartition("/")[2]
            return IGNORED if name == "__pycache__" else GENERATED if name in _GENERATED_NAMES else ""
        return IGNORED if ignored else ""

    def _tracks(self, scope: Scope, path: bytes, is_folder: bool) -> bool:
        repository = scope.repository
        if (tracked := self._tracked.get(repository)) is None:
            tracked = self._load_outside(repository.index, worktree.parse_index, repository.hash_bytes)
            tracked = self._tracked[repository] = tracked or worktree.Tracked()
        path = path[repository.top_length :]
        # A submodule is a folder that the index holds as a file.
        return path in tracked.files or (is_folder and path in tracked.folders)

    def _extend(self, scope: Scope, folder: str, names: Container[str], outside: bool = False) -> Scope:
        if ".git" in names:
            scope = self._repository(folder, scope.narrowing)
        load = self._load_outside if outside else self._load

        def layer(name: str, parse: type[IgnoreFile]) -> Layers:
            # Git does not follow an ignore file that is a link.
            if name not in names or (name == ".gitignore" and os.path.islink(folder + name)):
                return ()
            rules = load(folder + name, parse, scope.repository.ignore_case)
            return ((len(os.fsencode(folder)), rules),) if rules else ()

        git = layer(".gitignore", IgnoreFile) + scope.git
        narrowing = layer(".daypackignore", DaypackIgnoreFile) + scope.narrowing
        return Scope(git, narrowing, scope.repository, scope.hidden)

    def _repository(self, top: str, narrowing: Layers) -> Scope:
        """The rules at the top of a work tree, or of a folder that is treated as one."""
        load = self._load_outside
        private = os.path.join(top, load(top + ".git", worktree.parse_pointer) or ".git")
        shared = os.path.join(private, load(f"{private}/commondir", worktree.parse_pointer) or "")
        configs, excludes = worktree.user_files()
        config: dict[str, str] = {}
        for file in (*configs, f"{shared}/config"):
            config |= load(file, worktree.parse_config) or {}
        excludes = os.path.join(top, os.path.expanduser(config.get("excludesfile", excludes).replace("\0", "")))
        length, ignore_case = len(os.fsencode(top)), config.get("ignorecase", "").lower() == "true"
        layers = (load(file, IgnoreFile, ignore_case) for file in (f"{shared}/info/exclude", excludes))
        hash_bytes = 32 if config.get("objectformat") == "sha256" else 20
        repository = Repository(length, f"{private}/index", hash_bytes, ignore_case)
        return Scope(tuple((length, rules) for rules in layers if rules), narrowing, repository)

    def _load_outside[Parsed](self, file: str, parse: Callable[..., Parsed], *options: object) -> Parsed | None:
        value = self._load(file, parse, *options)
        self._outside.setdefault((file, parse, *options), value)
        return value

    def _load[Parsed](self, file: str, parse: Callable[..., Parsed], *options: object) -> Parsed | None:
        """A rule file, parsed once for each of its versions. None if it is absent or holds only comments."""
        key, stamp = (file, parse, *options), current_stamp(file)
        known, value = self._loaded.get(key, (None, None))
        if stamp != known:
            before, value = value, None
            try:
                if stamp and _says_something(data := read_file(file)[0]):
                    value = parse(data, *options)
            except UnreadableError as error:
                # Git passes over a rule file that it cannot read. Here that would show what the user meant to hide.
                if parse is DaypackIgnoreFile and os.path.exists(file):
                    raise InputError(f"cannot read {file!r} ({error}); make it readable UTF-8 text") from None
            # `git status` rewrites the index without changing it. The old object compares faster.
            value = before if value == before else value
            self._loaded[key] = stamp, value
        parsed: Parsed | None = value
        return parsed


def _says_something(data: bytes) -> bool:
    return data.startswith(b"DIRC") or any(line and not line.startswith(b"#") for line in data.splitlines())


def _ignores(layers: Layers, path: bytes, is_folder: bool) -> bool | None:
    for start, rules in layers:
        if (verdict := rules.ignores(path[start:], is_folder)) is not None:
            return verdict
    return None
