"""Our output against the providers' own types, and their objects as our input."""

import importlib
import io
import json
from collections.abc import Iterator

import pydantic
import pytest
from window.conversations import HISTORY, SCHEMA, Summariser, conversation, filler, opening
from window.rules import CHECKS

from daypack.errors import InputError
from daypack.window import (
    Catalogue,
    Memory,
    Policy,
    Window,
    diff,
    gemini_cache,
    measure,
    server_settings,
    with_gemini_cache,
)


def drained(value):
    """The SDKs' lists are `Iterable`, which pydantic checks only as it is read. Unknown keys are dropped."""
    if isinstance(value, dict):
        return {key: drained(item) for key, item in value.items()}
    return [drained(item) for item in value] if isinstance(value, list | Iterator) else value


def conforms(kind, value):
    adapter = pydantic.TypeAdapter(kind)
    assert drained(adapter.validate_python(value)) == value


def check_types(shape, request):
    if shape == "gemini":
        from google.genai import types

        types.GenerateContentConfig.model_validate(request["config"])
        for content in request["contents"]:
            types.Content.model_validate(content)
    elif shape == "anthropic":
        from anthropic.types import MessageParam, TextBlockParam, ToolParam

        conforms(list[MessageParam], request["messages"])
        conforms(list[TextBlockParam], request["system"])
        conforms(list[ToolParam], request["tools"])
    elif shape == "chat":
        from openai.types.chat import ChatCompletionMessageParam, ChatCompletionToolParam

        conforms(list[ChatCompletionMessageParam], request["messages"])
        conforms(list[ChatCompletionToolParam], request["tools"])
    else:
        from openai.types.responses import ResponseInputItemParam, ToolParam

        conforms(list[ResponseInputItemParam], request["input"])
        conforms(list[ToolParam], request["tools"])


@pytest.mark.parametrize("shape", list(CHECKS))
def test_built_cleared_compacted_and_searched_requests_have_the_sdks_types(shape):
    history = conversation(shape, 14, 300, parallel=2, think=True, says=filler(200))[HISTORY[shape]]
    catalogue = Catalogue([{"name": "send_mail", "description": "Send mail.", "inputSchema": SCHEMA}], effort="fast")
    window = Window(summariser=Summariser(), window=6_000, trigger=1_000, ttl="1h")
    request = window.build(
        shape, model=opening(shape)["model"], tools=catalogue.tools(shape), system="Be careful.", history=history
    )
    assert window.report.cleared and window.report.compacted_messages
    answer = catalogue.answer(shape, "send mail", "call_9")
    wrapped = {"anthropic": {"role": "user", "content": [answer]}, "gemini": {"role": "user", "parts": [answer]}}
    request[HISTORY[shape]].append(wrapped.get(shape, answer))
    check_types(shape, request)


SCREEN = {"type": "computer_screenshot", "file_id": "file_1"}
SHELL = {"type": "exec", "command": ["make"], "env": {}}
BUILT_IN = {
    "computer_call": ({"action": {"type": "wait"}, "pending_safety_checks": []}, {"output": SCREEN}),
    "local_shell_call": ({"action": SHELL}, {"output": filler(1_600)}),
    "apply_patch_call": ({"operation": {"type": "delete_file", "path": "a"}}, {"output": filler(1_600)}),
}


@pytest.mark.parametrize("kind", BUILT_IN)
def test_screenshots_and_other_outputs_of_openais_built_in_tools_are_cleared(kind):
    request, (call, output) = opening("responses", tools=["read"]), BUILT_IN[kind]
    for key in "abcde":
        paired = {"id" if kind == "local_shell_call" else "call_id": key}
        request["input"] += [
            {"type": kind, "id": f"item_{key}", "call_id": key, "status": "completed", **call},
            {"type": f"{kind}_output", "status": "completed", **paired, **output},
        ]
    window = Window(trigger=1_000)
    check_types("responses", fitted := window.fit(request))
    assert window.report.cleared == 2 and window.report.tokens < window.report.tokens_before - 3_000
    assert fitted["input"][-6:] == request["input"][-6:] and diff(request, fitted).cause == "history_cleared"
    assert Window(trigger=0).apply("clear", fitted).report.cleared == 0
    assert Window(trigger=0, spare=[kind.removesuffix("_call")]).clear(request) == request


def test_server_side_settings_have_the_sdks_types():
    from anthropic.types.beta import BetaContextManagementConfigParam, BetaThinkingConfigParam
    from openai.types.responses.response_create_params import ContextManagement

    settings = server_settings("anthropic", Policy(keep_thinking=2, spare=["notes"]))["context_management"]
    conforms(BetaContextManagementConfigParam, settings)
    assert (
        settings["edits"][0]["type"] == "clear_thinking_20251015" and "notes" in settings["edits"][1]["exclude_tools"]
    )
    conforms(list[ContextManagement], server_settings("responses")["context_management"])
    conforms(BetaThinkingConfigParam, Window(stale_thinking="drop_block").fit(opening("anthropic"))["thinking"])
    with pytest.raises(InputError, match="no server-side"):
        server_settings("gemini")


