"""What only the embedded store does: a shortlist among many vectors, two commits at once, and an index in memory."""

import signal
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace
from store.entries import entry, places, texts

from daypack.store.embedded import EmbeddedStore
from daypack.store.local import MemoryStore

FILES, CHUNKS = 50, 500


@pytest.fixture
def store(tmp_path):
    with closing(EmbeddedStore(tmp_path / "index", "model", 1)) as opened:
        yield opened


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def put(store, vectors):
    store.write([entry(path, *["x"] * len(rows)) for path, rows in vectors.items()], [], [])
    records = store.catalog().by_path
    store.write_vectors("chunk_vectors", {records[path].id: rows for path, rows in vectors.items()})


@pytest.mark.parametrize("width", [100, 128])
def test_among_many_vectors_the_shortlist_holds_the_nearest_that_are_allowed(store, width):
    random = np.random.default_rng(0)
    # As a model's do, the vectors share a large common part. Only dimensions past the first 64 are used.
    own = np.arange(width) >= 64
    rows = unit(own * (3 + random.normal(size=(FILES, CHUNKS, width))))
    query = rows[0, 0]
    # More near rows than a shortlist has places, so that it must not spend them on files that are left out.
    rows[:4] = unit(query + 0.001 * own * random.normal(size=(4, CHUNKS, width)))
    for file in range(4, 9):
        rows[file, file] = unit(query + 0.002 * (file - 2) * own * random.choice([-1, 1], width))
    put(store, {f"{file:02}": rows[file] for file in range(FILES)})
    crowd, planted = ["00", "01", "02", "03"], [(f"{file:02}", file) for file in range(4, 9)]

    def nearest(files, limit):
        return places(store, store.nearest("chunk_vectors", query, files, limit))

    assert {path for path, _ in nearest(None, 1500)} == set(crowd)
    others = frozenset(record.id for path, record in store.catalog().by_path.items() if path not in crowd)
    assert nearest(others, 5) == planted
    assert len(nearest(others, 10_000)) == 10_000

    store.write([], [], crowd)
    found = store.nearest("chunk_vectors", query, None, 5)
    assert places(store, found) == planted
    assert list(found.values()) == pytest.approx([rows[file, file] @ query for file in range(4, 9)], abs=0.001)

    put(store, {"late": query[None]})
    assert nearest(None, 6) == [("late", 0), *planted]


def test_many_equal_vectors_still_fill_the_list(store):
    vector = unit(np.ones(70))
    put(store, {"copies": np.tile(vector, (21_000, 1))})
    assert list(store.nearest("chunk_vectors", vector, None, 7).values()) == pytest.approx([1] * 7, abs=0.001)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals for threads")
def test_an_interrupted_write_leaves_no_writer_behind(store, wait_until):
    main, over = threading.get_ident(), threading.Event()

    def awaiting_a_result():
        frame = sys._current_frames()[main]
        return frame.f_code.co_name == "wait" and frame.f_back.f_code.co_name == "result"

    class Interrupting(dict):
        def items(self):
            wait_until(awaiting_a_result)
            signal.pthread_kill(main, signal.SIGINT)
            over.wait(1)
            return super().items()

    first = entry("a", "tide")
    try:
        with pytest.raises(KeyboardInterrupt):
            store.write([replace(first, file_terms=Interrupting(first.file_terms))], [], [])
        store.write([entry("b", "moon")], [], [])
    finally:
        over.set()
    assert texts(store) == {"b": ["moon"]}
    assert store.match("file", {"tide": 1}, None, 5) == {}


def test_resetting_an_index_in_memory_leaves_the_working_directory_alone(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path)
    with closing(MemoryStore()) as store:
        store.write([entry("a", "tide")], [], [])
        store.reset()
        assert [path.name for path in tmp_path.iterdir()] == ["work"]
        assert texts(store) == {}
