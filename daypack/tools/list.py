"""list: the files of a folder as a tree that folds to fit, or those that match a glob, with sizes in tokens."""

from bisect import bisect_left
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from daypack.errors import InputError, NotFoundError, RefusedError, UnreadableError
from daypack.indexers.readers import is_extracted
from daypack.indexers.sources.secrets import PRIVATE_KEY, SECRET
from daypack.indexers.sources.source import Listing
from daypack.indexers.sources.stamps import size_in
from daypack.models.tokens import load_counter
from daypack.settings import DEFAULT_TOKENIZER
from daypack.text.globs import is_glob, path_filter
from daypack.tools.list_tree import Entry, Tree, order_of, place_of, total
from daypack.tools.paging import Start, counted, fit, footer, next_arguments, one_line
from daypack.tools.read_target import as_saved, inside, listed, open_document
from daypack.tools.tool import Globs, Request, Tool, Where

if TYPE_CHECKING:
    from daypack.tools.context import Context

BUDGET = 1_500
# What the index has not reached is counted on the spot if it is this little, and else guessed from its bytes.
_COUNTED_FILES, _COUNTED_BYTES = 300, 500_000
_BYTES_A_TOKEN = 4


class ListRequest(Request, frozen=True, kw_only=True):
    path: Annotated[str | None, Meta(description="Folder or glob")] = None
    paths: Globs = None
    where: Where = None
    detailed: Annotated[bool, Meta(description="Add lines, skipped files")] = False
    start: Start = None


class ListResult(Struct, frozen=True, kw_only=True):
    entries: list[Entry]
    # Of everything that was asked for, on all pages.
    files: int
    tokens: int
    estimate: bool
    # What is there but cannot be shown. The detailed form has these as entries.
    skipped: int
    more: int
    next: dict[str, Any] | None


def run(context: Context, request: ListRequest) -> ListResult:
    path = as_saved(context, request.path or "")
    top = f"{path}/" if path else ""
    listing, everything = listed(context)
    paths = inside(everything, path)
    is_tree = bool(paths or not path) and not (request.paths or request.where)
    if path and not paths:
        by_glob = path not in everything and is_glob(path)
        paths = list(filter(path_filter(path), everything)) if by_glob else [_own_path(context, path)]
    if request.where:
        paths = sorted(set(paths).intersection(context.visible(None, request.where)))
    files = _sized(context, listing, list(filter(path_filter(request.paths), paths)))
    skipped = _skipped(listing, top) if is_tree and not context.scoped else []
    whole = total(top, files)
    budget, count = request.budget or BUDGET, context.counter(request).count
    if request.detailed:
        files += skipped

    def result(entries: list[Entry], later: list[Entry]) -> ListResult:
        return ListResult(
            entries=entries,
            files=whole.files or 0,
            tokens=whole.tokens,
            estimate=whole.estimate,
            skipped=len(skipped),
            more=len(later),
            next=next_arguments(request, start=later[0].path) if later else None,
        )

    def rendered(result: ListResult) -> str:
        return render(request, result)

    if is_tree:
        tree = Tree(top, files)
        files = tree.entries(0)
        if request.start is None and len(files) <= budget:
            # A top level that is too long even when all is folded goes on to be paged.
            with suppress(InputError):
                return fit(tree.size() + 1, lambda n: result(tree.entries(n - 1), []), rendered, budget, count)
    files.sort(key=lambda entry: order_of(entry.path))
    if request.start:
        files = files[bisect_left(files, order_of(request.start), key=lambda entry: order_of(entry.path)) :]
    return fit(len(files), lambda n: result(files[:n], files[n:]), rendered, budget, count)


def _own_path(context: Context, path: str) -> str:
    """Raises, with the reason, unless the path names a visible file."""
    try:
        return open_document(context, path).path
    except UnreadableError:
        if context.source.stamp(path) is None:
            raise
        return path


def _sized(context: Context, listing: Listing, paths: list[str]) -> list[Entry]:
    stamps, entries = listing.stamps, []
    unindexed: dict[str, int] = {}
    for path in paths:
        stamp = stamps.get(path, "")
        if record := context.record(path, stamp):
            entries.append(Entry(path=path, tokens=record.tokens, lines=record.lines, skipped=record.skipped))
        elif context.vouches_for(path):
            unindexed[path] = size_in(stamp) or 0
    few = len(unindexed) <= _COUNTED_FILES and sum(unindexed.values()) <= _COUNTED_BYTES
    for path, size in unindexed.items():
        if few and not is_extracted(path):
            entries.append(context.files.derived("size", path, partial(_count, context)))
        else:
            entries.append(Entry(path=path, tokens=-(-size // _BYTES_A_TOKEN), estimate=True))
    return [entry for entry in entries if not entry.skipped.endswith(PRIVATE_KEY)]


def _count(context: Context, path: str) -> Entry:
    try:
        text = context.files.document(path).text
    except (NotFoundError, RefusedError, UnreadableError) as error:
        return Entry(path=path, tokens=0, skipped=str(error))
    lines = text.count("\n", 0, len(text) - 1) + bool(text)
    return Entry(path=path, tokens=load_counter(DEFAULT_TOKENIZER).count(text), lines=lines)


def _skipped(listing: Listing, top: str) -> list[Entry]:
    return [
        Entry(path=path, tokens=0, skipped=reason)
        for path, reason in listing.skipped.items()
        if path.startswith(top) and path != top and path not in listing.stamps and reason not in (SECRET, PRIVATE_KEY)
    ]


def _size(tokens: int, estimate: bool, detailed: bool) -> str:
    if detailed or tokens < 1_000:
        return f"{'~' * estimate}{tokens}"
    return "~" * estimate + (f"{tokens / 1e3:.0f}k" if tokens < 999_500 else f"{tokens / 1e6:.1f}M")


def render(request: ListRequest, result: ListResult) -> str:
    summary = f"{counted(result.files, 'file')}, {_size(result.tokens, result.estimate, request.detailed)} tokens"
    rows = [summary + (f", {result.skipped} skipped" if result.skipped else "")]
    folder = ""
    for entry in result.entries:
        parent, name = place_of(entry.path)
        if parent != folder:
            folder = parent
            rows.append(one_line(folder))
        if entry.skipped:
            size = f"({entry.skipped if request.detailed else 'no text'})"
        else:
            # The summary already says whether sizes are guesses.
            size = _size(entry.tokens, entry.estimate and request.detailed, request.detailed)
            size = f"{counted(entry.files, 'file')} {size}" if entry.files else size
            size += f", {counted(entry.lines, 'line')}" if request.detailed and entry.lines else ""
        rows.append(f"{' ' if folder else ''}{one_line(name)} {size}")
    return "\n".join([*rows, *footer(f"{result.more} more", result.next)])


TOOL = Tool(
    name="list",
    description="Files with sizes in tokens. Big folders are folded: list one to open it.",
    request=ListRequest,
    result=ListResult,
    run=run,
    render=render,
    found=lambda result: bool(result.entries),
    budget=BUDGET,
)
