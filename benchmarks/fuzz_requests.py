"""Fuzz the request adapters: any body is either handled or refused with a Daypack error.

    python -m benchmarks.fuzz_requests [SECONDS]

The fuzzer's bytes choose edits to a valid request of each format, since raw bytes are almost never JSON.
"""

import contextlib
import copy
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["daypack.window"]):
    from daypack.errors import DaypackError
    from daypack.window import Window, cache_usage, diff, gemini_cache, measure, trim, with_gemini_cache

from benchmarks.fuzz_driver import fuzz

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from window.conversations import SHAPES, Summariser, conversation

SEEDS = [conversation(shape, 3, 60, parallel=2, think=True) for shape in SHAPES]
WORDS = """type role content text input output source name id call_id tool_use_id tool_calls function status running
    user assistant system tool model parts tools config thinking signature compaction tool_result tool_use document
    image search_result tool_reference tool_name tool_search_output reasoning message function_call function_response
    functionCall thought cache_control defer_loading output_config reasoning_content contents messages""".split()  # noqa: SIM905


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def new_value(data, request):
    match data.ConsumeIntInRange(0, 4):
        case 0:
            return data.PickValueInList([None, True, -1, 1e308, "", [], {}, [None], [[]], ["a"], [{}]])
        case 1:
            return data.ConsumeUnicode(12)
        case 2:
            return copy.deepcopy(data.PickValueInList(list(containers(request))))
        case 3:
            return {"type": data.PickValueInList(WORDS), data.PickValueInList(WORDS): data.PickValueInList(WORDS)}
    return data.PickValueInList(WORDS)


def try_one(raw):
    data = atheris.FuzzedDataProvider(raw)
    seed = data.PickValueInList(SEEDS)
    request = copy.deepcopy(seed)
    for _ in range(data.ConsumeIntInRange(1, 4)):
        holder, value = data.PickValueInList(list(containers(request))), new_value(data, request)
        if isinstance(holder, dict):
            holder[data.PickValueInList([*holder, data.PickValueInList(WORDS)])] = value
        else:
            at = data.ConsumeIntInRange(0, len(holder))
            holder[at : at + data.ConsumeIntInRange(0, 2)] = [value] * data.ConsumeIntInRange(0, 1)
    before = copy.deepcopy(request)
    size = data.PickValueInList([700, 1_200, 50_000])
    window = Window(summariser=Summariser(), window=size, trigger=0, keep=1, keep_turns=1, keep_thinking=1)
    operations = [
        lambda: measure(request),
        lambda: diff(seed, request),
        lambda: cache_usage([request]),
        lambda: trim(request, 50),
        lambda: window.compact(request),
        lambda: gemini_cache(request),
        lambda: with_gemini_cache(request, "name"),
    ]
    with contextlib.suppress(DaypackError):
        data.PickValueInList(operations)()
    with contextlib.suppress(DaypackError):
        window.fit(request)
        assert window.report.tokens <= window.report.limit
    assert request == before


if __name__ == "__main__":
    fuzz(try_one, __doc__, 64)
