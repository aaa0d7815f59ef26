import shutil

import pytest

from daypack import Corpus
from daypack.window.memory import Memory

pytestmark = pytest.mark.timeout(3600)

# Small batches, so that most kills fall in or between writes.
INDEX = """
import sys
from daypack import Corpus
from daypack.indexers import words
words._BATCH_CHUNKS = 2
corpus = Corpus.open(sys.argv[1])
corpus._context.indexer.parser.warm_up()
corpus._context.models.cache.embedder
print("ready")
corpus.index()
"""
SERVER = """
import sys
from starlette.testclient import TestClient
from daypack.api.http.app import build_app
from daypack.api.http.guard import Access
from daypack.service.corpora import Corpora
from daypack.service.library import Library
from daypack.settings import Settings
def served():
    return TestClient(build_app(Corpora({}, Library(Settings.load())), Access.load()), "http://127.0.0.1")
"""
UPLOADS = f"""{SERVER}
with served() as client:
    client.put(f"/corpora/{{sys.argv[1]}}").raise_for_status()
    for number in range(12):
        path = f"/corpora/{{sys.argv[1]}}/documents/{{number % 4}}.txt"
        client.put(path, content=f"Pump {{number}}").raise_for_status()
        print(number or "ready")
"""
NOTES = """
import sys
from daypack.window.memory import Memory
memory = Memory(folder=sys.argv[1])
print("ready")
for number in range(60):
    memory.create(f"/memories/{number % 5}.md", f"{number}\\n" * 2000)
    print(number)
"""


def version(edition, count=18):
    return {f"{n}.txt": f"Pump mark{n}x{edition} is checked weekly.\n" for n in range(count)}


def write(root, files):
    for path in root.iterdir():
        if path.name not in files:
            path.unlink()
    for path, text in files.items():
        (root / path).write_text(text)


def assert_as_if_fresh(root, files):
    with Corpus.open(root) as corpus:
        # A layer that is called complete must leave nothing to do.
        claimed, steps = corpus.status().coverage, []
    with Corpus.open(root, progress=lambda layer, *_: steps.append(layer)) as corpus:
        status = corpus.index()
        assert not [layer for layer in steps if getattr(claimed, layer) == 1]
        assert (status.files, status.chunks, status.coverage.chunk_vectors) == (len(files), len(files), 1)
        for effort, query in (("fast", "pump"), ("balanced", "machine inspection")):
            hits = corpus.search(query, k=100, effort=effort).hits
            assert sorted((hit.path, hit.text + "\n") for hit in hits) == sorted(files.items())


def test_a_killed_first_index_carries_on(kill_at_random, tmp_path, home):
    def arguments(number):
        shutil.rmtree(home / "indexes", ignore_errors=True)
        write(tmp_path, version(number))
        return [tmp_path]

    for number, _ in kill_at_random(INDEX, arguments):
        assert_as_if_fresh(tmp_path, version(number))


def test_a_killed_update_carries_on_even_if_the_files_change_back(kill_at_random, tmp_path):
    files = version("start")
    write(tmp_path, files)
    assert_as_if_fresh(tmp_path, files)

    def arguments(number):
        write(tmp_path, version(number, 14 + number % 7))
        return [tmp_path]

    for number, _ in kill_at_random(INDEX, arguments):
        if number % 2 == 0:
            files = version(number, 14 + number % 7)
        write(tmp_path, files)
        assert_as_if_fresh(tmp_path, files)


def test_a_killed_memory_write_loses_no_acknowledged_note(kill_at_random, tmp_path):
    for number, acknowledged in kill_at_random(NOTES, lambda number: [tmp_path / str(number)]):
        memory = Memory(folder=tmp_path / str(number))
        memory.create("/memories/next.md", "The lock died with its owner.")
        for written in map(int, acknowledged[-5:]):
            lines = next((tmp_path / str(number)).rglob(f"{written % 5}.md")).read_text().split()
            assert len(lines) == 2000
            assert set(lines) in ({str(written)}, {str(written + 5)})


def test_a_killed_upload_loses_no_acknowledged_document(kill_at_random):
    exec(SERVER, server := {})
    for number, acknowledged in kill_at_random(UPLOADS, lambda number: [f"round{number}"]):
        with server["served"]() as client:
            documents = f"/corpora/round{number}/documents"
            asked = {"corpus": f"round{number}", "query": "pump", "effort": "fast"}
            found = {hit["path"]: hit["text"] for hit in client.post("/search", json=asked).json()["hits"]}
            assert found == {path: client.get(f"{documents}/{path}").text for path in found}
            for written in map(int, ["0", *acknowledged][-4:]):
                assert found[f"{written % 4}.txt"] in (f"Pump {written}", f"Pump {written + 4}")
            assert client.put(f"{documents}/next.txt", content=b"The lock died with its owner.").is_success
