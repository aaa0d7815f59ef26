import http.client
import json
import os
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from daypack import limits
from daypack.api.cli import main

PUBLIC = {"audience": "public"}
OPEN = {"guide.md": "# Guide\n\nA refund takes five days.\n", "docs/faq.md": "# Questions\n\nRefunds are free.\n"}
HIDDEN = {"docs/salaries.md": "# Salaries\n\nA refund for the chief.\n", "vault/a#b.md": "# Refund\n\nchief\n"}


@pytest.fixture(scope="module")
def pair(server, create, make_key):
    """Two corpora through a key limited to public documents. They differ only in that one has hidden ones too."""
    mixed, plain = create(server, "mixed"), create(server, "plain")
    mixed.put(HIDDEN, audience="staff", payroll=1)
    for corpus in (mixed, plain):
        corpus.put(OPEN, **PUBLIC)
    return [each.on(key=make_key(write=True, corpora=[each.name], where=PUBLIC)) for each in (mixed, plain)]


def mcp(remote, method, **params):
    headers = {**remote.headers, "Accept": "application/json, text/event-stream"}
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return remote.client.post("/mcp", json=body, headers=headers)


def told(response):
    """All that a caller learns, but for scores, which use the whole corpus's statistics."""
    return response.status_code, json.loads(response.text, object_hook=lambda found: found | {"score": 0})


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("search", {"query": "chief"}),
        ("search", {"query": "takes five days"}),
        ("search", {"query": "refund", "where": {"audience": "staff"}}),
        ("search", {"query": "refund", "where": {"payroll": 1}}),
        ("search", {"like": "docs/salaries.md:1"}),
        ("pack", {"query": "refund"}),
        ("pack", {"query": "chief", "mode": "retrieve"}),
        ("list", {"detailed": True}),
        ("list", {"path": "vault"}),
        ("list", {"path": "docs/salaries.md"}),
        ("grep", {"pattern": "(?i)refund"}),
        ("grep", {"pattern": "chief", "paths": "vault"}),
        ("read", {"path": "docs/salaries.md"}),
        ("read", {"path": "docs/salarie.md"}),
        ("read", {"path": "docs/salaries.md#Salaries"}),
        ("read", {"path": "vault/a#b.md"}),
        ("outline", {}),
        ("outline", {"path": "docs/salaries.md"}),
        ("status", {}),
    ],
    ids=str,
)
def test_hidden_documents_change_no_answer(pair, tool, arguments):
    mixed, plain = (told(corpus.call(tool, **arguments)) for corpus in pair)
    assert mixed == plain and mixed[0] < 500
    if tool != "status":
        arguments = arguments | ({"effort": "fast"} if tool in ("search", "pack") else {})
        mixed, plain = (mcp(corpus, "tools/call", name=tool, arguments=arguments).json() for corpus in pair)
        assert mixed == plain and mixed["result"]


def test_the_document_routes_obey_the_filter(pair):
    for method in ("GET", "DELETE"):
        mixed, plain = (told(corpus.send(method, "/documents/docs/salaries.md")) for corpus in pair)
        assert mixed == plain and mixed[0] == 404
    limited, whole = pair[0], pair[0].on()
    assert [each["path"] for each in limited.send("GET", "/documents").json()["documents"]] == sorted(OPEN)
    assert limited.send("POST", "/delete", json={"paths": list(HIDDEN)}).json()["deleted"] == []
    done = limited.post(
        {"path": "docs/salaries.md", "text": "overwritten", "metadata": PUBLIC},
        {"path": "guide.md", "text": "made private", "metadata": {"audience": "staff"}},
        {"path": "own.md", "text": "---\naudience: public\n---\nmine"},
    ).json()
    assert [each["path"] for each in done["stored"]] == ["own.md"]
    assert len({each["reason"] for each in done["rejected"]}) == 1
    assert limited.send("DELETE", "/documents/own.md").is_success
    assert {path: whole.send("GET", f"/documents/{path}").text for path in OPEN} == OPEN
    assert whole.found("chief") == set(HIDDEN)
    for method, route in (("DELETE", ""), ("PUT", ""), ("POST", "/reindex"), ("GET", "/reindex")):
        assert limited.send(method, route).status_code == 403


