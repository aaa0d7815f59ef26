"""Who may reach the server. It stands before every route, /mcp included."""

import os
import time
from contextvars import ContextVar
from urllib.parse import urlsplit

from fastapi import Response
from msgspec import Struct, field
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from daypack import limits
from daypack.api.failures import explain
from daypack.api.http.bodies import check_size, refusal
from daypack.api.http.page import PAGE_FILES
from daypack.api.http.traffic import Traffic
from daypack.service.keys import Key, Keys
from daypack.settings import Settings

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
# These need no key, so they must say nothing of any corpus.
KEYLESS = frozenset({"/health", "/ready", *PAGE_FILES})
# The key of the request being served. It has no default, so code that runs outside a request gets no rights.
CALLER: ContextVar[Key] = ContextVar("caller")
_EVERY_ANSWER = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


class Access(Struct, frozen=True):
    keys: Keys = field(default_factory=lambda: Keys(Settings.load().home))
    # Names, besides loopback, by which the server is reached: a proxy's or a container's.
    hosts: frozenset[str] = frozenset()

    @classmethod
    def load(cls) -> Access:
        entries = os.environ.get("DAYPACK_ALLOWED_HOSTS", "").replace(",", " ").split()
        hosts = frozenset(filter(None, (_host_name(entry.rpartition("://")[2].rstrip("/")) for entry in entries)))
        return cls(Keys(Settings.load().home, os.environ.get("DAYPACK_API_KEY", "").strip()), hosts)


class Guard:
    """Refuses strangers, and answers whatever a route raises with a status and one line."""

    def __init__(self, app: ASGIApp, access: Access, traffic: Traffic) -> None:
        self._app, self._access, self._traffic = app, access, traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        answered, key, began = 0, None, time.monotonic()

        async def watched(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = message["status"]
                message = {**message, "headers": [*message.get("headers", ()), *_EVERY_ANSWER]}
            await send(message)

        try:
            if (refused := self._refusal(scope)) or scope["path"] in KEYLESS:
                await (refused or self._app)(scope, receive, watched)
            elif key := self._access.keys.find(_bearer(scope)):
                CALLER.set(key)
                if scope["path"].startswith("/mcp"):
                    # The SDK refuses it too, but without naming the limit.
                    check_size(int(Headers(scope=scope).get("content-length", 0)), limits.CALL_BYTES)
                with self._traffic.admitted(scope, key):
                    await self._app(scope, receive, watched)
            else:
                line = "the key is missing or wrong; send it as `Authorization: Bearer KEY`"
                await refusal(401, line, {"WWW-Authenticate": "Bearer"})(scope, receive, watched)
        except ClientDisconnect:
            pass
        except Exception as error:
            status, line = explain(error)
            if not answered:
                await refusal(status, line, {"Retry-After": "1"} if status in (429, 503) else {})(
                    scope, receive, watched
                )
        # 499 is the usual mark for a client that left.
        self._traffic.record(scope, key, answered or 499, time.monotonic() - began)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # A rebound name is never the bare address on which the connection arrived.
        address = (scope.get("server") or [""])[0]
        if _host_name(host) not in {*LOOPBACK, *self._access.hosts, address}:
            return refusal(403, "that Host is not this server's; its operator can add it to DAYPACK_ALLOWED_HOSTS")
        for origin in headers.getlist("origin"):
            scheme, _, page = origin.lower().partition("://")
            # Another port on loopback is another origin. A proxy may have rewritten Host, so its name also passes.
            if scheme not in ("http", "https") or (page != host and _host_name(page) not in self._proxies()):
                return refusal(403, "a page on another origin may not call this server; call it from a program")
        return None

    def _proxies(self) -> frozenset[str]:
        return self._access.hosts - LOOPBACK


def _bearer(scope: Scope) -> bytes:
    scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
    return secret.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _host_name(authority: str) -> str | None:
    """The name in `name[:port]`, or None if there is anything else in it."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == authority and "@" not in authority else None
