"""Real processes: the command, and servers on loopback."""

import os
import socket
import sys
from types import SimpleNamespace

import pytest
from serving import serving

COMMAND = [sys.executable, "-m", "daypack"]

FILES = {
    "src/retry.py": (
        'class Retrier:\n    """Calls again after a failure."""\n\n'
        "    def backoff(self, attempt):\n        return min(2**attempt, MAX_DELAY)\n\n\nMAX_DELAY = 60\n"
    ),
    "docs/refunds.md": "---\nstatus: final\nyear: 2024\n---\n# Refunds\n\nA refund is paid within five working days.\n",
    "docs/draft.md": "---\nstatus: draft\n---\n# Draft\n\nA refund may one day be instant.\n",
    "big.txt": "".join(f"entry {n} of the ledger holds {n * 7919 % 10007} euros\n" for n in range(1, 5001)),
    "logo.bin": b"\0\1\2" * 100,
    ".env": "DB_PASSWORD=hunter2\n",
}


def environment(home, **extra):
    """No model is on disk and none can be fetched, so nothing here spends time on inference."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("DAYPACK_", "HF_", "ANTHROPIC_", "NO_COLOR"))
    }
    offline = {"HF_HOME": str(home / "hub"), "HF_HUB_OFFLINE": "1"}
    return {**kept, **offline, "DAYPACK_HOME": str(home), "TERM": "xterm", **extra}


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    root = tmp_path_factory.mktemp("sample") / "shop"
    for path, content in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


@pytest.fixture(scope="session")
def other(tmp_path_factory):
    root = tmp_path_factory.mktemp("other")
    (root / "wiki.md").write_text("# Wiki\n\nAsk finance about a refund.\n")
    return root


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("shared-home")


@pytest.fixture(scope="session")
def env(shared_home):
    """env(NAME="value") is a child process's environment."""
    return lambda **extra: environment(shared_home, **extra)


@pytest.fixture(scope="session")
def command():
    return COMMAND


@pytest.fixture(scope="session")
def start_server(env, tmp_path_factory):
    """with start_server(*arguments, NAME="value") as client: an httpx client, with the server's `process` and `log`."""

    return lambda *arguments, **extra: serving(arguments, env(**extra), tmp_path_factory.mktemp("server") / "log")


@pytest.fixture(scope="session")
def server(start_server, sample, wait_until):
    with start_server(sample) as client:
        wait_until(lambda: client.get("/ready").is_success)
        yield client


@pytest.fixture(scope="session")
def team_server(start_server, sample, other, wait_until):
    """Two corpora, a key and a proxy's name."""
    settings = {"DAYPACK_API_KEY": "sesame", "DAYPACK_ALLOWED_HOSTS": "search.test, proxy.test:8443"}
    with start_server(sample, f"wiki={other}", **settings) as client:
        client.headers["Authorization"] = "Bearer sesame"
        wait_until(lambda: client.get("/ready").is_success)
        yield client


@pytest.fixture
def stalled_url():
    """A host on loopback that takes connections and never answers, until it is closed."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield SimpleNamespace(address=address, url=f"{address}/slow.git", close=listener.close)
