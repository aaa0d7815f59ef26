"""The structure of configuration: a value means little apart from its section, its document or its record."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from daypack.indexers.chunkers.structure import NAME_CHARS, TARGET, TINY, Break, Span, Structure, one_line, text_of

_SECTIONED = frozenset({"toml", "ini", "cfg", "conf"})
_YAML = frozenset({"yaml", "yml"})
_NESTED = _YAML | {"json", "jsonc", "json5"}

# A row of an array has a comma, or is the last. A string of several lines matches too, so that it is passed over.
_SECTION = re.compile(
    rb"^\[(\[?)([^\s,\[\]][^\n,\[\]]*+)\]\]?[ \t]*+(?:[#;].*+)?$(?!\n\])|= *+(\"{3}|'{3})(?s:.*?)(?:\3|\Z)",
    re.MULTILINE,
)
_DOCUMENT = re.compile(rb"^---(?:[ \t]++#.*+|[ \t]*+)$", re.MULTILINE)
_CONTENT = re.compile(rb"^[ \t]*+(?!---|[#%])\S", re.MULTILINE)
_KIND = re.compile(rb"^kind: *+(\w++)", re.MULTILINE)
_VALUE = rb" *+[:=] *+[\"']?(?P<name>[^\n\"'#]++)"
_NAME = re.compile(rb"^(?:name|id|title)" + _VALUE, re.MULTILINE)
_OBJECT_NAME = re.compile(rb"^metadata: *+\n(?=( ++))(?:\1.*+\n){0,60}?\1name" + _VALUE, re.MULTILINE)
# Past this many tiny parts a file is a table of records, and a chunk for each would swamp the index.
_MOST_TINY_PARTS = 100
# An unindented line, an item of a list, or a line that opens a block.
_ENTRY = re.compile(rb"^(?:(?=[^\s}\]])|(?P<indent>[ \t]++)(?:- |.*+(?<=[{\[:])))", re.MULTILINE)
# The harm of cutting before an entry. The deepest is still a better place than just any line.
_ENTRY_HARM, _INDENT_HARM, _MOST_HARM = 0.5, 0.3, 2.9


def configuration_structure(data: bytes, extension: str) -> Structure:
    parts = list(_sections(data) if extension in _SECTIONED else _documents(data) if extension in _YAML else ())
    starts = [start for start, _, _ in parts]
    breaks = list(_entries(data)) if extension in _NESTED else []
    if len(parts) > max(_MOST_TINY_PARTS, len(data) // TINY):
        parts, starts, breaks = [], [], [(start, 0.0) for start in starts]
    return Structure(
        breaks=breaks,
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
    found = [section for section in _SECTION.finditer(data) if section[2]]
    for section, end in zip(found, _ends([section.start() for section in found], data), strict=True):
        start = section.start()
        while start and data.startswith((b"#", b";"), above := data.rfind(b"\n", 0, start - 1) + 1):
            start = above
        # The tables of an array all have the same header.
        own = _NAME.search(data, section.end(), end) if section[1] else None
        yield start, section.start(), _joined(section[2], own and own["name"])


def _documents(data: bytes) -> Iterator[tuple[int, int, str]]:
    """The same for a stream of several YAML documents. An empty one joins the next."""
    start, documents = 0, []
    for first, end in pairwise([0, *(mark.start() for mark in _DOCUMENT.finditer(data)), len(data)]):
        if _CONTENT.search(data, first, end):
            kind = _KIND.search(data, first, end)
            name = _OBJECT_NAME.search(data, first, end) or _NAME.search(data, first, end)
            documents.append((start, first, _joined(kind and kind[1], name and name["name"])))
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
