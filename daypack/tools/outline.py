"""outline: the definitions and headings of a file or a folder, with their lines."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from daypack.text.documents import Symbol
from daypack.tools.paging import Start, counted, fit, footer, next_arguments, one_line, split_cursor
from daypack.tools.read_target import as_saved, inside, open_document, symbols_of
from daypack.tools.tool import Globs, Request, Tool, Where

if TYPE_CHECKING:
    from daypack.tools.context import Context

BUDGET = 2_000
# A name, two line numbers and a line end never cost less.
_TOKENS_A_SYMBOL = 6
# Files that define nothing take no room on a page, so the work of one call needs its own bound.
_FILES_A_PAGE = 500
_NAME_CHARS, _SIGNATURE_CHARS = 120, 400


class OutlineRequest(Request, frozen=True, kw_only=True):
    path: Annotated[str, Meta(description="File or folder")] = "."
    paths: Globs = None
    where: Where = None
    detailed: Annotated[bool, Meta(description="Signatures, all levels")] = False
    start: Start = None


class Item(Struct, frozen=True, kw_only=True):
    path: str
    name: str
    kind: str
    start_line: int
    end_line: int
    # The names of the definitions or headings around it, joined with " > ".
    section: str
    depth: int
    signature: str


class OutlineResult(Struct, frozen=True, kw_only=True):
    symbols: list[Item]
    # What later pages hold: the rest of the next file's symbols, and the files after it.
    more: int
    more_files: int
    next: dict[str, Any] | None


def run(context: Context, request: OutlineRequest) -> OutlineResult:
    path = as_saved(context, request.path)
    filtered = request.paths or request.where
    is_file = bool(path and context.source.stamp(path))
    paths = [] if is_file else inside(context.visible(request.paths, request.where), path)
    if is_file or (path and not paths and not (filtered and inside(context.visible(None), path))):
        is_file, paths = True, [open_document(context, path).path]
        if filtered and paths[0] not in context.visible(request.paths, request.where):
            paths = []
    first_path, first_symbol = split_cursor(request.start)
    paths = paths[bisect_left(paths, first_path) :]
    budget = request.budget or BUDGET

    items: list[Item] = []
    # For each item, and for the end: the file that a page starting there opens with, and the place in its symbols.
    cursors: list[tuple[int, int]] = []
    totals: list[int] = []
    most = budget // _TOKENS_A_SYMBOL + 1
    for file, current in enumerate(paths[:_FILES_A_PAGE]):
        symbols = symbols_of(context, current)
        symbols = symbols if is_file or request.detailed else _upper_levels(symbols)
        totals.append(len(symbols))
        for place in range(first_symbol if current == first_path else 0, len(symbols))[: most + 1 - len(items)]:
            items.append(_item(current, symbols[place]))
            cursors.append((file, place))
        if len(items) > most:
            break
    cursors.append((len(totals), 0))

    def page(n: int) -> OutlineResult:
        file, place = cursors[n]
        return OutlineResult(
            symbols=items[:n],
            more=totals[file] - place if place else 0,
            more_files=len(paths) - file - bool(place),
            next=next_arguments(request, start=f"{paths[file]}:{place}") if file < len(paths) else None,
        )

    count = context.counter(request).count
    return fit(min(len(items), most), page, lambda result: render(request, result), budget, count)


def _upper_levels(symbols: Sequence[Symbol]) -> Sequence[Symbol]:
    """In a folder's concise outline, a file shows its top level; and the next, if one title or class holds it all."""
    levels = 1 if sum(len(symbol.trail) == 1 for symbol in symbols) > 1 else 2
    return [symbol for symbol in symbols if len(symbol.trail) <= levels]


def _item(path: str, symbol: Symbol) -> Item:
    return Item(
        path=path,
        name=symbol.trail[-1],
        kind=symbol.kind,
        start_line=symbol.start_line,
        end_line=symbol.end_line,
        section=" > ".join(symbol.trail[:-1]),
        depth=len(symbol.trail) - 1,
        signature=symbol.signature,
    )


def render(request: OutlineRequest, result: OutlineResult) -> str:
    rows, path = [], ""
    for item in result.symbols:
        if item.path != path:
            path = item.path
            rows.append(one_line(path) + (f" (in {one_line(item.section[-_NAME_CHARS:])})" if item.depth else ""))
        label = item.name[:_NAME_CHARS]
        if request.detailed:
            label = " ".join(item.signature.split())[:_SIGNATURE_CHARS] or f"{item.kind} {label}"
        lines = f"{item.start_line}-{item.end_line}" if item.end_line > item.start_line else item.start_line
        rows.append(f"{' ' * (item.depth + 1)}{one_line(label)} {lines}")
    left = [counted(n, noun) for n, noun in ((result.more, "more symbol"), (result.more_files, "more file")) if n]
    return "\n".join([*(rows or ["no definitions or headings"]), *footer(" and ".join(left), result.next)])


TOOL = Tool(
    name="outline",
    description="Definitions and headings of a file or folder, with lines. Use before reading a long file.",
    request=OutlineRequest,
    result=OutlineResult,
    run=run,
    render=render,
    found=lambda result: bool(result.symbols or result.next),
    budget=BUDGET,
)
