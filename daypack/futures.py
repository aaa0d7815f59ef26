"""Work on a thread that never holds up the program's exit, as an executor's would during a download or an index."""

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from daypack.errors import UnavailableError

_exiting = threading.Event()
_native: set[threading.Thread] = set()


def started[Result](work: Callable[[], Result], yielding: bool = False) -> Future[Result]:
    """A `yielding` thread, and those that it starts, give way to other work. Only Linux has that for one thread."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            if yielding and sys.platform == "linux":
                os.nice(10)
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@contextmanager
def native_call() -> Iterator[None]:
    """The exit waits for this, since a thread that comes back from C++ while Python is exiting aborts the process."""
    _native.add(thread := threading.current_thread())
    try:
        if _exiting.is_set() and thread is not threading.main_thread():
            raise UnavailableError("the program is exiting; ask before it does")
        yield
    finally:
        _native.discard(thread)


@atexit.register
def _await_native_calls() -> None:
    _exiting.set()
    # A forked process has its parent's set, and none of those threads.
    while any(thread.is_alive() for thread in _native - {threading.current_thread()}):
        time.sleep(0.01)
