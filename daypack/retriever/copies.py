"""The stages that read only the best few chunks count copies of a text once, so that copies crowd nothing out.

A copy with other line breaks or another header is cut in other places, so it is told by samples of its text. A copy
is never dropped here: a sample can miss a changed number, and only the packer compares closely enough for that.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from daypack.text.documents import Chunk

_SAMPLES, _SAMPLE_CHARS = 6, 32
# A sample may straddle the place where the other copy was cut.
_MISSES = 1
# Distinct texts are looked for among at most this many times as many chunks.
_FURTHEST = 4


def leading(
    keys: Iterable[int], count: int, fetch: Callable[[Iterable[int]], Mapping[int, Chunk]]
) -> dict[int, list[int]]:
    """The first `count` distinct chunks, each with [], and the copies among them, each with the chunks it repeats."""
    found: dict[int, list[int]] = {}
    distinct: list[int] = []
    seen, ends = "", list[int]()
    keys = islice(keys, _FURTHEST * count)
    while len(distinct) < count and (batch := list(islice(keys, count - len(distinct)))):
        for key, chunk in fetch(batch).items():
            text = "".join(chunk.text.split())
            found[key] = [distinct[bisect_right(ends, at)] for at in _places(text, seen)]
            if not found[key]:
                seen += text
                distinct.append(key)
                ends.append(len(seen))
    return found


def _places(text: str, seen: str) -> list[int]:
    """Where the samples of `text` stand in `seen`; nothing unless nearly all do.

    A text too short to sample, such as a lone heading, is never a copy: what it means lies in its prefix.
    """
    step = (len(text) - _SAMPLE_CHARS) // (_SAMPLES - 1)
    places: list[int] = []
    for number in range(_SAMPLES if step > 0 else 0):
        if (at := seen.find(text[number * step : number * step + _SAMPLE_CHARS])) >= 0:
            places.append(at)
        elif number - len(places) >= _MISSES:
            return []
    return places
