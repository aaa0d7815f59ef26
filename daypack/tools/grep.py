"""grep: the lines that match a pattern, each with the definition or heading around it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from daypack import limits
from daypack.errors import InputError
from daypack.text.documents import Symbol
from daypack.tools.grep_pattern import Pattern, compile_pattern
from daypack.tools.grep_scan import Scan
from daypack.tools.paging import Start, counted, fit, footer, next_arguments, one_line, split_cursor
from daypack.tools.read_target import listed, symbols_of
from daypack.tools.tool import NONE_PASSES, Globs, Request, Tool, Where

if TYPE_CHECKING:
    from daypack.tools.context import Context

BUDGET = 2_000
# The characters of one line that are shown: concise, detailed, and when the budget holds nothing longer.
_WIDTH, _DETAILED_WIDTH, _NARROW_WIDTH = 300, 2_000, 24
# Past this many, what is left is reported as "at least", and the rest of the corpus is not read.
_COUNTED = 10_000
# No result spends fewer tokens than one for this many characters, which bounds what is gathered for a page.
_CHARACTERS_A_TOKEN = 8


class GrepRequest(Request, frozen=True, kw_only=True):
    pattern: Annotated[str, Meta(min_length=1, max_length=limits.PATTERN_CHARS, description="Regex, as in ripgrep")]
    literal: Annotated[bool, Meta(description="Plain text")] = False
    case: Literal["sensitive", "insensitive", "smart"] = "sensitive"
    context: Annotated[int, Meta(ge=0, le=100, description="Lines around")] = 0
    mode: Literal["lines", "files", "count"] = "lines"
    paths: Globs = None
    where: Where = None
    detailed: Annotated[bool, Meta(description="Long lines, indented")] = False
    start: Start = None


class Line(Struct, frozen=True, kw_only=True, omit_defaults=True):
    path: str
    line: int
    text: str
    section: str
    # Set where `text` is only a piece of a long line: the character it starts at, from 1.
    column: int | None = None
    # The lines of context. No line is given twice, so one between two matches belongs to only one of them.
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class MatchingFile(Struct, frozen=True, omit_defaults=True):
    path: str
    count: int | None = None


class GrepResult(Struct, frozen=True, kw_only=True):
    matches: list[Line] = []
    # In the modes "files" and "count", instead of `matches`.
    files: list[MatchingFile] = []
    # The matches, or the files, on later pages. When `more_exact` is false there are at least that many.
    more: int = 0
    more_exact: bool = True
    notes: list[str] = []
    next: dict[str, Any] | None = None


def run(context: Context, request: GrepRequest) -> GrepResult:
    pattern = compile_pattern(request.pattern, request.literal, request.case)
    listing, paths = listed(context, request.paths, request.where)
    first_path, first_line = split_cursor(request.start)
    most_bytes = getattr(context.source, "scan_bytes", None)
    scan = Scan(context, listing, paths[bisect_left(paths, first_path) :], pattern, most_bytes)
    budget, count = request.budget or BUDGET, context.counter(request).count
    lines: list[Line] = []
    files: list[MatchingFile] = []
    if request.mode == "lines":
        lines, more = _gather_lines(iter(scan), pattern, request, (first_path, first_line), budget)
    else:
        files, more = _gather_files(iter(scan), pattern, request.mode == "count", budget)
    cursors = [f"{line.path}:{line.line}" for line in lines] or [f"{file.path}:1" for file in files]
    notes = [] if paths or not (request.paths or request.where) else [NONE_PASSES]
    if scan.stopped_at:
        notes.append(f"this store scans {most_bytes:,} bytes a call")
    if scan.changing:
        notes.append(f"left out for changing meanwhile: {one_line(scan.changing[0])}{', …' * (len(scan.changing) > 1)}")

    @cache
    def symbols(path: str) -> Sequence[Symbol]:
        return symbols_of(context, path)

    @cache
    def placed(place: int) -> Line:
        return replace(lines[place], section=_section(symbols(lines[place].path), lines[place].line))

    def page(n: int) -> GrepResult:
        start = cursors[n] if n < len(cursors) else scan.stopped_at and f"{scan.stopped_at}:1"
        return GrepResult(
            matches=[placed(place) for place in range(min(n, len(lines)))],
            files=files[:n],
            more=len(cursors) - n + more,
            more_exact=more < _COUNTED and not scan.stopped_at,
            notes=notes,
            next=next_arguments(request, start=start) if start else None,
        )

    def narrow_page(n: int) -> GrepResult:
        text, column = _piece(lines[0].text, _NARROW_WIDTH, pattern)
        column = (lines[0].column or 1) + column - 1 if column else lines[0].column
        return replace(page(n), matches=[replace(lines[0], text=text, column=column, before=(), after=())])

    # What was gathered beyond the last that can fit only serves to name the next page's start.
    items = len(cursors) - bool(more)
    try:
        return fit(items, page, lambda result: render(request, result), budget, count)
    except InputError:
        if not lines:
            raise
        return fit(1, narrow_page, lambda result: render(request, result), budget, count)


def _gather_lines(
    texts: Iterator[tuple[str, bytes]], pattern: Pattern, request: GrepRequest, first: tuple[str, int], budget: int
) -> tuple[list[Line], int]:
    """More matches than the budget can hold, or all of them, and the number of those that follow."""
    gathered: list[Line] = []
    room = budget * _CHARACTERS_A_TOKEN
    for path, text in texts:
        numbers = pattern.lines(text)
        for match, following in _lines(path, text, numbers, pattern, request, first[1] if path == first[0] else 1):
            gathered.append(match)
            room -= 3 * _CHARACTERS_A_TOKEN + sum(
                len(line.strip()) for line in (match.text, *match.before, *match.after)
            )
            if room < 0 and len(gathered) > 1:
                more = following + sum(1 for _ in islice(numbers, _COUNTED))
                while more < _COUNTED and (later := next(texts, None)):
                    more += pattern.count(later[1], _COUNTED - more)
                return gathered, more
    return gathered, 0


def _lines(
    path: str, text: bytes, numbers: Iterator[int], pattern: Pattern, request: GrepRequest, first: int
) -> Iterator[tuple[Line, bool]]:
    """A file's matches from line `first` on, each with whether a later one was already taken from `numbers`."""
    width = _DETAILED_WIDTH if request.detailed else _WIDTH
    number, shown = next(numbers, None), 0
    rows = text.removesuffix(b"\n").split(b"\n") if number else []

    def around(start: int, end: int) -> tuple[str, ...]:
        return tuple(row if len(row) <= width else f"{row[:width]}…" for row in map(bytes.decode, rows[start:end]))

    while number:
        following = next(numbers, None)
        start = max(shown, number - 1 - request.context)
        shown = min(number + request.context, following - 1 if following else len(rows))
        if number >= first:
            piece, column = _piece(rows[number - 1].decode(), width, pattern)
            before, after = around(start, number - 1), around(number, shown)
            match = Line(path=path, line=number, text=piece, section="", column=column, before=before, after=after)
            yield match, following is not None
        number = following


