"""`search`: the best passages for a query, or those most like a given place."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from daypack import limits
from daypack.errors import InputError, NotFoundError
from daypack.text.hits import Coverage, Hit, Match, Ranked
from daypack.text.terms import terms
from daypack.tools.context import Context
from daypack.tools.paging import counted, fit, footer, next_arguments, one_line
from daypack.tools.read_target import open_document
from daypack.tools.retrieval import Retrieval, check_query, retrieve, state_lines
from daypack.tools.tool import Tool

# A concise hit shows this many characters. Under a budget too small even for that, it shows the second.
_EXCERPT_CHARS = (360, 60)
# A line, or a sentence or a run of words of a long one.
_PIECES = re.compile(r"[^\n]{1,119}?(?:[.!?] |[。！？]|\n|$)|[^\n]{1,119} |[^\n]{1,120}|\n")
_VERDICTS = {"good": [], "weak": ["Weak match."], "none": ["Nothing matches; these are only the nearest."]}


class SearchRequest(Retrieval, frozen=True, kw_only=True):
    query: Annotated[str, Meta(description="A question, words or a name")] = ""
    k: Annotated[int, Meta(ge=1, le=limits.K, description="Hits")] = 10
    like: Annotated[str | None, Meta(description="path:line to find similar text")] = None
    detailed: Annotated[bool, Meta(description="Whole passages")] = False
    offset: Annotated[int, Meta(ge=0, le=limits.K, description="Hits to skip")] = 0


class SearchResult(Struct, frozen=True, kw_only=True):
    hits: list[Hit]
    match: Match
    stages: list[str]
    coverage: Coverage
    notes: list[str]
    next: dict[str, Any] | None = None


def search(context: Context, request: SearchRequest) -> SearchResult:
    query, example, asked = request.query, None, request
    if request.like:
        example = _chunk_at(context, request.like)
        query = f"{query}\n{example[2]}".strip()[: limits.QUERY_CHARS]
        # The cross-encoder judges answers to questions, not likeness.
        asked = replace(request, effort="balanced") if request.effort == "auto" else request
    check_query(query)
    end = request.offset + request.k
    ranking, coverage = retrieve(context, asked, query, end + bool(example), spread=True)
    ranked = [item for item in ranking.ranked if not example or (item.path, item.position) != example[:2]]
    ranked = ranked[request.offset : end]
    whole = SearchResult(
        hits=[item.hit() for item in ranked],
        match=ranking.match,
        stages=ranking.stages,
        coverage=coverage,
        notes=ranking.notes,
    )
    if request.budget is None:
        return whole

    def fitted(size: int | None, budget: int) -> SearchResult:
        hits = [_excerpt(item, ranking.term_weights, ranking.language, size) for item in ranked] if size else whole.hits

        def page(count: int) -> SearchResult:
            rest = next_arguments(request, offset=request.offset + count, k=len(hits) - count)
            return replace(whole, hits=hits[:count], next=rest if count < len(hits) else None)

        return fit(len(hits), page, lambda result: render(request, result), budget, context.counter(request).count)

    try:
        return fitted(None if request.detailed else _EXCERPT_CHARS[0], request.budget)
    except InputError:
        return fitted(_EXCERPT_CHARS[1], request.budget)


def _chunk_at(context: Context, place: str) -> tuple[str, int, str]:
    """The path, position and text of the chunk that holds `path:line`."""
    found = re.fullmatch(r"(.+?)(?::(\d{1,12})(?:-\d+)?)?", place, re.DOTALL)
    assert found
    path, line = open_document(context, found[1]).path, int(found[2] or 1)
    record = context.select().catalog.by_path.get(path)
    context.check(path)
    if record is None or not record.chunks:
        raise NotFoundError(f"like: {path} has no indexed text; `status` says why")
    chunks = context.store.chunks(record.chunk_keys)
    for position, key in enumerate(sorted(chunks)):
        if 0 < line <= chunks[key].end_line:
            return path, position, chunks[key].text
    raise InputError(f"like: {path} has {counted(record.lines, 'line')}; name one of them, as in {path}:1")


def _excerpt(item: Ranked, weights: Mapping[str, float], language: str, size: int) -> Hit:
    """The stretch of about `size` characters that holds the most of the query. It starts at a piece that matches."""
    text = item.chunk.text
    if len(text.strip()) <= size:
        return item.hit()
    pieces = [(p.start(), p.end(), weights.keys() & terms(p[0], language)) for p in _PIECES.finditer(text)]
    first = len(text) - len(text.lstrip())
    best, span = -1.0, (first, first + size)
    for at, (start, end, own) in enumerate(pieces):
        if own or start <= first < end:
            run = [piece for piece in pieces[at : at + size] if piece[1] - start <= size] or [pieces[at]]
            worth = sum(weights[term] for term in set().union(*(piece[2] for piece in run)))
            if worth > best:
                best, span = worth, (start, run[-1][1])
    return item.hit(*span)


def render(request: SearchRequest, result: SearchResult) -> str:
    lines = state_lines(result.stages, result.coverage, result.notes)
    lines = [*lines, *(_VERDICTS[result.match] if result.hits else ["No hits; try other words, or `grep`."])]
    for hit in result.hits:
        span = f"{hit.start_line}-{hit.end_line}" if hit.end_line > hit.start_line else f"{hit.start_line}"
        places = [f"{name} {at}" for name, at in hit.places.items()]
        about = ", ".join([*places, *["extracted"] * hit.extracted, *filter(None, [hit.section])])
        lines.append(f"{one_line(hit.path)}:{span}  {one_line(about)}".rstrip())
        if hit.signals is not None:
            lines.append(f"  score {hit.score:.2f}: " + ", ".join(f"{k} {v:+.2f}" for k, v in hit.signals.items()))
        # Indented, so that nothing in a file can pass for the head of a hit.
        lines += [f"  {line}".rstrip() for line in hit.text.split("\n")]
    left = counted(result.next.get("k", 10), "more hit") if result.next else ""
    return "\n".join([*lines, *footer(left, result.next)])


TOOL = Tool(
    name="search",
    description="Find where something is, by meaning or by name. Ranked excerpts with path:lines; then `read`.",
    request=SearchRequest,
    result=SearchResult,
    run=search,
    render=render,
    found=lambda result: bool(result.hits) and result.match != "none",
    budget=1500,
)
