"""Blocking work leaves the event loop, which stays free for health checks, pings and cancellations."""

from collections.abc import Callable
from typing import Any

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from daypack import limits
from daypack.errors import UnavailableError

# Enough that calls which wait for an index do not hold up `read`; few enough that the loop gets its turn at the GIL.
THREADS = 6
# Writers wait for each other's locks, so they have threads of their own and never hold up a query.
WRITER_THREADS = 4

# For each event loop and lane: places in the queue or on a thread, and the threads.
# The stdio transport has anyio's default.
_limiters = RunVar[dict[str, tuple[anyio.Semaphore, anyio.CapacityLimiter]]]("daypack threads")


async def in_thread[Value](function: Callable[..., Value], *arguments: Any) -> Value:
    return await in_lane("calls", THREADS, function, *arguments)


async def in_writer_thread[Value](function: Callable[..., Value], *arguments: Any) -> Value:
    return await in_lane("writes", WRITER_THREADS, function, *arguments)


async def in_lane[Value](lane: str, width: int, function: Callable[..., Value], *arguments: Any) -> Value:
    if _limiters.get(None) is None:
        _limiters.set({})
    lanes = _limiters.get()
    if lane not in lanes:
        lanes[lane] = anyio.Semaphore(width + limits.QUEUED_REQUESTS), anyio.CapacityLimiter(width)
    places, threads = lanes[lane]
    try:
        places.acquire_nowait()
    except anyio.WouldBlock:
        raise UnavailableError(f"the server has {limits.QUEUED_REQUESTS} requests queued; try again shortly") from None
    try:
        return await anyio.to_thread.run_sync(function, *arguments, limiter=threads, abandon_on_cancel=True)
    finally:
        places.release()