def test_geminis_explicit_cache_has_the_sdks_types():
    from google.genai import types

    request = opening("gemini", filler(5_000))
    assert types.CreateCachedContentConfig.model_validate(gemini_cache(request)["config"]).tools
    check_types("gemini", with_gemini_cache(request, "cachedContents/1"))


def as_objects(shape, message):
    if shape == "gemini":
        from google.genai import types

        return types.Content.model_validate(message)
    if shape == "anthropic" and message["role"] == "assistant":
        from anthropic.types import ContentBlock

        return {
            **message,
            "content": tuple(pydantic.TypeAdapter(list[ContentBlock]).validate_python(message["content"])),
        }
    if shape == "chat" and message["role"] == "assistant":
        from openai.types.chat import ChatCompletionMessage

        return ChatCompletionMessage.model_validate(message)
    if shape == "responses" and "id" in message:
        from openai.types import responses

        kinds = responses.ResponseReasoningItem | responses.ResponseOutputMessage | responses.ResponseFunctionToolCall
        return pydantic.TypeAdapter(kinds).validate_python(message)
    return message


@pytest.mark.parametrize("shape", list(CHECKS))
def test_sdk_objects_in_a_history_are_treated_as_their_dicts(shape):
    request = conversation(shape, 8, 300, think=True)
    objects = {**request, HISTORY[shape]: [as_objects(shape, message) for message in request[HISTORY[shape]]]}
    fitted = Window(trigger=1_000).fit(objects)
    assert diff(Window(trigger=1_000).fit(request), fitted).cause == "none"
    assert "[Cleared" in json.dumps(fitted, default=repr)
    check_types(shape, fitted)


def test_a_gemini_config_object_keeps_its_functions_and_schema_class():
    from google.genai import types

    class Answer(pydantic.BaseModel):
        text: str

    def weather(city: str) -> str:
        """Tell the weather."""

    config = types.GenerateContentConfig(system_instruction="Be brief.", tools=[weather], response_schema=Answer)
    fitted = Window().fit({"model": "gemini-3.5-flash", "contents": ["Is it", "raining?"], "config": config})
    assert types.GenerateContentConfig.model_validate(fitted["config"]) == config
    assert fitted["contents"] == [{"role": "user", "parts": [{"text": "Is it"}, {"text": "raining?"}]}]


@pytest.mark.parametrize("name", ["omit", "NOT_GIVEN"])
@pytest.mark.parametrize(("shape", "system"), [("anthropic", "system"), ("responses", "instructions")])
def test_an_argument_that_is_left_out_the_sdks_way_is_left_out(name, shape, system):
    sdk = importlib.import_module("anthropic" if shape == "anthropic" else "openai")
    absent, headers = getattr(sdk, name), {"X-Stainless-Lang": sdk.omit}
    fitted = Window().fit(conversation(shape, 1) | {system: absent, "tools": absent, "extra_headers": headers})
    assert not {system, "tools"} & fitted.keys() and fitted["extra_headers"] == headers
    assert Window().build(shape, system=absent, question="Why?") == Window().build(shape, question="Why?")


def sent_to_gemini(request):
    """The body that the SDK makes of `request`."""
    import httpx
    from google.genai import Client, types

    bodies = []

    def answer(sent):
        bodies.append(json.loads(sent.content))
        return httpx.Response(200, json={})

    with httpx.Client(transport=httpx.MockTransport(answer)) as http:
        client = Client(api_key="none", vertexai=False, http_options=types.HttpOptions(httpx_client=http))
        client.models.generate_content(**request)
    return bodies[0]


@pytest.mark.parametrize("kind", ["file", "image"])
@pytest.mark.parametrize("place", ["alone", "first", "in a list", "before a long history"])
def test_geminis_files_and_images_reach_the_provider(kind, place):
    from google.genai import types
    from PIL import Image

    file = types.File(name="files/a", uri="https://example.com/files/a", mime_type="application/pdf")
    part = file if kind == "file" else Image.new("RGB", (4, 4))
    history = [types.Content(**content) for content in conversation("gemini", 6, 300)["contents"][1:]]
    contents = {"alone": part, "first": [part, "Summarise"], "in a list": ["Look", [part, "Summarise"], "Briefly"]}
    request = {"model": "gemini-3.5-flash", "contents": contents.get(place, [part, "Summarise", *history])}
    window = Window(trigger=0)
    fitted = window.fit(request)
    assert bool(window.report.cleared) == (place not in contents) and measure(request).layers["media"] > 1_000
    assert fitted["contents"][place == "in a list"][0] is part and window.fit(fitted) == fitted
    unedited = slice(None if place in contents else 2)
    assert sent_to_gemini(fitted)["contents"][unedited] == sent_to_gemini(request)["contents"][unedited]


