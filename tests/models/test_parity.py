"""The built-in int8 graphs against sentence-transformers in float32."""

import argparse
import functools
import inspect
import json
import textwrap
from pydoc_data.topics import topics

import numpy as np
import pytest

from daypack.errors import InputError
from daypack.models.embedder import load_embedder
from daypack.models.names import KNOWN
from daypack.models.reranker import load_reranker
from daypack.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER

pytestmark = pytest.mark.heavy

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
QUESTIONS = [
    "what does assert do?",
    "wrap a long line",
    "parse command line arguments",
    "ArgumentParser.add_subparsers",
]
# Lengths on each side of ModernBERT's windows, and past the point of truncation.
PASSAGES = [
    source[start : start + length]
    for source in (inspect.getsource(argparse), inspect.getsource(textwrap), topics["assert"] + topics["types"])
    for start, length in ((0, 900), (2000, 200), (4000, 450), (6000, 700), (9000, 4000))
]
TEXTS = [*QUESTIONS, *PASSAGES, "", "Wie lange dauert eine Rückerstattung?", "数据库连接超时", "ราคาสินค้าเพิ่มขึ้น"]


def reference(name):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, revision=KNOWN[name].revision, device="cpu").float()
    model.max_seq_length = min(model.max_seq_length, 512)
    return model


@functools.cache
def reference_vectors(name):
    return reference(name).encode(TEXTS, normalize_embeddings=True, batch_size=1)


@pytest.mark.parametrize(("name", "least"), [(DEFAULT_EMBEDDER, 0.999), (SMALL, 0.99), (MULTILINGUAL, 0.99)])
def test_every_vector_agrees(home, name, least):
    embedder = load_embedder(name, home)
    cosines = (embedder.embed(TEXTS) * reference_vectors(name)).sum(axis=1)
    assert least <= cosines.min() < 0.999999, "either int8 is too far from float, or it was not used"
    assert embedder.english_only is (name != MULTILINGUAL)


def test_reranker_scores_agree(home):
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(DEFAULT_RERANKER, revision=KNOWN[DEFAULT_RERANKER].revision, device="cpu")
    expected = model.predict([(question, text) for question in QUESTIONS for text in PASSAGES], batch_size=1)
    scores = np.concatenate([load_reranker(DEFAULT_RERANKER, home).score(query, PASSAGES) for query in QUESTIONS])
    assert np.corrcoef(scores, expected)[0, 1] >= 0.999
    assert np.abs(scores - expected).max() < 0.5
    forced = load_reranker(f"st:{DEFAULT_RERANKER}", home).score(QUESTIONS[0], PASSAGES[:4])
    assert np.allclose(forced, expected[:4], atol=0.02)


def test_sentence_transformers_can_be_forced(home, capfd):
    embedder = load_embedder(f"st:{SMALL}", home)
    assert np.allclose(embedder.embed(TEXTS), reference_vectors(SMALL), atol=2e-3)
    assert embedder.embed([]).shape == (0, 384) and embedder.embed(["\ud800"], query=True).shape == (1, 384)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("name", "pooling", "built_in"), [(DEFAULT_EMBEDDER, "mean", True), (SMALL, "cls", True), (SMALL, "max", False)]
)
def test_a_model_saved_by_the_current_release(tmp_path, name, pooling, built_in):
    from sentence_transformers import SentenceTransformer

    folder = tmp_path / "model"
    model = reference(name)
    model.prompts = {"query": "question: ", "document": "passage: "}
    model.save(str(folder), create_model_card=False)
    path = folder / "1_Pooling/config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "pooling_mode": pooling}))
    model, embedder = SentenceTransformer(str(folder), device="cpu"), load_embedder(str(folder), tmp_path)
    for query, encode in ((True, model.encode_query), (False, model.encode_document)):
        assert (embedder.embed(TEXTS[:6], query) * encode(TEXTS[:6], normalize_embeddings=True)).sum(1).min() > 0.99
    assert any((tmp_path / "models").rglob("graph.onnx")) is built_in
    assert embedder.english_only


def test_an_embedder_is_not_taken_for_a_reranker(home):
    with pytest.raises(InputError, match="not a cross-encoder"):
        load_reranker(SMALL, home)


def test_code_that_comes_with_a_model_is_never_run(tiny_model, tmp_path):
    (tiny_model / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    (tiny_model / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="cannot load"):
        load_embedder(str(tiny_model), tmp_path)
    assert not (tmp_path / "ran").exists()
