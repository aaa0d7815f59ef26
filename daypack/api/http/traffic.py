"""The requests under way: which are let in, and what is counted and logged of each."""

import logging
from collections import Counter as Tally
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.datastructures import Headers
from starlette.types import Scope

from daypack import limits
from daypack.errors import UnavailableError
from daypack.service.keys import OPERATOR, Key

log = logging.getLogger("daypack")

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})
# Asked every few seconds by machines, so only their failures are logged.
_PROBES = frozenset({"/health", "/ready", "/metrics"})
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class CrowdedError(UnavailableError):
    """One key has too many requests under way."""

    status = 429


class Traffic:
    """Used from the event loop only."""

    def __init__(self) -> None:
        self._by_key: Tally[str] = Tally()
        self._bytes = 0
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "daypack_requests", "Requests answered", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "daypack_request_seconds", "Time to answer", ["method", "route"], buckets=_SECONDS, registry=registry
        )
        Gauge("daypack_requests_in_flight", "Running or queued", registry=registry).set_function(self._by_key.total)
        Gauge("daypack_request_body_bytes", "Held by those", registry=registry).set_function(lambda: self._bytes)

    def metrics(self) -> bytes:
        return generate_latest(self._registry)

    @contextmanager
    def admitted(self, scope: Scope, key: Key) -> Iterator[None]:
        size = _body_size(scope)
        if key is not OPERATOR and self._by_key[key.name] >= limits.REQUESTS_A_KEY:
            raise CrowdedError(f"this key has {limits.REQUESTS_A_KEY} requests under way; wait for one to end")
        # Small calls pass, so that uploads never shut queries out.
        if size > limits.CALL_BYTES and self._bytes + size > limits.BODY_BYTES:
            raise UnavailableError(f"{limits.BODY_BYTES // limits.MB} MB of requests are under way; try again shortly")
        self._by_key[key.name] += 1
        self._bytes += size
        try:
            yield
        finally:
            self._by_key[key.name] -= 1
            self._bytes -= size

    def record(self, scope: Scope, key: Key | None, status: int, seconds: float) -> None:
        # A route's pattern, never the path that a caller sent.
        route = getattr(scope.get("route"), "path_format", "/mcp" if scope["path"] == "/mcp" else "other")
        method = scope.get("method") if scope.get("method") in _METHODS else "other"
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
        if route not in _PROBES or status != 200:
            fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
            log.info("request", extra={"fields": {**fields, "key": key and key.name}})


def _body_size(scope: Scope) -> int:
    """The most that will be read of it."""
    headers = Headers(scope=scope)
    most = limits.REQUEST_BYTES if scope["path"].startswith(("/corpora/", "/window/")) else limits.CALL_BYTES
    return most if "transfer-encoding" in headers else min(most, int(headers.get("content-length", 0)))
