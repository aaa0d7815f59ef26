"""Real servers on loopback. Two replicas on one DAYPACK_HOME are shared by most tests."""

import contextlib
import os
import secrets

import pytest
from serving import serving

from daypack.service.keys import Keys

OPERATOR = "operators-own-key"


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """with start(home, *arguments, NAME="value") as client. No model can be had, unless the settings say so."""

    @contextlib.contextmanager
    def serve(home, *arguments, **settings):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("DAYPACK_")}
        nothing = str(tmp_path_factory.mktemp("no-model"))
        ours = {"DAYPACK_HOME": str(home), "DAYPACK_EMBEDDER": nothing, "DAYPACK_RERANKER": nothing}
        with serving(arguments, kept | ours | settings, tmp_path_factory.mktemp("server") / "log") as client:
            if key := settings.get("DAYPACK_API_KEY"):
                client.headers["Authorization"] = f"Bearer {key}"
            client.home = home
            yield client

    return serve


@pytest.fixture(scope="session")
def volume(tmp_path_factory):
    return tmp_path_factory.mktemp("volume")


@pytest.fixture(scope="session")
def server(start, volume, tmp_path_factory):
    """It also serves a folder, as `folder`."""
    folder = tmp_path_factory.mktemp("served")
    (folder / "note.md").write_text("# Note\n\nThe operator serves this from disk.\n")
    with start(volume, f"folder={folder}", DAYPACK_API_KEY=OPERATOR, DAYPACK_MEMORY="notes") as client:
        yield client


@pytest.fixture(scope="session")
def replica(start, volume):
    with start(volume, DAYPACK_API_KEY=OPERATOR) as client:
        yield client


class Remote:
    """One corpus on one server, through one key."""

    def __init__(self, client, name, key=None):
        self.client, self.name, self.url = client, name, f"/corpora/{name}"
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def on(self, client=None, key=None):
        return Remote(client or self.client, self.name, key)

    def send(self, method, route="", **options):
        return self.client.request(method, self.url + route, headers=self.headers, **options)

    def post(self, *documents):
        return self.send("POST", "/documents", json={"documents": documents})

    def put(self, texts, **metadata):
        done = self.post(*({"path": path, "text": text, "metadata": metadata} for path, text in texts.items()))
        assert done.is_success and not done.json()["rejected"], done.text

    def call(self, tool, **arguments):
        effort = {"effort": "fast"} if tool in ("search", "pack") else {}
        return self.client.post(f"/{tool}", json={"corpus": self.name, **effort, **arguments}, headers=self.headers)

    def found(self, query, **arguments):
        answer = self.call("search", query=query, **arguments)
        assert answer.is_success, answer.text
        return {hit["path"] for hit in answer.json()["hits"]}


@pytest.fixture(scope="session")
def create():
    """create(client) makes an empty corpus."""

    def make(client, name=None):
        corpus = Remote(client, name or f"c{secrets.token_hex(4)}")
        assert corpus.send("PUT").is_success
        return corpus

    return make


@pytest.fixture
def corpus(server, create):
    yield (made := create(server))
    made.send("DELETE")


@pytest.fixture(scope="session")
def make_key(volume):
    return lambda **rights: Keys(volume).create(f"k{secrets.token_hex(4)}", **rights)


@pytest.fixture(scope="session")
def holders():
    """holders(home, marker): the files under `home` that hold those bytes."""

    def search(home, marker):
        marker, found = marker.encode() if isinstance(marker, str) else marker, []
        for folder, _, names in os.walk(home):
            for name in names:
                with contextlib.suppress(FileNotFoundError), open(os.path.join(folder, name), "rb") as file:
                    if marker in file.read():
                        found.append(os.path.relpath(file.name, home))
        return found

    return search
