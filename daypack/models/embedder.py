"""Embedders: the built-in int8 graphs, sentence-transformers for any other model, or a hosted endpoint."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from daypack.models.loading import Loaded
from daypack.models.names import BY_TORCH, parse_name
from daypack.models.providers import endpoint_for

if TYPE_CHECKING:
    from daypack.models.arrays import Floats


class Embedder(Protocol):
    english_only: bool

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        """One unit vector a text. Safe to call from several threads."""


_LOADED = Loaded[Embedder]()


def load_embedder(name: str, home: Path) -> Embedder:
    """Raises InputError for an unknown model, and UnavailableError for one that cannot be had just now."""
    models = (home / "models").resolve()
    return _LOADED.get((name, models, endpoint_for(name, "embeddings")), lambda: _load(name, models))


def embedder_id(name: str) -> str:
    """A file name that differs whenever the vectors would. Loads nothing."""
    if endpoint := endpoint_for(name, "embeddings"):
        return endpoint.key
    return ("st-" if name.startswith(BY_TORCH) else "") + parse_name(name.removeprefix(BY_TORCH)).key


def _load(name: str, models: Path) -> Embedder:
    if endpoint := endpoint_for(name, "embeddings"):
        from daypack.models.hosted import HostedEmbedder

        return HostedEmbedder(endpoint)
    from daypack.models.inference.cache import load_local
    from daypack.models.torch_models import TorchEmbedder

    return load_local(name, "embedder", models, TorchEmbedder)
