"""The named corpora that a server holds. A caller chooses among them and can never open another."""

import contextlib
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from daypack import limits
from daypack.corpus import Corpus
from daypack.errors import InputError, LimitError, NotFoundError, UnavailableError

Opener = Callable[[], Corpus]
Choice = tuple[str, ...]

# Each set of corpora that is spanned has an index of its own, and callers could ask for every subset.
SPANS = 32


class Corpora:
    """Safe to call from several threads. A corpus given as a function is opened in the background, as a clone needs."""

    def __init__(self, held: Mapping[str, Corpus | Opener]) -> None:
        self._held = dict(held)
        self._started: dict[Choice, Future[Corpus]] = {}
        self._lock = threading.Lock()

    @property
    def names(self) -> Choice:
        return tuple(sorted(self._held))

    def start(self) -> None:
        """Begin to open and index every corpus, and return at once."""
        for name in self.names:
            self._starting((name,))

    def choose(self, corpus: Any) -> Choice:
        """The names that a caller's `corpus` argument means: one, a list, or all when it is left out."""
        asked = self.names if corpus is None else [corpus] if isinstance(corpus, str) else corpus
        if not asked or not isinstance(asked, list | tuple) or not all(isinstance(name, str) for name in asked):
            raise InputError(f"`corpus` is a name or a list of names; choose from {', '.join(self.names)}")
        for name in asked:
            if name not in self._held:
                raise NotFoundError(f"no corpus is named {name[:80]!r}; choose from {', '.join(self.names)}")
        return tuple(sorted(set(asked)))

    def get(self, choice: Choice) -> Corpus:
        """One corpus, or several joined so that each path starts with its corpus's name."""
        if len(choice) > 1:
            for name in choice:
                self.get((name,))
        try:
            return self._starting(choice).result(limits.FIRST_LAYER_SECONDS)
        except TimeoutError:
            raise UnavailableError(f"{', '.join(choice)} is still being fetched; try again shortly") from None

    def close(self) -> None:
        with self._lock:
            started = [future.result() for future in self._started.values() if _succeeded(future)]
        given = [corpus for corpus in self._held.values() if isinstance(corpus, Corpus) and corpus not in started]
        with contextlib.ExitStack() as closing:
            # Last in, first closed: a joined corpus goes before its members.
            for corpus in given + started:
                closing.callback(corpus.close)

    def _starting(self, choice: Choice) -> "Future[Corpus]":
        with self._lock:
            future = self._started.get(choice)
            spans = sum(len(other) > 1 for other in self._started)
            if future is None and 1 < len(choice) < len(self._held) and spans >= SPANS:
                raise LimitError(f"the server spans at most {SPANS} sets of corpora; name one corpus, or none")
            # A clone that failed, perhaps for want of a network, is tried again.
            if future is None or (future.done() and not _succeeded(future)):
                future = self._started[choice] = Future()
                # A daemon, unlike an executor's thread, cannot hold up the server's exit.
                threading.Thread(target=self._start, args=(choice, future), daemon=True).start()
            return future

    def _start(self, choice: Choice, future: "Future[Corpus]") -> None:
        try:
            if len(choice) > 1:
                corpus = Corpus.join({name: self.get((name,)) for name in choice})
            else:
                held = self._held[choice[0]]
                corpus = held if isinstance(held, Corpus) else held()
            corpus.start()
            future.set_result(corpus)
        except Exception as error:
            future.set_exception(error)


def _succeeded(future: "Future[Corpus]") -> bool:
    return future.done() and future.exception() is None
