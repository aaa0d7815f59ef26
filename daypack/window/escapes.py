"""JSON's escapes, behind which a line's first word is joined to an "n" and no error or id can be recognised."""

import re

import msgspec

from daypack.text.decoding import without_lone_surrogates

# A line of JSON, however it was indented, prefaced or cut.
_JSON_LINE = re.compile(r'(?:^|[{\[])[\s\d.,]*+"')
# It matches at every quote, so that an unclosed string is read only once. The group is set where JSON would go on.
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+(?:("(?=\s*+(?:[,:}\]]|$)))|"?)')
# JSON in a string of JSON is common (an MCP result that holds a response's body), but it never goes far.
LEVELS = 3


def strings_in(line: str) -> list[str]:
    """The decoded strings of a line of JSON. Any other line has none."""
    return [text for match in _literals(line) if (text := _decoded(match))]


def unescaped(text: str, levels: int = LEVELS) -> str:
    """`text` with each string of JSON in it decoded where it stands."""
    if "\\" not in text or not levels:
        return text

    def opened(match: re.Match[str]) -> str:
        inner = "\\" in match[0] and _decoded(match)
        return f'"{unescaped(inner, levels - 1)}"' if inner else match[0]

    return "\n".join(_STRING.sub(opened, line) if _JSON_LINE.search(line) else line for line in text.split("\n"))


def escaped_strings(text: str) -> list[str]:
    """The strings of JSON in `text` that read differently once decoded."""
    escaped = (match for line in text.split("\n") if "\\" in line for match in _literals(line) if "\\" in match[0])
    return [unescaped(inner, LEVELS - 1) for match in escaped if (inner := _decoded(match))]


def _literals(line: str) -> list[re.Match[str]]:
    return list(_STRING.finditer(line)) if _JSON_LINE.search(line) else []


def _decoded(match: re.Match[str]) -> str:
    if not match[1] or "\\" not in match[0]:
        return match[0][1:-1] if match[1] else ""
    try:
        return msgspec.json.decode(without_lone_surrogates(match[0]), type=str)
    except msgspec.DecodeError:
        return ""
