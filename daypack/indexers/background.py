"""A server's indexing behind its queries: words at once, then vectors for a bounded time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from daypack import limits
from daypack.errors import DaypackError

# Queries come in bursts, so embedding resumes only after this much quiet.
_QUIET_SECONDS = 0.3


class Background:
    def __init__(self) -> None:
        self.started = False
        # Why vectors are not being written, for `status`.
        self.note = ""
        self._wake, self._stopped = threading.Event(), threading.Event()
        self._queries: set[object] = set()
        self._last_query = 0.0
        self._seconds_left = float(limits.BACKGROUND_SECONDS)
        self._step_began: float | None = None
        self._thread: threading.Thread | None = None

    def start(self, work: Callable[[Callable[[], bool]], None]) -> None:
        """Run `work(go_on)` now, and again after each query, which may have found new files."""
        if not self.started:
            self.started = True
            self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
            self._thread.start()

    def renew(self) -> None:
        """Someone asked for more to be indexed, so the bound on time starts again."""
        self._seconds_left = float(limits.BACKGROUND_SECONDS)

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        self._queries.add(query := object())
        try:
            yield
        finally:
            self._last_query = time.monotonic()
            self._queries.discard(query)
            self._wake.set()

    def _run(self, work: Callable[[Callable[[], bool]], None]) -> None:
        while not self._stopped.is_set():
            self._step_began, self.note = None, ""
            try:
                work(self._go_on)
            except (DaypackError, OSError) as error:
                self.note = f"background indexing stopped: {error}"
            if self._seconds_left <= 0:
                minutes = limits.BACKGROUND_SECONDS // 60
                self.note = f"background embedding stopped after {minutes} minutes; `daypack index` finishes it"
            self._wake.wait()
            self._stopped.wait(_QUIET_SECONDS)
            self._wake.clear()

    def _go_on(self) -> bool:
        if self._step_began is not None:
            self._seconds_left -= time.monotonic() - self._step_began
        while self._queries or time.monotonic() - self._last_query < _QUIET_SECONDS:
            if self._stopped.wait(_QUIET_SECONDS / 2):
                break
        self._step_began = time.monotonic()
        return self._seconds_left > 0 and not self._stopped.is_set()

    def stop(self) -> None:
        self._stopped.set()
        self._wake.set()
        if self._thread:
            # Long enough for one step. A model's download is not waited for.
            self._thread.join(3)
