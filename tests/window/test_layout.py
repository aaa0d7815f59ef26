"""Measuring, laying out for the cache, and explaining a miss."""

import copy
import json

import pydantic
import pytest
from window.conversations import SCHEMA, SHAPES, conversation, filler, grown, opening, turn, user
from window.rules import CHECKS

from daypack import pack
from daypack.errors import InputError, LimitError
from daypack.window import Window, cache_usage, diff, gemini_cache, measure, model_facts, with_gemini_cache
from daypack.window.measuring import render_usage

every_shape = pytest.mark.parametrize("shape", SHAPES)
CORPUS = f'<source path="a.md">\n{filler(6_000)}\n</source>'
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBOR" + "A" * 400_000}}


def marks(value, key="cache_control"):
    """The text of each block that has a breakpoint, with the breakpoint."""
    if isinstance(value, dict) and key in value:
        return [(str(value.get("text") or value.get("content") or value.get("name")), value[key])]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [mark for item in items for mark in marks(item, key)]


@every_shape
def test_tokens_fall_into_their_layers(shape):
    request = conversation(shape, 3, 1_000, start=opening(shape, filler(500), task=CORPUS), think=True)
    measured = measure(request, tokenizer="o200k_base")
    layers = measured.layers
    assert measured.shape == shape and measured.estimate
    assert (
        500 < layers["system"] < 560 and 6_000 < layers["documents"] < 6_100 and 3_000 < layers["tool_results"] < 3_200
    )
    assert layers["tools"] and layers["history"] and (layers["thinking"] or shape == "chat")
    assert layers["reserved_output"] == (0 if shape in ("chat", "responses") else 200)
    assert sum(layers.values()) + measured.room == measured.window
    assert [(item.layer, item.label) for item in measured.largest[:2]][1] == ("tool_results", "read")


def test_a_packed_block_counts_as_documents_and_an_image_not_as_its_base64():
    block = pack("export", [{"path": "a.md", "text": "The export runs nightly."}], effort="fast").context
    request = conversation("anthropic", 1, start=opening("anthropic", task=block))
    request["messages"][-1]["content"][0]["content"] = [IMAGE]
    request["messages"][-1]["content"].append(IMAGE)
    layers = measure(request).layers
    assert 3_200 <= layers["media"] < 3_250 and layers["tool_results"] < 50 and layers["documents"]


def test_a_deferred_tool_counts_only_once_it_is_loaded():
    request = conversation("anthropic", 1)
    before = measure(request).layers["tools"]
    request["tools"].append({"name": "rare", "input_schema": SCHEMA, "defer_loading": True})
    assert measure(request).layers["tools"] == before
    request["messages"][-1]["content"][0]["content"] = [{"type": "tool_reference", "tool_name": "rare"}]
    assert measure(request).layers["tools"] > before


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ({"model": "claude-opus-5", "messages": [{"role": "user", "content": "hi"}]}, "anthropic"),
        ({"model": "gpt-5", "messages": [{"role": "user", "content": "hi"}]}, "chat"),
        ({"model": "claude-opus-5", "messages": [{"role": "system", "content": "hi"}]}, "chat"),
        ({"model": "gpt-5", "input": "hi"}, "responses"),
        ({"contents": "hi"}, "gemini"),
        ({"contents": [{"parts": [{"text": "hi"}]}], "systemInstruction": {"parts": [{"text": "s"}]}}, "gemini"),
    ],
)
def test_the_format_is_detected(body, shape):
    assert measure(body).shape == shape and measure(Window().fit(body)).tokens == measure(body).tokens > 0


def test_gemini_rest_bodies_keep_their_spelling():
    text = json.dumps(conversation("gemini", 5, 200))
    for snake, camel in [("n_call", "nCall"), ("n_response", "nResponse"), ("t_signature", "tSignature")]:
        text = text.replace(snake, camel)
    cleared = Window(trigger=0).clear(json.loads(text))
    assert cleared["contents"][2]["parts"][0]["functionResponse"]["response"]["output"].startswith("[Cleared: read")


def test_what_is_not_a_request_is_refused():
    for body in ([], {"model": "x"}, {"messages": "hi"}, {"messages": [{"role": "user", "content": 3}]}):
        with pytest.raises(InputError):
            measure(body)
    loop = {"messages": []}
    loop["messages"].append(loop)
    with pytest.raises(LimitError, match="nested"):
        measure(loop)


