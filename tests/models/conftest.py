import json
import string

import numpy as np
import pytest
from safetensors.numpy import save_file

WIDTH = 32
VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]


@pytest.fixture
def tiny_model(make_folder):
    """A one-layer sentence-transformers model with random weights, which builds in an instant."""
    config = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 2,
        "num_hidden_layers": 1,
        "max_position_embeddings": 64,
        "vocab_size": len(VOCABULARY),
    }
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: number for number, token in enumerate(VOCABULARY)},
        },
    }
    modules = [
        {"path": "", "type": "sentence_transformers.models.Transformer"},
        {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
    ]
    files = {"config.json": config, "tokenizer.json": tokenizer, "modules.json": modules}
    files["1_Pooling/config.json"] = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}
    folder = make_folder({name: json.dumps(content) for name, content in files.items()})

    rows = {"word": len(VOCABULARY), "position": 64, "token_type": 2}
    shapes = {f"embeddings.{kind}_embeddings.weight": (count, WIDTH) for kind, count in rows.items()}
    products = [f"attention.self.{part}" for part in ("query", "key", "value")]
    products += [f"{part}.dense" for part in ("attention.output", "intermediate", "output")]
    for name in products:
        shapes |= {f"encoder.layer.0.{name}.weight": (WIDTH, WIDTH), f"encoder.layer.0.{name}.bias": (WIDTH,)}
    random = np.random.default_rng(0)
    tensors = {name: random.normal(0, 0.1, shape).astype(np.float32) for name, shape in shapes.items()}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        tensors[f"{name}.LayerNorm.weight"] = np.ones(WIDTH, np.float32)
        tensors[f"{name}.LayerNorm.bias"] = np.zeros(WIDTH, np.float32)
    save_file(tensors, folder / "model.safetensors")
    return folder
