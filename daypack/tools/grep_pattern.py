"""A grep pattern, matched line by line by Rust's regex crate: ripgrep's own engine, and linear in time.

pydantic-core is that crate's one well-kept binding. It only says whether a text matches, but does so for a whole list
in one call. So a file is tested whole, then in blocks, then in lines, and Python never loops over lines that fail.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import compress, count

from daypack.errors import InputError

_ESCAPE = re.compile(r"\\[pPxuUb]\{[\w =:^!-]{1,60}\}|\\.", re.DOTALL)
_ASSERTION = re.compile(r"\\(?:[bB<>Az]|b\{(?:start|end)(?:-half)?\})")
_TEXT_EDGE = re.compile(r"\\[Az]")
_NO_MULTILINE = re.compile(r"\(\?[a-zA-Z]{0,8}-[a-zA-Z]{0,8}m")
_BLOCK = re.compile(rb".{1,1000}[^\n]*\n?", re.DOTALL)
_MOST_BYTES = 1 << 20
_WINDOW = 2_000


class Pattern:
    def __init__(self, regex: str) -> None:
        self._regex = regex
        self._lines = _matcher(regex)
        # These match a text of many lines wherever the pattern matches one of them, and seldom elsewhere.
        self._texts = _matcher(_over_lines(regex, _TEXT_EDGE))
        # One non-ASCII letter sends a word boundary to the crate's slow engine, for all the rest of the text.
        self._foreign_texts = _matcher(_over_lines(regex, _ASSERTION))
        self._has_boundary = _over_lines(regex, _TEXT_EDGE) != _over_lines(regex, _ASSERTION)

    def may_match(self, texts: list[bytes]) -> Iterator[int]:
        """The places of the files worth a closer look."""
        if not self._has_boundary:
            return compress(count(), self._texts(texts))
        return (
            place
            for place, text in enumerate(texts)
            if (self._texts if text.isascii() else self._foreign_texts)([text])[0]
        )

    def lines(self, text: bytes) -> Iterator[int]:
        """The numbers of the matching lines."""
        number, counted = 1, 0
        passed: list[bytes] = []
        for blocks in _blocks(text, _MOST_BYTES):
            number += b"".join(passed[counted:]).count(b"\n")
            passed, counted = blocks, 0
            for place in compress(count(), self._texts(blocks)):
                number += b"".join(blocks[counted:place]).count(b"\n")
                counted = place
                matched = self._lines(blocks[place].removesuffix(b"\n").split(b"\n"))
                yield from (number + offset for offset, line in enumerate(matched) if line is not None)

    def count(self, text: bytes, enough: int) -> int:
        """How many lines match. Counting may stop once there are `enough`."""
        total = 0
        for blocks in _blocks(text, 200 * enough):
            if kept := "".join(filter(None, self._texts(blocks))):
                matched = self._lines(kept.removesuffix("\n").split("\n"))
                total += len(matched) - matched.count(None)
                if total >= enough:
                    break
        return total

    def first_end(self, line: str) -> int:
        """Where the earliest match in a line ends, or 0 if that match is itself too long to show."""
        padded = f"\n{line}\n"
        for start in range(0, len(padded), _WINDOW):
            window = padded[start : start + 2 * _WINDOW]
            if self._foreign_texts([window])[0] and self._enclosed([window])[0]:
                length = bisect_left(range(len(window)), True, key=lambda end: bool(self._enclosed([window[:end]])[0]))
                return start + length - 2
        return 0

    @cached_property
    def _enclosed(self) -> _Matcher:
        # With a character in view on each side, `^`, `$` and `\b` cannot take a cut for the edge of a line or a word.
        with suppress(InputError):
            return _matcher(f"(?m)(?s:.)(?:{self._regex})(?s:.)")
        return self._lines


@lru_cache(maxsize=16)
def compile_pattern(pattern: str, literal: bool, case: str) -> Pattern:
    plain = pattern if literal else _ESCAPE.sub("", pattern)
    if "\n" in pattern or (not literal and r"\n" in _ESCAPE.findall(pattern) and "[^" not in pattern):
        raise InputError("grep matches within one line; take the line break out of the pattern, and pass context")
    ignore_case = case == "insensitive" or (case == "smart" and not any(map(str.isupper, plain)))
    return Pattern(("(?i)" if ignore_case else "") + (re.escape(pattern) if literal else pattern))


def _over_lines(regex: str, dropped: re.Pattern[str]) -> str:
    if _NO_MULTILINE.search(regex):
        return ""
    return "(?m)" + _ESCAPE.sub(lambda escape: "(?:)" if dropped.fullmatch(escape[0]) else escape[0], regex)


def _blocks(text: bytes, size: int) -> Iterator[list[bytes]]:
    """Blocks of whole lines: about `size` bytes of them at first, and then more and more."""
    start = 0
    while start < len(text):
        size = min(size, _MOST_BYTES)
        end = text.find(b"\n", start + size) + 1 or len(text)
        yield _BLOCK.findall(text, start, end)
        start, size = end, size * 8


# For each text, the text if it matches and None if not.
_Matcher = Callable[[list[bytes] | list[str]], list[str | None]]


def _matcher(regex: str) -> _Matcher:
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        text = core_schema.str_schema(pattern=regex, regex_engine="rust-regex")
        schema = core_schema.list_schema(core_schema.with_default_schema(text, default=None, on_error="default"))
        return SchemaValidator(schema, {"cache_strings": False}).validate_python
    except (SchemaError, UnicodeError) as error:
        cause = str(error).strip().rpartition("\n")[2].rpartition("rror: ")[2].rstrip(".")
        raise InputError(f"cannot use the pattern: {cause}; correct it, or pass literal for plain text") from None
