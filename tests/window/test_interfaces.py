"""`daypack window` and /window give what the library gives."""

import json
import os
import sys

import anyio
import msgspec
import pytest
from fastapi.testclient import TestClient
from mcp import Client, StdioServerParameters
from providers import serve_providers
from window.conversations import SCHEMA, conversation, opening
from window.rules import check_anthropic

from daypack.api.cli import main
from daypack.api.http.app import build_app
from daypack.api.http.guard import Access
from daypack.service.corpora import Corpora
from daypack.window import Memory, Window, measure

REQUEST = conversation("anthropic", 8, 300, think=True)
DATED = [opening("chat", f"Today is 2027-01-0{day}.") for day in (4, 5)]
USAGE = [{"input_tokens": 100, "cache_read_input_tokens": 0}, {"input_tokens": 10, "cache_read_input_tokens": 90}]
TOOLS = [{"name": name, "description": f"Does {name}.", "input_schema": SCHEMA} for name in ("refund", "ship")]
SKILL = {"forms/SKILL.md": "---\nname: forms\ndescription: Fill in forms\n---\nSteps"}
CREATE = {"command": "create", "path": "/memories/a.md", "file_text": "teal"}


@pytest.fixture
def window(tmp_path, capsys):
    """window("measure", {...}, "--json") runs the command. What is not a string is saved to a file first."""

    def run(*arguments, status=0):
        words = []
        for number, argument in enumerate(arguments):
            if not isinstance(argument, str):
                data = argument if isinstance(argument, bytes) else json.dumps(argument).encode()
                (argument := tmp_path / f"{number}.json").write_bytes(data)
            words.append(str(argument))
        assert main(["window", *words]) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def serve(make_corpus):
    def start():
        client = TestClient(build_app(Corpora({"a": make_corpus({"a.md": "a"})}), Access()), "http://127.0.0.1")
        return lambda name, **body: client.post(f"/window/{name}", json=body)

    return start


def test_the_command_measures_and_explains(window):
    table = window("measure", REQUEST, "--window", "10000").out
    assert "estimate" in table and "█" in table and "room left" in table and "messages[2].content[0]  read" in table
    assert "█" * 25 in window("measure", REQUEST).out and not window("usage", b"", status=1).out
    assert json.loads(window("measure", REQUEST, "--json").out) == msgspec.to_builtins(measure(REQUEST))
    assert "timestamp" in window("diff", *DATED).out and "No difference" in window("diff", REQUEST, REQUEST).out
    for log in ("\n".join(map(json.dumps, USAGE)), json.dumps(USAGE, indent=2)):
        assert "90.0%" in window("usage", log.encode()).out


def test_the_command_prints_the_new_request_and_reports_on_standard_error(window, tmp_path):
    printed = window("clear", REQUEST, "--trigger", "0", "--keep", "2", "--archive", str(tmp_path / "kept"))
    check_anthropic(json.loads(printed.out))
    assert "results cleared: 6; thinking blocks removed: 8" in printed.err
    assert len(list((tmp_path / "kept/cleared").iterdir())) == 6
    assert json.loads(window("fit", REQUEST, "--ttl", "1h").out) == Window(ttl="1h").fit(REQUEST)
    built = window("build", {"settings": {"model": "m"}, "question": "Why?"}, "--shape", "gemini").out
    assert json.loads(built)["contents"] == [{"role": "user", "parts": [{"text": "Why?"}]}]


def test_the_commands_other_actions(window, make_folder):
    assert json.loads(window("trim", list(range(999)), "--budget", "30").out)[-1].endswith("of 999 items")
    assert json.loads(window("tools", TOOLS, "a refund", "--effort", "fast").out) == TOOLS[:1]
    assert window("skills", str(make_folder(SKILL)), "forms").out == "Steps\n"
    assert "clear_tool_uses_20250919" in window("settings").out
    window("memory", CREATE, "--scope", "alice")
    assert "teal" in window("memory", {"command": "view", "path": "/memories/a.md"}, "--scope", "alice").out
    window("memory", {"command": "view", "path": "/memories/a.md"}, "--scope", "bob", status=2)


