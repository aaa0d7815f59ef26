"""Which files of a corpus one process writes."""

from collections.abc import Callable

import xxhash

from daypack.errors import InputError

Share = Callable[[str], bool]


def everything(path: str) -> bool:
    return True


def nothing(path: str) -> bool:
    return False


def shard_share(shard: str) -> Share:
    """`I/N`, with I from 1. It goes by a hash of the path, so machines agree without talking."""
    number, _, count = shard.partition("/")
    if not (len(shard) < 12 and number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise InputError(f"{shard[:20]!r} is no shard; write I/N with I from 1 to N, as in 2/4")
    return lambda path: xxhash.xxh3_64_intdigest(path.encode(errors="replace")) % int(count) == int(number) - 1
