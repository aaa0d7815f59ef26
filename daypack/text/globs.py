"""Path globs, read as a .gitignore reads them: `*.py` at any depth, `docs` for a folder, `!` to leave out."""

import os
import posixpath
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from daypack import limits
from daypack.errors import InputError, LimitError


def path_filter(globs: str | Sequence[str] | None) -> Callable[[str], bool] | None:
    """A test for the paths that `globs` keep, or None where they keep all."""
    globs = (globs,) if isinstance(globs, str) else tuple(globs or ())
    if len(globs) > limits.GLOBS or any(len(glob) > limits.PATTERN_CHARS for glob in globs):
        raise LimitError(f"at most {limits.GLOBS} globs of {limits.PATTERN_CHARS:,} characters; name a folder instead")
    return _compile(tuple(map(composed, globs))) if any(globs) else None


def is_glob(path: str) -> bool:
    """Unless a file has that very name."""
    return any(sign in path for sign in "*?[{!")


def from_root(glob: str, root: Path) -> str:
    """`glob`, made relative if it is an absolute path inside `root`. Any other leading slash anchors it at the root."""
    if glob.startswith("!"):
        return "!" + from_root(glob[1:], root)
    path = Path(os.path.normpath(os.path.expanduser(glob) if glob.startswith("~/") else glob))
    for top in (*reversed(path.parents), path) if path.is_absolute() else ():
        if os.path.isdir(top) and os.path.isdir(root) and top.samefile(root):
            # Where /app holds a folder app, /app/x has both readings. It stays anchored unless only the other exists.
            if os.path.lexists(f"{root}{path}") or (os.path.isdir(f"{root}{top}") and not os.path.lexists(path)):
                break
            return "./" + "/".join(path.relative_to(top).parts)
    return glob


def within(places: Sequence[str], globs: Sequence[str]) -> list[str]:
    """One list of globs for what `globs` keep in those files and folders. Both start at the same root."""
    # Its errors name what is wrong with a glob.
    path_filter(globs)
    wanted, found = list(_expanded([glob for glob in globs if glob and not glob.startswith("!")])), []
    for given in (place for place in places if not place.startswith("!")):
        place = posixpath.normpath(given).strip("/")
        if place in ("", "."):
            return [*globs, *(place for place in places if place.startswith("!"))]
        if wanted and "*" in posixpath.basename(place):
            raise InputError(f"--paths cannot narrow the pattern {given[:80]!r}; give a folder as PATH, or one glob")
        # A pattern that the shell left alone, like '*.py', stands at any depth.
        root = place if "*" in place and not given.startswith(("/", "./")) else f"./{place}"
        found += [f"{root}{rest}" for glob in wanted for rest in _below(place, glob)] if wanted else [root]
    dropped = [glob for glob in (*places, *globs) if glob.startswith("!")]
    return [*found, *dropped] if found or len(dropped) == len(places) + len(globs) else ["!*"]


def _below(place: str, glob: str) -> list[str]:
    """What may be left of `glob` to match, once the folders of `place` have been."""
    parts = [*["**"] * ("/" not in glob.rstrip("/")), *glob.strip("/").split("/")]
    reached = {0}
    for name in place.split("/"):
        if len(parts) in reached:
            break
        reached |= {at + 1 for at in reached if parts[at] == "**"}
        # Brackets may also be part of a name.
        fitting = [at for at in reached if at < len(parts) and (name == parts[at] or fnmatchcase(name, parts[at]))]
        reached = {at + (parts[at] != "**") for at in fitting}
    return [""] if len(parts) in reached else ["/" + "/".join(parts[at:]) for at in sorted(reached)]


def composed(name: str) -> str:
    """Keyboards give an accented letter as one character, and macOS saves it as two."""
    return unicodedata.normalize("NFC", name)


@lru_cache(maxsize=64)
def _compile(globs: tuple[str, ...]) -> Callable[[str], bool]:
    wanted = [glob for glob in globs if glob and not glob.startswith("!")]
    keeps, drops = _any_of(wanted or ["*"]), _any_of([glob[1:] for glob in globs if glob.startswith("!")])
    return lambda path: keeps(path) and not drops(path)


def _any_of(globs: list[str]) -> Callable[[str], bool]:
    # RE2, since a glob of many stars sends a backtracking matcher into exponential time.
    import bracex
    import re2
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    if not globs:
        return lambda _: False
    try:
        forms = list(_expanded(globs))
        # Brackets may also be part of a name: app/[id]/*.tsx.
        forms += [form.replace("[", r"\[") for form in forms if "[" in form and "\\" not in form]
        patterns = [GitIgnoreSpecPattern.pattern_to_regex(form.replace("#", r"\#"))[0] for form in forms]
        # A path is also its own glob, brackets and all: app/[id]/page.tsx.
        patterns += [f"^{re2.escape(glob.removeprefix('./').rstrip('/'))}(?:/|$)" for glob in globs]
        options = re2.Options()
        options.log_errors, options.never_capture = False, True
        joined = "|".join(f"(?:{pattern.replace('(?P<ps_d>', '(?:')})" for pattern in patterns if pattern)
        search = re2.compile(joined.encode(), options).search
    except ValueError, RecursionError, re2.error, bracex.ExpansionLimitException:
        raise InputError(f"cannot read the globs {repr(globs)[:200]}; write them like src/**/*.py or !tests") from None
    return lambda path: search(composed(path).encode(errors="replace")) is not None


def _expanded(globs: list[str]) -> Iterator[str]:
    import bracex

    room = most = limits.EXPANDED_GLOB_CHARS
    for glob in globs:
        for form in bracex.iexpand(_anchored(glob), keep_escapes=True, limit=1000):
            if (room := room - len(form)) < 0:
                raise LimitError(f"the globs expand to over {most:,} characters; name a folder instead")
            yield form


def _anchored(glob: str) -> str:
    return "*" if glob in (".", "./", "/") else glob[1:] if glob.startswith("./") else glob
