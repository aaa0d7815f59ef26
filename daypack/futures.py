"""Work on a thread that never holds up the program's exit, as an executor's would during a download or an index."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


def started(work: Callable[[], Result], yielding: bool = False) -> Future[Result]:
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
