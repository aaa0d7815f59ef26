"""Conversations in each of the four request formats, grown a turn at a time."""

import copy
import json

from window.rules import CHECKS, sign

SHAPES = list(CHECKS)
MODELS = {
    "anthropic": "claude-opus-5-5",
    "chat": "gpt-5.6-sol",
    "responses": "gpt-6.1-sol",
    "gemini": "gemini-3.5-flash",
}
HISTORY = {"anthropic": "messages", "chat": "messages", "responses": "input", "gemini": "contents"}
TASK = "Find why the nightly export fails, and never touch the production database."
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


def filler(tokens, seed=0):
    """Text of about that many o200k tokens."""
    return "\n".join(f"entry {seed} of the log says nothing new here" for _ in range(tokens // 11 + 1))


class Summariser:
    """A model that keeps the goal and loses every detail."""

    def __init__(self, **fields):
        self.prompts, self.fields = [], fields

    def __call__(self, prompt, tokens):
        self.prompts.append(prompt)
        return json.dumps({"goal": "Mend the nightly export", **self.fields})


def opening(shape, system="You are careful.", tools=("read", "grep"), task=TASK, model=None):
    functions = [{"name": name, "description": f"The {name} tool."} for name in tools]
    body = {
        "anthropic": {
            "max_tokens": 200,
            "system": system,
            "tools": [{**function, "input_schema": SCHEMA} for function in functions],
            "messages": [],
        },
        "chat": {
            "max_completion_tokens": 200,
            "tools": [{"type": "function", "function": {**function, "parameters": SCHEMA}} for function in functions],
            "messages": [{"role": "system", "content": system}],
        },
        "responses": {
            "max_output_tokens": 200,
            "instructions": system,
            "tools": [{"type": "function", **f, "parameters": SCHEMA, "strict": False} for f in functions],
            "input": [],
        },
        "gemini": {
            "config": {
                "max_output_tokens": 200,
                "system_instruction": system,
                "tools": [{"function_declarations": [{**f, "parameters_json_schema": SCHEMA} for f in functions]}],
            },
            "contents": [],
        },
    }[shape]
    return grown(shape, {"model": model or MODELS[shape], **copy.deepcopy(body)}, [user(shape, task)])


def user(shape, text):
    return {"role": "user", "parts": [{"text": text}]} if shape == "gemini" else {"role": "user", "content": text}


def grown(shape, request, messages):
    return {**request, HISTORY[shape]: [*request[HISTORY[shape]], *messages]}


def turn(shape, sent, number, results, *, think=False, tool="read", path=None, says=None):
    """The model's reply to the request `sent`, and what follows: each of `results`, or with none a user message."""
    text = says or f"Step {number}."
    calls = [(f"call_{number}_{n}", {"path": path or f"file{number}"}, result) for n, result in enumerate(results)]
    after = [] if calls else [user(shape, f"Go on with part {number}.")]
    if shape == "anthropic":
        thinking = [{"type": "thinking", "thinking": "Let me look.", "signature": sign(sent)}] if think else []
        uses = [{"type": "tool_use", "id": key, "name": tool, "input": given} for key, given, _ in calls]
        answers = [{"type": "tool_result", "tool_use_id": key, "content": result} for key, _, result in calls]
        reply = {"role": "assistant", "content": [*thinking, {"type": "text", "text": text}, *uses]}
        return [reply, *(after or [{"role": "user", "content": answers}])]
    if shape == "chat":
        uses = [
            {"id": key, "type": "function", "function": {"name": tool, "arguments": json.dumps(given)}}
            for key, given, _ in calls
        ]
        reply = {"role": "assistant", "content": text} | ({"tool_calls": uses} if uses else {})
        return [reply, *({"role": "tool", "tool_call_id": key, "content": result} for key, _, result in calls), *after]
    if shape == "responses":
        name = f"{number}{'r' * think}"
        thinking = [{"type": "reasoning", "id": f"rs_{name}", "summary": [], "encrypted_content": "x" * 90}] * think
        content = [{"type": "output_text", "text": text, "annotations": []}]
        reply = {"type": "message", "id": f"msg_{name}", "role": "assistant", "status": "completed", "content": content}
        uses = [
            {
                "type": "function_call",
                "id": f"fc_{name}_{key}",
                "call_id": key,
                "name": tool,
                "arguments": json.dumps(a),
            }
            for key, a, _ in calls
        ]
        answers = [{"type": "function_call_output", "call_id": key, "output": result} for key, _, result in calls]
        return [*thinking, {**reply, "phase": "commentary"}, *uses, *answers, *after]
    uses = [{"function_call": {"name": tool, "args": given}} for _, given, _ in calls]
    uses[:1] = [{**first, "thought_signature": "c2lnbmVk"} for first in uses[:1]]
    answers = [{"function_response": {"name": tool, "response": {"output": result}}} for _, _, result in calls]
    reply = {"role": "model", "parts": [{"text": "Let me look.", "thought": True}] * think + [{"text": text}, *uses]}
    return [reply, *(after or [{"role": "user", "parts": answers}])]


def conversation(shape, turns=10, tokens=500, parallel=1, start=None, **options):
    """A run that nothing has managed."""
    request = start or opening(shape)
    first = len(request[HISTORY[shape]])
    for number in range(first, first + turns):
        results = [filler(tokens, number)] * parallel
        request = grown(shape, request, turn(shape, request, number, results, **options))
    return request


def run(shape, window, script, *, feed_back, start=None):
    """Yield each fitted request of a loop. Each entry of `script` is a turn's results and options."""
    request = start or opening(shape)
    for number, (results, options) in enumerate([*script, ([], {})]):
        before = copy.deepcopy(request)
        sent = window.fit(request)
        assert request == before, "the input was changed"
        CHECKS[shape](sent)
        yield sent
        request = grown(shape, sent if feed_back else request, turn(shape, sent, number, results, **options))
