"""Child processes that read and cut files, so that a parser that crashes or hangs costs one file.

`multiprocessing` is no fit: it imports the user's main script again, and its pools do not survive a crash.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import IO, Any, cast

from daypack import limits
from daypack.errors import DaypackError, UnreadableError
from daypack.models.cores import usable_cores

# Results that may wait while the caller writes a batch.
_AHEAD = 512
# More processes than this only wait for the one writer.
_MOST = 8


class CrashedError(UnreadableError):
    """The worker died or ran out of time on this file."""


class Workers:
    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()

    def call[Item, Result](self, function: Callable[[Item], Result], item: Item) -> Result:
        """Run a module-level function in a child process."""
        worker = self._take()
        try:
            outcome = worker.ask(function, item)
        except BaseException:
            self._stop(worker)
            raise
        self._idle.append(worker)
        if isinstance(outcome, Exception):
            raise outcome
        return cast(Result, outcome)

    def _take(self) -> _Worker:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).alive():
                self._stop(worker)
            return worker
        self._all.add(worker := _Worker())
        return worker

    def _stop(self, worker: _Worker) -> None:
        self._all.discard(worker)
        worker.stop()

    def trim(self) -> None:
        """Keep one idle worker, ready for the next edit, and give back the memory of the others."""
        with suppress(IndexError):
            while len(self._idle) > 1:
                self._stop(self._idle.pop())

    def close(self) -> None:
        for worker in list(self._all):
            self._stop(worker)


def in_parallel[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in any order, from a thread a core. The threads do little but wait for their workers."""
    waiting = list(items)[::-1]
    count = len(waiting)
    results: queue.Queue[Result | BaseException] = queue.Queue(_AHEAD)

    def work() -> None:
        with suppress(IndexError):
            while True:
                item = waiting.pop()
                try:
                    results.put(function(item))
                except BaseException as error:
                    results.put(error)

    # Starting a worker costs as much as cutting several files.
    for _ in range(min(usable_cores(), _MOST, count // 8 + 1)):
        threading.Thread(target=work, daemon=True).start()
    try:
        for _ in range(count):
            if isinstance(result := results.get(), BaseException):
                raise result
            yield result
    finally:
        waiting.clear()
        while not results.empty():
            results.get()


class _Worker:
    def __init__(self) -> None:
        # -P and the parent's own path: the current folder may be the corpus, whose modules must never be imported.
        path = [entry for entry in sys.path if entry and entry != os.getcwd()]
        path.append(os.path.dirname(sys.modules["daypack"].__path__[0]))
        start = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", start, *path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
        self._requests, self._replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)

    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, function: Callable[[Any], Any], item: object) -> object:
        try:
            pickle.dump((function, item, limits.PARSE_SECONDS), self._requests)
            self._requests.flush()
            return pickle.load(self._replies)
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            raise CrashedError(f"damaged: its reader crashed or took over {limits.PARSE_SECONDS} s") from None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()


def _serve() -> None:
    """A worker's life. It ends when its input does, so it never outlives a killed parent by more than one file."""
    import faulthandler
    import gc

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Parsing makes many short-lived objects and few cycles.
    gc.set_threshold(100_000)
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a library prints must not reach the pipe.
    os.dup2(2, 1)
    while requests.peek(1):
        function, item, seconds = pickle.load(requests)
        # This watchdog is a native thread, so it fires even while a parser holds the GIL.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            outcome = function(item)
        except (DaypackError, OSError) as error:
            outcome = error
        except Exception as error:
            outcome = CrashedError(f"damaged: its reader failed ({type(error).__name__})")
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(outcome, replies)
        replies.flush()
