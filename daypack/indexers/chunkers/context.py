"""Where each chunk stands in its document: its section, its names and the header that it lacks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from daypack.indexers.chunkers.structure import Span, Structure, visible_from

# A method's signature and its class's are enough to read a piece of its body.
_HEADER_SIGNATURES = 2
_UNSIGNED = frozenset({"heading", "namespace"})
# These repeat a name that is defined in another place, which is the one that a search for the name wants.
_DEFINED_ELSEWHERE = frozenset({"impl", "extension", "namespace", "prototype"})


class Context(NamedTuple):
    trail: tuple[str, ...]
    names: tuple[str, ...]
    signatures: str
    table_header: str


def contexts(data: bytes, structure: Structure, ends: Sequence[int]) -> Iterator[Context]:
    """One for each chunk, in a single sweep over the spans and the tables."""
    spans, tables = structure.definitions or structure.headings, structure.tables
    section_of = _enclosing_definition if structure.definitions else _main_heading
    touching: list[Span] = []
    start = next_span = table = 0
    for end in ends:
        origin = visible_from(data, start, end)
        touching = [span for span in touching if span.end > origin]
        while next_span < len(spans) and spans[next_span].start < end:
            touching.append(spans[next_span])
            next_span += 1
        while table < len(tables) and tables[table].end <= origin:
            table += 1
        continued = [span.signature for span in touching if span.name_at < start and span.kind not in _UNSIGNED]
        starting = (span for span in touching if start <= span.name_at < end)
        yield Context(
            section_of(touching, origin, end) if touching else (),
            tuple(dict.fromkeys(span.trail[-1] for span in starting if span.kind not in _DEFINED_ELSEWHERE)),
            "\n".join(continued[-_HEADER_SIGNATURES:]),
            tables[table].header if table < len(tables) and tables[table].start <= origin else "",
        )
        start = end


def _enclosing_definition(spans: Sequence[Span], start: int, end: int) -> tuple[str, ...]:
    """The innermost definition that holds most of the chunk and shares it with no sibling."""
    trail: tuple[str, ...] = ()
    last_start = spans[-1].start
    for span in spans:
        if span.end <= last_start or 2 * (min(span.end, end) - max(span.start, start)) < end - start:
            break
        trail = span.trail
    return trail


def _main_heading(spans: Sequence[Span], start: int, end: int) -> tuple[str, ...]:
    """The heading with the most of the chunk's text directly under it."""
    stops = [span.start for span in spans[1:]] + [end]
    return max((stop - max(span.body, start), span.start, span.trail) for span, stop in zip(spans, stops, strict=True))[
        2
    ]
