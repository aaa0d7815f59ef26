"""MCP on standard input and output, for as long as the client lives."""

import os
import signal
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server

    from daypack.service.corpora import Corpora

# The client's first messages are already in the pipe. Indexing waits this long so as not to slow their answers.
_HEAD_START_SECONDS = 0.25
_PARENT_POLL_SECONDS = 0.5
_CLOSE_SECONDS = 1.5


class Wire:
    """The client's two pipes, taken away from descriptors 0 and 1 so that no library or child process can touch them.

    The SDK does the same, but only while it serves. This holds from before the first heavy import until the exit.
    """

    def __init__(self) -> None:
        self._client = os.getppid()
        self._reader: TextIO = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
        self._writer: TextIO = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def serve(self, server: Server[Any], corpora: Corpora) -> NoReturn:
        """Serve until the client closes the pipe, sends a signal or dies. Then end the process."""
        import anyio

        ended = threading.Event()
        status = 0

        def converse() -> None:
            try:
                anyio.run(self._converse, server)
            except* BrokenPipeError:
                pass
            finally:
                ended.set()

        # Signals reach the main thread, so it only watches: the SDK's read of the pipe cannot be interrupted.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            threading.Thread(target=converse, daemon=True).start()
            if not ended.wait(_HEAD_START_SECONDS):
                corpora.start()
            # A killed editor's pipe stays open while any of its other children holds a copy.
            while not ended.wait(_PARENT_POLL_SECONDS) and os.getppid() == self._client:
                pass
        except KeyboardInterrupt:
            status = 130
        finally:
            _leave(corpora, status)

    async def _converse(self, server: Server[Any]) -> None:
        import anyio
        from mcp.server.stdio import stdio_server

        async with stdio_server(anyio.wrap_file(self._reader), anyio.wrap_file(self._writer)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())


def _leave(corpora: Corpora, status: int) -> NoReturn:
    """An index survives a stop at any moment, so the exit waits only briefly for work in progress."""
    with suppress(KeyboardInterrupt, SystemExit):
        closing = threading.Thread(target=corpora.close, daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)
    try:
        import psutil

        # What closing does not reach, such as git in the middle of a clone.
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    finally:
        os._exit(status)
