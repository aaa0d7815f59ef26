"""Generated conversations, in every format, through a whole loop."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from window.conversations import HISTORY, SHAPES, TASK, Summariser, conversation, filler, run
from window.rules import CHECKS, without_marks

from daypack.errors import DaypackError
from daypack.window import Window, diff, measure

RESULTS = st.lists(st.sampled_from([0, 5, 60, 300, 300, 900, 6000]), max_size=4)
OPTIONS = st.fixed_dictionaries({"think": st.booleans(), "tool": st.sampled_from(["read", "grep", "memory"])})
SCRIPTS = st.lists(st.tuples(RESULTS, OPTIONS), min_size=4, max_size=18)
POLICIES = st.fixed_dictionaries(
    {
        "window": st.sampled_from([5_000, 9_000, 30_000]),
        "trigger": st.sampled_from([500, 3_000, 100_000]),
        "keep": st.integers(0, 4),
        "keep_turns": st.integers(1, 4),
        "keep_thinking": st.sampled_from([None, 1, 2]),
    }
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "text", "tool_result", "user", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "content"]), inner),
    max_leaves=4,
)


def written(script):
    return [([filler(tokens) for tokens in results], options) for results, options in script]


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=30)
@given(script=SCRIPTS, policy=POLICIES, feed_back=st.booleans())
def test_every_request_of_a_loop_is_accepted_and_fits(shape, script, policy, feed_back):
    summariser = Summariser()
    window = Window(summariser=summariser, **policy)
    previous = None
    for sent in run(shape, window, written(script), feed_back=feed_back):
        report = window.report
        assert measure(sent, window=policy["window"]).room >= 0
        assert TASK in json.dumps(sent[HISTORY[shape]][:2])
        if previous and not (report.cleared or report.trimmed or report.compacted_messages or report.thinking_removed):
            assert diff(previous, sent).cause == "none"
        previous = sent
    assert len(set(summariser.prompts)) == len(summariser.prompts) <= len(script)


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=12)
@given(script=SCRIPTS, policy=POLICIES)
def test_the_full_history_and_the_fitted_one_give_the_same_requests(shape, script, policy):
    full, fed = (
        list(run(shape, Window(summariser=Summariser(), **policy), written(script), feed_back=way))
        for way in (False, True)
    )
    for one, other in zip(full, fed, strict=True):
        assert diff(one, other).cause == diff(other, one).cause == "none"


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=15)
@given(
    turns=st.integers(0, 14), parallel=st.integers(0, 3), policy=POLICIES, action=st.sampled_from(["clear", "compact"])
)
def test_one_edit_of_an_unmanaged_run_is_accepted_and_keeps_unknown_fields(shape, turns, parallel, policy, action):
    request = conversation(shape, turns, 300, parallel, think=True)
    request["future"] = {"a": [1]}
    if shape != "anthropic":
        request[HISTORY[shape]] = [{**message, "future": 1} for message in request[HISTORY[shape]]]
    edited = getattr(Window(summariser=Summariser(), **policy), action)(request)
    CHECKS[shape](edited)
    assert {**edited, HISTORY[shape]: 0} == {**request, HISTORY[shape]: 0}
    ours = [m for m in edited[HISTORY[shape]] if "conversation_record" not in json.dumps(m)]
    assert shape == "anthropic" or all(message["future"] == 1 for message in ours)


def places(value, route=()):
    yield route
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*route, key))


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=120)
@given(data=st.data(), junk=JSON)
def test_a_damaged_request_is_handled_or_refused_in_one_line(shape, data, junk):
    good = conversation(shape, 3, 120, think=True)
    request = holder = without_marks(good)
    *route, last = data.draw(st.sampled_from(list(places(request))[1:]))
    for step in route:
        holder = holder[step]
    holder[last] = junk
    window = Window(summariser=Summariser(), trigger=0, keep=0, keep_turns=1, keep_thinking=1)
    for operation in (measure, window.fit, window.compact, lambda body: diff(good, body)):
        try:
            operation(request)
        except DaypackError as error:
            assert re.fullmatch(r"[^\n]+; [^\n]+", str(error))
