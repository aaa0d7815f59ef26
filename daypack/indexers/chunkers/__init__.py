"""Cutting a document into chunks, and naming what each one is part of.

A syntax reports its structure, `boundaries` picks where chunks end, and `context` places each.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from daypack.indexers.chunkers import markup
from daypack.indexers.chunkers.boundaries import chunk_ends
from daypack.indexers.chunkers.code import code_structure
from daypack.indexers.chunkers.configuration import configuration_structure
from daypack.indexers.chunkers.context import Context, contexts
from daypack.indexers.chunkers.grammars import grammar_for
from daypack.indexers.chunkers.prose import prose_structure
from daypack.indexers.chunkers.structure import NAME_CHARS, Span, Structure, one_line, text_of, visible_from
from daypack.indexers.chunkers.tables import table_structure
from daypack.text.documents import Chunk, Cut, Document, Kind, Symbol
from daypack.text.kinds import MARKDOWN, TABLES, extension_of, kind_of

__all__ = ["cut"]

# About 120 tokens.
_CARD_BYTES = 560
_PREFIX_TRAIL_CHARS = 240
_PREFIX_HEADER_CHARS = 160

_SCANNERS: dict[str, markup.Scanner] = {
    **dict.fromkeys(MARKDOWN, markup.scan_markdown),
    **dict.fromkeys(("adoc", "asciidoc"), markup.scan_asciidoc),
    **dict.fromkeys(("txt", "text", "rst", "rest"), markup.scan_underlined),
    "org": markup.scan_org,
}
# Where the name does not tell, a "#" line between blank lines is a heading and not a comment.
_LOOKS_LIKE_MARKDOWN = re.compile(rb"(?:\A|\n\n)#{1,6} [^\n]*+\n(?!#[ \n])")


def cut(document: Document, *, grammars: bool = True) -> Cut:
    """Chunks that join to exactly the document's text. `grammars=False` runs no native parser."""
    readable = document.readable if document.chunks is None else None
    data = _encoded(readable.text if readable else document.text)
    parts = () if readable else document.parts
    part_starts = _line_starts(data, [part.start_line for part in parts])
    kind, structure = _structure(document, data, "markdown" if readable else document.syntax, grammars)
    title = one_line(document.title or structure.title, NAME_CHARS)

    if document.chunks is not None:
        ends = list(accumulate(len(_encoded(chunk)) for chunk in document.chunks))
    else:
        ends = _without_blanks(data, chunk_ends(data, structure.breaks, sorted({*structure.walls, *part_starts})))

    def lines(first: int, last: int) -> tuple[int, int]:
        origins = readable.origins[first - 1 : last] or readable.origins[-1:] if readable else ()
        return (min(origins)[0], max(origin[1] for origin in origins)) if origins else (first, last)

    chunks, start, line = [], 0, 1
    for end, context in zip(ends, contexts(data, structure, ends), strict=True):
        text = data[start:end].decode(errors="surrogatepass")
        newlines = text.count("\n")
        first, last = lines(line, line + newlines - text.endswith("\n"))
        part = bisect_right(part_starts, visible_from(data, start, end)) if parts else 0
        chunks.append(
            Chunk(
                text=text,
                start_line=first,
                end_line=last,
                section=" > ".join(context.trail),
                prefix=_prefix(document.path, title, context),
                names=context.names,
                header=context.table_header or context.signatures,
                place=parts[part - 1].place if part else None,
                extracted=readable is not None,
            )
        )
        start, line = end, line + newlines

    card = "\n".join(filter(None, (document.path, title, structure.summary)))
    return Cut(
        kind=kind,
        chunks=tuple(chunks),
        symbols=_symbols(data, structure.definitions or structure.headings, lines),
        card=text_of(_encoded(card)[:_CARD_BYTES]),
        title=title,
        note=structure.note,
    )


def _structure(document: Document, data: bytes, syntax: str | None, grammars: bool) -> tuple[Kind, Structure]:
    kind, extension = kind_of(document.path), extension_of(document.path)
    if syntax == "markdown":
        # A workbook or a notebook arrives as Markdown, and is still trimmed by row or by line.
        keeps_kind = extension == "ipynb" or extension.startswith(("xls", "ods"))
        return kind if keeps_kind else "prose", prose_structure(data, markup.scan_markdown)
    if syntax == "text":
        return "prose", prose_structure(data, markup.scan_underlined)
    if extension in TABLES:
        return kind, table_structure(data)
    if kind == "prose" and (extension or not data.startswith(b"#!")):
        guessed = markup.scan_markdown if _LOOKS_LIKE_MARKDOWN.search(data) else markup.scan_underlined
        return kind, prose_structure(data, _SCANNERS.get(extension, guessed))
    if kind == "data":
        return kind, configuration_structure(data, extension)
    return "code", code_structure(data, grammar_for(document.path, data) if grammars else None)


def _encoded(text: str) -> bytes:
    # JSON can carry half of a surrogate pair.
    return text.encode(errors="surrogatepass")


def _line_starts(data: bytes, lines: Sequence[int]) -> list[int]:
    starts, offset, at_line = [], 0, 1
    for line in lines:
        while at_line < line and offset < len(data):
            offset, at_line = data.find(b"\n", offset) + 1 or len(data), at_line + 1
        starts.append(offset)
    return starts


def _without_blanks(data: bytes, ends: Iterable[int]) -> list[int]:
    """A piece of white space, even a whole blank page, joins the chunk before it (at the top, the one after)."""
    kept: list[int] = []
    start = 0
    for end in ends:
        # Bytes know only ASCII's spaces, so anything else that could be one is decoded.
        first = visible_from(data, start, end)
        if first < end and (32 < data[first] < 128 or not data[first:end].decode(errors="surrogatepass").isspace()):
            kept.append(end)
        elif kept:
            kept[-1] = end
        start = end
    return kept or ([len(data)] if data else [])


def _prefix(path: str, title: str, context: Context) -> str:
    trail = context.trail if not title or title in context.trail[:1] else (title, *context.trail)
    # The outermost and the innermost names say the most.
    while len(trail) > 2 and sum(map(len, trail)) > _PREFIX_TRAIL_CHARS:
        trail = (trail[0], *trail[2:])
    prefix = f"{path}: {' > '.join(trail)}" if trail else path
    if context.table_header:
        columns = " ".join(line for line in context.table_header.split("\n") if any(map(str.isalnum, line)))
        return f"{prefix}\n{one_line(columns, _PREFIX_HEADER_CHARS)}"
    return prefix


def _symbols(data: bytes, spans: Sequence[Span], lines: Callable[[int, int], tuple[int, int]]) -> tuple[Symbol, ...]:
    symbols, offset, line = [], 0, 1
    # Whoever asks for a name wants its body, not its forward declaration.
    defined = {span.trail for span in spans if span.kind != "prototype"}
    for span in spans:
        if span.kind == "prototype" and span.trail in defined:
            continue
        line += data.count(b"\n", offset, span.start)
        offset = span.start
        last = line + data[offset : span.end].rstrip().count(b"\n")
        symbols.append(Symbol(span.trail, span.kind, *lines(line, last), span.signature))
    return tuple(symbols)
