"""Load each model once a process, and do not try a failed load again on every query."""

import threading
import time
from collections.abc import Callable, Hashable

from daypack.errors import DaypackError

_RETRY_SECONDS = 300


class Loaded[T]:
    def __init__(self) -> None:
        self._models: dict[Hashable, T] = {}
        self._failures: dict[Hashable, tuple[float, type[DaypackError], str]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._models:
                if (failure := self._failures.get(key)) and time.monotonic() < failure[0]:
                    raise failure[1](failure[2])
                try:
                    self._models[key] = load()
                except DaypackError as error:
                    self._failures[key] = time.monotonic() + _RETRY_SECONDS, type(error), str(error)
                    raise
            return self._models[key]