def test_each_providers_usage_gives_the_same_hit_rate():
    usage = cache_usage(
        [
            {"usage": {"input_tokens": 50, "cache_read_input_tokens": 800, "cache_creation_input_tokens": 150}},
            {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 800}},
            {"usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 800, "cache_write_tokens": 9}}},
            {"usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 800}},
            {"input_tokens": 4000, "cache_read_input_tokens": 0, "cache_creation_input_tokens": None},
        ]
    )
    assert [turn.hit_rate for turn in usage.turns] == [0.8, 0.8, 0.8, 0.8, 0] and usage.hit_rate == 0.4
    with pytest.raises(InputError, match="record 1"):
        cache_usage([{"output_tokens": 1}])


@pytest.mark.parametrize(
    ("model", "minimum", "binds"),
    [
        ("claude-haiku-4-5-20251001", 4096, False),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 1024, False),
        ("claude-opus-4-7", 2048, False),
        ("claude-opus-5", 512, False),
        ("claude-opus-5-5", 512, True),
        ("claude-fable-5-2", 512, True),
        ("claude-sonnet-5-6", 4096, True),
        ("models/gemini-2.5-pro", 2048, True),
        ("never-heard-of-it", 4096, True),
    ],
)
def test_model_facts(model, minimum, binds):
    assert (model_facts(model).cache_minimum, model_facts(model).binds_thinking) == (minimum, binds)


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ("claude-opus-4-5", 200_000),
        ("claude-opus-4-6", 1_000_000),
        ("anthropic/claude-sonnet-4.6", 1_000_000),
        ("gpt-5.4-mini", 272_000),
        ("gpt-5.5-2026-04-23", 922_000),
        ("gpt-5.3-chat-latest", 128_000),
        ("gpt-4-0613", 8_192),
        ("gemini-3.5-flash-lite", 1_000_000),
        ("gemini-4-live", None),
        ("gpt-4o-audio-preview", None),
    ],
)
def test_a_window_is_from_the_table_or_said_to_be_assumed(model, window):
    measured = measure(opening("chat", model=model))
    assert (measured.window, "assumed" in str(measured.notes)) == (window or 128_000, not window)


def test_users_override_the_table(tmp_path, monkeypatch):
    (tmp_path / "good.toml").write_text('[[model]]\nnames = ["claude-opus-5", "local-*"]\nwindow = 32000\n')
    (tmp_path / "bad.toml").write_text('[[model]]\nnames = ["a"]\nwindoe = 1\n')
    monkeypatch.setenv("DAYPACK_MODEL_FACTS", str(tmp_path / "good.toml"))
    assert model_facts("local-7b").window == model_facts("claude-opus-5").window == 32_000
    assert model_facts("claude-opus-5").cache_minimum == 512
    monkeypatch.setenv("DAYPACK_MODEL_FACTS", str(tmp_path / "bad.toml"))
    with pytest.raises(InputError, match="windoe"):
        model_facts("a")


def built(shape, window=None, question="QUESTION", tools=("zebra", "apple")):
    history = [user(shape, "EARLIER"), turn(shape, {}, 0, [], says="ANSWER")[0]]
    return (window or Window()).build(
        shape,
        model=opening(shape)["model"],
        tools=[{"name": name, "description": name, "inputSchema": SCHEMA} for name in tools],
        system="SYSTEM",
        skills="SKILLS",
        corpus=CORPUS,
        history=history,
        retrieved="RETRIEVED",
        question=question,
    )


@every_shape
def test_layers_go_from_stable_to_volatile(shape):
    text = json.dumps(built(shape))
    words = ["apple", "zebra", "SYSTEM", "SKILLS", "a.md", "EARLIER", "ANSWER", "RETRIEVED", "QUESTION"]
    assert sorted(words, key=text.index) == words
    assert diff(built(shape), built(shape, question="Another?", tools=("apple", "zebra"))).cause == "last_message"


def test_anthropic_breakpoints_end_each_stable_layer_and_leave_the_question_out():
    hour = {"type": "ephemeral", "ttl": "1h"}
    assert marks(built("anthropic", Window(ttl="1h"))) == [("SKILLS", hour), (CORPUS, hour), ("ANSWER", hour)]


def test_the_callers_breakpoints_are_replaced_and_their_lifetime_kept():
    request = conversation("anthropic", 8, 100)
    request["cache_control"] = hour = {"type": "ephemeral", "ttl": "1h"}
    request["messages"][1]["content"][1]["input"]["cache_control"] = "an argument"
    for message in request["messages"][2::2]:
        message["content"][0]["content"] = [{"type": "text", "text": "ok", "cache_control": hour}]
    fitted = Window().fit(request)
    assert [mark for _, mark in marks(fitted)] == [hour, "an argument", hour]


def test_a_wide_turn_gets_a_breakpoint_where_the_last_request_ended():
    before = conversation("anthropic", 2, 100)
    fitted = Window().fit(conversation("anthropic", 1, 10, parallel=15, start=before))
    assert marks(fitted["messages"][len(before["messages"]) - 1])


