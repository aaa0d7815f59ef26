"""Which thinking a Claude model would refuse, because it binds each block to all that came before it.

A signature cannot be checked here, so the evidence is what this window has returned.
"""

import hashlib
import threading
from collections import OrderedDict

from daypack.window.blocks import Block
from daypack.window.view import View

_KEYS_KEPT = 100_000


class Sent:
    """Digests of the requests that were returned. They go by content, so one serves many conversations."""

    def __init__(self) -> None:
        self._keys: OrderedDict[bytes, None] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, view: View) -> None:
        keys = [view.digests[-1], view.digests[-1] + view.stable_digest, _turns(view)[-1]]
        for thought in _thoughts(view):
            signature = _digest(thought.opaque)
            keys += [signature, signature + view.digests[thought.message]]
        with self._lock:
            for key in keys:
                self._keys[key] = None
                self._keys.move_to_end(key)
            while len(self._keys) > _KEYS_KEPT:
                self._keys.popitem(last=False)

    def stale(self, given: View, recalled: View, view: View) -> list[Block]:
        """The thinking that would be refused in `view`, and all before that.

        Thinking may be removed from the start but not from the middle, so what remains is always an unbroken end.
        """
        if not (thoughts := _thoughts(view)):
            return []
        trusted = given.stable_digest == view.stable_digest and not self._shows_an_edit(view)
        untouched = set(given.digests) if trusted else set()
        unmoved = {(thought.opaque, recalled.digests[thought.message]) for thought in _thoughts(recalled)}
        for position, thought in reversed([*enumerate(thoughts, 1)]):
            prefix = view.digests[thought.message]
            # It answered a request that was returned from here, or one of which nothing is known but that it is intact.
            answers = prefix + view.stable_digest in self._keys or (prefix in untouched and prefix not in self._keys)
            if not answers or (thought.opaque, prefix) not in unmoved:
                return thoughts[:position]
        return []

    def _shows_an_edit(self, view: View) -> bool:
        """Some thinking, or the turn that it answers, went out from here after another history."""
        turns = _turns(view)
        for thought in _thoughts(view):
            signature, prefix = _digest(thought.opaque), view.digests[thought.message]
            if signature in self._keys:
                went_out, as_now = True, signature + prefix in self._keys
            else:
                # All of an agent's conversations open with the same turn, so that speaks only for one just begun.
                is_own_turn = thought.message > view.replies[0] or len(view.replies) == 1
                went_out, as_now = is_own_turn and turns[thought.message] in self._keys, prefix in self._keys
            if went_out and not as_now:
                return True
        return False


def _thoughts(view: View) -> list[Block]:
    return [block for block in view.history if block.kind == "thinking"]


def _turns(view: View) -> list[bytes]:
    """For each n, a name for the turn that the first n messages end in, which outlasts an edit to them.

    That is the model's latest call id or words. Before its first reply, it is the tools and the system prompt.
    """
    said = {b.message: b.key or b.text for b in view.history if b.role == "assistant" and b.kind != "thinking"}
    turns = [view.stable_digest]
    for message in range(len(view.messages)):
        turns.append(_digest(f"turn {said[message]}") if message in said else turns[-1])
    return turns


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
