"""The form of a path inside a corpus."""

import os

from daypack import limits
from daypack.errors import InputError, LimitError, NotFoundError, RefusedError


def clean_path(path: str) -> str:
    """The path without `.`, `..` or doubled slashes; empty for the root. Refuses one that leaves the corpus."""
    if len(path) > limits.PATH_CHARS:
        raise LimitError(f"a path may have {limits.PATH_CHARS:,} characters; give one as `list` shows it")
    if "\0" in path or not is_unicode(path):
        raise InputError(f"{path[:80]!r} cannot be a path; give one as `list` shows it")
    if os.name == "nt":
        path = path.replace("\\", "/")
    outside = path.startswith("/") or (os.name == "nt" and ":" in path)
    parts: list[str] = []
    for part in path.split("/"):
        if part == "..":
            outside = outside or not parts
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    if outside:
        raise RefusedError(f"{path!r} is absolute or outside the corpus; give a path relative to its root")
    return "/".join(parts)


def is_unicode(text: str) -> bool:
    """False for a name that is not UTF-8 on disk, which no JSON result could carry."""
    return text.isascii() or not any("\ud800" <= character <= "\udfff" for character in text)


def missing(path: str) -> NotFoundError:
    return NotFoundError(f"no file {path!r} in the corpus; `list` shows what is there")
