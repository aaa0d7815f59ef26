"""What the Store protocol promises, on every store."""

import math
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from msgspec.structs import replace
from store.entries import entry, places, texts

from daypack.store.records import Entry, FileRecord

HARBOUR = [
    entry("tides", "tide tide table", "moon and tide", "calm sea", names="tide"),
    entry("pilots", "pilot boat at dawn near the old tide gauge", "a && b"),
    entry("fees", "harbour fees", metadata={"year": 2024, "tags": ["a", "é"], "big": 2**62}),
]


@pytest.fixture
def store(address, connect):
    return connect(address)


@pytest.fixture
def harbour(store):
    store.write(HARBOUR, [], [])
    # A search is of the files as the last catalog had them.
    store.catalog()
    return store


def ids(store, *paths):
    return frozenset(store.catalog().by_path[path].id for path in paths)


def unit(*rows):
    matrix = np.array(rows, np.float32)
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True)


def test_an_empty_store_answers_everything_with_nothing(store):
    assert not store.catalog().by_path and not store.embedded("chunk_vectors")
    assert store.match("text", {"tide": 1}, None, 5) == store.chunks([1 << 24]) == {}
    assert store.nearest("file_vectors", unit(1, 0), None, 5) == store.cosines("chunk_vectors", unit(1, 0), [1]) == {}
    assert (store.frequencies(["tide"]), store.containing("&", None, 5), store.outline(1)) == ({"tide": 0}, [], None)
    store.write([], [], ["never there"])
    assert not store.catalog().by_path


def test_what_is_written_comes_back(harbour, address, connect):
    harbour.write([Entry(record=FileRecord(path="logo", stamp="1", skipped="binary")), entry("empty")], [], [])
    for store in (harbour, connect(address)):
        records = store.catalog().by_path
        for written in HARBOUR:
            record = records[written.record.path]
            assert replace(record, id=0) == written.record
            assert tuple(map(store.chunks(record.chunk_keys).get, record.chunk_keys)) == written.cut.chunks
            assert (store.outline(record.id).card, store.outline(record.id).symbols) == (
                written.cut.card,
                written.cut.symbols,
            )
        assert (records["logo"].skipped, records["empty"].chunks) == ("binary", 0)
        assert len(store.chunks(range(records["fees"].chunk_keys.start, records["fees"].chunk_keys.stop + 3))) == 1


def test_scores_are_bm25_with_separate_statistics_for_chunks_and_files(harbour):
    def bm25(count, length, average, having, items):
        idf = math.log(1 + (items - having + 0.5) / (having + 0.5))
        return idf * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / average))

    chunks = harbour.match("text", {"tide": 1}, None, 10)
    assert places(harbour, chunks) == [("tides", 0), ("tides", 1), ("pilots", 0)]
    assert list(chunks.values()) == pytest.approx([bm25(*c, 22 / 6, 3, 6) for c in ((2, 3), (1, 3), (1, 9))], rel=1e-3)
    files = harbour.match("file", {"tide": 2}, None, 10)
    assert places(harbour, files) == [("tides", 0), ("pilots", 0)]
    assert list(files.values()) == pytest.approx([2 * bm25(*c, 22 / 3, 2, 3) for c in ((3, 8), (1, 12))], rel=1e-3)
    assert harbour.frequencies(["tide", "moon", "kraken"]) == {"tide": 3, "moon": 1, "kraken": 0}
    assert places(harbour, harbour.match("file_names", {"tide": 1}, None, 10)) == [("tides", 0)]
    assert harbour.match("text", {}, None, 10) == harbour.match("defines", {"tide": 1}, None, 10) == {}


def test_a_filter_applies_before_the_best_are_chosen(harbour):
    assert places(harbour, harbour.match("text", {"tide": 1}, ids(harbour, "pilots"), 1)) == [("pilots", 0)]
    assert harbour.match("text", {"tide": 1}, frozenset(), 1) == {}


def test_ties_come_in_path_order(store):
    store.write([entry(path, "same && same") for path in "abcdef"], [], [])
    store.catalog()
    for keys in (store.match("text", {"same": 1}, None, 9), store.containing("&&", None, 9)):
        assert places(store, keys) == [(path, 0) for path in "abcdef"]


def test_a_filter_may_name_very_many_files(harbour):
    strangers = frozenset(range(10**6, 10**6 + 25_000))
    found = harbour.match("text", {"tide": 1}, strangers | ids(harbour, "pilots"), 5)
    assert places(harbour, found) == [("pilots", 0)]


def test_text_without_a_term_is_found_letter_for_letter(harbour):
    assert places(harbour, harbour.containing("a && b", None, 5)) == [("pilots", 1)]
    assert places(harbour, harbour.containing("m s", None, 5)) == [("tides", 2)]
    assert harbour.containing("b && a", None, 5) == harbour.containing("&&", ids(harbour, "fees"), 5) == []


