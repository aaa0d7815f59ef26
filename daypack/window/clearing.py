"""Replace old tool results with placeholders, in steps, so that the cache holds between two steps."""

import re
from collections import deque
from collections.abc import Collection

from daypack.window.archive import Archive
from daypack.window.blocks import CLEARED, Block, is_placeholder
from daypack.window.clues import failures
from daypack.window.view import View, total

_ERROR = re.compile(r"; error: (.*?)(?:; read or search \S+)?\]$")
_ATTACHED = re.compile(r"; attached: (.*?)(?:; error: |(?:; read or search \S+)?\]$)")
_ARGUMENT_CHARS = 60
# The archive has those that are past these bounds.
_REFERENCES, _REFERENCE_CHARS = 6, 300
_ERROR_CHARS = 160


def error_in(placeholder: str) -> list[str]:
    return _ERROR.findall(placeholder)


def attached(block: Block) -> list[str]:
    """The references that are short enough to carry, of a block or of the result that a placeholder stands for."""
    if is_placeholder(block):
        return [name for names in _ATTACHED.findall(block.text) for name in names.split(", ")]
    return [" ".join(name.split()) for name in dict.fromkeys(block.references) if len(name) <= _REFERENCE_CHARS]


def archived_form(result: Block) -> str:
    return f"{result.name} {result.call.text[:1000] if result.call else ''}\n\n{result.text}"


def placeholder(result: Block, archive: Archive | None) -> str:
    """It depends only on the call and its result, so it reads the same whenever it is written."""
    arguments = " ".join(result.call.text[: _ARGUMENT_CHARS + 1].split()) if result.call else ""
    arguments = arguments[:_ARGUMENT_CHARS] + "…" * (len(arguments) > _ARGUMENT_CHARS)
    parts = [f"{result.name or 'tool'} {arguments}, {len(result.text):,} chars" + " and media" * bool(result.opaque)]
    if names := attached(result):
        parts.append(f"attached: {', '.join(names[:_REFERENCES])}")
    parts += [f"error: {line[:_ERROR_CHARS]}" for line in failures(result.text, result.error)[:1]]
    if archive and result.text:
        parts.append(f"read or search {archive.path('cleared', archived_form(result))}")
    return f"{CLEARED}{'; '.join(parts)}]"


def clear_in_steps(
    view: View,
    *,
    trigger: int,
    at_least: int,
    keep: int,
    spare: Collection[str],
    keep_thinking: int | None,
    archive: Archive | None,
) -> tuple[View, int, int]:
    """The cleared view, the number of results cleared and the number of thinking blocks removed.

    The history is replayed from its start, and a step is taken at each request that would have been due for one. So
    the same prefix is always cleared the same way, whoever clears it and however much has been added since.
    """
    if view.tokens <= trigger:
        return view, 0, 0
    taken: list[tuple[Block, str]] = []
    ripe: list[tuple[Block, str]] = []
    results: deque[Block] = deque()
    thoughts: deque[list[Block]] = deque()
    size, freed, unread, start = total(view.stable), 0, 0, 0
    ends = set(view.replies)
    for block, following in zip(view.history, [*view.history[1:], None], strict=False):
        size += block.tokens
        if block.message in ends and block.message != start:
            start, unread = block.message, 0
        if block.kind == "result" and block.role != "assistant":
            results.append(block)
            unread += 1
        elif block.kind == "thinking" and not block.fixed:
            if not thoughts or thoughts[-1][0].message != block.message:
                thoughts.append([])
            thoughts[-1].append(block)
        if following and (following.message not in ends or following.message == block.message):
            continue
        # A request ended here. The model has yet to read the last reply's results, however many they are.
        while size > trigger and len(results) > max(keep, unread):
            old = results.popleft()
            if not (old.fixed or old.name in spare or is_placeholder(old)):
                text = placeholder(old, archive)
                if (saving := old.tokens - view.cost(old, text)) > 0:
                    ripe.append((old, text))
                    freed += saving
        while keep_thinking is not None and len(thoughts) > keep_thinking:
            freed += total(thoughts[0])
            ripe += [(thought, "") for thought in thoughts.popleft()]
        if size > trigger and freed >= at_least:
            taken += ripe
            size, freed, ripe = size - freed, 0, []
    cleared = [(block, text) for block, text in taken if block.kind == "result"]
    for block, _ in cleared:
        if archive and block.text:
            archive.keep("cleared", archived_form(block))
    removed = [block for block, _ in taken if block.kind == "thinking"]
    return view.edited(cleared, removed), len(cleared), len(removed)
