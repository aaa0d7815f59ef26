"""What a git work tree says about its files. Git is not run: a repository's config can name commands for it to run."""

import os
import re
from pathlib import Path

from msgspec import Struct

_SETTING = re.compile(rb'^[ \t]*(excludesfile|ignorecase|objectformat)[ \t]*=[ \t]*"?([^"#;\r\n]*)', re.I | re.M)
_FIXED_FIELDS = 40
_EXTENDED = 0x40


class Tracked(Struct, frozen=True):
    """The paths in git's index, and every folder above one."""

    files: frozenset[bytes] = frozenset()
    folders: frozenset[bytes] = frozenset()


def enclosing_work_tree(folder: Path) -> Path | None:
    here = str(folder)
    while not os.access(f"{here}/.git", os.F_OK):
        if here == (here := os.path.dirname(here)):
            return None
    return Path(here)


def user_files() -> tuple[list[str], str]:
    """The user's git config files, weakest first, and the ignore file that holds when they name none."""
    folder = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    return [chosen] if chosen else [f"{folder}/config", os.path.expanduser("~/.gitconfig")], f"{folder}/ignore"


def parse_config(data: bytes) -> dict[str, str]:
    """The three settings that bear on which files are shown."""
    return {name.decode().lower(): os.fsdecode(value.strip()) for name, value in _SETTING.findall(data)}


def parse_pointer(data: bytes) -> str:
    """The folder named by a `.git` file or by `commondir`, in a submodule or a linked work tree."""
    return os.fsdecode(data.removeprefix(b"gitdir:").strip())


def parse_index(data: bytes, hash_bytes: int) -> Tracked:
    """Versions 2 to 4 of gitformat-index(5). A damaged index tracks nothing, which only hides more."""
    version, entries = int.from_bytes(data[4:8]), int.from_bytes(data[8:12])
    if data[:4] != b"DIRC" or version not in (2, 3, 4):
        return Tracked()
    files, path, entry = set(), b"", 12
    try:
        for _ in range(entries):
            flags = entry + _FIXED_FIELDS + hash_bytes
            name = flags + (4 if data[flags] & _EXTENDED else 2)
            kept = b""
            if version == 4:
                # A path is the one before it, less so many bytes, plus a suffix.
                dropped = data[name] & 0x7F
                while data[name] & 0x80 and dropped <= len(path):
                    name += 1
                    dropped = (dropped + 1) << 7 | data[name] & 0x7F
                kept, name = path[: len(path) - dropped], name + 1
            end = data.index(0, name, name + 4096 - len(kept))
            path = kept + data[name:end]
            files.add(path)
            entry = end + 1 if version == 4 else entry + (end - entry + 8) // 8 * 8
    except IndexError, ValueError:
        return Tracked()
    folders: set[bytes] = set()
    for path in files:
        while (path := path.rpartition(b"/")[0]) and path not in folders:
            folders.add(path)
    return Tracked(frozenset(files), frozenset(folders))
