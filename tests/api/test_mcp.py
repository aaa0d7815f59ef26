"""The SDK's own client on both transports, and a bare pipe where the test must see every byte."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import httpx2
import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from serving import NO_REUSE

from daypack import Corpus, limits
from daypack.api.mcp.server import build_server, opted_in
from daypack.models.tokens import load_counter
from daypack.service.corpora import Corpora
from daypack.tools.registry import TOOLS

o200k, claude = load_counter("o200k_base").count, load_counter("claude").count
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@contextlib.contextmanager
def connect(server, **options):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:

        def call(tool, failing=False, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            [content] = result.content
            assert (result.is_error, result.structured_content) == (failing, None), content.text
            return content.text

        tools = portal.call(client.list_tools).tools
        yield SimpleNamespace(call=call, fail=partial(call, failing=True), tools=tools, about=client.instructions)


@pytest.fixture(scope="module")
def stdio(command, env):
    return lambda *sources, **extra: StdioServerParameters(
        command=command[0], args=[*command[1:], "mcp", *map(str, sources)], env=env(**extra)
    )


@pytest.fixture(scope="module", params=["stdio", "http", "http-legacy"])
def client(request, stdio, sample):
    target = stdio(sample) if request.param == "stdio" else request.getfixturevalue("server").url + "/mcp"
    with connect(target, mode="legacy" if "legacy" in request.param else "auto") as connected:
        yield connected


@pytest.fixture(scope="module")
def team(team_server):
    key = {"Authorization": "Bearer sesame"}
    http = httpx2.AsyncClient(headers=key, timeout=120, limits=httpx2.Limits(**NO_REUSE), trust_env=False)
    with connect(streamable_http_client(f"{team_server.url}/mcp", http_client=http)) as connected:
        yield connected


def listed(client):
    return [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in client.tools]


def following(text):
    return json.loads(text.rpartition("; next: ")[2])


def test_six_short_read_only_tools(client):
    assert [tool.name for tool in client.tools] == ["search", "pack", "list", "grep", "read", "outline"]
    assert all(tool.annotations.read_only_hint for tool in client.tools)
    assert o200k(json.dumps(listed(client))) < 1200
    for tool in client.tools:
        fields = set(TOOLS[tool.name].request.__struct_fields__)
        assert fields - {"tokenizer", "explain"} == set(tool.input_schema["properties"])


def test_every_tool_answers(client):
    assert "docs/refunds.md:" in client.call("search", query="refund working days", effort="fast")
    assert "five working days" in client.call("pack", query="when is a refund paid", effort="fast")
    assert "big.txt" in client.call("list")
    assert "Retrier > backoff" in client.call("grep", pattern=r"2\*\*", paths=["src"])
    assert "8\tMAX_DELAY = 60" in client.call("read", path="src/retry.py")
    assert "backoff 4-5" in client.call("outline", path="src/retry.py")


def test_a_failure_says_what_to_try(client):
    assert "budget" in client.fail("search", query="refund", budgte=100)
    assert "src/retry.py" in client.fail("read", path="src/retyr.py")
    assert "secret" in client.fail("read", path=".env")
    assert "operator" in client.fail("list", tokenizer="some/model")
    assert "NUL" in client.fail("grep", pattern="a\0")
    assert claude(client.fail("list", **{"x y" * 50_000: 1})) < limits.MCP_TOKENS
    with pytest.raises(MCPError, match="search"):
        client.call("serch")


@pytest.mark.parametrize("tokenizer", ["o200k_base", "claude"])
def test_no_result_passes_the_clients_cap(client, tokenizer):
    first = client.call("read", path="big.txt", budget=limits.BUDGET, tokenizer=tokenizer)
    assert 0.9 * limits.MCP_TOKENS < claude(first) <= limits.MCP_TOKENS
    assert following(first)["budget"] == limits.BUDGET
    assert following(first)["start_line"] == int(re.findall(r"^(\d+)\t", first, re.MULTILINE)[-1]) + 1


def test_several_corpora(team):
    assert "shop, wiki" in team.about
    assert all("corpus" in tool.input_schema["properties"] for tool in team.tools)
    assert o200k(json.dumps(listed(team), separators=(",", ":"))) < 1200
    assert team.call("grep", pattern="refund", mode="files", corpus=["wiki"]) == "wiki.md"
    both = team.call("search", query="refund", effort="fast")
    assert "wiki/wiki.md:" in both
    assert "shop/docs/refunds.md:" in both
    assert "shop, wiki" in team.fail("list", corpus="/")


@pytest.mark.parametrize("budget", [70, 150, 400])
def test_a_flood_pages_within_its_budget_and_its_corpus(team, budget):
    arguments, lines = {"pattern": "e", "paths": ["big.txt"], "corpus": ["shop"], "budget": budget}, []
    for _ in range(4):
        text = team.call("grep", **arguments)
        assert o200k(text) <= budget
        lines += map(int, re.findall(r"^(\d+):", text, re.MULTILINE))
        arguments = following(text)
        assert (arguments["corpus"], arguments["budget"]) == (["shop"], budget)
    assert lines == list(range(1, max(4, len(lines)) + 1))


def test_a_pack_is_capped_too_and_says_what_it_lacked(team):
    pack = partial(team.call, "pack", corpus="shop", query="entry ledger euros")
    assert claude(pack(effort="fast", budget=40_000)) <= limits.MCP_TOKENS
    assert "25,000" in pack(failing=True, mode="inline")
    for budget in (200, 4000):
        text = pack(budget=budget)
        assert o200k(text) <= budget
        assert "words" in text.partition("<source")[0]


def test_queries_of_every_kind_and_a_small_folder(make_corpus, tmp_path):
    texts = ["INC-0042", "3.11.7", "@acme/ui-kit", "C++", "a AND (b"]
    files = {f"exact/{n}.md": f"We met {text} today." for n, text in enumerate(texts)}
    files |= {f"many/{n}.md": f"acme kit 3 11 INC refund refund refund {n}" for n in range(110)}
    files["small/a.md"] = "Among a great many other things there is one refund."
    # An empty folder for a model, so that nothing is embedded in the background.
    corpus = make_corpus(files, embedder=str(tmp_path))
    with connect(build_server(Corpora({"c": lambda: corpus}))) as client:
        search = partial(client.call, "search", effort="fast", k=1)
        for n, text in enumerate(texts):
            assert f"exact/{n}.md:1" in search(query=text)
        search(query='"')
        assert "small/a.md:1" in search(query="refund", paths=["small"])
        assert re.search("No hits|Nothing matches|Weak", search(query="xqzv wrblk"))


def test_memory_is_a_seventh_tool_once_the_operator_turns_it_on(sample, monkeypatch):
    monkeypatch.setenv("DAYPACK_MEMORY", "project")
    with Corpus.open(sample) as corpus, connect(build_server(Corpora({"shop": corpus}), opted_in())) as client:
        assert [tool.annotations.read_only_hint for tool in client.tools] == [True] * 6 + [False]
        client.call("memory", command="create", path="/memories/a.md", file_text="use port 81")
        assert "use port 81" in client.call("memory", command="view", path="/memories/a.md")


def test_two_windows_on_one_folder_both_see_an_edit_at_once(stdio, make_folder):
    root = make_folder({"a.py": "def alpha():\n    return 1\n"})
    with connect(stdio(root)) as first, connect(stdio(root)) as second:
        for window in (first, second):
            assert "a.py:1-2" in window.call("search", query="alpha", effort="fast")
        (root / "a.py").write_text("\n\n\ndef gamma():\n    return 2\n")
        for window in (second, first):
            assert "a.py:4-5" in window.call("search", query="gamma", effort="fast")
            assert "4\tdef gamma():" in window.call("read", path="a.py:4-5")


def test_the_handshake_waits_for_no_clone_and_no_model(stdio, stalled_url, other):
    """Both hosts never answer, so whatever does answer did not wait for them."""
    hub = {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": stalled_url.address}
    with connect(stdio(stalled_url.url, f"wiki={other}", **hub)) as client:
        assert "slow, wiki" in client.about
        assert "wiki.md:" in client.call("search", query="refund", corpus="wiki")
        stalled_url.close()
        assert "cannot fetch" in client.fail("list", corpus="slow")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_url_with_a_ref(start_server, make_folder):
    root = make_folder({"a.txt": "released\n"})
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ("init -q", "add .", "commit -qm one", "tag v1", "rm -q a.txt", "commit -qm two"):
        subprocess.run([*git, *step.split()], check=True)
    with start_server(f"old={root.as_uri()}#v1") as server, connect(f"{server.url}/mcp") as client:
        assert "released" in client.call("read", path="a.txt", corpus="old")


def message(number, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"


HELLO = message(
    1, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "t", "version": "1"}
)
HELLO += '{"jsonrpc": "2.0", "method": "notifications/initialized"}\n'
SEARCH = message(2, "tools/call", name="search", arguments={"query": "refund", "effort": "fast"})

# Stands for a dependency that prints on import, from native code and from a child process.
NOISY = """
import os, subprocess, sys
from daypack.api.cli import main

