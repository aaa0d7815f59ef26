"""The edits that a window has made.

With them, a caller may pass the whole untouched history on every turn: the edited form of the longest known prefix is
put back, so nothing is summarised twice, and thinking that the model wrote on top of that form stays valid.
"""

import hashlib
import threading
from collections import OrderedDict
from itertools import chain, repeat
from typing import Any

import msgspec

from daypack import limits
from daypack.window.archive import Archive
from daypack.window.bodies import Json, as_json, plain, unmarked
from daypack.window.view import View

_EDIT_BYTES_KEPT = 128 * limits.MB
_FOLDER = ".summaries"


class Ledger:
    """Keyed by content, so one ledger serves many conversations. Forgetting is safe: it costs a summary at most."""

    def __init__(self, archive: Archive | None = None) -> None:
        self._archive = archive
        # Messages and their size, the least recently used first.
        self._edits: OrderedDict[str, tuple[list[Json], int]] = OrderedDict()
        self._edit_bytes = 0
        self._lock = threading.Lock()

    def recall(self, given: View, policy: str) -> View:
        folder = self._archive.folder / _FOLDER if self._archive else None
        saved = {path.stem: path for path in folder.glob("*.json")} if folder else {}
        if not saved and not self._edits:
            return given
        for length in range(len(given.messages), 0, -1):
            key = _key(given, length, policy)
            with self._lock:
                messages, _ = self._edits.get(key, (None, 0))
                if messages is not None:
                    self._edits.move_to_end(key)
            if messages is None and key in saved:
                try:
                    messages = msgspec.json.decode(saved[key].read_bytes(), type=list[Json])
                except (OSError, msgspec.DecodeError):
                    continue
            if messages is not None:
                # Where a message is unchanged, take the caller's: its breakpoints may have moved.
                pairs = zip(reversed(messages), chain(reversed(given.messages[:length]), repeat(None)), strict=False)
                known: list[Any] = [theirs if unmarked(theirs) == ours else plain(ours) for ours, theirs in pairs]
                return given.with_messages(known[::-1] + given.messages[length:])
        return given

    def remember(self, given: View, edited: View, policy: str, paid: bool = False) -> None:
        """An edit that was `paid` for is also saved in the archive, for other processes."""
        # What follows the last reply may not come again as it is: a retrieved block, a reminder, a question reworded.
        length = max((block.message + 1 for block in given.history if block.role == "assistant"), default=0)
        end = len(edited.messages) - (len(given.messages) - length)
        if not length or edited.messages[end:] != given.messages[length:]:
            length, end = len(given.messages), len(edited.messages)
        key = _key(given, length, policy)
        messages = plain(unmarked(edited.messages[:end]))
        written = as_json(messages)
        with self._lock:
            self._edit_bytes += len(written) - self._edits.pop(key, (None, 0))[1]
            self._edits[key] = messages, len(written)
            while self._edit_bytes > _EDIT_BYTES_KEPT:
                self._edit_bytes -= self._edits.popitem(last=False)[1][1]
        if paid and self._archive:
            self._archive.write(f"{_FOLDER}/.gitignore", "*\n")
            self._archive.write(f"{_FOLDER}/{key}.json", written)


def _key(view: View, length: int, policy: str) -> str:
    return hashlib.sha256(view.digests[length] + f"{length} {view.facts.window} {policy}".encode()).hexdigest()
