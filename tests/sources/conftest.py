import os
import subprocess

import pytest

from daypack.indexers.sources import open_source
from daypack.indexers.sources.source import Policy


@pytest.fixture(autouse=True)
def user(tmp_path_factory, monkeypatch):
    """A home folder of its own, so that the developer's git settings change nothing."""
    folder = tmp_path_factory.mktemp("user")
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "XDG_CONFIG_HOME"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
def git():
    def run(root, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments]
        return os.fsdecode(subprocess.run(command, cwd=root, check=True, capture_output=True).stdout)

    return run


@pytest.fixture
def source(home):
    opened = []

    def make(location, ref=None, **policy):
        opened.append(open_source(location, Policy(**policy), home, ref))
        return opened[-1]

    yield make
    for each in opened:
        each.close()
