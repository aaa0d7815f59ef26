"""What a path given to `read`, `outline` or `list` names, and what to suggest when it names nothing."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from daypack.errors import NotFoundError, RefusedError, UnreadableError
from daypack.indexers.sources.paths import clean_path
from daypack.indexers.sources.source import Listing
from daypack.text.documents import Document, Symbol
from daypack.text.globs import composed, path_filter
from daypack.tools.tool import Globs, Where

if TYPE_CHECKING:
    from daypack.tools.context import Context

_RANGE = re.compile(r"(.+?)(?::|#L)([0-9]{1,12})(?:-L?([0-9]{0,12}))?", re.DOTALL)
_SUGGESTIONS = 3


def split_target(context: Context, target: str) -> tuple[str, int | None, int | None, str]:
    """The path, first line, last line and symbol in `path`, `path:A-B` or `path#name`. A file's own name wins."""
    if ("#" not in target and ":" not in target) or _is_file(context, target):
        return target, None, None, ""
    # Both a path and a heading may hold a "#".
    cuts = [found.start() for found in re.finditer("#", target[:4096])]
    lines = _RANGE.fullmatch(target[:4096])
    cut = next((cut for cut in cuts if _is_file(context, target[:cut])), None)
    if lines and cut in (None, len(lines[1])):
        return lines[1], int(lines[2]), int(lines[3]) if lines[3] else None, ""
    if cuts:
        cut = cut or cuts[0]
        return target[:cut], None, None, target[cut + 1 :]
    return target, None, None, ""


def _is_file(context: Context, path: str) -> bool:
    """A hidden file must not change how a target is read."""
    return bool(context.source.stamp(path)) and (not context.scoped or path in context.visible(None))


def listed(context: Context, globs: Globs = None, where: Where = None) -> tuple[Listing, list[str]]:
    """The listing and the sorted paths that pass the filters. Without a watch each listing is a scan, so take one."""
    if where or context.scoped:
        paths = context.visible(globs, where)
        return context.source.listing(), paths
    listing = context.source.listing()
    return listing, sorted(filter(path_filter(globs), listing.stamps))


def inside(paths: list[str], folder: str) -> list[str]:
    """Those of the sorted paths that lie in a folder, at any depth."""
    # "0" is the character after "/".
    return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")] if folder else paths


def as_saved(context: Context, path: str) -> str:
    """The clean path of a file or a folder, with its accents composed or not as the corpus has them."""
    path = clean_path(path)
    if path.isascii() or _is_file(context, path):
        return path
    depth, wanted = path.count("/") + 1, composed(path)
    saved = {"/".join(other.split("/")[:depth]) for other in context.visible(None) if not other.isascii()}
    return path if path in saved else min((other for other in saved if composed(other) == wanted), default=path)


def open_document(context: Context, path: str) -> Document:
    path = as_saved(context, path)
    try:
        context.check(path)
        document = context.files.document(path)
        # Neither a link nor a new version may lead out of the caller's scope.
        context.check(document.path)
    except NotFoundError:
        raise not_found(context, path) from None
    except UnreadableError as error:
        raise UnreadableError(f"{path!r} has no text to show: {error}") from None
    return document


def symbols_of(context: Context, path: str) -> Sequence[Symbol]:
    """Empty for a file that has no text, or has just gone."""

    def symbols(path: str) -> Sequence[Symbol]:
        try:
            return context.symbols(path)
        except NotFoundError, RefusedError, UnreadableError:
            return ()

    found = context.files.derived("symbols", path, symbols)
    return found if context.vouches_for(path) else ()


def not_found(context: Context, path: str) -> NotFoundError:
    visible = context.visible(None)
    if not path or inside(visible, path):
        return NotFoundError(f"{path or '.'!r} is a folder; `list` and `outline` show what it holds")
    by_name: dict[str, list[str]] = {}
    for other in (*visible, *sorted({other.rpartition("/")[0] for other in visible} - {""})):
        by_name.setdefault(other.rpartition("/")[2].casefold(), []).append(other)
    name = path.rpartition("/")[2].casefold()
    names = [name] if name in by_name else _closest(name, by_name, 0.75)
    near = _closest(path, [other for name in names for other in by_name[name][:1000]], 0)
    remedy = f"did you mean {' or '.join(map(repr, near))}?" if near else "`list` shows what is there"
    return NotFoundError(f"no {path!r} in the corpus; {remedy}")


def find_symbols(symbols: Sequence[Symbol], name: str, path: str) -> list[Symbol]:
    """The symbols that `name` means: by whole trail, else by its end; as written, else as a link's anchor is."""
    for form in (_dotted, _slug):
        wanted = form(name)
        for whole in (True, False):
            found = [
                symbol
                for symbol in symbols
                if any(
                    form(".".join(symbol.trail[start:])) == wanted
                    for start in ([0] if whole else range(1, len(symbol.trail)))
                )
            ]
            if wanted and found:
                return found
    trails = {".".join(symbol.trail[start:]) for symbol in symbols for start in (0, -1)}
    near = _closest(name, trails, 0.6)
    remedy = f"did you mean {' or '.join(map(repr, near))}?" if near else "`outline` shows what it holds"
    raise NotFoundError(f"no definition or heading {name[:200]!r} in {path!r}; {remedy}")


def _dotted(name: str) -> str:
    return name.strip().replace(" > ", ".").replace("::", ".")


def _slug(name: str) -> str:
    return re.sub(r"\W+", "", composed(name).casefold())


def _closest(word: str, choices: Iterable[str], likeness: float) -> list[str]:
    import difflib

    return difflib.get_close_matches(word[-200:], list(choices), _SUGGESTIONS, likeness)
