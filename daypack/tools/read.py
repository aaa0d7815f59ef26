"""read: a file's lines, by range, by definition or heading, or by page, slide or sheet."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, takewhile
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta, Struct

from daypack.errors import InputError, NotFoundError
from daypack.text.documents import Document, Part, Place
from daypack.tools.paging import counted, fit, footer, next_arguments, one_line
from daypack.tools.read_target import find_symbols, open_document, split_target, symbols_of
from daypack.tools.tool import Request, Tool

if TYPE_CHECKING:
    from daypack.tools.context import Context

BUDGET = 4_000
# Bounds the text that is looked at for one page. Only runs of one character pack tighter.
_CHARACTERS_A_TOKEN = 16

Number = Annotated[int, Meta(ge=1)]


class ReadRequest(Request, frozen=True, kw_only=True):
    path: Annotated[str, Meta(description="path, path:10-40, path#Class.method or path#Heading")]
    start_line: Number | None = None
    end_line: Number | None = None
    column: Annotated[Number | None, Meta(description="In start_line")] = None
    page: Number | None = None
    slide: Number | None = None
    sheet: str | None = None
    detailed: Annotated[bool, Meta(description="Add metadata")] = False


class ReadResult(Struct, frozen=True, kw_only=True):
    path: str
    start_line: int
    end_line: int
    # Verbatim, with its line ends, so that the pages of a file join to its text.
    text: str
    total_lines: int
    # Where `text` starts in its first line, from 1.
    column: int
    section: str
    # The pages, slides, sheets or cells that `text` lies in.
    parts: list[Part]
    metadata: dict[str, Any]
    notes: list[str]
    # The lines asked for that are still to come, a partly shown one included.
    more: int
    next: dict[str, Any] | None


def run(context: Context, request: ReadRequest) -> ReadResult:
    path, first, last, name = split_target(context, request.path)
    document = open_document(context, path)
    path, lines = document.path, document.text.split("\n")
    total = len(lines) - (not lines[-1])
    section = ""
    notes: list[str] = []
    place = Place(page=request.page, slide=request.slide, sheet=request.sheet)
    if place != Place() and (name or first):
        raise InputError("the path names lines or a section, and a page, slide or sheet is given too; give one")
    if name:
        first, last, section, notes = _symbol_lines(context, path, name)
    elif place != Place():
        first, last = _part_lines(document, place, total)
        if not all(first <= line <= last for line in (request.start_line or first, request.end_line or last)):
            raise InputError(f"that part is lines {first}-{last} of the file; give lines among those, or none")
    first = request.start_line or (1 if first is None else first)
    last = request.end_line or last
    if first < 1 or (last is not None and last < first):
        raise InputError(f"{first}-{last or total} is no range; lines count from 1, and the lower comes first")
    if first > max(total, 1):
        raise InputError(f"{path!r} has {counted(total, 'line')}, so none is line {first}; ask for an earlier one")
    end = min(last or total, total)
    column = request.column or 1
    if column > len(lines[first - 1]) + 1:
        raise InputError(f"line {first} has {len(lines[first - 1])} characters; pass a smaller column")
    budget, count = request.budget or BUDGET, context.counter(request).count
    begin = sum(map(len, lines[: first - 1])) + first - 1 + column - 1
    # Where in the text each line ends. A line costs at least a token, so no page has more than `budget` of them.
    ends = list(accumulate((len(line) + 1 for line in lines[first - 1 : end][:budget]), initial=begin - column + 1))

    def page(stop: int, shown: int, next_line: int, next_column: int | None) -> ReadResult:
        arguments = next_arguments(
            request, path=path, start_line=next_line, end_line=end if end < total else None, column=next_column,
            page=None, slide=None, sheet=None,
        )  # fmt: skip
        return ReadResult(
            path=path,
            start_line=first,
            end_line=shown,
            text=document.text[begin:stop],
            total_lines=total,
            column=column,
            section=section,
            parts=_parts_over(document.parts, first, shown),
            metadata=document.metadata,
            notes=notes,
            more=end - next_line + 1,
            next=arguments if next_line <= end else None,
        )

    def whole_lines(n: int) -> ReadResult:
        return page(ends[n], first + n - 1, first + n, None)

    def characters(n: int) -> ReadResult:
        return page(begin + n, first, first, column + n)

    def rendered(result: ReadResult) -> str:
        return render(request, result)

    most = budget * _CHARACTERS_A_TOKEN
    within = sum(stop - begin <= most for stop in ends[1:])
    rest = len(lines[first - 1]) - column + 1
    if within or rest < 2:
        try:
            return fit(within, whole_lines, rendered, budget, count)
        except InputError:
            if rest < 2:
                raise
    return fit(min(rest - 1, most), characters, rendered, budget, count)


def _symbol_lines(context: Context, path: str, name: str) -> tuple[int, int, str, list[str]]:
    symbols = symbols_of(context, path)
    found, *others = find_symbols(symbols, name, path)
    last = found.end_line
    # Overloads, or a getter and its setter, that follow one another are read together.
    starts, joined = [symbol.start_line for symbol in symbols], 0
    for other in takewhile(lambda other: other.trail == found.trail, others):
        if bisect_right(starts, last) < bisect_left(starts, other.start_line):
            break
        last, joined = max(last, other.end_line), joined + 1
    others = others[joined:]
    also = [f"{one_line('.'.join(other.trail))} {other.start_line}-{other.end_line}" for other in others[:5]]
    notes = [f"{counted(len(others), 'other')} of that name: {', '.join(also)}"] if others else []
    return found.start_line, last, " > ".join(found.trail), notes


def _part_lines(document: Document, place: Place, total: int) -> tuple[int, int]:
    wanted = msgspec.to_builtins(place).items()
    ends = [part.start_line - 1 for part in document.parts[1:]] + [total]
    spans = [
        (part.start_line, end)
        for part, end in zip(document.parts, ends, strict=False)
        if wanted <= msgspec.to_builtins(part.place).items() and part.start_line <= end
    ]
    if not spans:
        labels = [_label(part.place) for part in document.parts]
        has = ", ".join(labels if len(labels) <= 8 else [*labels[:3], "…", labels[-1]]) or "only lines"
        raise NotFoundError(f"no text for {_label(place)} in {document.path!r}; it has {has}")
    return spans[0][0], spans[-1][1]


def _parts_over(parts: tuple[Part, ...], first: int, last: int) -> list[Part]:
    opening = [part for part in parts if part.start_line <= first][-1:]
    return opening + [part for part in parts if first < part.start_line <= last]


def _label(place: Place) -> str:
    return " ".join(f"{kind} {one_line(str(value))}" for kind, value in msgspec.to_builtins(place).items())


def render(request: ReadRequest, result: ReadResult) -> str:
    if not result.total_lines:
        return f"{one_line(result.path)} is empty"
    heading = f"{one_line(result.path)}:{result.start_line}-{result.end_line} of {result.total_lines}"
    rows = [heading + (f", from column {result.column}" if result.column > 1 else "")]
    if request.detailed:
        rows += [f"@ {one_line(result.section)}"] if result.section else []
        rows += [msgspec.json.encode(result.metadata).decode()] if result.metadata else []
    labels = {max(part.start_line, result.start_line): _label(part.place) for part in result.parts}
    for number, line in enumerate(result.text.removesuffix("\n").split("\n"), result.start_line):
        if number in labels:
            rows.append(f"[{labels[number]}]")
        # The numbers around a blank line already say that it is there.
        rows.append(f"{number}\t{line}" if line or request.detailed else "")
    return "\n".join([*rows, *result.notes, *footer(counted(result.more, "more line"), result.next)])


TOOL = Tool(
    name="read",
    description="A file's numbered lines: a range, one definition or section, or a page.",
    request=ReadRequest,
    result=ReadResult,
    run=run,
    render=render,
    found=lambda result: True,
    budget=BUDGET,
)
