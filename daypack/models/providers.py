"""Hosted models: where `PROVIDER:MODEL` is served, and which key goes there."""

import os
from typing import Literal

import msgspec
import xxhash

from daypack.errors import InputError
from daypack.models.names import file_name

type Service = Literal["chat", "embeddings", "rerank"]


class Provider(msgspec.Struct, frozen=True):
    url: str
    services: tuple[Service, ...] = ("chat", "embeddings", "rerank")
    needs_key: bool = True
    # The most texts in one request for embeddings. Where no limit is known, few enough for a laptop to answer in time.
    batch: int = 32


# PROVIDER_BASE_URL moves a provider, and PROVIDER_API_KEY is the only key that it is ever sent. `openai` stands for
# any compatible server too, so it is not denied reranking.
PROVIDERS = {
    "anthropic": Provider("https://api.anthropic.com", ("chat",)),
    "openai": Provider("https://api.openai.com/v1", batch=2048),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", ("chat", "embeddings"), batch=100),
    "cohere": Provider("https://api.cohere.com/v2", ("rerank",)),
    "jina": Provider("https://api.jina.ai/v1", ("embeddings", "rerank")),
    "ollama": Provider("http://127.0.0.1:11434/v1", ("chat", "embeddings"), needs_key=False),
    "vllm": Provider("http://127.0.0.1:8000/v1", needs_key=False),
    "llamacpp": Provider("http://127.0.0.1:8080/v1", needs_key=False),
}


class Endpoint(msgspec.Struct, frozen=True):
    provider: str
    model: str
    url: str

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def key(self) -> str:
        """A file name that changes with the model and its server."""
        return f"{file_name(str(self))}-{xxhash.xxh3_64_hexdigest(ascii((self.model, self.url)).encode())}"


def endpoint_for(name: str, service: Service) -> Endpoint | None:
    """None if `name` does not start with a provider."""
    provider, colon, model = name.partition(":")
    if not colon or provider not in PROVIDERS:
        return None
    if not model:
        raise InputError(f"{name!r} names no model: write {provider}:MODEL")
    if service not in PROVIDERS[provider].services:
        others = ", ".join(other for other, facts in PROVIDERS.items() if service in facts.services)
        raise InputError(f"{provider} has no {service} endpoint that Daypack can use: choose among {others}")
    url = os.environ.get(f"{provider.upper()}_BASE_URL") or PROVIDERS[provider].url
    return Endpoint(provider, model, url.rstrip("/"))
