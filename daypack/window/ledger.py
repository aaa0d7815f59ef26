"""The edits that a window has made.

With them, a caller may pass the whole untouched history on every turn: the edits to the longest known prefix are made
again, so nothing is summarised twice, and thinking that the model wrote on top of the edited form stays valid.

Messages are never kept. A key leaves out thinking, signatures and unknown fields, which must be the present caller's.
"""

import hashlib
import threading
from collections import OrderedDict

import msgspec

from daypack import limits
from daypack.window.archive import Archive
from daypack.window.bodies import as_json
from daypack.window.view import Origin, View

_EDIT_BYTES_KEPT = 128 * limits.MB
_FOLDER = ".summaries"


class Ledger:
    """Keyed by content, so one ledger serves many conversations. Forgetting is safe: it costs a summary at most."""

    def __init__(self, archive: Archive | None = None) -> None:
        self._archive = archive
        # Edits and their size, the least recently used first.
        self._edits: OrderedDict[str, tuple[list[Origin], int]] = OrderedDict()
        self._edit_bytes = 0
        self._lock = threading.Lock()

    def recall(self, given: View, policy: str) -> View:
        folder = self._archive.folder / _FOLDER if self._archive else None
        saved = {path.stem: path for path in folder.glob("*.json")} if folder else {}
        if not saved and not self._edits:
            return given
        for length, key in reversed([*enumerate(_keys(given, policy), 1)]):
            with self._lock:
                origins, _ = self._edits.get(key, (None, 0))
                if origins is not None:
                    self._edits.move_to_end(key)
            if origins is None and key in saved:
                try:
                    origins = msgspec.json.decode(saved[key].read_bytes(), type=list[Origin])
                except OSError, msgspec.DecodeError:
                    continue
            if origins is not None:
                return _replayed(given, origins + given.origins[length:])
        return given

    def remember(self, given: View, edited: View, policy: str, paid: bool = False) -> None:
        """An edit that was `paid` for is also saved in the archive, for other processes."""
        # What follows the last reply may not come again as it is: a retrieved block, a reminder, a question reworded.
        length = max((block.message + 1 for block in given.history if block.role == "assistant"), default=0)
        end = len(edited.messages) - (len(given.messages) - length)
        if not length or edited.origins[end:] != given.origins[length:]:
            length, end = len(given.messages), len(edited.messages)
        key, origins = _keys(given, policy)[length - 1], edited.origins[:end]
        written = as_json(origins)
        with self._lock:
            self._edit_bytes += len(written) - self._edits.pop(key, (None, 0))[1]
            self._edits[key] = origins, len(written)
            while self._edit_bytes > _EDIT_BYTES_KEPT:
                self._edit_bytes -= self._edits.popitem(last=False)[1][1]
        if paid and self._archive:
            self._archive.write(f"{_FOLDER}/.gitignore", "*\n")
            self._archive.write(f"{_FOLDER}/{key}.json", written)


def _replayed(given: View, origins: list[Origin]) -> View:
    view = given.rearranged([origin.source for origin in origins])
    results, removed = [], []
    for block in view.history:
        origin = origins[block.message]
        if block.kind == "result" and block.place in origin.results:
            results.append((block, origin.results[block.place]))
        elif block.kind == "thinking" and origin.thinking_removed and not block.fixed:
            removed.append(block)
    return view.edited(results, removed)


def _keys(view: View, policy: str) -> list[str]:
    """A key for the first message, the first two, and so on. Edits go by index, so it covers where each one ends."""
    running, keys = hashlib.sha256(f"{view.facts.window} {policy}".encode()), []
    for digest in view.digests[1:]:
        running.update(digest)
        keys.append(running.hexdigest())
    return keys
