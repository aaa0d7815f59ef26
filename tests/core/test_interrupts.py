import subprocess
import sys

import pytest

# Ctrl-C while another thread is inside the model. If that comes back during the exit, the process is aborted.
INTERRUPTED = """
import atexit, signal, sys, threading, time
from daypack.api.cli import main
from daypack.retriever import ranking

def interrupt(frame, event, _):
    if frame.f_code.co_name == "run" and "onnxruntime" in frame.f_code.co_filename:
        if event == "call":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.5)
        elif event == "return":
            came_back.set()

came_back, ranking._PARTING_SECONDS = threading.Event(), 240
atexit.register(lambda: came_back.is_set() or print("the model still runs", file=sys.stderr))
threading.setprofile(interrupt)
sys.exit(main())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals for threads")
def test_ctrl_c_while_the_query_is_embedded_is_a_clean_exit(make_corpus):
    corpus = make_corpus({"a.md": "Prime the pump with water first."})
    corpus.index()
    line = [sys.executable, "-c", INTERRUPTED, "search", "how do I prime the pump", "-C", corpus.root]
    done = subprocess.run(line, capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (130, "")
