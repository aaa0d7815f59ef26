"""The way to a Qdrant server or to a local folder, and the one place where qdrant-client's errors become ours."""

import os
import sqlite3
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from daypack.errors import InputError, UnavailableError

_REQUEST_SECONDS = 60
# After a request that got no answer, others fail at once for this long, so that they do not each wait in turn.
_REST_SECONDS = 1.0
# Qdrant closes a connection that has been idle for five seconds.
_IDLE_SECONDS = 3


class MissingError(UnavailableError):
    """Qdrant answered, but has no such collection or point."""


class ExistsError(UnavailableError):
    """Qdrant already has that collection."""


class Connection:
    """One for each address in a process, since local mode admits only one client. Get it from `connect`."""

    def __init__(self, address: str) -> None:
        self.address, self.local, self.users = address, address.startswith("qdrant:"), 0
        self.shards, self.replicas = _number("DAYPACK_STORE_SHARDS"), _number("DAYPACK_STORE_REPLICAS")
        # Local mode is not safe for threads.
        self._turn: AbstractContextManager[object] = threading.RLock() if self.local else nullcontext()
        self._client = _open_folder(address.removeprefix("qdrant:")) if self.local else _open_server(address)
        self._down_until, self._cause = 0.0, ""

    @contextmanager
    def client(self) -> Iterator[QdrantClient]:
        if time.monotonic() < self._down_until:
            raise self._down()
        try:
            with self._turn:
                yield self._client
        except ResponseHandlingException as error:
            self._down_until = time.monotonic() + _REST_SECONDS
            self._cause = _line(error.source) or type(error.source).__name__
            raise self._down() from None
        except UnexpectedResponse as error:
            raise _refusal(error.status_code, _line(error.content.decode(errors="replace"))) from None
        except ResourceExhaustedResponse as error:
            raise _refusal(429, _line(error)) from None
        except (KeyError, ValueError) as error:
            # Local mode's ways of saying 404 and 409.
            if self.local and (isinstance(error, KeyError) or str(error).endswith("not found")):
                raise _refusal(404, _line(error)) from None
            if self.local and str(error).endswith("already exists"):
                raise _refusal(409, _line(error)) from None
            raise
        except (OSError, sqlite3.Error, RuntimeError) as error:
            raise UnavailableError(f"cannot use Qdrant's folder ({_line(error)}); check its disk") from None

    def _down(self) -> UnavailableError:
        return UnavailableError(f"Qdrant does not answer ({self._cause}); try again, or check DAYPACK_STORE")

    def close(self) -> None:
        with _opening:
            self.users -= 1
            if not self.users:
                del _connections[self.address]
                with self._turn:
                    self._client.close()


_connections: dict[str, Connection] = {}
# The garbage collector may close a corpus while this thread opens another.
_opening = threading.RLock()


def connect(address: str) -> Connection:
    """Sends nothing, so a service can start while Qdrant is down."""
    if address.startswith("qdrant:"):
        folder = address.removeprefix("qdrant:")
        if not folder or folder.startswith("//"):
            raise InputError("DAYPACK_STORE is qdrant:FOLDER for local mode, or a server's http:// or https:// URL")
        address = f"qdrant:{Path(folder).expanduser().resolve()}"
    with _opening:
        connection = _connections[address] = _connections.get(address) or Connection(address)
        connection.users += 1
        return connection


def _open_folder(folder: str) -> QdrantClient:
    try:
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        return QdrantClient(path=folder, force_disable_check_same_thread=True)
    except RuntimeError:
        raise UnavailableError(f"another process has {folder} open; local mode admits one, a server many") from None
    except (OSError, ValueError, sqlite3.Error) as error:
        raise InputError(f"Qdrant cannot use {folder} ({_line(error)}); name another in DAYPACK_STORE") from None


def _open_server(url: str) -> QdrantClient:
    key, authority = os.environ.get("DAYPACK_STORE_KEY", "").strip(), os.environ.get("DAYPACK_STORE_CA")
    if not (key.isascii() and key.isprintable()):
        raise InputError("DAYPACK_STORE_KEY holds a character that no HTTP header can carry; copy the key again")
    try:
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query or not parts.hostname:
            raise InputError("DAYPACK_STORE must be like https://HOST:6333; a key goes in DAYPACK_STORE_KEY")
        return QdrantClient(
            url=url,
            port=parts.port,
            # As `api_key` it would draw a warning on a private network without TLS.
            headers={"api-key": key} if key else None,
            timeout=_REQUEST_SECONDS,
            verify=_trusting(authority) if authority else True,
            limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
            check_compatibility=False,
            # This only stops the client from searching every request for text to embed. We send it none.
            cloud_inference=True,
        )
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read DAYPACK_STORE_CA ({_line(error)}); name a PEM file") from None
    except ValueError:
        raise InputError("DAYPACK_STORE is no valid URL; write it like https://HOST:6333") from None


def _trusting(authority: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=authority)
    # An authority made by `openssl req -x509` has no key usage, which the strict profile demands.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _number(setting: str) -> int | None:
    text = os.environ.get(setting, "").strip()
    if text and not (text.isdecimal() and len(text) < 5 and int(text)):
        raise InputError(f"{setting} is {text[:20]!r}; give a whole number from 1 to 9999")
    return int(text) if text else None


def _refusal(status: int | None, said: str) -> UnavailableError:
    if status == 404:
        return MissingError(f"Qdrant lacks part of this corpus ({said}); check DAYPACK_STORE, or `daypack drop` it")
    if status == 409:
        return ExistsError(f"Qdrant already has that ({said}); try again")
    remedy = "check DAYPACK_STORE_KEY and its rights" if status in (401, 403) else "try again, or see Qdrant's log"
    return UnavailableError(f"Qdrant refused a request ({status} {said}); {remedy}")


def _line(cause: object) -> str:
    return " ".join(str(cause).split())[:300]
