"""The structure of configuration: a value means little apart from its section, its document or its record."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from daypack.indexers.chunkers.structure import NAME_CHARS, TARGET, Break, Span, Structure, one_line, text_of

_SECTIONED = frozenset({"toml", "ini", "cfg", "conf"})
_YAML = frozenset({"yaml", "yml"})
_NESTED = _YAML | {"json", "jsonc", "json5"}

# A comma or a space at the start would make it a row of an array.
_SECTION = re.compile(rb"^\[(\[?)([^\s,\[\]][^\n,\[\]]*+)\]\]?[ \t]*+(?:[#;].*+)?$", re.MULTILINE)
_DOCUMENT = re.compile(rb"^---(?:[ \t]++#.*+|[ \t]*+)$", re.MULTILINE)
_CONTENT = re.compile(rb"^[ \t]*+(?!---|[#%])\S", re.MULTILINE)
_KIND = re.compile(rb"^kind: *+(\w++)", re.MULTILINE)
_NAME = re.compile(rb"^ {0,4}(?:name|id|title) *+[:=] *+[\"']?([^\n\"'#]++)", re.MULTILINE)
# An unindented line, an item of a list, or a line that opens a block.
_ENTRY = re.compile(rb"^(?:(?=[^\s}\]])|(?P<indent>[ \t]++)(?:- |.*+(?<=[{\[:])))", re.MULTILINE)
# The harm of cutting before an entry. The deepest is still a better place than just any line.
_ENTRY_HARM, _INDENT_HARM, _MOST_HARM = 0.5, 0.3, 2.9


def configuration_structure(data: bytes, extension: str) -> Structure:
    parts = list(_sections(data) if extension in _SECTIONED else _documents(data) if extension in _YAML else ())
    starts = [start for start, _, _ in parts]
    return Structure(
        breaks=list(_entries(data)) if extension in _NESTED else [],
        walls=starts,
        headings=[
            Span(start, at, at, end, (name,), "heading", name)
            for (start, at, name), end in zip(parts, _ends(starts, data), strict=True)
            if name
        ],
        summary=one_line(text_of(data[:TARGET]), TARGET),
    )


def _sections(data: bytes) -> Iterator[tuple[int, int, str]]:
    """Where each starts, with the comment above it; where its name stands; and that name."""
    found = list(_SECTION.finditer(data))
    for section, end in zip(found, _ends([section.start() for section in found], data), strict=True):
        start = section.start()
        while start and data.startswith((b"#", b";"), above := data.rfind(b"\n", 0, start - 1) + 1):
            start = above
        # The tables of an array all have the same header.
        own = _NAME.search(data, section.end(), end) if section[1] else None
        yield start, section.start(), _joined(section[2], own and own[1])


def _documents(data: bytes) -> Iterator[tuple[int, int, str]]:
    """The same for a stream of several YAML documents. An empty one joins the next."""
    start, documents = 0, []
    for first, end in pairwise([0, *(mark.start() for mark in _DOCUMENT.finditer(data)), len(data)]):
        if _CONTENT.search(data, first, end):
            kind, name = _KIND.search(data, first, end), _NAME.search(data, first, end)
            documents.append((start, first, _joined(kind and kind[1], name and name[1])))
            start = end
    return iter(documents if len(documents) > 1 else ())


def _entries(data: bytes) -> Iterator[Break]:
    for entry in _ENTRY.finditer(data):
        after_a_gap = data.endswith(b"\n\n", 0, entry.start())
        harm = _ENTRY_HARM * (not after_a_gap) + _INDENT_HARM * len(entry["indent"] or b"")
        yield entry.start(), min(harm, _MOST_HARM)


def _ends(starts: Sequence[int], data: bytes) -> list[int]:
    return [*starts[1:], len(data)] if starts else []


def _joined(*names: bytes | None) -> str:
    return one_line(text_of(b" ".join(filter(None, names))), NAME_CHARS)
