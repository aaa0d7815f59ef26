"""Any other model, through sentence-transformers (the `transformers` extra), on a GPU where there is one."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from daypack.errors import DaypackError, InputError, UnavailableError
from daypack.futures import native_call
from daypack.models.arrays import Floats, unit_rows
from daypack.models.cores import usable_cores
from daypack.models.names import MAX_TOKENS, ModelName
from daypack.models.tokenizer import CHARS_PER_TOKEN
from daypack.models.tokens import well_formed

_BATCH = 32
_SETTINGS = ["*.json", "*.txt", "*.model", "*.jinja", "README.md"]


class TorchEmbedder:
    def __init__(self, name: ModelName) -> None:
        self._model, self.english_only = _load("SentenceTransformer", name)
        # Its tokenizer is not thread-safe. The lock is held for one batch, so a query waits for no more than that.
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        encode = self._model.encode_query if query else self._model.encode_document
        vectors = np.empty((len(texts), self._model.get_embedding_dimension()), np.float32)
        for batch in _batches(texts):
            with self._lock, _on_device():
                vectors[batch] = encode([_clipped(texts[number]) for number in batch], show_progress_bar=False)
        return unit_rows(vectors)


class TorchReranker:
    def __init__(self, name: ModelName) -> None:
        self._model, self.english_only = _load("CrossEncoder", name)
        self._lock = threading.Lock()

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        scores = np.empty(len(texts), np.float32)
        for batch in _batches(texts):
            pairs = [(_clipped(query), _clipped(texts[number])) for number in batch]
            with self._lock, _on_device():
                scores[batch] = self._model.predict(pairs, activation_fn=lambda logits: logits, show_progress_bar=False)
        return scores


@contextmanager
def _on_device() -> Iterator[None]:
    try:
        with native_call():
            yield
    except import_module("torch").OutOfMemoryError as error:
        remedy = "free some, or set CUDA_VISIBLE_DEVICES to another GPU, or to nothing for the CPU"
        raise UnavailableError(f"the GPU has too little free memory for the model: {remedy}") from error


def _batches(texts: Sequence[str]) -> list[list[int]]:
    """Positions of texts of like length, which need little padding."""
    order = sorted(range(len(texts)), key=lambda number: len(texts[number]))
    return [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]


def _clipped(text: str) -> str:
    return well_formed(text[: MAX_TOKENS * CHARS_PER_TOKEN])


def _load(kind: str, name: ModelName) -> tuple[Any, bool]:
    from daypack.models.hub import fetch
    from daypack.models.languages import knows_only_english

    folder = fetch(name, _SETTINGS)
    if not any((folder / file).is_file() for file in ("config.json", "modules.json")):
        raise InputError(f"{name} holds no config.json: name a model saved by sentence-transformers or transformers")
    try:
        # By name, so that type checking gives the same result with and without the extra.
        sentence_transformers, torch, transformers = map(
            import_module, ("sentence_transformers", "torch", "transformers")
        )
    except ImportError:
        raise InputError(f"{name} needs sentence-transformers: install Daypack with its `transformers` extra") from None
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    try:
        folder = fetch(name, [*_SETTINGS, "*.safetensors"])
        if not any(folder.glob("*.safetensors")):
            folder = fetch(name, [*_SETTINGS, "*pytorch_model*.bin"])
        with _on_device():
            # A checkpoint saved in half precision would load that way, which most CPUs only emulate.
            dtype = "float32" if sentence_transformers.util.get_device_name() == "cpu" else "auto"
            model = getattr(sentence_transformers, kind)(
                str(folder), trust_remote_code=False, local_files_only=True, model_kwargs={"dtype": dtype}
            )
    except DaypackError:
        raise
    except Exception as error:  # the loaders behind it raise many classes
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"sentence-transformers cannot load {name} ({reason}): choose another model") from error
    if kind == "CrossEncoder":
        # Given an embedder, it would add an untrained classifier and score at random.
        saved = model.config.architectures or []
        if model.num_labels != 1 or not any(item.endswith(("Classification", "CausalLM")) for item in saved):
            raise InputError(f"{name} is not a cross-encoder with one score: choose another reranker")
    if model.max_seq_length and model.max_seq_length > MAX_TOKENS:
        model[0].max_seq_length = MAX_TOKENS
    return model, knows_only_english(name, folder)
