"""Daypack: the few passages a language model needs, inside a token budget."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from daypack.api.asynchronous import AsyncCorpus
    from daypack.corpus import Corpus
    from daypack.errors import DaypackError
    from daypack.passages import pack, rank

__all__ = ["AsyncCorpus", "Corpus", "DaypackError", "pack", "rank"]

# Imported on first use: every parse worker and every command imports this package.
_HOMES = {
    "AsyncCorpus": "api.asynchronous",
    "Corpus": "corpus",
    "DaypackError": "errors",
    "pack": "passages",
    "rank": "passages",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'daypack' has no attribute {name!r}")
    return getattr(import_module(f"daypack.{_HOMES[name]}"), name)
