"""A grep pattern, matched line by line by Rust's regex crate: ripgrep's own engine, and linear in time.

pydantic-core is that crate's one well-kept binding. It only says whether a text matches, but does so for a whole list
in one call. So a file is tested whole, then in blocks, then in lines, and Python never loops over lines that fail.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import compress, count

from daypack.errors import InputError

_ESCAPE = re.compile(r"\\[pPxuUb]\{[\w =:^!-]{1,60}\}|\\.", re.DOTALL)
_ASSERTION = re.compile(r"\\(?:[bB<>Az]|b\{(?:start|end)(?:-half)?\})")
_NO_MULTILINE = re.compile(r"\(\?[a-zA-Z]{0,8}-[a-zA-Z]{0,8}m")
_BLOCK = re.compile(rb".{1,1000}[^\n]*\n?", re.DOTALL)
_BLOCKS_A_CALL = 1024


class Pattern:
    def __init__(self, regex: str) -> None:
        self._regex = regex
        self._lines = _matcher(regex)
        # Matches wherever a line does. Word boundaries go too: on non-ASCII text they force the crate's slow engine.
        loose = _ESCAPE.sub(lambda escape: "(?:)" if _ASSERTION.fullmatch(escape[0]) else escape[0], regex)
        self._texts = _matcher("" if _NO_MULTILINE.search(regex) else f"(?m){loose}")

    def may_match(self, texts: list[bytes]) -> Iterator[int]:
        """The places of the texts worth a closer look."""
        return compress(count(), self._texts(texts))

    def lines(self, text: bytes) -> Iterator[int]:
        """The numbers of the matching lines."""
        number, counted = 1, 0
        blocks = _BLOCK.findall(text)
        for place in self.may_match(blocks):
            number += b"".join(blocks[counted:place]).count(b"\n")
            counted = place
            matched = self._lines(blocks[place].removesuffix(b"\n").split(b"\n"))
            yield from (number + offset for offset, line in enumerate(matched) if line is not None)

    def count(self, text: bytes, enough: int) -> int:
        """How many lines match. Counting may stop once there are `enough`."""
        blocks, total = _BLOCK.findall(text), 0
        step = min(_BLOCKS_A_CALL, 8 * enough)
        for start in range(0, len(blocks), step):
            if kept := "".join(filter(None, self._texts(blocks[start : start + step]))):
                matched = self._lines(kept.removesuffix("\n").split("\n"))
                total += len(matched) - matched.count(None)
                if total >= enough:
                    break
        return total

    def first_end(self, line: str) -> int:
        """Where the earliest match in a matching line ends, found by halving."""
        line += "\n"
        low, high = 0, 256
        while high < len(line) and not self._followed([line[: high + 1]])[0]:
            low, high = high + 1, high * 2
        high = min(high, len(line) - 1)
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self._followed([line[: middle + 1]])[0] else (middle + 1, high)
        return low

    @cached_property
    def _followed(self) -> "_Matcher":
        # With one more character in view, `$` and `\b` cannot take the cut for the end of a line or a word.
        with suppress(InputError):
            return _matcher(f"(?m)(?:{self._regex})(?s:.)")
        return self._lines


@lru_cache(maxsize=16)
def compile_pattern(pattern: str, literal: bool, case: str) -> Pattern:
    plain = pattern if literal else _ESCAPE.sub("", pattern)
    if "\n" in pattern or (not literal and r"\n" in _ESCAPE.findall(pattern) and "[^" not in pattern):
        raise InputError("grep matches within one line; take the line break out of the pattern, and pass context")
    ignore_case = case == "insensitive" or (case == "smart" and not any(map(str.isupper, plain)))
    return Pattern(("(?i)" if ignore_case else "") + (re.escape(pattern) if literal else pattern))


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
