import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import pytest

from daypack import Corpus
from daypack.api.schemas import anthropic_tools, openai_chat_tools, openai_responses_tools, run_call
from daypack.errors import InputError


@pytest.fixture(scope="module")
def corpus(sample, shared_home):
    with Corpus.open(sample, home=shared_home) as opened:
        yield opened


def test_the_three_shapes_hold_the_same_valid_schemas():
    for ours, chat, responses in zip(anthropic_tools(), openai_chat_tools(), openai_responses_tools(), strict=True):
        jsonschema.Draft202012Validator.check_schema(ours["input_schema"])
        function = {"name": ours["name"], "description": ours["description"], "parameters": ours["input_schema"]}
        assert chat == {"type": "function", "function": function}
        assert responses == {"type": "function", "strict": False, **function}


def test_a_caller_may_change_what_it_is_given():
    anthropic_tools()[0]["input_schema"].clear()
    assert anthropic_tools()[0]["input_schema"]


def test_a_result_has_its_calls_shape(corpus):
    arguments = {"path": "src/retry.py:8"}
    text, encoded = corpus.show("read", arguments)[1], json.dumps(arguments)
    block = run_call(corpus, {"type": "tool_use", "id": "a", "name": "read", "input": arguments})
    chat = run_call(corpus, {"type": "function", "id": "b", "function": {"name": "read", "arguments": encoded}})
    item = run_call(corpus, {"type": "function_call", "id": "x", "call_id": "c", "name": "read", "arguments": encoded})
    assert block == {"type": "tool_result", "tool_use_id": "a", "content": text, "is_error": False}
    assert chat == {"role": "tool", "tool_call_id": "b", "content": text}
    assert item == {"type": "function_call_output", "call_id": "c", "output": text}
    with pytest.raises(InputError):
        run_call(corpus, {"type": "text", "text": "hello"})


@pytest.mark.parametrize(
    ("name", "arguments", "says"),
    [
        ("raed", "{}", "read"),
        ("read", '{"path": ', "JSON"),
        ("read", "[]", "JSON"),
        ("read", '{"file": "a"}', "path"),
        ("list", '{"tokenizer": "anthropic:model"}', "operator"),
    ],
)
def test_a_models_mistake_comes_back_as_a_result(corpus, name, arguments, says):
    output = run_call(corpus, {"type": "function_call", "call_id": "c", "name": name, "arguments": arguments})["output"]
    assert output.startswith("Error: ")
    assert says in output


class Messages(BaseHTTPRequestHandler):
    """Asks for one grep, then repeats its result. It refuses a result that does not answer the call before it."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        block = {"type": "tool_use", "id": "toolu_1", "name": "grep", "input": {"pattern": "MAX_DELAY ="}}
        valid = all(tool.keys() == {"name", "description", "input_schema"} for tool in request["tools"])
        if len(request["messages"]) > 1:
            [call], [result] = (turn["content"] for turn in request["messages"][1:])
            valid &= (result["type"], result["tool_use_id"]) == ("tool_result", call["id"])
            block = {"type": "text", "text": result["content"]}
        self.send_response(200 if valid else 400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"type": "message", "role": "assistant", "content": [block]}).encode())


@pytest.mark.skipif(not find_spec("anthropic"), reason="needs the llm extra")
def test_the_example_runs(env, sample):

    with HTTPServer(("127.0.0.1", 0), Messages) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        settings = env(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{api.server_port}", ANTHROPIC_API_KEY="test")
        example = Path(__file__).parents[2] / "examples/tool_loop.py"
        done = subprocess.run([sys.executable, example, "m", sample, "?"], env=settings, capture_output=True, text=True)
        api.shutdown()
    assert "8:MAX_DELAY = 60" in done.stdout, done.stderr