def noise(event, arguments):
    if event == "import" and arguments[0] in ("tantivy", "splintr", "anyio"):
        print("banner", flush=True)
        os.write(1, b"native banner")
        subprocess.run(["sh", "-c", "echo child banner; cat"])

sys.addaudithook(noise)
sys.exit(main())
"""


@posix
def test_only_protocol_reaches_stdout(env, other):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", NOISY, "mcp", other], env=env(), text=True, **pipes) as process:
        process.stdin.write(HELLO + SEARCH)
        process.stdin.flush()
        answers = [json.loads(process.stdout.readline()) for _ in range(2)]
        rest, noise = process.communicate()
    assert "wiki.md" in answers[1]["result"]["content"][0]["text"]
    assert (rest, process.returncode) == ("", 0)
    assert "child banner" in noise


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@posix
@pytest.mark.parametrize("end", ["editor killed", "server terminated"])
def test_the_server_and_its_children_go_with_the_client(command, env, other, stalled_url, wait_until, end):
    """The test holds the pipe open, as another child of a killed editor would."""
    editor = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    line = [*editor, *command, "mcp", other, stalled_url.url]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env(), text=True) as process:
        process.stdin.write(HELLO)
        process.stdin.flush()
        assert "serverInfo" in process.stdout.readline()
        [server] = psutil.Process(process.pid).children()
        wait_until(lambda: len(server.children(recursive=True)) >= 3)
        family = [server, *server.children(recursive=True)]
        process.kill() if end == "editor killed" else server.send_signal(signal.SIGTERM)
        wait_until(lambda: not any(map(alive, family)))
