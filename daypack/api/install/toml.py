"""Edits to TOML that keep its comments beside what they describe. The same three functions as `jsonc`."""

import difflib
import re
import tomllib
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

_CLOSING_COMMENTS = re.compile(r"^[ \t]*#.*\n?(?:[ \t]*(?:#.*)?\n)*(?:[ \t]*#.*)?\Z", re.MULTILINE)


def load(text: str) -> Any:
    """Raises ValueError if the text is damaged."""
    return tomllib.loads(text)


def put(text: str, keys: Sequence[str], value: Any) -> str:
    """Set a key, whose parent exists. A new server's table goes at the end of the file."""
    document = tomlkit.parse(text)
    parent: Any = reduce(getitem, keys[:-1], document)
    if len(keys) > 2 or isinstance(parent, InlineTable):
        parent[keys[-1]] = _inline(value)
        return tomlkit.dumps(document)
    # tomlkit would put it after its siblings, which parts the next table from the comment above it.
    name, entry = (keys[1], value) if len(keys) == 2 else next(iter(value.items()))
    table = tomlkit.dumps({keys[0]: {name: {key: _inline(each) for key, each in entry.items()}}})
    return text + ("" if not text else "\n" if text.endswith("\n") else "\n\n") + table


def drop(text: str, keys: Sequence[str]) -> str:
    """Delete a table that exists."""
    document = tomlkit.parse(text)
    parent: Any = reduce(getitem, keys[:-1], document)
    del parent[keys[-1]]
    old, new = text.splitlines(keepends=True), tomlkit.dumps(document).splitlines(keepends=True)
    kept = []
    for change, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        kept += new[new_start:new_end]
        # tomlkit counts the comments above the next table as the end of this one, and deletes them with it.
        if change != "equal" and (comments := _CLOSING_COMMENTS.search("".join(old[old_start:old_end]))):
            kept.append(comments[0])
    edited = "".join(kept)
    return edited[:-1] if edited.endswith("\n\n") and not text.endswith("\n\n") else edited


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table
