"""`index`: bring every layer up to date now. It is for the operator, so it is not among the agent's tools."""

from msgspec import Struct
from msgspec.structs import replace

from daypack.errors import InputError, RefusedError, doing_without
from daypack.indexers import shards
from daypack.tools.context import Context
from daypack.tools.status import Status, status


class IndexRequest(Struct, frozen=True):
    """The arguments of `Corpus.index`."""

    vectors: bool
    context: str | None
    dry_run: bool
    context_calls: int | None
    context_window: int | None
    shard: str | None
    adopt: bool


def index(context: Context, name: str, request: IndexRequest) -> Status:
    indexer, shard = context.indexer, request.shard
    share = indexer.words.share
    if share is shards.nothing and (request.context or shard or request.adopt or not indexer.words.members):
        raise RefusedError(f"{name!r} only reads what others wrote to Qdrant; index its source instead")
    if shard is not None and request.context:
        raise InputError("contexts are written for a whole corpus; index the shards, then ask for them once")
    writing = indexer.contexts.prepare(request.context, request.dry_run, request.context_calls, request.context_window)

    def run() -> Status:
        indexer.words.refresh(stamps=indexer.words.skipped())
        report = indexer.contexts.write(writing) if writing else None
        notes = report.notes() if report else []
        indexer.contexts.apply()
        if request.vectors and not request.dry_run:
            with doing_without(notes, "no more vectors were written"):
                indexer.vectors.fill()
        return replace(status(context, notes), contexts=report)

    indexer.limit(share if shard is None else shards.shard_share(shard))
    try:
        if request.adopt and (take_over := getattr(context.store, "adopt", None)):
            take_over()
        return indexer.rebuilding(run)
    finally:
        indexer.limit(share)
