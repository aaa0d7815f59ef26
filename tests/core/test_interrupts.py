import subprocess
import sys

import pytest

# The program ends while another thread is inside the model. If that comes back during the exit, the process is aborted.
WATCHED = """
import atexit, signal, sys, threading, time
# Before Daypack's own, so that it runs after them.
entered, came_back = threading.Event(), threading.Event()
atexit.register(lambda: came_back.is_set() or print("the model still runs", file=sys.stderr))

def watch(frame, event, _):
    if frame.f_code.co_name == CALL and "onnxruntime" in frame.f_code.co_filename:
        if event == "call" and not entered.is_set():
            entered.set()
            on_entry()
        elif event == "return":
            came_back.set()

threading.setprofile(watch)
"""
INTERRUPTED = """
from daypack.api.cli import main
CALL = "run"
on_entry = lambda: (signal.pthread_kill(threading.main_thread().ident, signal.SIGINT), time.sleep(0.5))
sys.exit(main())
"""
# For longer than closing a corpus waits for its background.
LOADING = """
from daypack import Corpus
CALL, on_entry = "_create_inference_session", lambda: time.sleep(4)
(corpus := Corpus.open(sys.argv[1])).start()
entered.wait()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals for threads")
def test_ctrl_c_while_the_query_is_embedded_is_a_clean_exit(make_corpus):
    corpus = make_corpus({"a.md": "Prime the pump with water first."})
    corpus.index()
    line = [sys.executable, "-c", WATCHED + INTERRUPTED, "search", "how do I prime the pump", "-C", corpus.root]
    done = subprocess.run(line, capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_program_that_ends_while_the_model_loads_exits_cleanly(make_folder):
    line = [sys.executable, "-c", WATCHED + LOADING, make_folder({"a.md": "Prime the pump with water first."})]
    done = subprocess.run(line, capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (0, "")
