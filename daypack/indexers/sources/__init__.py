"""Where a corpus's files come from: a folder, one file, JSON Lines or a git URL."""

import os
import re
from pathlib import Path

from daypack.errors import InputError, NotFoundError, RefusedError
from daypack.indexers.sources.folder import Folder
from daypack.indexers.sources.source import Policy, Source
from daypack.indexers.sources.worktree import enclosing_work_tree

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|[\w.-]+@[\w.-]+:")


def open_source(location: str | os.PathLike[str], policy: Policy, home: Path, ref: str | None = None) -> Source:
    """Cheap for anything on disk: nothing is walked or read until it is asked for."""
    if isinstance(location, str) and _URL.match(location):
        from daypack.indexers.sources.remote import open_remote

        return open_remote(location, ref, policy, home)
    if ref is not None:
        raise InputError("a ref needs a git URL; for a local repository give file:///its/path")
    given = os.fspath(location)
    if not given or not os.path.exists(os.path.expanduser(given)):
        raise NotFoundError(f"no folder or file {given!r}; give a folder, a file, a .jsonl of documents or a git URL")
    place = Path(os.path.expanduser(given)).resolve()
    if not os.access(place, os.R_OK):
        raise RefusedError(f"{place} cannot be read; check its permissions")
    if place.is_dir():
        if not policy.force and _is_too_broad(place):
            raise RefusedError(f"{place} is a home folder or lies above one; name a folder in it, or pass --force")
        return Folder(place, policy, home)
    if not place.is_file():
        raise InputError(f"{given} is a pipe or a device; save its content to a file first")
    if Path(given).suffix.lower() in (".jsonl", ".ndjson"):
        from daypack.indexers.sources.jsonl import JsonLines

        return JsonLines(place, policy)
    from daypack.indexers.sources.single import SingleFile

    return SingleFile(place, policy)


def default_source() -> Path:
    """The enclosing git work tree, else the current folder. A home folder kept in git does not count as one."""
    try:
        here = Path.cwd()
    except OSError:
        raise NotFoundError("the current folder is gone; change folder, or name a source with -C") from None
    top = enclosing_work_tree(here)
    return here if top is None or _is_too_broad(top) else top


def _is_too_broad(folder: Path) -> bool:
    user = Path(os.path.expanduser("~")).resolve()
    return folder == folder.parent or user.is_relative_to(folder) or folder in (Path("/home"), Path("/Users"))