def test_a_document_made_private_is_hidden_at_once_on_another_replica(corpus, replica, make_key):
    reader = corpus.on(replica, make_key(where=PUBLIC))
    corpus.put({"a.md": "news"}, **PUBLIC)
    assert reader.send("GET", "/documents/a.md").text == "news"
    corpus.put({"a.md": "news"}, audience="staff")
    assert reader.send("GET", "/documents/a.md").status_code == reader.call("read", path="a.md").status_code == 404


def test_other_corpora_do_not_exist_for_a_key(pair, server, make_key):
    own = pair[1].on(key=make_key(write=True, corpora=["plain"]))
    routes = ["GET /documents", "GET /documents/guide.md", "DELETE", "PUT", "POST /reindex", "POST /delete"]
    for method, *route in map(str.split, routes):
        there, absent = (
            server.request(method, f"/corpora/{name}{''.join(route)}", headers=own.headers)
            for name in ("mixed", "nixed")
        )
        assert (there.status_code, there.text.replace("mixed", "nixed")) == (absent.status_code, absent.text)
        assert there.status_code in (403, 404)
    assert own.call("list", corpus=["plain", "mixed"]).json() == {
        "error": "no corpus is named 'mixed'; choose from plain"
    }
    assert own.found("refund", corpus=None) == set(OPEN)
    assert server.get("/corpora", headers=own.headers).json()["corpora"] == [{"name": "plain", "uploaded": True}]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    assert "read: plain." in mcp(own, "initialize", **hello).json()["result"]["instructions"]
    assert "mixed" in mcp(own.on(), "initialize", **hello).text


def test_a_span_obeys_the_filter(pair, make_key):
    both = pair[0].on(key=make_key(corpora=["mixed", "plain"], where=PUBLIC))
    assert both.found("refund", corpus=None) == {f"{name}/{path}" for name in ("mixed", "plain") for path in OPEN}
    assert both.call("read", corpus=None, path="mixed/docs/salaries.md").status_code == 404


def test_a_read_key_changes_nothing(pair, server, make_key):
    reader = pair[1].on(key=make_key())
    for request in (
        "PUT",
        "DELETE",
        "POST /documents",
        "PUT /documents/a",
        "DELETE /documents/guide.md",
        "POST /delete",
    ):
        assert reader.send(*request.split()).status_code == 403
    assert reader.send("POST", "/reindex").status_code == 403
    assert server.post("/window/trim", json={"output": "text"}, headers=reader.headers).is_success
    assert server.post("/window/fit", json={}, headers=reader.headers).status_code == 403


def test_what_all_callers_share_needs_an_unlimited_key(pair, server):
    view = {"command": "view", "path": "/memories"}
    for remote, allowed in ((pair[0], False), (pair[0].on(), True)):
        assert server.get("/metrics", headers=remote.headers).is_success == allowed
        assert server.post("/window/memory", json=view, headers=remote.headers).is_success == allowed
        assert ('"memory"' in mcp(remote, "tools/list").text) == allowed


def test_no_route_but_the_probes_answers_without_a_key(server):
    routes = server.get("/openapi.json").json()["paths"] | {"/mcp": ["post"], "/docs": ["get"]}
    answers = {
        path: server.request(method, path, headers={"Authorization": "Bearer dpk_wrong"}).status_code
        for path, methods in routes.items()
        for method in methods
    }
    assert {path for path, status in answers.items() if status != 401} == {"/health", "/ready"}


def test_the_command_closes_a_running_server_and_nothing_opens_it_again(start, home, holders):
    def keys(*arguments):
        return subprocess.run([sys.executable, "-m", "daypack", "keys", *arguments], capture_output=True, text=True)

    with start(home) as server:
        assert server.get("/corpora").is_success
        key = keys("create", "site", "--corpus", "docs", "--where", json.dumps(PUBLIC)).stdout.strip()
        assert server.get("/corpora").status_code == 401
        server.headers["Authorization"] = f"Bearer {key}"
        assert server.get("/corpora").json() == {"corpora": [], "write": False}
        assert not holders(home, key[4:])
        assert keys("list").stdout.split()[2:] == ["read", "docs", "where", '{"audience":"public"}']
        assert keys("create", "site").returncode == keys("create", "b", "--where", '{"a": {"x": 1}}').returncode == 2
        assert keys("revoke", "site").returncode == 0
        assert server.get("/corpora").status_code == 401
        (home / "keys.json").write_text("{")
        assert server.get("/corpora").status_code == server.get("/ready").status_code == 503
        (home / "keys.json").unlink()
        assert server.get("/corpora").status_code == 401


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--where", '{"audience": "public"}', "--where", '{"team": "shop"}'], "one JSON object"),
        (["--corpus", "handbook,wiki"], "repeat --corpus"),
        (["--corpus", ""], "repeat --corpus"),
    ],
)
def test_a_key_that_would_not_be_the_one_meant_is_not_made(home, capsys, options, remedy):
    assert main(["keys", "create", "site", *options]) == 2
    assert remedy in capsys.readouterr().err and not (home / "keys.json").exists()


