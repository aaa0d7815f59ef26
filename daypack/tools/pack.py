"""`pack`: one source-tagged block for a question, inside a token budget."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from daypack import limits
from daypack.errors import InputError, LimitError, UnavailableError
from daypack.retriever.packing import Dropped, Order, Packed, pack_ranked, pack_whole
from daypack.retriever.ranking import to_ranked
from daypack.store.records import FileRecord
from daypack.text.documents import Symbol
from daypack.text.hits import Coverage, Hit, Match, Ranked
from daypack.tools.context import Context, Selection
from daypack.tools.retrieval import Retrieval, check_query, retrieve
from daypack.tools.tool import Tool

# Chunks offered to the packer: about three times what the budget holds, so that it has a choice.
_TOKENS_A_CANDIDATE = 60
_FEWEST_CANDIDATES = 40

Relabel = Callable[[Ranked], Ranked]


class PackRequest(Retrieval, frozen=True, kw_only=True):
    query: Annotated[str, Meta(description="The question")]
    mode: Annotated[Literal["auto", "retrieve", "inline"], Meta(description="inline: every file")] = "auto"
    order: Annotated[Order, Meta(description="Of the passages")] = "source"
    question: Annotated[bool, Meta(description="End with the question")] = True


class PackResult(Struct, frozen=True, kw_only=True):
    context: str
    tokens: int
    tokenizer: str
    mode: Literal["retrieve", "inline"]
    passages: list[Hit]
    dropped: list[Dropped]
    corpus_tokens: int
    match: Match
    stages: list[str]
    coverage: Coverage
    notes: list[str]


def pack(context: Context, request: PackRequest, as_given: Relabel | None = None) -> PackResult:
    """`as_given` is for passages from another retriever: it gives a chunk its owner's path and lines back."""
    check_query(request.query)
    counter = context.counter(request)
    budget = TOOL.budget_for(request)
    selection = context.select(request.paths, request.where)
    inlined = _inline(context, request, selection, budget, as_given) if request.mode != "retrieve" else None
    if inlined:
        packed, stages, notes = inlined, list[str](), selection.notes
        coverage = context.indexer.coverage(selection.catalog)
        # Everything is in the block, so a want of shared words is no proof that the answer is missing.
        by_words = context.ranker.rank(request.query, 3, "fast", selection.ids, scoped=context.scoped).match
        match: Match = "none" if not packed.passages else "good" if by_words == "good" else "weak"
    else:
        limit = max(_FEWEST_CANDIDATES, budget // _TOKENS_A_CANDIDATE)
        ranking, coverage = retrieve(context, request, request.query, limit, spread=False)
        match, stages, notes = ranking.match, ranking.stages, ranking.notes
        files, ranked = ranking.catalog.by_path, ranking.ranked
        if as_given:
            # That retriever saw something in each of them, so none goes unmentioned and they are never all refused.
            seen = {item.path for item in ranked}
            rest = [item for r in selection.records if r.path not in seen for item in _chunks(context, r, range(1))]
            ranked, match = list(map(as_given, ranked + rest)), "weak" if match == "none" and rest + ranked else match
        packed = pack_ranked(
            request.query,
            ranked,
            budget=budget,
            counter=counter,
            order=request.order,
            question=request.question,
            match=match,
            term_weights=ranking.term_weights,
            language=ranking.language,
            neighbours=None if as_given else lambda item, positions: _chunks(context, files.get(item.path), positions),
            symbols=None if as_given else lambda path: _symbols(context, files.get(path)),
        )
    if not packed.passages and any(drop.reason == "over budget" for drop in packed.dropped):
        notes = [*notes, "no passage fits the budget; raise it"]
    if counter.estimate:
        notes = [*notes, f"tokens are an estimate for {counter.name}"]
    return PackResult(
        context=packed.context,
        tokens=packed.tokens,
        tokenizer=counter.name,
        mode="inline" if inlined else "retrieve",
        passages=packed.passages,
        dropped=packed.dropped,
        corpus_tokens=selection.tokens,
        match=match,
        stages=stages,
        coverage=coverage,
        notes=notes,
    )


def _inline(
    context: Context, request: PackRequest, selection: Selection, budget: int, as_given: Relabel | None
) -> Packed | None:
    """The whole corpus, if it fits. Where that was asked for and cannot be had, an error."""
    asked, size = request.mode == "inline", selection.tokens
    if context.indexer.words.coverage() < 1:
        if asked:
            raise UnavailableError("the corpus is still being indexed, so it cannot be inlined yet; try again soon")
        return None

    def files() -> Iterator[list[Ranked]]:
        for record in sorted(selection.records, key=lambda record: record.path):
            chunks = _chunks(context, record, range(record.chunks))
            yield list(map(as_given, chunks)) if as_given else chunks

    packed = None
    if size <= min(budget, limits.INLINE_TOKENS):
        counter = context.counter(request)
        packed = pack_whole(request.query, files(), budget=budget, counter=counter, question=request.question)
    if asked and size > limits.INLINE_TOKENS:
        raise LimitError(f"{size:,} tokens is over the inline limit of {limits.INLINE_TOKENS:,}; narrow it with paths")
    if asked and packed is None:
        raise InputError(f"the corpus ({size:,} tokens before tags) does not fit a budget of {budget:,}; raise it")
    return packed


def _chunks(context: Context, record: FileRecord | None, positions: range) -> list[Ranked]:
    if record is None:
        return []
    keys = record.chunk_keys[max(0, positions.start) : max(0, positions.stop)]
    chunks = context.store.chunks(keys)
    return [to_ranked(record, key, chunks[key]) for key in keys if key in chunks]


def _symbols(context: Context, record: FileRecord | None) -> Sequence[Symbol]:
    outline = context.store.outline(record.id) if record else None
    return outline.symbols if outline else ()


TOOL: Tool[PackRequest, PackResult] = Tool(
    name="pack",
    description="Answer a question in one call: the best passages, trimmed and source-tagged. Try this first.",
    request=PackRequest,
    result=PackResult,
    run=pack,
    render=lambda _, result: result.context,
    found=lambda result: bool(result.passages),
    budget=4000,
)