@pytest.mark.parametrize("shape", ["chat", "responses"])
def test_openai_gets_explicit_breakpoints_only_on_models_that_have_them(shape):
    assert [text for text, _ in marks(built(shape), "prompt_cache_breakpoint")] == ["SKILLS", CORPUS, "EARLIER"]
    older = conversation(shape, start=opening(shape, model="gpt-5.2", tools=["a"]))
    assert Window().fit(older) == older


def test_geminis_explicit_cache_takes_the_stable_layers():
    request = built("gemini")
    config = gemini_cache(request, ttl="300s")["config"]
    assert config == {**request["config"], "contents": request["contents"][:1], "ttl": "300s"}
    rest = with_gemini_cache(request, "cachedContents/1")
    assert rest == {**request, "config": {"cached_content": "cachedContents/1"}, "contents": request["contents"][1:]}
    with pytest.raises(InputError, match="minimum of 4,096"):
        gemini_cache(opening("gemini"))


@every_shape
def test_a_prefix_under_the_minimum_is_named(shape):
    window = Window()
    window.fit(opening(shape))
    assert "under this model's minimum" in window.report.notes[0]
    window.fit(opening(shape, filler(5_000)))
    assert not window.report.notes


@every_shape
@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("Today is 2027-01-04.", "Today is 2027-01-05.", "timestamp"),
        ("It is Monday, January 4, 2027.", "It is Tuesday, January 5, 2027.", "timestamp"),
        ("Now: 09:59:59", "Now: 10:00:00", "timestamp"),
        ("Run 0c7a1f3e-77aa-4b1c-9d2e-5a6b7c8d9e0f.", "Run f93b2d10-1c2d-4e5f-8a9b-0c1d2e3f4a5b.", "id"),
        ("On 2027-01-04 be careful.", "On 2027-01-04 be bold.", "system_edited"),
    ],
)
def test_what_changed_in_the_system_prompt_is_named(shape, first, second, cause):
    old, new = (conversation(shape, 2, start=opening(shape, system)) for system in (first, second))
    found = diff(old, new)
    assert (found.cause, found.levels) == (cause, ["system", "messages"])
    assert found.tokens == measure(old).tokens - measure(old).layers["tools"]
    assert found.before in first and found.after in second


@every_shape
def test_tools_from_an_unordered_map_are_named_and_get_a_fixed_order(shape):
    one, other = opening(shape, tools="abc"), opening(shape, tools="cab")
    assert (diff(one, other).cause, diff(one, other).levels[0]) == ("tools_reordered", "tools")
    assert diff(one, opening(shape, tools="abcd")).cause == "tools_changed"
    assert Window().fit(one) == Window().fit(other)
    CHECKS[shape](Window().fit(other))


def test_other_causes_of_a_miss():
    request = conversation("anthropic", 4, 500)
    assert diff(request, conversation("anthropic", 5, 500) | {"max_tokens": 9}).cause == "none"
    assert diff(request, request | {"model": "claude-haiku-5-5"}).tokens == measure(request).tokens
    setting = diff(request, request | {"tool_choice": {"type": "any"}})
    assert (setting.cause, setting.path, setting.levels) == ("setting", "tool_choice", ["messages"])
    assert diff(request, json.loads(json.dumps(request, sort_keys=True))).cause == "key_order"
    edited = copy.deepcopy(request)
    edited["messages"][6]["content"][0]["content"] = "gone"
    found = diff(request, edited)
    assert (found.cause, found.path) == ("history_edited", "messages[6].content[0]") and 1_600 < found.tokens < 1_800


def test_the_first_citable_block_loses_the_cached_system_prompt():
    request = conversation("anthropic", 2, 100)
    found = {"type": "search_result", "source": "a", "title": "A", "content": [], "citations": {"enabled": True}}
    missed = diff(request, request | {"messages": [*request["messages"], {"role": "user", "content": [found]}]})
    assert (missed.cause, missed.path, missed.levels) == ("setting", "citations", ["system", "messages"])


@pytest.mark.parametrize("content", [[IMAGE], [{"type": "tool_result", "tool_use_id": "a", "content": [IMAGE]}]])
def test_the_first_image_loses_the_cached_messages(content):
    request, message = conversation("anthropic", 2, 100), {"role": "user", "content": content}
    shown = grown("anthropic", request, [message])
    missed, layers = diff(request, shown), measure(request).layers
    assert (missed.cause, missed.levels) == ("images", ["messages"])
    assert missed.tokens == layers["history"] + layers["tool_results"]
    assert diff(shown, grown("anthropic", shown, [message])).cause == "none"


