"""What each provider refuses, written from its documentation. Nothing here shares code with the product."""

import hashlib
import json


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def without_marks(value):
    if isinstance(value, dict):
        return {k: without_marks(v) for k, v in value.items() if k not in ("cache_control", "prompt_cache_breakpoint")}
    return [without_marks(item) for item in value] if isinstance(value, list) else value


def is_thinking(block):
    return block["type"] in ("thinking", "redacted_thinking")


def thinking_in(messages):
    return [block for message in messages for block in blocks_of(message) if is_thinking(block)]


def binding(request, length):
    """What a thinking block that follows `length` messages is bound to."""
    system = blocks_of({"content": request.get("system", [])})
    tools = [tool for tool in request.get("tools", []) if not tool.get("defer_loading")]
    said = [(m["role"], [b for b in blocks_of(m) if not is_thinking(b)]) for m in request["messages"][:length]]
    said = [[role, blocks] for role, blocks in said if blocks]
    return hashlib.sha256(json.dumps(without_marks([system, tools, said])).encode()).hexdigest()[:16]


def sign(request):
    """The signature of thinking that answers `request`: its prefix, and the thinking block before it."""
    earlier = thinking_in(request["messages"])
    return f"{binding(request, len(request['messages']))}:{earlier[-1]['signature'][:16] if earlier else ''}"


def check_anthropic(request, binds=True):
    messages = request["messages"]
    assert messages[0]["role"] == "user"
    calls, previous = [], None
    for index, message in enumerate(messages):
        blocks = blocks_of(message)
        assert blocks, "an empty message"
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        assert sorted(results) == sorted(calls), "results must answer the calls of the message before"
        assert all(block["type"] == "tool_result" for block in blocks[: len(results)]), "results come first"
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for block in blocks:
            assert block["type"] != "text" or block["text"].strip()
            if is_thinking(block) and binds:
                assert "cache_control" not in block
                prefix, before = block["signature"].split(":")
                assert prefix == binding(request, index), "the history before a thinking block was edited"
                assert previous in (None, before), "thinking was removed from the middle, or came back"
                previous = prefix
    assert not calls
    assert not any("cache_control" in tool and tool.get("defer_loading") for tool in request.get("tools", []))
    assert json.dumps(request).count('"cache_control"') <= 4


def check_chat(request):
    waiting = set()
    for message in request["messages"]:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "a call has no result"
            waiting = {call["id"] for call in message.get("tool_calls") or []}
    assert not waiting
    assert json.dumps(request).count('"prompt_cache_breakpoint"') <= 4


def check_responses(request):
    """The generated ids say which reasoning item each call or message came with: rs_7 goes with fc_7_0 and msg_7."""
    items, waiting, reasoning = request["input"], set(), set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        turn = item.get("id", "_").split("_")[1]
        if item.get("type") == "reasoning":
            assert following.get("id", "_").split("_")[1] == turn, "reasoning without the item after it"
            reasoning.add(turn)
        elif item.get("type") == "function_call":
            assert turn in reasoning or not turn.endswith("r"), "a call without its reasoning"
            waiting.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            waiting.remove(item["call_id"])
    assert not waiting
    assert json.dumps(request).count('"prompt_cache_breakpoint"') <= 4


def check_gemini(request):
    calls, role = [], None
    for content in request["contents"]:
        assert content["parts"]
        replies = [part["function_response"] for part in content["parts"] if "function_response" in part]
        assert [reply["name"] for reply in replies] == calls, "as many responses as calls, in order"
        assert all(isinstance(reply["response"], dict) for reply in replies)
        parts = [part for part in content["parts"] if "function_call" in part]
        assert not parts or role == "user", "a call follows a user turn"
        assert not parts or parts[0]["thought_signature"] == "c2lnbmVk", "the first call keeps its signature"
        calls, role = [part["function_call"]["name"] for part in parts], content["role"]
    assert not calls


CHECKS = {"anthropic": check_anthropic, "chat": check_chat, "responses": check_responses, "gemini": check_gemini}
