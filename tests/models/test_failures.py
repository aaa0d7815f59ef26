"""Downloads, builds and damage. A process keeps what it has loaded, so most cases start their own."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from daypack.errors import InputError, UnavailableError
from daypack.models.embedder import load_embedder
from daypack.settings import DEFAULT_EMBEDDER

COMMIT = "a" * 40
EMBED_TWICE = """
import json, sys
from pathlib import Path
from daypack.errors import DaypackError
from daypack.models.embedder import load_embedder
for attempt in range(2):
    try:
        result = {"vector": load_embedder(sys.argv[1], Path(sys.argv[2])).embed(["hello"])[0].tolist()}
    except DaypackError as error:
        result = {"error": f"{type(error).__name__}: {error}"}
print(json.dumps({**result, "imported": sorted({"onnx", "huggingface_hub", "torch"} & set(sys.modules))}))
"""


@pytest.fixture
def hub(tiny_model):
    """A loopback model hub that holds `acme/tiny`."""
    files = {path.relative_to(tiny_model).as_posix(): path.read_bytes() for path in tiny_model.rglob("*.*")}
    digests = {name: hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest() for name, data in files.items()}
    tree = [{"type": "file", "path": name, "size": len(data), "oid": digests[name]} for name, data in files.items()]
    pages = {f"/acme/tiny/resolve/{COMMIT}/{name}": (data, digests[name]) for name, data in files.items()}
    pages["/api/models/acme/tiny/revision/main"] = json.dumps({"id": "acme/tiny", "sha": COMMIT}).encode(), ""
    pages[f"/api/models/acme/tiny/tree/{COMMIT}"] = json.dumps(tree).encode(), ""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            data, digest = pages.get(self.path.partition("?")[0], (b"", ""))
            self.send_response(server.failure or (200 if data else 404))
            for name, value in {"Content-Length": len(data), "ETag": digest, "X-Repo-Commit": COMMIT}.items():
                self.send_header(name, value)
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.failure = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def start(tmp_path, hub):
    def start(name="acme/tiny", port=hub.server_port, **settings):
        environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        environment |= {"HF_HOME": str(tmp_path / "hf"), "HF_ENDPOINT": f"http://127.0.0.1:{port}"} | settings
        command = [sys.executable, "-c", EMBED_TWICE, name, tmp_path]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    return start


def result_of(process):
    """Parsing all of stdout shows that nothing else was printed there."""
    output, errors = process.communicate()
    assert process.returncode == 0, errors.decode()
    return json.loads(output)


def test_two_processes_build_at_once_and_a_third_only_loads(start, hub):
    first, second = map(result_of, [start(), start()])
    hub.requests.clear()
    third = result_of(start())
    assert first["vector"] == second["vector"] == third["vector"]
    assert third["imported"] == [] and hub.requests == []


def test_a_half_downloaded_model_is_completed(start, hub, tmp_path):
    whole = result_of(start())["vector"]
    weights = next((tmp_path / "hf").rglob("model.safetensors"))
    for damage in (lambda: os.truncate(weights, 5000), lambda: weights.resolve().unlink()):
        shutil.rmtree(tmp_path / "models")
        damage()
        assert result_of(start()).get("vector") == whole


def test_a_downloaded_model_is_built_without_the_hub(start, hub, tmp_path):
    whole = result_of(start())["vector"]
    shutil.rmtree(tmp_path / "models")
    hub.requests.clear()
    assert result_of(start())["vector"] == whole and hub.requests == []


def test_offline_with_nothing_cached(start):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        error = result_of(start(DEFAULT_EMBEDDER, port=reserved.getsockname()[1]))["error"]
    assert error.startswith("UnavailableError: cannot download") and "connect once" in error and "\n" not in error


@pytest.mark.parametrize("setting", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_time_out_that_means_never(start, setting):
    assert "vector" in result_of(start(**{setting: str(10**10)}))


def test_a_failing_hub_is_asked_once(start, hub):
    hub.failure = 503
    assert result_of(start())["error"].startswith("UnavailableError")
    assert len(hub.requests) == 1


def test_a_model_that_the_hub_lacks(start):
    assert result_of(start("acme/typo"))["error"].startswith("InputError: unknown model 'acme/typo'")


@pytest.mark.parametrize("file", ["graph.onnx", "table.npy", "tokenizer.json", "manifest.json"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-99] + b"\x55" * 99])
def test_a_damaged_build_is_made_again(tiny_model, tmp_path, file, damage):
    whole = load_embedder(str(tiny_model), tmp_path / "first").embed(["hello"])
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    path = next((tmp_path / "second").rglob(file))
    intact = path.read_bytes()
    path.write_bytes(damage(intact))
    assert np.array_equal(load_embedder(str(tiny_model), tmp_path / "second").embed(["hello"]), whole)
    assert path.read_bytes() == intact


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_damaged_folder_is_one_clear_error(tiny_model, tmp_path, file):
    os.truncate(tiny_model / file, 50)
    with pytest.raises(InputError, match="get a fresh copy"):
        load_embedder(str(tiny_model), tmp_path)


def test_a_home_that_cannot_be_written(tiny_model, tmp_path):
    # Permissions would not stop root, but a file in the way does.
    (tmp_path / "models").touch()
    with pytest.raises(UnavailableError, match="set DAYPACK_HOME"):
        load_embedder(str(tiny_model), tmp_path)
