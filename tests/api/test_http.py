import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daypack import Corpus, limits
from daypack.api.threads import THREADS
from daypack.tools.registry import TOOLS

CALLS = {
    "search": {"query": "refund", "effort": "fast", "explain": True},
    "pack": {"query": "how long does a refund take", "effort": "fast", "budget": 300},
    "list": {"path": "docs"},
    "grep": {"pattern": "e", "budget": 200},
    "read": {"path": "src/retry.py#Retrier.backoff"},
    "outline": {"path": "src/retry.py"},
}


def refused(response, *statuses):
    assert response.status_code in statuses, response.text
    line = response.json()["error"]
    assert "\n" not in line
    return line


@pytest.mark.parametrize("tool", TOOLS)
def test_a_route_gives_the_librarys_result_in_its_documented_schema(server, sample, shared_home, tool):
    result = server.post(f"/{tool}", json=CALLS[tool]).json()
    with Corpus.open(sample, home=shared_home) as corpus:
        assert result == json.loads(msgspec.json.encode(corpus.call(tool, CALLS[tool])))
    spec = server.get("/openapi.json").json()
    operation = spec["paths"][f"/{tool}"]["post"]
    for value, body in ((CALLS[tool], operation["requestBody"]), (result, operation["responses"]["200"])):
        schema = {**body["content"]["application/json"]["schema"], "components": spec["components"]}
        jsonschema.validate(value, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(dict.fromkeys(value, 0.5), schema)


def test_status_and_health(server):
    assert server.get("/health").json() == {"status": "ok"}
    status = server.get("/status").json()
    assert status["files"] == server.post("/status", json={"corpus": "shop"}).json()["files"] == 4
    assert "logo.bin" in [file["path"] for file in status["skipped"]]


def test_the_docs_page_has_every_argument_and_loads_nothing(server):
    page = server.get("/docs").text
    assert all(f"<code>{name}</code>" in page for tool in TOOLS.values() for name in tool.request.__struct_fields__)
    assert "<script" not in page
    assert "://" not in page


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/search", b"{"),
        ("/search", b"[]"),
        ("/search", b"\xff\xfe"),
        ("/search", b'{"query": "\xff"}'),
        ("/search", rb'{"query": "\ud800"}'),
        ("/search", rb'{"\ud800": 1}'),
        ("/search", b'{"query": ""}'),
        ("/search", b'{"qeury": "a"}'),
        ("/search", b'{"query": "a", "k": 1e999}'),
        ("/search", b'{"query": "a", "k": %s}' % (b"9" * 5000)),
        ("/search", b'{"query": "a", "where": {"a": {"between": 1}}}'),
        ("/search", b'{"query": "a", "where": {"a": %s1%s}}' % (b"[" * 200, b"]" * 200)),
        ("/search", b'{"query": "a", "where": %s}' % (b"[" * 100_000)),
        ("/search", b'{"query": "a", "corpus": 7}'),
        ("/search", b'{"query": "a", "corpus": []}'),
        ("/pack", b'{"query": "a long enough question", "budget": 1}'),
        ("/grep", b'{"pattern": "("}'),
        ("/read", rb'{"path": "a\u0000b"}'),
        ("/read", b'{"path": "%s"}' % (b"a" * 100_000)),
        ("/read", b'{"path": "../shop/.env"}'),
        ("/read", b'{"path": ".env"}'),
        ("/status", b'{"path": "a"}'),
        ("/nowhere", b"{}"),
        ("/health", b"{}"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_bad_input_is_a_4xx_with_one_line(server, path, body):
    assert len(refused(server.post(path, content=body), *range(400, 500))) < 3000


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.sampled_from(["docs", "*"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["status", "gte", ""]), inner),
    max_leaves=4,
)


@pytest.mark.parametrize("tool", TOOLS)
@given(data=st.data())
def test_no_argument_causes_a_5xx(server, tool, data):
    changed = {data.draw(st.sampled_from([*TOOLS[tool].request.__struct_fields__, "corpus"])): data.draw(VALUES)}
    response = server.post(f"/{tool}", content=json.dumps(CALLS[tool] | changed))
    assert response.status_code < 500, response.text


@pytest.mark.parametrize("path", ["/health", "/docs", "/openapi.json", "/status", "/search", "/mcp"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test"},
        {"Host": "localhost.rebound.test"},
        {"Host": "rebound.test@localhost"},
        {"Host": "["},
        {"Origin": "https://page.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_web_page_cannot_reach_any_route(server, path, headers):
    method = "POST" if path in ("/search", "/mcp") else "GET"
    refused(server.request(method, path, headers=headers), 403)


def test_its_own_page_and_a_named_proxy_can(server, team_server):
    assert server.get("/health", headers={"Origin": server.url}).is_success
    assert server.get("/health", headers={"Host": "[::1]:80"}).is_success
    assert team_server.get("/status", headers={"Host": "Search.test:80"}).is_success
    assert team_server.get("/status", headers={"Origin": "https://proxy.test:8443"}).is_success


@pytest.mark.parametrize("key", ["", "Bearer", "Bearer sesam", "Basic sesame", b"Bearer \xe9"])
def test_a_key_once_set_is_needed_on_loopback_too(team_server, key):
    for path in ("/list", "/status", "/mcp"):
        refused(team_server.post(path, json={}, headers={"Authorization": key}), 401)
    assert team_server.get("/health", headers={"Authorization": key}).is_success


def test_a_caller_chooses_one_corpus_or_spans_several(team_server):
    def found(**corpus):
        hits = team_server.post("/search", json={"query": "refund", "effort": "fast", **corpus}).json()["hits"]
        return {hit["path"] for hit in hits}

    assert found(corpus="wiki") == found(corpus=["wiki"]) == {"wiki.md"}
    assert found(corpus=["wiki", "shop"]) == found() == {"wiki/wiki.md", "shop/docs/refunds.md", "shop/docs/draft.md"}
    assert "finance" in team_server.post("/read", json={"path": "wiki/wiki.md"}).json()["text"]


def test_the_next_page_is_in_the_same_corpus(team_server):
    first = team_server.post("/read", json={"corpus": "shop", "path": "big.txt", "budget": 100}).json()
    assert team_server.post("/read", json=first["next"]).json()["start_line"] == first["end_line"] + 1


def test_a_caller_names_no_path_model_or_provider(server, other):
    assert "shop" in refused(server.post("/list", json={"corpus": str(other)}), 404)
    for tokenizer in (str(other / "wiki.md"), "some/model", "anthropic:model"):
        refused(server.post("/list", json={"tokenizer": tokenizer}), 403)
    assert server.post("/list", json={"tokenizer": "claude"}).is_success


def test_no_query_reaches_the_log(server):
    server.post("/search", json={"query": "confidential"})
    server.post("/search", json={"query": "confidential", "k": 0})
    server.get("/search?query=confidential")
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "search", "arguments": "confidential"},
    }
    for body in (call, {"confidential": 1}, {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": call}):
        server.post("/mcp", json=body, headers={"Accept": "application/json, text/event-stream"})
    assert "confidential" not in server.log.read_text()


def test_a_port_in_use_is_one_line(server, command, env, sample):
    port = str(server.base_url.port)
    done = subprocess.run([*command, "serve", sample, "--port", port], env=env(), capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"port {port} is in use" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_health_answers_while_every_worker_waits(start_server, stalled_url, wait_until):
    crowd = THREADS + limits.QUEUED_REQUESTS + 1
    with ThreadPoolExecutor(crowd) as pool, start_server(stalled_url.url) as server:
        calls = [pool.submit(server.post, "/list") for _ in range(crowd)]
        [turned_away] = wait_until(lambda: [call.result() for call in calls if call.done()])
        assert "queued" in refused(turned_away, 503)
        assert turned_away.headers["Retry-After"]
        assert server.get("/health").is_success
        assert sum(call.done() for call in calls) == 1
        stalled_url.close()
        assert all(call.result().status_code == 503 for call in calls)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 130
        assert "Traceback" not in server.log.read_text()
