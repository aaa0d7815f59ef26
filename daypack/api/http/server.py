"""Listening on a port."""

import errno
import ipaddress
import socket
import sys

import uvicorn
from fastapi import FastAPI

from daypack.api.http.guard import Access
from daypack.api.http.logs import log_as_json
from daypack.errors import InputError, RefusedError

_SHUTDOWN_SECONDS = 10
# After each system call the event loop waits one such turn for every busy thread. Python's own is 5 ms.
_TURN_SECONDS = 0.0005


def listen(host: str, port: int, access: Access) -> socket.socket:
    """Take the port before anything else is started, so that a refusal comes at once."""
    if not 0 <= port <= 65535:
        raise InputError(f"there is no port {port}; choose one up to 65535, or 0 for any free one")
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if not access.keys.required and not ipaddress.ip_address(address[0]).is_loopback:
            remedy = "set DAYPACK_API_KEY, run `daypack keys create`, or leave out --host"
            raise RefusedError(f"other machines could reach {address[0]}; {remedy}")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use; choose another with --port, or 0 for any free one") from None
        raise InputError(f"cannot listen on {host}:{port} ({error}); change --host or --port") from None
    # asyncio sets this only on sockets that it made. Without it, each reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    address, port, *_ = listener.getsockname()
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Run until SIGINT or SIGTERM, then let the requests in flight finish."""
    log_as_json()
    sys.setswitchinterval(_TURN_SECONDS)
    config = uvicorn.Config(
        app,
        # Its access log would keep whatever a caller puts in a URL.
        access_log=False,
        log_config=None,
        log_level="warning",
        lifespan="on",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])
