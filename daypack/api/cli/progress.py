"""The progress of indexing, on standard error."""

import os
import sys
import time

from daypack.api.cli import streams

_LABELS = {
    "words": "Reading files",
    "contexts": "Writing contexts",
    "file_vectors": "Embedding files",
    "chunk_vectors": "Embedding chunks",
}
# Work that ends sooner than this shows nothing.
_FIRST_SECONDS = 0.3
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 5.0


class Progress:
    """One redrawn line on a terminal; elsewhere, as in a CI log, a plain line every few seconds."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._due = time.monotonic() + (_FIRST_SECONDS if self._terminal else _LOG_SECONDS)
        self._layer, self._began = "", (0.0, 0)
        self._drawn = False

    def __call__(self, layer: str, done: int, total: int) -> None:
        now = time.monotonic()
        if layer != self._layer:
            self._layer, self._began = layer, (now, done)
        if done >= total:
            self.clear()
        elif now >= self._due:
            self._due = now + (_REDRAW_SECONDS if self._terminal else _LOG_SECONDS)
            label, figures = _LABELS.get(layer, layer), f"{done:,}/{total:,}{self._left(now, done, total)}"
            if self._terminal:
                self._draw(f"{label} [{'#' * (24 * done // total):-<24}] {figures}")
            else:
                streams.note(f"{label} {figures}")

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _left(self, now: float, done: int, total: int) -> str:
        began, done_then = self._began
        if done <= done_then or now - began < 1:
            return ""
        minutes, seconds = divmod(round((now - began) * (total - done) / (done - done_then)), 60)
        return f", {minutes}:{seconds:02} left"

    def _draw(self, line: str) -> None:
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        # The cursor rests at the line's start, so that an error message overwrites the bar.
        print(f"\r\x1b[K{line[: columns - 1]}\r", end="", file=sys.stderr, flush=True)
        self._drawn = bool(line)
