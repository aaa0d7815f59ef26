import os
import signal
import time

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}"
# For the models that sentence-transformers fetches itself. A time-out of weeks overflows in the hub's client.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"
# A run in the background inherits an ignored SIGINT, and so would the children that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

SMALL_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever of our modules are imported, so that its examples would change with
# the order of the tests and with every edit. It has no setting for that.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def built_models(request):
    """Model graphs take seconds to build, so every test's home links to one folder of them."""
    return request.config.cache.mkdir("models")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, built_models):
    """An empty DAYPACK_HOME, and no setting from the developer's shell."""
    for name in [name for name in os.environ if name.startswith("DAYPACK_") and not name.startswith("DAYPACK_TEST_")]:
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    (folder / "models").symlink_to(built_models)
    monkeypatch.setenv("DAYPACK_HOME", str(folder))
    monkeypatch.setenv("DAYPACK_EMBEDDER", SMALL_EMBEDDER)
    return folder


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """On a busy machine, a line of progress would join the one line of an error."""
    monkeypatch.setattr("daypack.api.cli.progress._LOG_SECONDS", 3600)


@pytest.fixture(scope="session")
def wait_until():
    """wait_until(condition) gives its first true value. The deadline only ends a test that has already failed."""

    def wait(condition):
        deadline = time.monotonic() + 240
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return value

    return wait


@pytest.fixture
def make_folder(tmp_path_factory):
    """make_folder({"a.py": "text", "b.bin": b"bytes"}) writes those files into a new folder."""

    def make(files):
        root = tmp_path_factory.mktemp("corpus")
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return root

    return make


@pytest.fixture
def make_corpus(make_folder):
    """make_corpus({...}, **options) opens such a folder. The corpus's `root` is the folder."""
    from daypack import Corpus

    opened = []

    def make(files, **options):
        root = make_folder(files)
        opened.append(Corpus.open(root, **options))
        opened[-1].root = root
        return opened[-1]

    yield make
    for corpus in opened:
        corpus.close()
