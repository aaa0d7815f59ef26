"""The models that one corpus uses. Nothing is imported or loaded until it is asked for."""

from functools import cached_property
from typing import TYPE_CHECKING

from daypack.settings import Settings

if TYPE_CHECKING:
    from daypack.models.reranker import Reranker
    from daypack.models.vector_cache import VectorCache


class Models:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def cache(self) -> VectorCache:
        from daypack.models.vector_cache import VectorCache

        return VectorCache(self.settings.embedder, self.settings.home)

    @property
    def reranker(self) -> Reranker:
        from daypack.models.reranker import load_reranker

        return load_reranker(self.settings.reranker, self.settings.home)

    def close(self) -> None:
        if "cache" in self.__dict__:
            self.cache.close()
