"""A run that the user asked for: find the chunks that have no context, and have the model write one for each."""

from collections.abc import Callable, Iterator, Sequence

from daypack import limits
from daypack.errors import InputError
from daypack.indexers.contexts.cache import ContextCache, DocumentContexts, chunk_key
from daypack.indexers.contexts.calls import Calls, Keep, estimate
from daypack.indexers.contexts.prompts import SMALLEST_WINDOW, Part, parts
from daypack.indexers.contexts.report import ContextReport
from daypack.models.llm import load_llm
from daypack.models.providers import PROVIDERS, endpoint_for
from daypack.models.tokens import load_counter
from daypack.settings import DEFAULT_TOKENIZER
from daypack.store.records import FileRecord, Store

# Calls at once, and tokens of a document in one call. Every chunk pays to read its part, so the window bounds the
# price too; half of it still passes the highest minimum for caching.
_HOSTED = (8, 12_000)
# A server of one's own often has one slot and 4,096 tokens, and Ollama cuts a longer prompt without an error.
_LOCAL = (1, 2_400)


class Writing:
    """Making one checks the options, and sends nothing."""

    def __init__(self, model: str, dry_run: bool, concurrency: int | None, window: int | None) -> None:
        endpoint = endpoint_for(model, "chat")
        if not endpoint or not model.isprintable():
            raise InputError(f"{model!r} cannot write contexts; give PROVIDER:MODEL, such as ollama:llama3.2, or off")
        defaults = _HOSTED if PROVIDERS[endpoint.provider].needs_key else _LOCAL
        self._concurrency = defaults[0] if concurrency is None else concurrency
        self._window = defaults[1] if window is None else window
        if not 1 <= self._concurrency <= limits.CONTEXT_CALLS:
            raise InputError(f"{concurrency} calls at once is out of range; give 1 to {limits.CONTEXT_CALLS}")
        if self._window < SMALLEST_WINDOW:
            raise InputError(f"a window of {window} tokens is too small; give at least {SMALLEST_WINDOW}")
        self._llm = None if dry_run else load_llm(model)
        self._count = load_counter("claude" if endpoint.provider == "anthropic" else DEFAULT_TOKENIZER).count
        self.report = ContextReport(model=model, dry_run=dry_run)

    def run(
        self, store: Store, cache: ContextCache, files: Sequence[FileRecord], progress: Callable[[int], None]
    ) -> None:
        report, work = self.report, self._work(store, cache, files)
        if self._llm is None:
            estimate(work, report, self._count)
            return

        def step() -> None:
            # Not before an answer, so that a mistyped name never displaces the contexts in use.
            if report.written and cache.model() != report.model:
                cache.choose(report.model)
            progress(report.reused + report.written + report.failed)

        with cache.sole_writer():
            Calls(self._llm, report, self._concurrency, step).run(work)
            if report.written or report.reused or not report.failed:
                cache.choose(report.model)

    def _work(self, store: Store, cache: ContextCache, files: Sequence[FileRecord]) -> Iterator[tuple[Part, Keep]]:
        """One file at a time, so that memory holds only the documents in flight."""
        versions = set()
        for record in files:
            stored = store.chunks(record.chunk_keys)
            if len(stored) < record.chunks:
                continue
            chunks = [stored[key] for key in record.chunk_keys]
            keys = [chunk_key(record.path, chunk) for chunk in chunks]
            contexts = cache.document(record.path, self.report.model, keys)
            # Chunks that are alike share one call, and a copy of a file borrows from the first.
            wanted: dict[str, int] = {}
            for position, key in enumerate(keys if contexts.version not in versions else ()):
                if key not in contexts.known and chunks[position].text.strip():
                    wanted.setdefault(key, position)
            versions.add(contexts.version)
            self.report.reused += len(keys) - len(wanted)
            if wanted:
                texts = [chunk.text for chunk in chunks]
                for part in parts(record.path, texts, list(wanted.values()), self._window, self._count):
                    yield part, _keeper(contexts, keys)


def _keeper(contexts: DocumentContexts, keys: Sequence[str]) -> Keep:
    return lambda position, context: contexts.keep({keys[position]: context})
