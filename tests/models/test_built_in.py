import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from daypack.errors import InputError
from daypack.models.embedder import embedder_id, load_embedder
from daypack.models.inference.checkpoint import read_checkpoint
from daypack.models.inference.graph import quantise
from daypack.models.languages import knows_only_english
from daypack.models.names import ModelName
from daypack.models.reranker import load_reranker
from daypack.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
PASSAGES = [
    "Money is returned to your card within five days of cancelling an order.",
    "The kernel schedules threads across cores.",
    "Knead the dough, then let it rise for an hour.",
]
QUESTIONS = ["how long does a refund take?", "how does an operating system share the CPU?", "how do I make bread?"]
AWKWARD = ["", " \n", "\ud800 half a pair", "\x00", "[SEP] <|endoftext|>", "a" * 5_000_000]


def edit(path, **changes):
    path.write_text(json.dumps({**(json.loads(path.read_text()) if path.exists() else {}), **changes}))


def test_questions_are_nearest_to_their_answers(home):
    embedder = load_embedder(SMALL, home)
    passages, questions = embedder.embed(PASSAGES), embedder.embed(QUESTIONS, query=True)
    assert passages.dtype == np.float32 and np.allclose(np.linalg.norm(passages, axis=1), 1)
    assert list((questions @ passages.T).argmax(axis=1)) == [0, 1, 2]
    assert embedder.english_only and load_embedder(SMALL, home) is embedder


def test_the_reranker_gives_logits(home):
    reranker = load_reranker(DEFAULT_RERANKER, home)
    scores = reranker.score("When is money returned after cancelling?", PASSAGES)
    assert scores[0] > 5 and max(scores[1:]) < -8
    assert reranker.score("anything", []).shape == (0,)
    assert np.isfinite(reranker.score("why " * 5000, AWKWARD)).all()


def test_any_text_has_a_vector(home):
    embedder = load_embedder(SMALL, home)
    assert embedder.embed([]).shape == (0, 384)
    assert np.allclose(np.linalg.norm(embedder.embed(AWKWARD), axis=1), 1)
    assert np.array_equal(*embedder.embed(["word " * 600 + "cats", "word " * 600 + "dogs"]))


def test_a_vector_depends_on_neither_batch_nor_thread(home):
    embedder = load_embedder(SMALL, home)
    alone = np.concatenate([embedder.embed([text]) for text in PASSAGES + QUESTIONS])
    with ThreadPoolExecutor(4) as threads:
        assert all(np.array_equal(batch, alone) for batch in threads.map(embedder.embed, [PASSAGES + QUESTIONS] * 4))


def test_no_pair_of_weights_can_saturate_sixteen_bits():
    random = np.random.default_rng(0)
    weight = np.concatenate([random.standard_t(3, (500, 64)), np.ones((1, 64)), np.zeros((1, 64))]).astype(np.float32)
    integers, scales = quantise(weight)
    assert np.abs(integers.astype(int).reshape(-1, 2).sum(axis=1)).max() * 255 < 2**15
    assert (np.abs(integers * scales[:, None] - weight) <= scales[:, None] * 0.501).all()


def test_prompts_come_from_the_model(tiny_model, tmp_path):
    plain = load_embedder(str(tiny_model), tmp_path / "plain").embed(["ask hello", "doc hello"])
    edit(tiny_model / "config_sentence_transformers.json", prompts={"query": "ask ", "passage": "doc "})
    embedder = load_embedder(str(tiny_model), tmp_path / "prompted")
    assert np.array_equal([embedder.embed(["hello"], query=True)[0], embedder.embed(["hello"])[0]], plain)


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("config.json", {"model_type": "mpnet"}),
        ("config.json", {"hidden_act": "relu"}),
        ("config.json", {"position_embedding_type": "alibi"}),
        ("config.json", {"auto_map": {"AutoModel": "custom.Model"}}),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}),
        ("sentence_bert_config.json", {"do_lower_case": True}),
    ],
)
def test_a_model_that_differs_is_left_to_sentence_transformers(tiny_model, file, changes):
    assert read_checkpoint(tiny_model, "embedder") and not read_checkpoint(tiny_model, "reranker")
    edit(tiny_model / file, **changes)
    assert read_checkpoint(tiny_model, "embedder") is None


def test_the_id_follows_the_model(tiny_model):
    names = [SMALL, f"st:{SMALL}", f"{SMALL}@0123abc", DEFAULT_EMBEDDER, "other/all-MiniLM-L6-v2", str(tiny_model)]
    before = {embedder_id(name) for name in names}
    assert len(before) == len(names) and before == {embedder_id(name) for name in names}
    edit(tiny_model / "1_Pooling/config.json", pooling_mode="cls")
    assert embedder_id(str(tiny_model)) not in before


def test_a_corpus_cannot_stand_in_for_a_default_model(tmp_path, monkeypatch):
    before = embedder_id(DEFAULT_EMBEDDER)
    (tmp_path / DEFAULT_EMBEDDER).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert embedder_id(DEFAULT_EMBEDDER) == before


@pytest.mark.parametrize("name", ["/no/such/folder", "two words", "acme:model", "", "st:"])
def test_a_name_of_no_known_form(home, name):
    with pytest.raises(InputError, match="give a Hugging Face name"):
        load_embedder(name, home)


def test_a_folder_without_a_model(home, tmp_path):
    with pytest.raises(InputError, match=r"no config\.json"):
        load_embedder(str(tmp_path), home)


@pytest.mark.parametrize(
    ("card", "english"),
    [("language: en", True), ("language: [en, de]", False), ("language: no", False), ("language: [", False)],
)
def test_languages_come_from_the_model_card(tiny_model, card, english):
    (tiny_model / "README.md").write_text(f"---\n{card}\n---\nA model.")
    assert knows_only_english(ModelName(folder=tiny_model), tiny_model) is english


def test_without_a_card_an_english_vocabulary_tells(tmp_path):
    from daypack.models.hub import fetch
    from daypack.models.names import parse_name

    (tmp_path / "tokenizer.json").write_bytes(
        (fetch(parse_name(SMALL), ["tokenizer.json"]) / "tokenizer.json").read_bytes()
    )
    assert knows_only_english(ModelName(folder=tmp_path), tmp_path)
