"""Fitting a result to a budget, and telling the caller how to get the rest."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from daypack.errors import InputError
from daypack.tools.tool import Request

Start = Annotated[str | None, msgspec.Meta(description="From `next`")]

_FIRST_TRY = 32


def fit[Page](
    items: int, page: Callable[[int], Page], render: Callable[[Page], str], budget: int, count: Callable[[str], int]
) -> Page:
    """`page(n)` for about the largest n up to `items` whose rendering, footer included, fits the budget.

    A page holds at least one item, or paging would never end: a budget too small for that is an InputError.
    The work grows with the budget and not with `items`.
    """
    best: Page | None = None
    fits, fits_tokens = 0, 0
    fails, fails_tokens = items + 1, 0
    n, items_a_token = min(items, _FIRST_TRY), 1.0
    while True:
        candidate = page(n)
        tokens = count(render(candidate))
        if tokens <= budget:
            items_a_token = (n - fits) / max(tokens - fits_tokens, 1)
            best, fits, fits_tokens = candidate, n, tokens
        else:
            fails, fails_tokens = n, tokens
        # Counting is most of a call's time, so the last few percent of a long page are not chased.
        if fails - fits <= 1 or (fits > _FIRST_TRY and fits_tokens > 0.96 * budget):
            break
        if fails > items:
            n = min(items, 16 * fits, fits + 1 + max(fits // 16, int((0.99 * budget - fits_tokens) * items_a_token)))
        elif not fits:
            n = 1
        else:
            guess = fits + int((fails - fits) * (0.98 * budget - fits_tokens) / (fails_tokens - fits_tokens))
            margin = max(1, (fails - fits) // 16)
            n = min(max(guess, fits + margin), fails - margin)
    if best is None:
        raise InputError(f"a budget of {budget} tokens holds no part of this result; pass at least {fails_tokens}")
    return best


def next_arguments(request: Request, **changes: Any) -> dict[str, Any]:
    """The request with `changes`, as the arguments of a call. Those at their defaults are left out."""
    arguments: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(request, **changes))
    return arguments


def footer(left: str, arguments: dict[str, Any] | None) -> list[str]:
    """The last line of a cut result, such as `12 more lines; next: {...}`, or no line for a whole one."""
    return [] if arguments is None else [f"{left}; next: {msgspec.json.encode(arguments).decode()}"]


def counted(number: int, noun: str) -> str:
    """`1 more file`, `2 more files`, `3 matches`."""
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")


def one_line(name: str) -> str:
    """A path or a heading that cannot pass for several lines of a result."""
    return name if name.isprintable() else msgspec.json.encode(name).decode()


def split_cursor(cursor: str | None) -> tuple[str, int]:
    """The path and the number in a `start` argument. Unlike an offset, it survives edits to the pages before it."""
    if cursor is None:
        return "", 0
    path, _, number = cursor.rpartition(":")
    if not (path and number.isdecimal() and len(number) < 12):
        raise InputError(f"start is {cursor[:80]!r}, not PATH:NUMBER; copy it from the last result's `next`")
    return path, int(number)
