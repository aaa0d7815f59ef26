"""The named corpora that a server holds. A caller chooses among them and can never open another."""

import contextlib
import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from daypack import limits
from daypack.corpus import Corpus
from daypack.errors import DaypackError, InputError, LimitError, NotFoundError, RefusedError, UnavailableError
from daypack.indexers.homes import note_call
from daypack.service.keys import OPERATOR, Key

if TYPE_CHECKING:
    from daypack.service.library import Library

Opener = Callable[[], Corpus]
Choice = tuple[str, ...]


class Corpora:
    """Safe to call from several threads. A corpus given as a function is opened in the background, as a clone needs.

    Those of the `library` are opened on first use. One that has the name of a `held` corpus is not offered.
    """

    def __init__(self, held: Mapping[str, Corpus | Opener], library: Library | None = None) -> None:
        self._held, self.library = dict(held), library
        self._started: dict[Choice, Future[Corpus]] = {}
        self._folders: Mapping[str, str] = {}
        self._ready: set[str] = set()
        self._lock = threading.Lock()

    @property
    def names(self) -> Choice:
        """As they are now, whichever process last created or deleted one."""
        with self._lock:
            before, started = self._folders, self._started
            self._folders = now = self.library.folders() if self.library else {}
            if now != before:
                # Spans go too, since callers now mean other sets. A corpus closes itself when its last call ends.
                gone = {name for name in before if before[name] != now.get(name)} - self._held.keys()
                self._started = {c: future for c, future in started.items() if len(c) == 1 and c[0] not in gone}
                deleted = [future.result() for c, future in started.items() if gone & {*c} and _succeeded(future)]
                if deleted and self.library:
                    threading.Thread(target=_discard, args=(deleted, gone, self.library), daemon=True).start()
        return tuple(sorted({*self._held, *now}))

    def visible(self, key: Key) -> Choice:
        return tuple(filter(key.sees, self.names))

    def is_served(self, name: str) -> bool:
        """From a source of the operator's, and not from uploads."""
        return name in self._held

    def start(self) -> None:
        """Begin to open and index every held corpus, and return at once."""
        for name in self._held:
            self._starting((name,))
        if self.library:
            threading.Thread(target=_recover, args=(self.library,), daemon=True).start()

    def is_ready(self) -> bool:
        """Each held corpus has had its words indexed once, and the store answers."""
        for name in self._held.keys() - self._ready:
            future = self._starting((name,))
            if not _succeeded(future):
                return False
            words = future.result().context().indexer.words
            if any(words.behind()):
                # Indexing that stopped, because the store was away, carries on at a call.
                words.refresh(0)
                return False
            self._ready.add(name)
        for name in self.names[:1]:
            context = self.get((name,)).context()
            context.indexer.rebuilding(context.store.catalog)
        return True

    def choose(self, corpus: Any, key: Key = OPERATOR) -> Choice:
        """The names that a caller's `corpus` argument means: one, a list, or all when it is left out.

        To a key, a corpus that it may not use does not exist.
        """
        names = self.visible(key)
        remedy = f"choose from {', '.join(names)}" if names else "there is none yet: PUT /corpora/NAME creates one"
        if corpus is None and not names:
            raise NotFoundError(f"no corpus to answer from; {remedy}")
        asked = names if corpus is None else [corpus] if isinstance(corpus, str) else corpus
        if not asked or not isinstance(asked, list | tuple) or not all(isinstance(name, str) for name in asked):
            raise InputError(f"`corpus` is a name or a list of names; {remedy}")
        for name in asked:
            if name not in names:
                raise NotFoundError(f"no corpus is named {name[:80]!r}; {remedy}")
        return tuple(sorted(set(asked)))

    def get(self, choice: Choice) -> Corpus:
        """One corpus, or several joined so that each path starts with its corpus's name."""
        if len(choice) > 1:
            for name in choice:
                self.get((name,))
        try:
            corpus = self._starting(choice).result(limits.FIRST_LAYER_SECONDS)
        except TimeoutError:
            raise UnavailableError(f"{', '.join(choice)} is still being fetched; try again shortly") from None
        note_call(corpus.context().store)
        return corpus

    def create(self, name: str, key: Key) -> bool:
        """False where it was there already."""
        key.check("create a corpus", write=True, whole=True)
        if not key.sees(name):
            raise RefusedError("this key is limited to other names; use one of those, or ask for another key")
        return self._library_for(name).create(name)

    def delete(self, name: str, key: Key) -> None:
        key.check("delete a corpus", write=True, whole=True)
        # A deletion that failed has taken the name off the list, and its caller tries again.
        if not (self.library and key.sees(name) and self.library.is_deleting(name)):
            self.choose(name, key)
        library = self._library_for(name)
        library.unlist(name)
        with self._lock:
            using = [self._started.pop(choice) for choice in list(self._started) if name in choice]
        for future in filter(_succeeded, reversed(using)):
            future.result().close()
        library.finish_deleting(name)

    def _library_for(self, name: str) -> Library:
        if self.library is None or self.is_served(name):
            raise RefusedError(f"{name!r} is served from the operator's own files; choose another name")
        return self.library

    def close(self) -> None:
        with self._lock:
            started = [future.result() for future in self._started.values() if _succeeded(future)]
        given = [corpus for corpus in self._held.values() if isinstance(corpus, Corpus) and corpus not in started]
        with contextlib.ExitStack() as closing:
            # Last in, first closed: a joined corpus goes before its members.
            for corpus in given + started:
                closing.callback(corpus.close)

    def _starting(self, choice: Choice) -> Future[Corpus]:
        with self._lock:
            future = self._started.get(choice)
            spans = sum(len(other) > 1 for other in self._started)
            if future is None and 1 < len(choice) < len({*self._held, *self._folders}) and spans >= limits.SPANS:
                raise LimitError(f"the server spans at most {limits.SPANS} sets of corpora; name one corpus")
            # A clone that failed, perhaps for want of a network, is tried again.
            if future is None or (future.done() and not _succeeded(future)):
                future = self._started[choice] = Future()
                # A daemon, unlike an executor's thread, cannot hold up the server's exit.
                threading.Thread(target=self._start, args=(choice, future), daemon=True).start()
            return future

    def _start(self, choice: Choice, future: Future[Corpus]) -> None:
        try:
            corpus = self._join(choice) if len(choice) > 1 else self._open(choice[0])
            corpus.start()
            future.set_result(corpus)
        except Exception as error:
            future.set_exception(error)

    def _open(self, name: str) -> Corpus:
        if held := self._held.get(name):
            return held if isinstance(held, Corpus) else held()
        if self.library and (folder := self._folders.get(name)):
            return self.library.open(name, folder)
        raise NotFoundError(f"the corpus {name!r} has been deleted; create it again")

    def _join(self, choice: Choice) -> Corpus:
        members = {name: self.get((name,)) for name in choice}
        joined = Corpus.join(members)
        if self.library:
            self.library.note_span(joined, list(members.values()))
        return joined


def _succeeded(future: Future[Corpus]) -> bool:
    return future.done() and future.exception() is None


def _discard(deleted: list[Corpus], names: set[str], library: Library) -> None:
    """Another process deleted these. Their background work here may have made empty indexes again since."""
    from daypack.indexers.erasing import drop

    for corpus in reversed(deleted):
        with corpus, contextlib.suppress(DaypackError, OSError):
            corpus.context().indexer.close()
            # This waits for that process, whose deletion would fail on an index that is being dropped.
            for name in names:
                library.finish_deleting(name)
            drop(corpus.context().store, corpus.settings)


def _recover(library: Library) -> None:
    try:
        library.recover()
    except (DaypackError, OSError) as error:
        logging.getLogger("daypack").warning("an interrupted deletion is still unfinished (%s)", type(error).__name__)
