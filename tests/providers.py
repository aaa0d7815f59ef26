"""A loopback server that stands in for the paid APIs, and refuses what their documentation says they refuse.

    def test_something(monkeypatch):
        with serve_providers(monkeypatch, reply=lambda body: "a summary") as server:
            load_llm("anthropic:claude-sonnet-5").complete("hello")
            assert server.requests[0].body["model"] == "claude-sonnet-5"

Each provider has its own address on the server and its own key. Nothing here shares code with the product.
"""

import json
import math
import re
import threading
import zlib
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAMES = ["anthropic", "openai", "gemini", "cohere", "jina", "ollama", "vllm", "llamacpp"]
# The shortest prefix that is cached.
CACHE_MINIMUM = 1024


def key_of(provider):
    return f"key-for-{provider}"


def tokens_in(value):
    """The server's tokenizer: four bytes of text a token."""
    if isinstance(value, str):
        return math.ceil(len(value.encode()) / 4)
    if isinstance(value, dict):
        return sum(tokens_in(item) for key, item in value.items() if key not in ("type", "role", "cache_control"))
    return sum(map(tokens_in, value)) if isinstance(value, list) else 0


@dataclass
class Request:
    provider: str
    path: str
    headers: dict
    body: dict


class Refusal(Exception):
    """Raise this from `reply` to answer with an HTTP error."""

    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise Refusal(message, status)