@pytest.mark.parametrize(
    "arguments",
    [
        ("measure", b"{"),
        ("measure", "no-such-file"),
        ("clear", [1]),
        ("fit", REQUEST, "--keep", "-1"),
        ("compact", REQUEST),
        ("tools", TOOLS, "refund", "-k", "0"),
        ("trim", bytes(100)),
    ],
)
def test_the_command_refuses_in_one_line(window, arguments):
    printed = window(*arguments, status=2)
    assert not printed.out and printed.err.count("\n") == 1 and "internal" not in printed.err


def test_http_gives_the_librarys_results(serve):
    post = serve()
    assert post("measure", request=REQUEST).json() == msgspec.to_builtins(measure(REQUEST))
    assert post("usage", records=USAGE).json()["hit_rate"] == 0.45
    assert post("diff", first=DATED[0], second=DATED[1]).json()["cause"] == "timestamp"
    assert post("trim", output=list(range(999)), budget=30).json()["form"] == "json"
    assert post("fit", request=REQUEST, trigger=0).json()["request"] == Window(trigger=0).fit(REQUEST)
    assert post("clear", request=REQUEST, trigger=0, keep=1).json()["report"]["cleared"] == 7
    assert post("build", layers={"shape": "chat", "question": "Why?"}).json()["request"]["messages"]
    assert post("build", layers={"shape": "chat", "questoin": "Why?"}).status_code == 400
    assert post("settings", shape="responses").json()["context_management"][0]["type"] == "compaction"
    assert post("tools", tools=TOOLS, query="a refund", effort="fast").json() == TOOLS[:1]


def test_a_remote_caller_names_no_folder_model_or_provider(serve, tmp_path):
    post = serve()
    for named in ({"archive": str(tmp_path / "x")}, {"summariser": "openai:m"}, {"tokenizer": "a/b"}):
        assert post("fit", request=REQUEST, **named).status_code == 400
    assert post("measure", request=REQUEST, tokenizer="a/b").status_code == 400
    assert post("trim", output="x", tokenizer="a/b").status_code == 400
    assert post("compact", request=REQUEST).status_code == 400
    assert post("memory", **CREATE).status_code == post("skills").status_code == 403


def test_http_uses_what_the_operator_configured(serve, monkeypatch, tmp_path, make_folder):
    chosen = {"SUMMARISER": "openai:m", "ARCHIVE": tmp_path, "MEMORY": "team", "SKILLS": make_folder(SKILL)}
    for name, value in chosen.items():
        monkeypatch.setenv(f"DAYPACK_{name}", str(value))
    with serve_providers(monkeypatch, reply=lambda body: '{"goal": "Mend it"}') as provider:
        post = serve()
        first, again = (post("compact", request=REQUEST).json()["request"] for _ in range(2))
    assert first == again and "Goal: Mend it" in json.dumps(first) and len(provider.requests) == 1
    assert list((tmp_path / "compacted").iterdir())
    assert post("memory", **CREATE).status_code == 200 and "forms" in post("skills").json()["text"]


def test_the_memory_flag_adds_the_tool_to_the_mcp_server(make_folder):
    arguments = ["-m", "daypack", "mcp", "--memory", "team", str(make_folder({}))]

    async def write_a_note():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ})) as client:
            return await client.call_tool("memory", CREATE)

    assert not anyio.run(write_a_note).is_error
    assert "teal" in Memory("team").view("/memories/a.md")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_reads_any_unicode_and_half_an_emoji(window, encoding, tmp_path, monkeypatch):
    def saved(value):
        return f"{json.dumps(value)}\r\n".encode(encoding)

    (facts := tmp_path / "facts.toml").write_bytes('[[model]]\r\nnames = ["m"]\r\nwindow = 9_000'.encode(encoding))
    monkeypatch.setenv("DAYPACK_MODEL_FACTS", str(facts))
    request = saved({"model": "m", "input": "cut \ud83d, whole \U0001f600, quoted \\ud83d"})
    assert "window of 9,000" in window("measure", request).out
    [message] = json.loads(window("clear", request).out)["input"]
    assert message["content"] == "cut \ufffd, whole \U0001f600, quoted \\ud83d"
    assert "90.0%" in window("usage", saved([*USAGE, {"input_tokens": 1, "text": "\ud83d"}])).out
    assert json.loads(window("tools", saved(TOOLS), "a refund", "--effort", "fast").out) == TOOLS[:1]
