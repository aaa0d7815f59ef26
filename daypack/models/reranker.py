"""Cross-encoders: the built-in int8 graph, sentence-transformers for any other model, or a hosted endpoint."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from daypack.models.loading import Loaded
from daypack.models.providers import endpoint_for

if TYPE_CHECKING:
    from daypack.models.arrays import Floats


class Reranker(Protocol):
    english_only: bool

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """One logit a text: higher is more relevant. Safe to call from several threads."""


_LOADED = Loaded[Reranker]()


def load_reranker(name: str, home: Path) -> Reranker:
    """Raises InputError for an unknown model, and UnavailableError for one that cannot be had just now."""
    models = (home / "models").resolve()
    return _LOADED.get((name, models, endpoint_for(name, "rerank")), lambda: _load(name, models))


def _load(name: str, models: Path) -> Reranker:
    if endpoint := endpoint_for(name, "rerank"):
        from daypack.models.hosted import HostedReranker

        return HostedReranker(endpoint)
    from daypack.models.inference.cache import load_local
    from daypack.models.torch_models import TorchReranker

    return load_local(name, "reranker", models, TorchReranker)