class Refund(pydantic.BaseModel):
    order: int


def refund(order: int) -> str:
    """Give a payment back."""


@pytest.mark.parametrize("shape", ["chat", "responses"])
def test_a_pydantic_tool_keeps_the_class_that_its_arguments_are_parsed_into(shape):
    from openai import pydantic_function_tool

    tool = pydantic_function_tool(Refund)
    assert Window().fit(conversation(shape, 1) | {"tools": [tool]})["tools"][0]["function"] is tool["function"]


def test_an_open_file_is_not_read():
    file = io.BytesIO(b"\x89PNG\n")
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": file}}
    fitted = Window().fit(opening("anthropic", task=[image]))
    assert fitted["messages"][0]["content"][0]["source"]["data"] is file and file.tell() == 0


def test_tools_that_an_sdk_runs_are_counted_sorted_and_passed_on():
    from anthropic import beta_tool

    tools = [Memory("team").for_anthropic(), beta_tool(refund, cache_control={"type": "ephemeral"})]
    start = opening("anthropic", task='<source path="a">Text</source>')
    request = conversation("anthropic", 2, 100, parallel=12, start=start) | {"tools": tools[::-1]}
    del request["system"]
    fitted = Window(trigger=0).fit(request)
    assert fitted["tools"] == tools and json.dumps(fitted["messages"]).count("cache_control") == 3
    as_dicts = request | {"tools": [tool.to_dict() for tool in tools]}
    assert measure(request).layers["tools"] == measure(as_dicts).layers["tools"]
    assert Window().build("anthropic", tools=tools, question="Why?")["tools"] == tools
    assert Window().build("chat", tools=tools[1:], question="Why?")["tools"][0]["function"]["name"] == "refund"
    assert Catalogue(tools[1:]).tools("anthropic")[1]["name"] == "refund"
    assert Window().build("gemini", tools=[refund], question="Why?")["config"]["tools"] == [refund]


@pytest.mark.parametrize("form", ["object", "REST"])
def test_geminis_declarations_are_unwrapped_and_get_json_schemas(form):
    from google.genai import types

    properties = {
        "type": {"type": "STRING", "enum": ["OBJECT"], "nullable": True, "description": "Which."},
        "max_items": {"type": "ARRAY", "max_items": 3, "items": {"any_of": [{"type": "INTEGER"}, {"ref": "#/defs/a"}]}},
    }
    schema = {
        "type": "OBJECT",
        "properties": properties,
        "defs": {"a": {"type": "NUMBER"}},
        "property_ordering": ["type"],
    }
    tool = types.Tool(function_declarations=[{"name": "refund", "parameters": schema}, {"name": "ship"}])
    if form == "REST":
        tool = json.loads(tool.model_dump_json(by_alias=True, exclude_none=True).replace(":3", ':"3"'))
    expected = {
        "type": "object",
        "properties": {
            "type": {"anyOf": [{"type": "string", "enum": ["OBJECT"]}, {"type": "null"}], "description": "Which."},
            "max_items": {
                "type": "array",
                "maxItems": 3,
                "items": {"anyOf": [{"type": "integer"}, {"$ref": "#/$defs/a"}]},
            },
        },
        "$defs": {"a": {"type": "number"}},
    }
    for tools in (
        Window().build("anthropic", tools=[tool], question="Why?")["tools"],
        Catalogue([tool]).tools("anthropic")[1:],
    ):
        assert [found["name"] for found in tools] == ["refund", "ship"] and tools[0]["input_schema"] == expected
    assert Window().build("responses", tools=[tool], question="Why?")["tools"][0]["parameters"] == expected
    [kept] = Window().build("gemini", tools=[tool], question="Why?")["config"]["tools"]
    assert types.Tool.model_validate(kept) == types.Tool.model_validate(tool)


@pytest.mark.parametrize("strict", [True, False])
def test_strict_carries_over_between_openais_formats(strict):
    function = {"name": "refund", "description": "Give back.", "parameters": SCHEMA, "strict": strict}
    [tool] = Window().build("responses", tools=[{"type": "function", "function": function}], question="Why?")["tools"]
    assert tool == {"type": "function", **function}
    assert Window().build("chat", tools=[tool], question="Why?")["tools"][0]["function"].get("strict", False) is strict