def _piece(line: str, width: int, pattern: Pattern) -> tuple[str, int | None]:
    if len(line) <= width:
        return line, None
    start = max(0, min(pattern.first_end(line) - width * 2 // 3, len(line) - width))
    return line[start : start + width], start + 1


def _gather_files(
    texts: Iterator[tuple[str, bytes]], pattern: Pattern, counts: bool, budget: int
) -> tuple[list[MatchingFile], int]:
    gathered: list[MatchingFile] = []
    more = 0
    for path, text in texts:
        # A path and its line end are two tokens at the least.
        wanted = len(gathered) <= budget // 2 + 1
        if found := pattern.count(text, len(text) if counts and wanted else 1):
            if wanted:
                gathered.append(MatchingFile(path, found if counts else None))
            elif (more := more + 1) >= _COUNTED:
                break
    return gathered, more


def _section(symbols: Sequence[Symbol], line: int) -> str:
    started = bisect_left(symbols, line + 1, key=lambda symbol: symbol.start_line)
    for place in range(started - 1, -1, -1):
        if symbols[place].end_line >= line:
            return " > ".join(symbols[place].trail)
        if len(symbols[place].trail) == 1:
            break
    return ""


def render(request: GrepRequest, result: GrepResult) -> str:
    rows = [one_line(file.path) + (f":{file.count}" if file.count else "") for file in result.files]
    # Indentation says little about a line seen alone.
    trim = str.rstrip if request.detailed or request.context else str.strip
    path = section = ""
    for match in result.matches:
        if match.path != path:
            path, section = match.path, ""
            rows.append(one_line(path))
        if match.section != section:
            section = match.section
            shown = section if request.detailed else " > ".join(name[:60] for name in section.split(" > ")[-2:])
            rows.append(f"@ {one_line(shown) or 'top level'}")
        rows += [f"{number}-{trim(row)}" for number, row in enumerate(match.before, match.line - len(match.before))]
        rows.append(
            f"{match.line}:{match.column}:…{match.text}…" if match.column else f"{match.line}:{trim(match.text)}"
        )
        rows += [f"{number}-{trim(row)}" for number, row in enumerate(match.after, match.line + 1)]
    left = counted(result.more, "more match" if request.mode == "lines" else "more file")
    left = left if result.more_exact else f"at least {left}" if result.more else "more files to scan"
    return "\n".join([*(rows or ["no matches"]), *result.notes, *footer(left, result.next)])


TOOL = Tool(
    name="grep",
    description="Every line matching exact text or a regex, with its enclosing function or heading.",
    request=GrepRequest,
    result=GrepResult,
    run=run,
    render=render,
    found=lambda result: bool(result.matches or result.files or result.next),
    budget=BUDGET,
)
