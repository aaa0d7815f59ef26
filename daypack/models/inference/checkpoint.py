"""What a model's folder says about it, and whether the built-in graphs compute exactly that model."""

import json
from pathlib import Path
from typing import Any, Literal

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which many checkpoints are saved)
import msgspec
import numpy as np
from safetensors import safe_open

from daypack.models.arrays import Floats
from daypack.models.names import MAX_TOKENS, Role

SETTINGS = ["*config*.json", "modules.json", "README.md", "tokenizer.json"]
WEIGHTS = "model.safetensors"
# Larger models are slow on any CPU, and belong on the path that can use a GPU.
_MAX_HIDDEN_SIZE = 1024
# What sentence-transformers saves for a plain model. Any other option that is set may change the input or the output.
_PLAIN_OPTIONS: dict[str, list[object]] = {
    "transformer_task": ["feature-extraction", "sequence-classification"],
    "module_output_name": ["token_embeddings", "scores"],
    "modality_config": [
        {"text": {"method": "forward", "method_output_name": output}} for output in ("last_hidden_state", "logits")
    ],
}


class Checkpoint(msgspec.Struct, frozen=True):
    folder: Path
    config: dict[str, Any]
    pooling: Literal["cls", "mean", "classifier"]
    max_tokens: int
    prompts: dict[str, str] = {}

    def tensor(self, name: str, dtype: type = np.float32) -> Floats:
        with safe_open(self.folder / WEIGHTS, "numpy") as file:
            saved = next((key for key in (f"bert.{name}", f"model.{name}") if key in set(file.keys())), name)
            return np.asarray(file.get_tensor(saved), dtype)

    def token_table(self) -> np.ndarray:
        """In half precision, which halves the largest file and changes no vector measurably."""
        kind = "word" if self.config["model_type"] == "bert" else "tok"
        return self.tensor(f"embeddings.{kind}_embeddings.weight", np.float16)


def read_checkpoint(folder: Path, role: Role) -> Checkpoint | None:
    """None for a model that has any feature the graphs lack."""

    def read(name: str) -> Any:
        return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}

    config = _plain_config(read("config.json"))
    sentence, extra = read("sentence_bert_config.json"), read("config_sentence_transformers.json")
    options = {key: value for key, value in sentence.items() if value and key != "max_seq_length"}
    if config is None or any(value not in _PLAIN_OPTIONS.get(key, []) for key, value in options.items()):
        return None
    if not (folder / "tokenizer.json").is_file():
        return None
    trained = sentence.get("max_seq_length") or read("tokenizer_config.json").get("model_max_length") or MAX_TOKENS
    max_tokens = int(min(MAX_TOKENS, trained, config["max_position_embeddings"]))
    prompts = {kind: prompt for kind, prompt in (extra.get("prompts") or {}).items() if prompt}
    modules = read("modules.json")
    steps = [module["type"].rpartition(".")[2] for module in modules]

    if role == "reranker":
        one_logit = config.get("architectures") == ["BertForSequenceClassification"] and len(config["id2label"]) == 1
        plain = one_logit and steps in ([], ["Transformer"]) and not prompts
        return Checkpoint(folder, config, "classifier", max_tokens) if plain else None

    if steps not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]) or modules[0]["path"]:
        return None
    pooling = read(f"{modules[1]['path']}/config.json")
    if extra.get("truncate_dim") or (prompts and not pooling.get("include_prompt", True)):
        return None
    default = prompts.get(extra.get("default_prompt_name"), "")
    document = next((prompts[kind] for kind in ("document", "passage", "corpus") if kind in prompts), default)
    prompts = {"query": prompts.get("query", default), "document": document}
    # Older releases of sentence-transformers save a flag for each mode, newer ones its name.
    match pooling.get("pooling_mode") or [key for key, on in pooling.items() if key.startswith("pooling_mode_") and on]:
        case "cls" | ["pooling_mode_cls_token"]:
            return Checkpoint(folder, config, "cls", max_tokens, prompts)
        case "mean" | ["pooling_mode_mean_tokens"]:
            return Checkpoint(folder, config, "mean", max_tokens, prompts)
    return None


def _plain_config(config: dict[str, Any]) -> dict[str, Any] | None:
    """The configuration, spelled as transformers 5 spells it."""
    # `auto_map` points to code that comes with the model, which could compute anything.
    if "auto_map" in config or config.get("is_decoder") or config.get("hidden_size", 0) > _MAX_HIDDEN_SIZE:
        return None
    if config.get("model_type") == "bert":
        plain = config["hidden_act"] == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
        return {"id2label": {}, "layer_norm_eps": 1e-12, **config} if plain else None
    if config.get("model_type") != "modernbert" or config["hidden_activation"] != "gelu":
        return None
    if any(config.get(key) for key in ("attention_bias", "mlp_bias", "norm_bias", "rope_scaling")):
        return None
    every, theta = config.get("global_attn_every_n_layers", 3), config.get("global_rope_theta", 160_000)
    kinds = [
        "sliding_attention" if number % every else "full_attention" for number in range(config["num_hidden_layers"])
    ]
    rope = config.get("rope_parameters") or {
        "full_attention": {"rope_theta": theta},
        "sliding_attention": {"rope_theta": config.get("local_rope_theta") or theta},
    }
    plain = all(parameters.get("rope_type", "default") == "default" for parameters in rope.values())
    return {"layer_types": kinds, **config, "rope_parameters": rope} if plain else None
