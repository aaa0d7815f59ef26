import os
import random
import subprocess
import sys
import time

import pytest

from daypack import Corpus

QUERY = """
import re, sys
from daypack import Corpus
corpus = Corpus.open(sys.argv[1])
for round in range(10):
    corpus.index(vectors=False)
    hits = corpus.search("pump", k=30, effort="balanced" if round == 7 else "fast").hits
    for hit in hits + corpus.pack("pump", budget=150, effort="fast").passages:
        found = re.fullmatch(r"Pump (\\d+) stands on line (\\d+)[.]", hit.text)
        assert found and hit.path == f"{found[1]}.txt" and hit.start_line == int(found[2]), hit
    # A file that changes during a query may be left out of it, but never one that does not.
    assert {hit.path for hit in hits} >= {f"{number}.txt" for number in range(12, 22)}, hits
"""
# Past that size a write fails as it does on a full disk. A slow run must not add lines of progress.
FULL = """
import resource, sys
from daypack.api.cli import main, progress
progress._LOG_SECONDS = 3600
resource.setrlimit(resource.RLIMIT_FSIZE, [int(sys.argv.pop(1))] * 2)
sys.exit(main())
"""


def daypack(*arguments):
    return subprocess.run([sys.executable, "-m", "daypack", *arguments], capture_output=True, text=True)


def test_four_processes_index_and_query_while_the_files_change(tmp_path):
    root, generator = tmp_path / "corpus", random.Random(4)
    root.mkdir()

    def edit(number):
        line = generator.randint(1, 9)
        (tmp_path / "draft").write_text("\n" * (line - 1) + f"Pump {number} stands on line {line}.\n")
        (tmp_path / "draft").replace(root / f"{number}.txt")

    for number in range(22):
        edit(number)
    children = [subprocess.Popen([sys.executable, "-c", QUERY, root]) for _ in range(4)]
    while any(child.poll() is None for child in children):
        edit(generator.randrange(12))
        (root / f"{generator.randrange(10, 12)}.txt").unlink(missing_ok=True)
        time.sleep(0.2)
    assert [child.returncode for child in children] == [0] * 4
    with Corpus.open(root) as corpus:
        hits = corpus.search("pump", k=30, effort="fast").hits
    assert {hit.path: hit.text for hit in hits} == {file.name: file.read_text().strip() for file in root.iterdir()}


@pytest.mark.parametrize("room", [0, 40_000, 400_000])
def test_a_full_disk_gives_one_line_and_loses_nothing(make_folder, room):
    root = make_folder({f"{n}.txt": f"Pump {n}. " + random.Random(n).randbytes(20_000).hex(" ", 4) for n in range(30)})
    search = ("search", "pump 7", "-C", root, "--effort", "fast")
    # Python would keep a bytecode file that was cut short, and every later import of that module would fail.
    line, env = [sys.executable, "-c", FULL, str(room), *search], {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    full = subprocess.run(line, env=env, capture_output=True, text=True)
    assert (full.returncode, full.stderr.count("\n")) == (2, 1)
    assert "DAYPACK_HOME" in full.stderr
    assert "7.txt:1" in daypack(*search).stdout


def test_a_home_that_cannot_be_written_gives_one_line(make_folder, monkeypatch):
    root = make_folder({"a.txt": "Pump.", "blocked": ""})
    # Permissions do not bind root, but nobody can make a folder inside a file.
    monkeypatch.setenv("DAYPACK_HOME", str(root / "blocked" / "home"))
    refused = daypack("search", "pump", "-C", root)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "DAYPACK_HOME" in refused.stderr