def test_another_image_is_an_edit_and_not_an_id():
    images = [{**IMAGE, "source": {**IMAGE["source"], "data": f"iVBOR{n}w0KGgo" * 50}} for n in (1, 2)]
    old, new = (conversation("anthropic", 1, start=opening("anthropic", task=[image])) for image in images)
    assert diff(old, new).cause == "history_edited"


def test_web_search_leaves_the_cached_tools():
    request = conversation("anthropic", 2, 100)
    searching = request | {"tools": [*request["tools"], {"type": "web_search_20250305", "name": "web_search"}]}
    missed = diff(request, searching)
    assert (missed.cause, missed.path, missed.levels) == ("setting", "web_search", ["system", "messages"])


def test_output_is_not_taken_from_a_window_that_already_leaves_it_out():
    request = opening("responses", model="gpt-5") | {"max_output_tokens": 128_000}
    assert Window().apply("fit", request).report.limit == 272_000
    assert Window(window=400_000).apply("fit", request).report.limit == 272_000
    assert Window().apply("fit", opening("chat", model="gpt-5-chat-latest")).report.limit == 127_800


@pytest.mark.parametrize(
    "record",
    [
        {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 900, "prompt_tokens_details": {"audio_tokens": 0}},
        {"usage": {"input_tokens": 1000, "cached_input_tokens": 900}},
        {"usage_metadata": {"input_tokens": 1000, "input_token_details": {"cache_read": 900}}},
    ],
)
def test_other_names_for_cached_tokens_are_read_and_an_unknown_one_is_told_apart(record):
    unknown = {"input_tokens": 1000, "reused": 900}
    usage = cache_usage([record, unknown])
    assert [turn.hit_rate for turn in usage.turns] == [0.9, None] and usage.hit_rate == 0.45
    assert "1 of 2 records" in render_usage(usage) and "%" not in render_usage(cache_usage([unknown]))


def document(text, field, source="text"):
    return {
        "messages": [user("anthropic", [{"type": "document", "source": {"type": source, "data": "A"}, field: text}])]
    }


def described(text):
    return {"type": "object", "description": text}


def typed(text):
    return type("Answer", (pydantic.BaseModel,), {"__doc__": text})


# The shape, and the part of a request that has a given text in one field that the model reads.
COUNTED = {
    "title": ("anthropic", lambda text: document(text, "title")),
    "context": ("anthropic", lambda text: document(text, "context")),
    "a PDF's context": ("anthropic", lambda text: document(text, "context", "base64")),
    "output_config": ("anthropic", lambda text: {"output_config": {"format": {"schema": described(text)}}}),
    "response_format": ("chat", lambda text: {"response_format": {"json_schema": {"schema": described(text)}}}),
    "functions": ("chat", lambda text: {"functions": [{"name": "f", "parameters": described(text)}]}),
    "refusal": ("chat", lambda text: {"messages": [{"role": "assistant", "refusal": text}]}),
    "text.format": ("responses", lambda text: {"text": {"format": {"schema": described(text)}}}),
    "text_format": ("responses", lambda text: {"text_format": typed(text)}),
    "prompt": ("responses", lambda text: {"prompt": {"id": "p", "variables": {"city": text}}}),
    "response_schema": ("gemini", lambda text: {"config": {"response_schema": described(text)}}),
}
COMPARED = COUNTED | {
    "name": ("chat", lambda text: {"messages": [user("chat", "Hi") | {"name": text}]}),
    "role": ("chat", lambda text: {"messages": [{"role": text, "content": "Hi"}]}),
    "phase": ("responses", lambda text: {"input": [{"role": "assistant", "content": "Hi", "phase": text}]}),
    "mcp_servers": ("anthropic", lambda text: {"mcp_servers": [{"name": text}]}),
}


@pytest.mark.parametrize(("shape", "part"), COUNTED.values(), ids=COUNTED)
def test_a_field_that_the_model_reads_is_counted(shape, part):
    short, long = (measure(Window().fit(opening(shape) | part(text))).tokens for text in ("a", filler(1_000)))
    assert long - short > 900


@pytest.mark.parametrize(("shape", "part"), COMPARED.values(), ids=COMPARED)
def test_a_change_in_a_field_that_the_model_reads_is_found(shape, part):
    found = diff(*(opening(shape) | part(text) for text in ("system", "developer")))
    assert "system" in found.before and "developer" in found.after


def test_a_field_that_only_the_api_reads_is_no_difference():
    request = conversation("responses", 2, 0)
    bare = [{key: value for key, value in item.items() if key not in ("id", "status")} for item in request["input"]]
    assert diff(request, request | {"input": bare}).cause == "none"
