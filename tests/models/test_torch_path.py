"""The default models through sentence-transformers, which is how they reach a GPU."""

import subprocess
import sys

import pytest

from daypack.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER

pytestmark = pytest.mark.heavy

BY_TORCH = {"embedder": f"st:{DEFAULT_EMBEDDER}", "reranker": f"st:{DEFAULT_RERANKER}"}
PAGES = {
    "leave.md": "# Holiday\n\nEach employee has 25 days of paid leave a year.\n",
    "parking.md": "# Parking\n\nEmployees may park in the basement garage.\n",
}
CODE = {
    "retry.py": "def backoff(attempt):\n    return 2**attempt\n",
    "cache.py": "def evict(cache):\n    cache.pop()\n",
}
# The command line, with next to none of the GPU's memory, before the model is loaded or after.
SQUEEZED = """
import sys, torch
from daypack.api.cli import main
from daypack.models.embedder import load_embedder
from daypack.settings import Settings
if sys.argv.pop(1) == "loaded":
    load_embedder(Settings.load().embedder, Settings.load().home)
    torch.cuda.empty_cache()
torch.cuda.set_per_process_memory_fraction(1e-6)
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("files", "query"),
    [
        (PAGES, "how much vacation do staff get"),
        (PAGES, "which enzyme unwinds DNA"),
        (CODE, "wait before trying again"),
    ],
)
def test_they_rank_and_judge_as_on_the_built_in_path(make_corpus, files, query):
    built_in = make_corpus(files, embedder=DEFAULT_EMBEDDER).search(query)
    by_torch = make_corpus(files, **BY_TORCH).search(query)
    assert (by_torch.match, by_torch.stages) == (built_in.match, built_in.stages)


def test_loading_gives_no_advice_on_precision(make_folder, monkeypatch):
    monkeypatch.setenv("DAYPACK_EMBEDDER", BY_TORCH["embedder"])
    command = [sys.executable, "-m", "daypack", "search", "paid leave", "-C", make_folder(PAGES), "--json"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert '"embeddings"' in finished.stdout and "bfloat16" not in finished.stderr


@pytest.mark.parametrize("moment", ["at once", "loaded"])
def test_a_full_gpu_leaves_an_answer_from_words(make_folder, monkeypatch, moment):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.setenv("DAYPACK_EMBEDDER", BY_TORCH["embedder"])
    command = [sys.executable, "-c", SQUEEZED, moment, "search", "paid leave", "-C", make_folder(PAGES), "--json"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leave.md" in finished.stdout and "too little free memory" in finished.stdout
