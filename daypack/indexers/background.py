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
        # Steps begun in this run, and in the last one that failed.
        self._steps = self._failed_at = 0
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
            self._step_began, self._steps = None, 0
            try:
                work(self._go_on)
                note, self._failed_at = "", 0
            except (DaypackError, OSError) as error:
                note, self._failed_at = f"background indexing stopped: {error}", self._steps
            if self._seconds_left <= 0:
                minutes = limits.BACKGROUND_SECONDS // 60
                note = f"background embedding stopped after {minutes} minutes; `daypack index` finishes it"
            self.note = note
            self._wake.wait()
            # A run that began amid an upload would take its files for unindexed, and read them a second time.
            self._await_quiet()
            self._wake.clear()

    def _go_on(self) -> bool:
        if self._step_began is not None:
            self._seconds_left -= time.monotonic() - self._step_began
        self._await_quiet()
        self._step_began = time.monotonic()
        if self._seconds_left <= 0 or self._stopped.is_set():
            return False
        self._steps += 1
        # A run may last many minutes, so the note goes as soon as one is past the step that failed.
        if self._steps > self._failed_at:
            self.note = ""
        return True

    def _await_quiet(self) -> None:
        while self._queries or time.monotonic() - self._last_query < _QUIET_SECONDS:
            if self._stopped.wait(_QUIET_SECONDS / 2):
                return

    def stop(self) -> None:
        self._stopped.set()
        self._wake.set()
        if self._thread:
            # Long enough for one step. A model's download is not waited for.
            self._thread.join(3)
