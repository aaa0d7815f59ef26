"""Stores of each kind. With DAYPACK_TEST_QDRANT_URL (and DAYPACK_TEST_QDRANT_KEY) a real server is one of them."""

import os
import secrets
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from store.server import Server

from daypack import Corpus
from daypack.settings import Settings
from daypack.store import open_store
from daypack.store.qdrant.mirror import FRESH_SECONDS

REAL = os.environ.get("DAYPACK_TEST_QDRANT_URL")
QDRANT = ["local", "loopback", *(["real"] if REAL else [])]


@pytest.fixture
def server():
    started = Server()
    yield started
    started.stop()


@pytest.fixture
def name():
    return f"test-{secrets.token_hex(4)}"


def _address(request, tmp_path, monkeypatch, name):
    if request.param == "real":
        monkeypatch.setenv("DAYPACK_STORE_KEY", os.environ.get("DAYPACK_TEST_QDRANT_KEY", ""))
        request.addfinalizer(lambda: _drop_all(name))
        return REAL
    if request.param == "loopback":
        return request.getfixturevalue("server").url
    return "embedded" if request.param == "embedded" else f"qdrant:{tmp_path / 'qdrant'}"


def _drop_all(name):
    from daypack.store.qdrant.connection import connect

    with closing(connect(REAL)) as connection, connection.client() as client:
        for collection in client.get_collections().collections:
            if collection.name.startswith(f"daypack-{name}"):
                client.delete_collection(collection.name)


@pytest.fixture(params=["embedded", *QDRANT])
def address(request, tmp_path, monkeypatch, name):
    return _address(request, tmp_path, monkeypatch, name)


@pytest.fixture(params=QDRANT[1:])
def qdrant(request, tmp_path, monkeypatch, name):
    """A server's address, which is also DAYPACK_STORE."""
    url = _address(request, tmp_path, monkeypatch, name)
    monkeypatch.setenv("DAYPACK_STORE", url)
    return url


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def connect(stack, name):
    """connect(address) opens the test's index as one more process would."""
    return lambda address, embedder="model": stack.enter_context(
        closing(open_store(Settings.load(store=address), name, embedder))
    )


@pytest.fixture
def machine(stack, name, tmp_path_factory, built_models):
    """machine(source) opens the test's corpus with a home of its own."""

    def open_corpus(source, **options):
        home = tmp_path_factory.mktemp("machine")
        (home / "models").symlink_to(built_models)
        return stack.enter_context(Corpus.open(source, **{"name": name, "home": home, **options}))

    return open_corpus


@pytest.fixture(autouse=True)
def settle(monkeypatch):
    """settle() lets as much time pass as another process's write may go unseen; settle(seconds), that much.

    For the store, time passes only then and while it sleeps, so what it has seen never depends on the machine's speed.
    """
    passed = []

    def let_pass(seconds=FRESH_SECONDS):
        # A little more, or rounding would decide.
        passed.append(seconds * 1.01)

    def sleep(seconds):
        let_pass(seconds)
        time.sleep(seconds)

    for module in ("mirror", "connection"):
        monkeypatch.setattr(f"daypack.store.qdrant.{module}.time", SimpleNamespace(monotonic=lambda: sum(passed)))
    monkeypatch.setattr("daypack.store.qdrant.writing.time", SimpleNamespace(monotonic=time.monotonic, sleep=sleep))
    # The stand-in shares this process, and may wait long for its turn.
    monkeypatch.setattr("daypack.store.qdrant.layout._HEAD_SECONDS", 60)
    return let_pass
