"""What `search` and `pack` share: their arguments, and a ranking that is true of the files as they are now."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from daypack import limits
from daypack.errors import InputError, LimitError, doing_without
from daypack.retriever.ranking import Effort, Ranking
from daypack.text.hits import Coverage
from daypack.tools.context import Context
from daypack.tools.tool import Globs, Request, Where


class Retrieval(Request, frozen=True, kw_only=True):
    effort: Annotated[Effort, Meta(description="fast: words only")] = "auto"
    paths: Globs = None
    where: Where = None
    explain: Annotated[bool, Meta(description="Show each signal's share")] = False


def check_query(query: str) -> None:
    if not query.strip():
        raise InputError("the query is empty; give a question, some words or a name")
    if len(query) > limits.QUERY_CHARS:
        raise LimitError(f"the query is over {limits.QUERY_CHARS:,} characters; shorten it")


def retrieve(context: Context, request: Retrieval, query: str, limit: int, spread: bool) -> tuple[Ranking, Coverage]:
    for _ in range(2):
        selection = context.select(request.paths, request.where)
        if request.effort != "fast":
            # The ranking meets the same missing model, and says so.
            with doing_without([], ""):
                context.indexer.vectors.catch_up(selection.catalog)
        ranking = context.ranker.rank(
            query, limit, request.effort, selection.ids, spread, request.explain, context.scoped
        )
        # A watcher can miss a write, and a server may still be indexing, so the hits' own files are checked.
        stamps = {path: context.source.stamp(path) for path in {item.path for item in ranking.ranked}}
        changed = {path: stamp for path, stamp in stamps.items() if ranking.catalog.by_path[path].stamp != stamp}
        if not changed:
            break
        context.indexer.refresh({path: stamp for path, stamp in changed.items() if stamp})
        ranking = replace(ranking, ranked=[item for item in ranking.ranked if item.path not in changed])
    # A blank file has a vector too, and that of its bare path is near to any vague query.
    ranked = [item for item in ranking.ranked if item.chunk.text.strip()]
    notes = [*selection.notes, *ranking.notes]
    ranking = replace(ranking, ranked=ranked, match=ranking.match if ranked else "none", notes=notes)
    coverage = context.indexer.coverage(ranking.catalog)
    # Without vectors, a passage in other words may be there unseen.
    partial = coverage.words < 1 or ("embeddings" in ranking.stages and coverage.chunk_vectors < 1)
    return replace(ranking, match="weak") if partial and ranking.match == "none" else ranking, coverage


def state_lines(stages: list[str], coverage: Coverage, notes: list[str]) -> list[str]:
    """What a reader should know about a result that is not from a complete index."""
    if coverage.words < 1:
        return [f"Still indexing: {int(100 * coverage.words)}% of files searched.", *notes]
    if "embeddings" in stages and coverage.chunk_vectors < 1:
        return [f"All files searched by words, {int(100 * coverage.chunk_vectors)}% by meaning.", *notes]
    return notes
