"""Rank and pack passages that another retriever found. They get an index in memory, so every rule is the same."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from daypack import limits
from daypack.errors import InputError, LimitError
from daypack.indexers.sources.passages import Passages
from daypack.settings import Settings
from daypack.store.local import MemoryStore
from daypack.store.records import POSITION_BITS
from daypack.text.documents import Metadata, Place, Raw
from daypack.text.globs import path_filter
from daypack.text.hits import Hit, Ranked
from daypack.tools import pack as pack_tool
from daypack.tools import search as search_tool
from daypack.tools.context import Context, open_context
from daypack.tools.pack import PackResult
from daypack.tools.retrieval import check_query, retrieve
from daypack.tools.tool import parse_arguments


class Passage(Struct, frozen=True, kw_only=True):
    """Other fields, such as the other retriever's score, are ignored."""

    path: Annotated[str, Meta(min_length=1)]
    text: str
    start_line: Annotated[int, Meta(ge=1)] = 1
    # Only extracted text needs it, since its lines are not the file's.
    end_line: int | None = None
    extracted: bool = False
    section: str | None = None
    metadata: Metadata | None = None
    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    cell: int | None = None


class _Given(Struct):
    passages: list[Passage]


def pack(
    query: str, passages: Sequence[Mapping[str, Any] | Hit], budget: int | None = None, **arguments: Any
) -> PackResult:
    """Each passage has `path` and `text`, and may have `start_line`, `section`, `page` and `metadata`."""
    request = pack_tool.TOOL.parse({"query": query, "budget": budget, **arguments})
    given = _read(passages, request.paths)
    # Inlining keeps everything, and copies are not worth keeping.
    if request.mode == "auto" and len({"".join(passage.text.split()) for passage in given}) < len(given):
        request = replace(request, mode="retrieve")
    with _indexed(given) as context:
        result = pack_tool.pack(context, replace(request, paths=None), lambda item: _as_given(item, given))
    if given:
        return result
    return replace(result, notes=["no passage passes the filters" if request.paths else "no passage was given"])


def rank(query: str, passages: Sequence[Mapping[str, Any] | Hit], k: int = 10, **arguments: Any) -> list[Hit]:
    """The best `k` pieces of such passages."""
    request = search_tool.TOOL.parse({"query": query, "k": k, **arguments})
    check_query(query)
    given = _read(passages, request.paths)
    with _indexed(given) as context:
        ranking, _ = retrieve(context, replace(request, paths=None), query, k, spread=True)
    return [_as_given(item, given).hit() for item in ranking.ranked]


def _read(passages: Sequence[Mapping[str, Any] | Hit], paths: list[str] | str | None) -> list[Passage]:
    if isinstance(passages, str | Mapping) or not isinstance(passages, Iterable):
        raise InputError('passages must be a list, as in [{"path": "a.md", "text": "..."}]')
    given = parse_arguments("pack", _Given, {"passages": list(passages)}).passages
    if len(given) > limits.PASSAGES or sum(len(passage.text) for passage in given) > limits.FILE_BYTES:
        most = f"{limits.PASSAGES:,} passages and {limits.FILE_BYTES // limits.MB} MB"
        raise LimitError(f"at most {most} can be given; index more as JSON Lines with Corpus.open")
    keeps = path_filter(paths) or bool
    return sorted((p for p in given if keeps(p.path)), key=lambda passage: (passage.path, passage.start_line))


@contextmanager
def _indexed(given: Sequence[Passage]) -> Iterator[Context]:
    # Several passages may share a path, so each is filed under its number.
    raws = {
        f"{number:06}/{p.path}": Raw(path=p.path, data=p.text.encode(), metadata=p.metadata or {}, is_text=True)
        for number, p in enumerate(given)
    }
    with closing(open_context(Passages(raws), MemoryStore(), Settings.load(), isolated=False)) as context:
        yield context


def _as_given(item: Ranked, given: Sequence[Passage]) -> Ranked:
    number = int(item.path.partition("/")[0])
    passage, chunk = given[number], item.chunk
    place = Place(page=passage.page, slide=passage.slide, sheet=passage.sheet, cell=passage.cell)
    first, last = chunk.start_line + passage.start_line - 1, chunk.end_line + passage.start_line - 1
    if passage.extracted:
        first, last = passage.start_line, passage.end_line or last
    chunk = replace(
        chunk,
        start_line=first,
        end_line=last,
        extracted=passage.extracted or chunk.extracted,
        section=passage.section or chunk.section,
        place=place if place != Place() else None,
    )
    # Positions far apart, so that two passages of one file are never taken for neighbours.
    return replace(item, path=passage.path, position=(number << POSITION_BITS) + item.position, chunk=chunk)
