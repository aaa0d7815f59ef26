"""A remote caller's calls: `corpus` chooses among what the server holds, and the rest goes to the tool."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from daypack.corpus import Corpus
from daypack.errors import InputError
from daypack.service.arguments import check_remote
from daypack.service.corpora import Corpora
from daypack.service.keys import Key
from daypack.service.replies import reply
from daypack.tools.status import Status


def call(corpora: Corpora, key: Key, name: str, arguments: Mapping[str, Any]) -> Any:
    """The library's result."""
    corpus, chosen, rest = _choose(corpora, key, arguments)
    check_remote(rest, corpus.settings)
    result = corpus.call(name, rest, key.where)
    if chosen is not None and getattr(result, "next", None):
        return replace(result, next={**result.next, "corpus": chosen})
    return result


def show(corpora: Corpora, key: Key, name: str, arguments: Mapping[str, Any]) -> str:
    """The result as text for a model."""
    corpus, chosen, rest = _choose(corpora, key, arguments)
    return reply(corpus, name, rest, chosen, key.where)


def status(corpora: Corpora, key: Key, arguments: Mapping[str, Any]) -> Status:
    corpus, _, rest = _choose(corpora, key, arguments)
    if rest:
        raise InputError(f"status has no argument {next(iter(rest))!r}; it takes corpus")
    return corpus.status(key.where)


def _choose(corpora: Corpora, key: Key, arguments: Mapping[str, Any]) -> tuple[Corpus, Any, dict[str, Any]]:
    rest = dict(arguments)
    chosen = rest.pop("corpus", None)
    return corpora.get(corpora.choose(chosen, key)), chosen, rest
