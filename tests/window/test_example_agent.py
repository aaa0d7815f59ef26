import json
import re
import runpy
from pathlib import Path

from providers import serve_providers
from window.conversations import filler
from window.rules import check_anthropic, sign, thinking_in

from daypack.models.tokens import load_counter

AGENT = Path(__file__).parents[2] / "examples" / "agent.py"


def scripted_model(body):
    """The agent delegates. The sub-agent reads eight files, reads a cleared one back, and answers at length."""
    turn, text = len(body["messages"]) // 2, json.dumps(body["messages"])
    if any(tool["name"] == "explore" for tool in body["tools"]):
        return "It is teal." if turn else ("explore", {"question": "Which colour is the lease?"})
    if turn < 8:
        return "read", {"path": f"source/{turn}.txt"}
    if turn == 8:
        assert "teal" not in text
        return "read", {"path": re.search(r"archive/cleared/\w+\.txt", text)[0]}
    return f"{filler(3_000)}\n{re.search(r'The lease is [a-z]+', text)[0]}\n{filler(3_000)}"


def test_the_agent_delegates_clears_and_reads_back(monkeypatch, make_folder, capsys):
    folder = make_folder({f"{n}.txt": filler(600, n) + "\nThe lease is teal." * (n == 0) for n in range(8)})
    with serve_providers(monkeypatch) as server:
        checked = server.answer

        def answer(request):
            message, step = checked(request), scripted_model(request.body)
            check_anthropic(request.body)
            thinking = {"type": "thinking", "thinking": "Hm.", "signature": sign(request.body)}
            if isinstance(step, str):
                return {**message, "content": [thinking, {"type": "text", "text": step}]}
            call = {"type": "tool_use", "id": f"toolu_{len(server.requests)}", "name": step[0], "input": step[1]}
            return {**message, "content": [thinking, call], "stop_reason": "tool_use"}

        server.answer = answer
        runpy.run_path(str(AGENT))["main"]([str(folder), "What colour is it?", "--trigger", "7000"])
    assert capsys.readouterr().out == "It is teal.\n"
    assert len(server.requests[1].body["messages"]) == 1
    last = server.requests[-1].body["messages"]
    handed_back = last[-1]["content"][0]["content"]
    assert len(last) == 3 and thinking_in(last)
    assert "The lease is teal" in handed_back and load_counter("claude").count(handed_back) <= 2_000
