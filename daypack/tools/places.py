"""Paths and globs as agents write them, in the corpus's own terms. No caller's path is looked up on disk."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from daypack.indexers.sources.paths import clean_path
from daypack.indexers.sources.source import Source
from daypack.text.globs import is_glob
from daypack.tools.list import ListRequest
from daypack.tools.tool import Request


class Places:
    def __init__(self, source: Source) -> None:
        members: Mapping[str, Source] = getattr(source, "members", {})
        self._names = members.keys()
        folders = {f"{name}/": member.key for name, member in members.items()} or {"": source.key}
        # From a folder on disk to its place in the corpus. Where /app holds a folder app, /app/x has two readings.
        self._roots = {
            f"{Path(key).as_posix()}/": inner
            for inner, key in sorted(folders.items(), key=lambda folder: -len(folder[1]))
            if os.path.isabs(key) and not os.path.exists(key + key)
        }

    def of[Asked: Request](self, request: Asked) -> Asked:
        """An absolute path inside a served folder means that file, and a glob needs no corpus's name before it."""
        changes: dict[str, str | list[str]] = {}
        for name in ("path", "like"):
            if (path := getattr(request, name, None)) and (inner := self._inside(path)) is not None:
                changes[name] = inner or "."
        if self._names and not changes and isinstance(request, ListRequest) and is_glob(glob := request.path or ""):
            changes["path"] = self._glob(clean_path(glob))
        if globs := getattr(request, "paths", None):
            changes["paths"] = self._glob(globs) if isinstance(globs, str) else list(map(self._glob, globs))
        return replace(request, **changes)

    def relative(self, glob: str) -> str:
        """`glob`, anchored at the corpus's root if it is an absolute path inside a served folder."""
        sign, body = _signed(glob)
        return glob if (inner := self._inside(body)) is None else f"{sign}./{inner}"

    def _inside(self, path: str) -> str | None:
        for root, inner in self._roots.items():
            if f"{path}/".startswith(root):
                return inner + path[len(root) :]
        return None

    def _glob(self, glob: str) -> str:
        if (relative := self.relative(glob)) != glob:
            return relative
        sign, body = _signed(glob)
        below = body.removeprefix("./").lstrip("/")
        firsts = set(below.partition("/")[0].strip("{}").split(","))
        # Only a slash before its end ties a glob to the root.
        tied = "/" in body.rstrip("/") and not any(not first or {*first} & {*"*?[{"} for first in firsts)
        if self._names and tied and firsts.isdisjoint(self._names):
            return f"{sign}*/{below}"
        return glob


def _signed(glob: str) -> tuple[str, str]:
    return ("!", glob[1:]) if glob.startswith("!") else ("", glob)
