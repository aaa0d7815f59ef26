"""The server's log: one JSON object a line on standard error, with no query, path or text of a document."""

import logging
import os
import queue
import threading
import traceback
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import json

# Their messages are fixed words. Any other library's may quote a request.
_QUOTED = ("daypack", "uvicorn.error")
_WAITING_LINES = 10_000


class JsonLines(logging.Handler):
    """It writes from a thread and drops what cannot wait, so that a reader that stalls never stalls the server."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[bytes | threading.Event] = queue.Queue(_WAITING_LINES)
        threading.Thread(target=self._write, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage() if record.name in _QUOTED else f"{record.name}:{record.lineno}",
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            line |= {"error": record.exc_info[0].__name__, "where": traceback.format_tb(record.exc_info[2])}
        with suppress(queue.Full, UnicodeError):
            self._lines.put_nowait(json.encode(line) + b"\n")

    def flush(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(reached := threading.Event())
            reached.wait(1)

    def _write(self) -> None:
        while True:
            if isinstance(line := self._lines.get(), threading.Event):
                line.set()
                continue
            with suppress(OSError):
                while line:
                    line = line[os.write(2, line) :]


def log_as_json() -> None:
    logging.basicConfig(handlers=[JsonLines()], level=logging.WARNING, force=True)
    logging.getLogger("daypack").setLevel(logging.INFO)


def flush_log() -> None:
    for handler in logging.getLogger().handlers:
        handler.flush()