class Providers:
    """`reply(body)` writes the model's text. Each status in `failures` answers one request. `window` is in tokens."""

    def __init__(self, reply, window):
        self.reply, self.window = reply, window
        self.longest = 8192
        self.requests, self.failures = [], []
        self._cached = set()

    def answer(self, request):
        self.requests.append(request)
        if self.failures:
            raise Refusal("overloaded", self.failures.pop(0))
        key = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
        require(key == key_of(request.provider), f"incorrect API key: {key}", 401)
        require(request.body.get("model") not in (None, "missing"), "no such model", 404)
        routes = {"/chat/completions": self._chat, "/embeddings": self._embeddings, "/rerank": self._rerank}
        if request.provider == "anthropic":
            require("anthropic-version" in request.headers, "anthropic-version is required")
            routes = {"/v1/messages": self._messages, "/v1/messages/count_tokens": self._count}
        require(request.path in routes, "no such route", 404)
        return routes[request.path](request.provider, request.body)

    def _written(self, body, limit):
        text = self.reply(body)
        return (text, False) if tokens_in(text) <= limit else (text[: limit * 4], True)

    def _count(self, provider, body):
        return {"input_tokens": tokens_in(anthropic_blocks(body))}

    def _messages(self, provider, body):
        blocks = anthropic_blocks(body)
        require(body.get("max_tokens", 0) >= 1, "max_tokens is required")
        require(not {"temperature", "top_p", "top_k"} & set(body), "sampling parameters are not supported")
        total = tokens_in(blocks)
        require(total <= self.window, f"prompt is too long: {total} tokens > {self.window} maximum")
        read = written = 0
        for end, block in enumerate(blocks, 1):
            if "cache_control" in block and (size := tokens_in(blocks[:end])) >= CACHE_MINIMUM:
                prefix = json.dumps([body["model"], blocks[:end]])
                read, written = (size, 0) if prefix in self._cached else (read, size - read)
                self._cached.add(prefix)
        text, cut = self._written(body, body["max_tokens"])
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [{"type": "text", "text": text}] if text else [],
            "stop_reason": "max_tokens" if cut else "end_turn",
            "usage": {
                "input_tokens": total - read - written,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
                "output_tokens": tokens_in(text),
            },
        }

    def _chat(self, provider, body):
        require(body.get("messages"), "messages must not be empty")
        require(provider != "openai" or "max_tokens" not in body, "use max_completion_tokens instead of max_tokens")
        total = tokens_in(body["messages"])
        require(total <= self.window, f"context_length_exceeded: the maximum is {self.window} tokens")
        prompt = json.dumps([body["model"], body["messages"]])
        # Caching is automatic, in steps of 128 tokens.
        prefixes = {size: hash(prompt[: size * 4]) for size in range(CACHE_MINIMUM, total, 128)}
        cached = max((size for size, prefix in prefixes.items() if prefix in self._cached), default=0)
        self._cached.update(prefixes.values())
        limit = body.get("max_completion_tokens" if provider == "openai" else "max_tokens", math.inf)
        text, cut = self._written(body, limit)
        usage = {"prompt_tokens": total, "completion_tokens": tokens_in(text), "total_tokens": total + tokens_in(text)}
        if provider != "ollama":
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
        message = {"role": "assistant", "content": text or None}
        choices = [{"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}]
        return {"id": "1", "object": "chat.completion", "model": body["model"], "choices": choices, "usage": usage}

    def _embeddings(self, provider, body):
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        require(1 <= len(texts) <= (100 if provider == "gemini" else 2048), "too many inputs, or none")
        require(all(texts), "an input is empty")
        # Counted at the worst: a token a byte.
        sizes = [len(text.encode()) for text in texts]
        require(max(sizes) <= self.longest and sum(sizes) <= 300_000, "too many tokens")
        data = [{"object": "embedding", "index": at, "embedding": bag_of_words(text)} for at, text in enumerate(texts)]
        # Only `index` ties a vector to its input.
        return {"object": "list", "model": body["model"], "data": data[::-1]}

    def _rerank(self, provider, body):
        require(body["query"].strip() and 1 <= len(body["documents"]) <= 1000, "a query and documents are required")
        wanted = words_of(body["query"])
        logits = [4.0 * len(wanted & words_of(text)) - 6 for text in body["documents"]]
        scores = logits if provider == "llamacpp" else [1 / (1 + math.exp(-logit)) for logit in logits]
        results = [{"index": index, "relevance_score": score} for index, score in enumerate(scores)]
        return {"results": sorted(results, key=lambda result: -result["relevance_score"])[: body.get("top_n")]}


def words_of(text):
    return set(re.findall(r"\w+", text.lower()))


def bag_of_words(text):
    vector = [0.1] + [0.0] * 63
    for word in words_of(text):
        vector[zlib.crc32(word.encode()) % 64] += 1
    return vector


def anthropic_blocks(body):
    """A request's blocks in the order of caching, once they have passed the rules for a conversation."""

    def as_blocks(content):
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    require(body.get("messages"), "at least one message is required")
    blocks, calls = [*body.get("tools", []), *as_blocks(body.get("system", []))], set()
    for message in body["messages"]:
        content = as_blocks(message["content"])
        require(content, "a message must have content")
        results = {block["tool_use_id"] for block in content if block["type"] == "tool_result"}
        require(results == calls, "each tool_use needs its tool_result in the next message")
        calls = {block["id"] for block in content if block["type"] == "tool_use"}
        blocks += content
    require(all(block["text"].strip() for block in blocks if block.get("type") == "text"), "a text block is blank")
    require(sum("cache_control" in block for block in blocks) <= 4, "at most 4 blocks may have cache_control")
    return blocks


@contextmanager
def serve_providers(monkeypatch, reply=lambda body: "A short answer.", window=200_000):
    """Run the server, and point every provider's address and key at it, for child processes too."""
    providers = Providers(reply, window)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            _, provider, path = self.path.partition("?")[0].split("/", 2)
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])).decode())
            headers = {name.lower(): value for name, value in self.headers.items()}
            try:
                status, answer = 200, providers.answer(Request(provider, f"/{path}", headers, body))
            except Refusal as refusal:
                status, answer = refusal.status, {"type": "error", "error": {"type": "error", "message": str(refusal)}}
            data = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            if status != 200:
                self.send_header("Retry-After-Ms", "1")
                self.send_header("Location", "/moved/elsewhere")
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        # With the usual five, calls made at once are dropped while this process is busy.
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        providers.url = f"http://127.0.0.1:{server.server_port}"
        for name in NAMES:
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", f"{providers.url}/{name}")
            monkeypatch.setenv(f"{name.upper()}_API_KEY", key_of(name))
        try:
            yield providers
        finally:
            server.shutdown()
