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

# Not anyio's default limiter, on which the stdio transport reads and writes.
_limiter = RunVar[anyio.CapacityLimiter]("daypack threads")

Value = TypeVar("Value")


async def in_thread(function: Callable[..., Value], *arguments: Any) -> Value:
    limiter = _limiter.get(None)
    if limiter is None:
        limiter = anyio.CapacityLimiter(THREADS)
        _limiter.set(limiter)
    if limiter.statistics().tasks_waiting >= limits.QUEUED_REQUESTS:
        raise UnavailableError(f"the server is at its limit of {limits.QUEUED_REQUESTS} queued requests; try again")
    return await anyio.to_thread.run_sync(function, *arguments, limiter=limiter, abandon_on_cancel=True)
