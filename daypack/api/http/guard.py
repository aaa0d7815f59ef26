"""Who may reach the server. It stands before every route, /mcp included."""

import hmac
import os
from urllib.parse import urlsplit

from fastapi import Response
from msgspec import Struct
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from daypack.api.failures import explain
from daypack.api.http.bodies import refusal

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
# These need no key, so they must say nothing of any corpus.
KEYLESS = frozenset({"/health"})


class Access(Struct, frozen=True):
    key: str = ""
    # Names, besides loopback, by which the server is reached: a proxy's or a container's.
    hosts: frozenset[str] = frozenset()

    @classmethod
    def load(cls) -> "Access":
        entries = os.environ.get("DAYPACK_ALLOWED_HOSTS", "").replace(",", " ").split()
        hosts = frozenset(filter(None, (_host_name(entry.rpartition("://")[2].rstrip("/")) for entry in entries)))
        return cls(os.environ.get("DAYPACK_API_KEY", "").strip(), hosts)


class Guard:
    """Refuses strangers, and answers whatever a route raises with a status and one line."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        answering = False

        async def watched(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        try:
            await (self._refusal(scope) or self._app)(scope, receive, watched)
        except ClientDisconnect:
            pass
        except Exception as error:
            status, line = explain(error)
            if not answering:
                await refusal(status, line, {"Retry-After": "1"} if status == 503 else None)(scope, receive, send)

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
        if self._access.key and scope["path"] not in KEYLESS and not self._holds_key(headers):
            line = "the key is missing or wrong; send it as `Authorization: Bearer KEY`"
            return refusal(401, line, {"WWW-Authenticate": "Bearer"})
        return None

    def _proxies(self) -> frozenset[str]:
        return self._access.hosts - LOOPBACK

    def _holds_key(self, headers: Headers) -> bool:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        right = hmac.compare_digest(key.strip().encode("latin-1"), os.fsencode(self._access.key))
        return right and scheme.lower() == "bearer"


def _host_name(authority: str) -> str | None:
    """The name in `name[:port]`, or None if there is anything else in it."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == authority and "@" not in authority else None