def begin(server, route, size, **headers):
    """A request whose body is still to come."""
    connection = http.client.HTTPConnection(server.base_url.host, server.base_url.port)
    connection.request("POST", route, headers={**server.headers, "Content-Length": str(size)} | headers)
    return connection


def gauge(server, name):
    families = text_string_to_metric_families(server.get("/metrics").text)
    return next(family.samples[0].value for family in families if family.name == name)


def test_one_busy_key_gets_429_and_others_are_served(server, make_key, wait_until):
    busy = {"authorization": f"Bearer {make_key()}"}
    waiting = [begin(server, "/list", 2, **busy) for _ in range(limits.REQUESTS_A_KEY)]
    wait_until(lambda: gauge(server, "daypack_requests_in_flight") > limits.REQUESTS_A_KEY)
    turned_away = server.get("/corpora", headers=busy)
    assert (turned_away.status_code, turned_away.headers["Retry-After"]) == (429, "1")
    assert server.get("/corpora", headers={"Authorization": f"Bearer {make_key()}"}).is_success
    for connection in waiting:
        connection.close()
    wait_until(lambda: server.get("/corpora", headers=busy).is_success)


def test_large_bodies_wait_their_turn_and_queries_do_not(server, corpus, wait_until):
    waiting = [begin(server, f"{corpus.url}/documents", limits.BODY_BYTES // 4) for _ in range(4)]
    wait_until(lambda: gauge(server, "daypack_request_body_bytes") == limits.BODY_BYTES)
    waiting.append(begin(server, f"{corpus.url}/documents", limits.BODY_BYTES // 4))
    turned_away = waiting[-1].getresponse()
    assert (turned_away.status, turned_away.headers["Retry-After"]) == (503, "1")
    assert corpus.call("list").is_success
    for connection in waiting:
        connection.close()
    wait_until(lambda: gauge(server, "daypack_request_body_bytes") == 0)


def test_the_log_and_the_metrics_hold_no_text(server, create, wait_until):
    corpus = create(server, "confidential")
    corpus.send("PUT", "/documents/confidential.md", content=b"confidential", params={"metadata": '{"confidential":1}'})
    corpus.call("search", query="confidential")
    corpus.send("POST", "/documents", content=b"confidential", params={"confidential": 1})
    server.get("/confidential")
    wait_until(lambda: '"route":"other","status":404' in server.log.read_text())
    metrics = server.get("/metrics").text
    assert "confidential" not in server.log.read_text() + metrics
    assert 'daypack_requests_total{method="PUT",route="/corpora/{name}/documents/{path}",status="200"}' in metrics
    lines = [json.loads(line) for line in server.log.read_text().splitlines()[1:]]
    assert {"time", "level", "event", "method", "route", "status", "ms", "key"} == lines[-1].keys()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_shutdown_lets_an_upload_finish(start, home, make_folder, create, wait_until):
    with start(home, make_folder({"a.md": "text"})) as server:
        wait_until(lambda: server.get("/ready").is_success)
        body = b'{"path": "late.md", "text": "just in time"}'
        upload = begin(server, f"{create(server).url}/documents", len(body))
        wait_until(lambda: gauge(server, "daypack_request_body_bytes"))
        server.process.terminate()
        upload.send(body)
        assert json.load(upload.getresponse())["stored"][0]["path"] == "late.md"
        upload.close()
        server.process.wait()
        assert json.loads(server.log.read_text().splitlines()[-1])["event"] == "stopped"
