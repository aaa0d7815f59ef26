"""Embeddings from an OpenAI-compatible endpoint, and scores from a Cohere-style `/rerank`."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from daypack.errors import InputError, UnavailableError
from daypack.models.arrays import Floats, unit_rows
from daypack.models.batches import batches
from daypack.models.clients import open_client, provider_errors
from daypack.models.languages import is_named_english
from daypack.models.providers import PROVIDERS, Endpoint
from daypack.models.tokens import well_formed

# OpenAI takes 8,192 tokens a text and 300,000 a request. A token is at least one byte, whatever the tokenizer.
_TEXT_BYTES = 8_000
_REQUEST_BYTES = 300_000
# Cohere's cap is 10,000 documents times chunks, and its first API counted ten chunks a document.
_RERANK_BATCH = 1_000
_ATTEMPT_SECONDS = 120
_REST_SECONDS = 30
_TOO_LONG = re.compile(r"refused the request.*(?:tokens|length|too l(?:ong|arge))", re.IGNORECASE)
# In characters. Every model takes this much, so below it the refusal has another cause.
_SHORTEST_CUT = 100


class _Hosted:
    def __init__(self, endpoint: Endpoint) -> None:
        self.english_only = is_named_english(endpoint.model)
        self._endpoint, self._client = endpoint, open_client(endpoint, _ATTEMPT_SECONDS)
        self._failure = 0.0, ""

    @contextmanager
    def _request(self) -> Iterator[None]:
        """After a failure, fail at once for a while: otherwise every query would sit through the retries."""
        until, reason = self._failure
        if time.monotonic() < until:
            raise UnavailableError(reason)
        try:
            with provider_errors(self._endpoint):
                yield
        except UnavailableError as error:
            self._failure = time.monotonic() + _REST_SECONDS, str(error)
            raise

    def _cut_to_fit[Answer](self, ask: Callable[[list[str]], Answer], texts: list[str]) -> Answer:
        """No endpoint states its model's longest text, so the longest are cut when it says that one is too long."""
        while True:
            try:
                with self._request():
                    return ask(texts)
            except InputError as error:
                if not _TOO_LONG.search(str(error)) or (most := max(map(len, texts)) * 2 // 3) < _SHORTEST_CUT:
                    raise
                texts = [_sendable(text[:most]) for text in texts]


class HostedEmbedder(_Hosted):
    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        most = PROVIDERS[self._endpoint.provider].batch
        parts = [self._cut_to_fit(self._vectors, batch) for batch in _batches(texts, most)]
        return np.concatenate(parts) if parts else np.empty((0, 0), np.float32)

    def _vectors(self, batch: list[str]) -> Floats:
        # Left to itself the SDK asks for base64, which not every compatible server has.
        answer = self._client.embeddings.create(model=self._endpoint.model, input=batch, encoding_format="float")
        # An index of 0 may be left out, as protocol buffers do with any default.
        items = sorted(answer.data, key=lambda item: item.index or 0)
        vectors = np.array([item.embedding for item in items], np.float32)
        if vectors.ndim != 2 or len(vectors) != len(batch) or not np.isfinite(vectors).all():
            raise ValueError("not one vector a text")
        return unit_rows(vectors)


class HostedReranker(_Hosted):
    def _scores(self, texts: list[str]) -> list[float]:
        query, *batch = texts
        body = {"model": self._endpoint.model, "query": query, "documents": batch, "top_n": len(batch)}
        results = self._client.post("/rerank", body=body, cast_to=object)["results"]
        by_index = {result["index"]: float(result["relevance_score"]) for result in results}
        return [by_index[index] for index in range(len(batch))]

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        scores: list[float] = []
        for batch in _batches(texts, _RERANK_BATCH):
            scores += self._cut_to_fit(self._scores, [_sendable(query), *batch])
        given = np.array(scores, np.float32)
        # llama.cpp answers with logits, and the others with probabilities.
        if self._endpoint.provider == "llamacpp" or ((given < 0) | (given > 1)).any():
            return given
        chances = given.clip(1e-7, 1 - 1e-7)
        logits: Floats = np.log(chances / (1 - chances))
        return logits


def _batches(texts: Sequence[str], most: int) -> Iterator[list[str]]:
    return batches(map(_sendable, texts), lambda text: len(text.encode()), most, _REQUEST_BYTES)


def _sendable(text: str) -> str:
    """Within the limit, and not blank, which providers refuse."""
    clipped = well_formed(text[:_TEXT_BYTES]).encode()[:_TEXT_BYTES].decode(errors="ignore")
    return clipped if clipped.strip() else "."
