"""The library for asyncio: every call, opening and closing included, runs on a thread."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, Self

from daypack.corpus import Corpus, Location
from daypack.errors import InputError
from daypack.indexers.words import Progress

# Threads of its own: calls that wait for a first index would fill the loop's, which also resolves host names.
_THREADS = 16
_cancelled: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar("cancelled", default=None)


async def _on_thread[Result](threads: Executor | None, function: Callable[[], Result]) -> Result:
    context, cancelled = contextvars.copy_context(), threading.Event()
    context.run(_cancelled.set, cancelled)
    try:
        return await asyncio.get_running_loop().run_in_executor(threads, context.run, function)
    except asyncio.CancelledError:
        cancelled.set()
        raise


def _stoppable(progress: Progress | None) -> Progress:
    """A thread cannot be interrupted, but indexing reports each small step, and may stop at any as on Ctrl-C."""

    def step(layer: str, done: int, total: int) -> None:
        if (cancelled := _cancelled.get()) and cancelled.is_set():
            raise asyncio.CancelledError
        if progress:
            progress(layer, done, total)

    return step


def _awaited[Result](method: Callable[..., Result]) -> Callable[..., Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def call(self: AsyncCorpus, /, *arguments: Any, **named: Any) -> Result:
        if self._closed:
            raise InputError("this corpus is closed; open it again")
        return await _on_thread(self._threads, partial(method, self.corpus, *arguments, **named))

    return call


class AsyncCorpus:
    """`Corpus` with every method awaited. `corpus` is the blocking one underneath."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._threads = ThreadPoolExecutor(_THREADS, "daypack")
        self._closed = False

    @classmethod
    async def open(cls, source: Location, *, progress: Progress | None = None, **options: Any) -> Self:
        """Takes the options of `Corpus.open`. `progress` is called on a thread."""
        return cls(await _on_thread(None, partial(Corpus.open, source, progress=_stoppable(progress), **options)))

    index = _awaited(Corpus.index)
    start = _awaited(Corpus.start)
    status = _awaited(Corpus.status)
    search = _awaited(Corpus.search)
    pack = _awaited(Corpus.pack)
    list = _awaited(Corpus.list)
    grep = _awaited(Corpus.grep)
    read = _awaited(Corpus.read)
    outline = _awaited(Corpus.outline)
    call = _awaited(Corpus.call)
    show = _awaited(Corpus.show)

    async def close(self) -> None:
        """Calls that were already made finish first."""
        self._closed = True

        def finish() -> None:
            self._threads.shutdown()
            self.corpus.close()

        await asyncio.shield(_on_thread(None, finish))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
