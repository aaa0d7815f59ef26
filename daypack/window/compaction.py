"""Where history may be cut, what stays word for word, and the last resort when it still does not fit."""

import bisect
import itertools
from collections.abc import Collection

from msgspec import Struct

from daypack.window.archive import Archive
from daypack.window.blocks import Block, is_placeholder
from daypack.window.clearing import archived_form, placeholder
from daypack.window.record import fair_share, is_record
from daypack.window.trimming import shorten
from daypack.window.view import View, total


class Plan(Struct, frozen=True):
    """Messages from `start` up to `end` give way to a record, except for those in `kept`."""

    start: int
    end: int
    kept: list[int]
    span: list[Block]

    def floor(self, view: View, archive: Archive | None) -> int:
        """The tokens of what stays, once its results are as small as `squeeze` can make them."""
        gone = {block.message for block in self.span}
        staying = (block for block in editable_results(view) if block.message not in gone)
        savings = (block.tokens - view.cost(block, placeholder(block, archive)) for block in staying)
        return view.tokens - total(self.span) - sum(saving for saving in savings if saving > 0)

    def applied(self, view: View, record: str) -> View:
        return view.rearranged([*range(self.start), record, *self.kept, *range(self.end, len(view.messages))])


def cuts(view: View) -> list[int]:
    """The replies before which no call is waiting for a result. Parallel calls and their reasoning are one reply."""
    last_results = {id(block.call): block for block in view.history if block.call}
    changes = [0] * (len(view.messages) + 2)
    for result in last_results.values():
        if result.call:
            changes[result.call.message + 1] += 1
            changes[(len(view.messages) if result.running else result.message) + 1] -= 1
    waiting = list(itertools.accumulate(changes))
    return [message for message in view.replies if not waiting[message]]


def opening(view: View) -> int:
    """How many messages are never compacted: all before the first reply, or through a provider's compaction block."""
    after = max((block.message for block in view.history if block.kind == "compaction"), default=-1)
    records = [block.message for block in view.history if is_record(block)]
    return min((message for message in cuts(view) + records if message > after), default=len(view.messages))


def plan(view: View, turns: int, tail_tokens: int) -> Plan:
    """Keep the last `turns` replies, or as many of them as fit in `tail_tokens`, but always one."""
    start = opening(view)
    places = [message for message in cuts(view) if message >= start]
    if not places:
        return Plan(start, start, [], [])
    fitting = (cut for cut in places[-turns:] if total(b for b in view.history if b.message >= cut) <= tail_tokens)
    end = next(fitting, places[-1])
    blocks = [block for block in view.history if start <= block.message < end]
    kept = _kept(view, blocks, places)
    staying = set(kept)
    return Plan(start, end, kept, [block for block in blocks if block.message not in staying])


def _kept(view: View, blocks: list[Block], places: list[int]) -> list[int]:
    """Turns that loaded a tool, the user's latest words, and instructions given on the way."""
    loading = {name: block.message for block in blocks for name in block.loads}
    answers = {block.message for block in blocks if block.kind == "result"}
    sent = [b for b in blocks if b.role == "user" and b.kind in ("text", "document", "media") and not is_record(b)]
    said = [block.message for block in sent if block.kind != "media"]
    # In Chat a tool's screenshot comes as a user message, so words beside media may be only its caption.
    showing = {block.message for block in blocks if block.kind == "media"}
    latest, users = set[int](), set[int]()
    for messages in ([block.message for block in sent], said, [message for message in said if message not in showing]):
        latest.update(messages[-1:])
        users.update([message for message in messages if message not in answers][-1:])
    turns = set[int]()
    # Words that came beside a tool's result can stay only with the call.
    for message in (*loading.values(), *(answers & latest)):
        if after := bisect.bisect_right(places, message):
            turns.update(range(places[after - 1], places[after]))
    instructions = {
        block.identity(): block.message
        for block in blocks
        if block.role == "system" and view.messages[block.message].get("clear_at") != "next_user_message"
    }
    return sorted(turns | users) + sorted(set(instructions.values()) - turns)


def editable_results(view: View) -> list[Block]:
    return [b for b in view.history if b.kind == "result" and b.tokens and not b.fixed and not is_placeholder(b)]


def squeeze(view: View, spare: Collection[str], archive: Archive | None) -> tuple[View, int, int]:
    """Over the limit, clear every result that the model has read, then trim the others. Returns both counts."""
    last_reply = view.replies[-1] if view.replies else 0
    read = [block for block in editable_results(view) if block.message < last_reply and block.name not in spare]
    cleared = [(block, placeholder(block, archive)) for block in read]
    cleared = [(block, text) for block, text in cleared if view.cost(block, text) < block.tokens]
    view = view.edited(cleared)
    rest = editable_results(view)
    room = view.limit - view.tokens + total(rest)
    # Leave half of the room for the turns to come, or the next one would have to edit the history again.
    cap = fair_share([block.tokens for block in rest], room // 2) if view.tokens > view.limit else view.limit
    trimmed = [(block, _trimmed(view, block, cap, archive)) for block in rest if block.tokens > cap]
    trimmed = [(block, text) for block, text in trimmed if view.cost(block, text) < block.tokens]
    for block, _ in cleared + trimmed:
        if archive and block.text:
            archive.keep("cleared", archived_form(block))
    return view.edited(trimmed), len(cleared), len(trimmed)


def _trimmed(view: View, result: Block, cap: int, archive: Archive | None) -> str:
    where = f"; read or search {archive.path('cleared', archived_form(result))}" if archive and result.text else ""
    footer = f"\n[Trimmed to fit the window{where}]"
    text, _ = shorten(result.text, max(0, cap - view.cost(result, footer) - 1), view.counter.count)
    return (text + footer).lstrip("\n")
