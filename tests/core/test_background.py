"""What a server does behind its queries, and what `status` says of it."""

import queue
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from daypack import limits
from daypack.errors import UnavailableError
from daypack.indexers.background import Background
from daypack.indexers.words import WordsLayer

FILES = {f"{n}.md": f"---\nteam: a\n---\nThe pump at station {n} is checked on day {n * 3}.\n" for n in range(20)}


def test_a_server_fills_the_vectors_behind(make_corpus, wait_until):
    corpus = make_corpus(FILES)
    corpus.start()
    wait_until(lambda: corpus.status().coverage.chunk_vectors == 1)


def test_work_that_outlasts_its_corpus_does_not_make_the_index_again(make_corpus, home, monkeypatch, wait_until):
    corpus, threads = make_corpus(FILES), []

    def slowly(parser):
        threads.append(threading.current_thread())
        wait_until(lambda: not (home / "indexes").exists())

    monkeypatch.setattr("daypack.indexers.parsing.Parser.warm_up", slowly)
    corpus.start()
    wait_until(lambda: threads)
    corpus.close()
    shutil.rmtree(home / "indexes")
    threads[0].join()
    assert not (home / "indexes").exists()


def test_it_says_when_its_time_is_up(make_corpus, monkeypatch, wait_until):
    monkeypatch.setattr(limits, "BACKGROUND_SECONDS", 0)
    corpus = make_corpus(FILES)
    corpus.start()
    wait_until(lambda: any("`daypack index` finishes it" in note for note in corpus.status().notes))
    assert corpus.status().coverage.chunk_vectors == 0


def test_a_scoped_caller_is_not_told_why_it_stopped(make_corpus, tmp_path, wait_until):
    corpus = make_corpus(FILES, embedder=str(tmp_path))
    corpus.start()
    wait_until(lambda: any(str(tmp_path) in note for note in corpus.status().notes))
    assert corpus.status({"team": "a"}).notes == []


@pytest.mark.parametrize("failing_step", [0, 2])
def test_a_note_stands_until_a_run_gets_past_the_failure(failing_step):
    background, failures, runs = Background(), ["no model"] * 2, queue.SimpleQueue()

    def work(go_on):
        """Reports the note as it stood at the start, and in each step."""
        notes = [background.note]
        try:
            for step in range(4):
                if step == failing_step and failures:
                    raise UnavailableError(failures.pop())
                assert go_on()
                notes.append(background.note)
        finally:
            runs.put(notes)

    background.start(work)
    seen = [runs.get()]
    for _ in range(3):
        with background.giving_way():
            pass
        seen.append(runs.get())
    background.stop()
    stood = ["background indexing stopped: no model"] * (failing_step + 1)
    assert seen == [[""] * len(stood), stood, stood + [""] * (4 - failing_step), [""] * 5]


def test_two_first_queries_at_once_both_wait_for_the_index(make_corpus, monkeypatch):
    monkeypatch.setattr(limits, "FIRST_LAYER_SECONDS", 300)
    update, taken = WordsLayer._update, threading.Event()

    def slow_to_begin(self, stamps):
        taken.set()
        time.sleep(0.5)
        update(self, stamps)

    monkeypatch.setattr(WordsLayer, "_update", slow_to_begin)
    corpus = make_corpus(FILES)
    corpus.context().indexer.background.started = True
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(corpus.status)
        assert taken.wait(120)
        assert corpus.status().files == first.result().files == len(FILES)
