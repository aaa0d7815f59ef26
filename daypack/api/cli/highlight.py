"""Colour for a terminal. It adds nothing to the text, and plain escape codes spare every command rich's import."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from daypack.api.cli.streams import inert

_PLACE, _MATCH, _QUIET, _NUMBER = "1;35", "1;31", "2", "32"
_WORD = re.compile(r"\w+")
_LINE_NUMBER = re.compile(r"\d+(?::\d+:|[:\t-])")

Finder = Callable[[str], Iterable[tuple[int, int]]]


def highlighted(tool: str, request: Any, result: Any, text: str) -> str:
    find = _pattern_finder(request) if tool == "grep" else _word_finder(getattr(request, "query", ""))
    places = _places(result)
    lines = []
    for line in text.split("\n"):
        number = _LINE_NUMBER.match(line) if tool in ("grep", "read") else None
        if tool == "pack" and line.startswith(("<source ", "<at ", "</source>")):
            lines.append(_painted(line, _PLACE))
        elif tool != "pack" and (place := line.partition("  ")[0]) in places:
            lines.append(_painted(place, _PLACE) + _painted(line[len(place) :], _QUIET))
        elif number:
            lines.append(_painted(number[0], _NUMBER) + _marked(line[number.end() :], find))
        elif line.startswith("  ") or tool == "pack":
            lines.append(_marked(line, find))
        else:
            lines.append(_painted(line, _QUIET) if line.startswith("@ ") else inert(line))
    return "\n".join(lines)


def _places(result: Any) -> set[str]:
    places = {item.path for name in ("matches", "symbols") for item in getattr(result, name, ())}
    for hit in getattr(result, "hits", ()):
        places |= {f"{hit.path}:{hit.start_line}", f"{hit.path}:{hit.start_line}-{hit.end_line}"}
    return places


def _word_finder(query: str) -> Finder:
    if not query:
        return lambda line: ()
    from daypack.text.terms import terms

    wanted = set(terms(query))
    return lambda line: (word.span() for word in _WORD.finditer(line) if not wanted.isdisjoint(terms(word[0])))


def _pattern_finder(request: Any) -> Finder:
    """RE2's syntax is close to the search's own. Where it differs, a line is shown with less colour."""
    import re2

    options = re2.Options()
    options.log_errors, options.literal = False, request.literal
    options.case_sensitive = request.case == "sensitive" or (request.case == "smart" and not request.pattern.islower())
    try:
        pattern = re2.compile(request.pattern, options)
    except re2.error:
        return lambda line: ()
    return lambda line: (found.span() for found in pattern.finditer(line))


def _marked(line: str, find: Finder) -> str:
    parts, done = [], 0
    for start, end in find(line):
        parts += [inert(line[done:start]), _painted(line[start:end], _MATCH)]
        done = end
    return "".join([*parts, inert(line[done:])])


def _painted(text: str, code: str) -> str:
    return f"\x1b[{code}m{inert(text)}\x1b[0m" if text else ""
