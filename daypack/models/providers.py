"""Hosted models: where `PROVIDER:MODEL` is served, and which key goes there."""

import os

import msgspec
import xxhash

from daypack.errors import InputError
from daypack.models.names import file_name


class Provider(msgspec.Struct, frozen=True):
    url: str
    needs_key: bool = True
    # The most texts in one request for embeddings.
    batch: int = 32


# PROVIDER_BASE_URL moves a provider, and PROVIDER_API_KEY is the only key that it is ever sent.
PROVIDERS = {
    "anthropic": Provider("https://api.anthropic.com"),
    "openai": Provider("https://api.openai.com/v1", batch=2048),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", batch=100),
    "cohere": Provider("https://api.cohere.com/v2"),
    "jina": Provider("https://api.jina.ai/v1", batch=512),
    "ollama": Provider("http://127.0.0.1:11434/v1", needs_key=False),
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


def find_endpoint(name: str) -> Endpoint | None:
    """None if `name` does not start with a provider."""
    provider, colon, model = name.partition(":")
    if not colon or provider not in PROVIDERS:
        return None
    if not model:
        raise InputError(f"{name!r} names no model: write {provider}:MODEL")
    url = os.environ.get(f"{provider.upper()}_BASE_URL") or PROVIDERS[provider].url
    return Endpoint(provider, model, url.rstrip("/"))
