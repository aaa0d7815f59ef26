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


def test_a_full_gpu_leaves_an_answer_from_words(make_corpus):
    import torch

    def run_out(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    with torch.nn.modules.module.register_module_forward_pre_hook(run_out):
        result = make_corpus(PAGES, **BY_TORCH).search("paid leave")
    assert (result.hits[0].path, result.stages) == ("leave.md", ["words"])
    assert "too little free memory" in " ".join(result.notes)
