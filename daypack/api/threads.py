"""Blocking work leaves the event loop, which stays free for health checks, pings and cancellations."""

from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from daypack import limits
from daypack.errors import UnavailableError

# Enough that calls which wait for an index do not hold up `read`; few enough that the loop gets its turn at the GIL.
THREADS = 16

# For each event loop: places in the queue or on a thread, and the threads. The stdio transport has anyio's default.
_limiters = RunVar[tuple[anyio.Semaphore, anyio.CapacityLimiter]]("daypack threads")

Value = TypeVar("Value")


async def in_thread(function: Callable[..., Value], *arguments: Any) -> Value:
    if _limiters.get(None) is None:
        _limiters.set((anyio.Semaphore(THREADS + limits.QUEUED_REQUESTS), anyio.CapacityLimiter(THREADS)))
    places, threads = _limiters.get()
    try:
        places.acquire_nowait()
    except anyio.WouldBlock:
        raise UnavailableError(f"the server has {limits.QUEUED_REQUESTS} requests queued; try again shortly") from None
    try:
        return await anyio.to_thread.run_sync(function, *arguments, limiter=threads, abandon_on_cancel=True)
    finally:
        places.release()
