"""Language models, through Anthropic's API or any that is compatible with OpenAI's."""

import functools
from collections.abc import Callable
from typing import Any, Protocol

import msgspec

from daypack.errors import InputError
from daypack.models.clients import open_client, provider_errors
from daypack.models.providers import Endpoint, endpoint_for
from daypack.models.tokens import well_formed

# The SDKs' own default. A local model may take minutes over a long document.
_COMPLETION_SECONDS = 600
_COUNT_SECONDS = 30
_MAX_TOKENS = 1024


class Completion(msgspec.Struct, frozen=True):
    # Empty if the model declined, or spent all of `max_tokens` on reasoning.
    text: str
    # The whole prompt. `cached_tokens` is the part of it that was read from the provider's cache.
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    # The model was stopped before it had finished.
    cut: bool = False


class LLM(Protocol):
    def complete(
        self, prompt: str, *, system: str = "", cached_prefix: str = "", max_tokens: int = _MAX_TOKENS
    ) -> Completion:
        """Answer `cached_prefix` followed by `prompt`. Safe to call from several threads.

        Raises UnavailableError once retries are spent, and InputError for a request that the provider refuses.
        """


def load_llm(name: str) -> LLM:
    """`name` is PROVIDER:MODEL. Nothing is sent until `complete` is called."""
    endpoint = endpoint_for(name, "chat")
    if not endpoint:
        raise InputError(
            f"{name!r} names no provider: write anthropic:, openai:, gemini:, ollama:, vllm: or llamacpp:MODEL"
        )
    return _Anthropic(endpoint) if endpoint.provider == "anthropic" else _OpenAI(endpoint)


class _Anthropic:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._client = endpoint, open_client(endpoint, _COMPLETION_SECONDS)

    def complete(
        self, prompt: str, *, system: str = "", cached_prefix: str = "", max_tokens: int = _MAX_TOKENS
    ) -> Completion:
        blocks = [(cached_prefix, {"cache_control": {"type": "ephemeral"}}), (prompt, {})]
        # The API refuses a text block that is empty or all white space.
        content = [{"type": "text", "text": well_formed(text), **mark} for text, mark in blocks if text.strip()]
        with provider_errors(self._endpoint):
            message = self._client.messages.create(
                model=self._endpoint.model,
                max_tokens=max_tokens,
                messages=[{"role": "user", "content": content}],
                **({"system": well_formed(system)} if system.strip() else {}),
            )
            usage = message.usage
            cached = usage.cache_read_input_tokens or 0
            text = "".join(block.text for block in message.content if block.type == "text")
            return Completion(
                text="" if message.stop_reason == "refusal" else text,
                input_tokens=usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0),
                cached_tokens=cached,
                output_tokens=usage.output_tokens,
                cut=message.stop_reason in ("max_tokens", "model_context_window_exceeded"),
            )


class _OpenAI:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._client = endpoint, open_client(endpoint, _COMPLETION_SECONDS)

    def complete(
        self, prompt: str, *, system: str = "", cached_prefix: str = "", max_tokens: int = _MAX_TOKENS
    ) -> Completion:
        # These servers cache a repeated prefix unasked.
        turns = {"system": system, "user": f"{cached_prefix}\n\n{prompt}" if cached_prefix else prompt}
        # OpenAI's reasoning models refuse the older name, which is the one that all the other servers know.
        limit = "max_completion_tokens" if self._endpoint.provider == "openai" else "max_tokens"
        with provider_errors(self._endpoint):
            answer = self._client.chat.completions.create(
                model=self._endpoint.model,
                messages=[{"role": role, "content": well_formed(text)} for role, text in turns.items() if text],
                **{limit: max_tokens},
            )
            choice, usage = answer.choices[0], answer.usage
            return Completion(
                text=_answer_in(choice.message.content or ""),
                input_tokens=_number(usage, "prompt_tokens"),
                cached_tokens=_number(usage and usage.prompt_tokens_details, "cached_tokens"),
                output_tokens=_number(usage, "completion_tokens"),
                cut=choice.finish_reason in ("length", "content_filter"),
            )


def _answer_in(text: str) -> str:
    """Some local servers leave a model's reasoning ahead of its answer."""
    return text.partition("</think>")[2].lstrip() if text.lstrip().startswith("<think>") else text


def _number(usage: Any, field: str) -> int:
    """Compatible servers leave out any part of the usage that they do not track."""
    return getattr(usage, field, None) or 0


def anthropic_counter(name: str) -> Callable[[str], int]:
    """Count a text as one user message, so the few tokens that frame a message are included."""
    endpoint = endpoint_for(name, "chat")
    assert endpoint
    client = open_client(endpoint, _COUNT_SECONDS)

    # Fitting a budget counts the same text again and again, and the endpoint is rate-limited.
    @functools.lru_cache(maxsize=256)
    def count(text: str) -> int:
        if not text:
            return 0
        # White space alone is refused, and with a full stop it counts no less.
        messages = [{"role": "user", "content": well_formed(text if text.strip() else f"{text}.")}]
        with provider_errors(endpoint):
            return int(client.messages.count_tokens(model=endpoint.model, messages=messages).input_tokens)

    return count