def test_replacing_and_deleting_leave_nothing_of_the_old(harbour):
    old = harbour.catalog().by_path
    harbour.write_vectors("file_vectors", {record.id: unit([1, 0]) for record in old.values()})
    harbour.write([entry("tides", "ebb", stamp="2")], [], ["pilots"])
    assert texts(harbour) == {"tides": ["ebb"], "fees": ["harbour fees"]}
    assert harbour.catalog().by_path["tides"].id != old["tides"].id
    assert harbour.match("text", {"tide": 1}, None, 10) == harbour.match("file", {"pilot": 1}, None, 10) == {}
    for path in ("tides", "pilots"):
        assert (harbour.chunks(old[path].chunk_keys), harbour.outline(old[path].id)) == ({}, None)
    assert harbour.embedded("file_vectors") == ids(harbour, "fees")
    assert len(harbour.nearest("file_vectors", unit(1, 0), None, 10)) == 1
    harbour.write([HARBOUR[1]], [], [])
    assert texts(harbour)["pilots"][1] == "a && b"


def test_a_new_stamp_keeps_the_version_and_its_vectors(harbour, address, connect):
    record = harbour.catalog().by_path["fees"]
    harbour.write_vectors("file_vectors", {record.id: unit([1, 0])})
    harbour.write([], [replace(record, stamp="2", modified=5.0)], [])
    for store in (harbour, connect(address)):
        assert store.catalog().by_path["fees"] == replace(record, stamp="2", modified=5.0)
        assert store.embedded("file_vectors") == {record.id}


def test_vectors_are_searched_by_cosine(harbour):
    tides, pilots, fees = (harbour.catalog().by_path[written.record.path] for written in HARBOUR)
    harbour.write_vectors("chunk_vectors", {fees.id: np.empty((0, 1), np.float32)})
    rows = {tides.id: unit([1, 0, 0], [1, 1, 0], [0, 0, 1]), pilots.id: unit([3, 1, 0], [-1, 0, 0])}
    harbour.write_vectors("chunk_vectors", rows)
    assert (harbour.embedded("chunk_vectors"), harbour.embedded("file_vectors")) == (
        {tides.id, pilots.id, fees.id},
        set(),
    )
    near = harbour.nearest("chunk_vectors", unit(1, 0, 0), None, 3)
    assert places(harbour, near) == [("tides", 0), ("pilots", 0), ("tides", 1)]
    assert list(near.values()) == pytest.approx([1, 0.949, 0.707], abs=0.005)
    assert places(harbour, harbour.nearest("chunk_vectors", unit(1, 0, 0), {pilots.id}, 1)) == [("pilots", 0)]
    cosines = harbour.cosines("chunk_vectors", unit(1, 0, 0), [pilots.chunk_keys[1], fees.chunk_keys[0]])
    assert cosines == pytest.approx({pilots.chunk_keys[1]: -1}, abs=0.005)
    assert places(harbour, harbour.match("text", {"moon": 1}, None, 5)) == [("tides", 1)]


def test_vectors_of_a_file_that_another_process_replaced_are_dropped(harbour, address, connect):
    old = harbour.catalog().by_path
    connect(address).write([entry("fees", "new fees")], [], [])
    harbour.write_vectors("file_vectors", {record.id: unit([1, 0]) for record in old.values()})
    assert harbour.embedded("file_vectors") == ids(harbour, "tides", "pilots")


def test_nothing_changed_means_the_very_same_objects(harbour, address, connect, settle):
    catalog, embedded = harbour.catalog(), harbour.embedded("file_vectors")
    settle()
    assert harbour.catalog() is catalog and harbour.embedded("file_vectors") is embedded
    other = connect(address)
    other.write([entry("lights", "buoy")], [], ["fees"])
    other.write_vectors("file_vectors", dict.fromkeys(ids(other, "lights"), unit([1, 0])))
    settle()
    assert harbour.catalog().by_path == other.catalog().by_path and "fees" in catalog.by_path
    assert harbour.embedded("file_vectors") == ids(harbour, "lights")
    assert harbour.frequencies(["buoy"]) == {"buoy": 1}


def test_writers_at_once_agree_and_a_reader_never_sees_half_a_file(store, address, connect, settle, monkeypatch):
    # By chance, one write can lose its path to every rival's in turn.
    monkeypatch.setattr("daypack.store.qdrant.writing._ATTEMPTS", 100)

    def version(writer, turn):
        return [f"w{writer} t{turn} c{position}" for position in range(4)]

    def write(writer, own):
        for turn in range(3):
            own.write([entry("shared", *version(writer, turn)), entry(f"own{writer}", f"turn {turn}")], [], [])

    store.write([entry("shared", *version(9, 0))], [], [])
    whole = [[], version(9, 0), *(version(writer, turn) for writer in range(3) for turn in range(3))]
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, writer, connect(address)) for writer in range(3)]
        while not all(writer.done() for writer in writers):
            assert texts(store)["shared"] in whole
            wait(writers, 0.05)
            settle()
        for writer in writers:
            writer.result()
    settle()
    final = texts(store)
    assert final.pop("shared") in whole[2:] and final == {f"own{writer}": ["turn 2"] for writer in range(3)}
    assert len(store.match("text", {"c0": 1}, None, 20)) == 1


def test_reset_empties_it_for_every_process(harbour, address, connect, settle):
    other = connect(address)
    assert other.catalog().by_path
    harbour.reset()
    harbour.write([entry("lights", "buoy")], [], [])
    settle()
    assert texts(harbour) == texts(other) == {"lights": ["buoy"]}
