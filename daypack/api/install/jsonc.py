"""Edits to JSON with comments and trailing commas that leave every other character where it is.

Comments and trailing commas are blanked with spaces, so the standard parser checks the text and its offsets still hold.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])", re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


class _Object(NamedTuple):
    opening: int
    members: list[_Member]
    closing: int


def load(text: str) -> Any:
    """Raises ValueError if the text is damaged. A file of nothing but comments is an empty object."""
    plain = _plain(text)
    return json.loads(plain) if plain.strip() else {}


def put(text: str, keys: Sequence[str], value: Any) -> str:
    """Set a member, whose parent exists. A new one goes last, laid out like its neighbours."""
    if not _plain(text).strip():
        text += "{}\n" if not text or text.endswith("\n") else "\n{}\n"
    plain = _plain(text)
    parent = _find(plain, keys[:-1])
    unit = found[0] if (found := _INDENT.search(plain)) else "  "
    outer, last = _indent_at(plain, parent.opening), parent.members[-1] if parent.members else None
    if existing := _member(parent, keys[-1]):
        laid_out = _laid_out(value, _indent_at(plain, existing.start), unit)
        return text[: existing.value_start] + laid_out + text[existing.end :]

    name = json.dumps(keys[-1])
    if last and "\n" not in text[parent.opening : parent.closing]:
        return f"{text[: last.end]}, {name}: {json.dumps(value, ensure_ascii=False)}{text[last.end :]}"
    indent = _indent_at(plain, last.start) if last else outer + unit
    trailing = last is not None and _comma(text, last.end, parent.closing) is not None
    line = f"\n{indent}{name}: {_laid_out(value, indent, unit)}{',' if trailing else ''}"
    # After any comments at the object's end, so that they stay with what they describe.
    place = len(text[: parent.closing].rstrip())
    if "\n" not in text[place : parent.closing]:
        line += "\n" + outer
    text = text[:place] + line + text[place:]
    return f"{text[: last.end]},{text[last.end :]}" if last and not trailing else text


def drop(text: str, keys: Sequence[str]) -> str:
    """Delete a member that exists, with its comma and its line."""
    parent = _find(_plain(text), keys[:-1])
    member = _member(parent, keys[-1])
    assert member is not None
    place = parent.members.index(member)
    following = parent.members[place + 1].start if member != parent.members[-1] else parent.closing
    before, after = text[: member.start], text[member.end :]
    if (comma := _comma(text, member.end, following)) is not None:
        after = text[member.end : comma] + text[comma + 1 :]
    elif place and (comma := _comma(text, parent.members[place - 1].end, member.start)) is not None:
        before = text[:comma] + text[comma + 1 : member.start]
    if len(before.rstrip()) == parent.opening + 1 and after.lstrip().startswith("}"):
        return before.rstrip() + after.lstrip()
    before = before.rstrip(" \t")
    return (before.removesuffix("\n") if after.startswith("\n") else before) + after


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def _plain(text: str) -> str:
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _comma(text: str, start: int, end: int) -> int | None:
    """Where the comma is, in a gap between members."""
    found = _blanked(_COMMENT, text[start:end]).find(",")
    return None if found < 0 else start + found


def _find(plain: str, keys: Sequence[str]) -> _Object:
    found = _object_at(plain, plain.index("{"))
    for key in keys:
        member = _member(found, key)
        assert member is not None
        found = _object_at(plain, member.value_start)
    return found


def _object_at(plain: str, opening: int) -> _Object:
    def skip(position: int) -> int:
        found = _SEPARATORS.match(plain, position)
        return found.end() if found else position

    decoder, members, position = json.JSONDecoder(), [], skip(opening + 1)
    while plain[position] != "}":
        key, key_end = decoder.raw_decode(plain, position)
        _, end = decoder.raw_decode(plain, skip(key_end))
        members.append(_Member(key, position, skip(key_end), end))
        position = skip(end)
    return _Object(opening, members, position)


def _member(parent: _Object, key: str) -> _Member | None:
    # Of two members with one key, parsers keep the last.
    return next((member for member in reversed(parent.members) if member.key == key), None)


def _indent_at(plain: str, position: int) -> str:
    line = plain[plain.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _laid_out(value: Any, indent: str, unit: str) -> str:
    """An object gets a line a member; anything else stays on one line."""
    if not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False)
    inner = indent + unit
    members = ",".join(f"\n{inner}{json.dumps(key)}: {_laid_out(each, inner, unit)}" for key, each in value.items())
    return f"{{{members}\n{indent}}}"
