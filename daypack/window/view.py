"""The neutral view: any provider's request as one list of counted blocks, in the order that the model reads them."""

import functools
import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from daypack.errors import DaypackError, InputError
from daypack.models.tokens import TokenCounter, load_counter
from daypack.window.blocks import Block, sealed_block
from daypack.window.bodies import Json, as_json, plain, put, spell, unmarked
from daypack.window.facts import Facts, model_facts
from daypack.window.shapes import shape_named, shape_of, tool_data, tool_name
from daypack.window.shapes.shape import Shape

# Role markers and delimiters, which no provider documents. Calls and results also carry an id and a name.
FRAME_TOKENS = 4
_CALL_FRAME_TOKENS = 16
# Output to leave room for when the request sets no maximum.
_RESERVED_TOKENS = 4_096
_COUNTS_KEPT = 200_000
# A history is counted again on every turn. Keyed by hash, so that no conversation's text is held.
_counts: dict[tuple[str, int, int], int] = {}


class Origin(Struct, frozen=True, omit_defaults=True):
    """How a message was made from the request as it was given. It holds only text that was written here."""

    # The index of a given message, or the text of a record.
    source: Annotated[int, msgspec.Meta(ge=0)] | str
    # The new text of results, by their `place`.
    results: dict[int, str] = {}
    thinking_removed: bool = False


class View:
    """Never changed: each edit gives a new view, which shares what the edit left alone."""

    def __init__(
        self,
        request: Json,
        shape: Shape,
        facts: Facts,
        counter: TokenCounter,
        origins: list[Origin] | None = None,
        counts_media: bool = True,
    ) -> None:
        """Without `counts_media`, the only media counted is that of results which can be cleared."""
        self.counts_media = counts_media
        self.request, self.shape, self.facts, self.counter = request, shape, facts, counter
        self.messages: list[Json] = request[shape.history]
        self.origins = origins or [Origin(index) for index in range(len(self.messages))]
        self.stable = [*self._tools(), *self._settings(), *shape.system(request)]
        self.history: list[Block] = []
        for index, message in enumerate(self.messages):
            place = 0
            for block in shape.blocks(message, (shape.history, index)):
                block.message, block.place = index, place
                place += block.kind == "result"
                self.history.append(block)
        self.blocks = self.stable + self.history
        self._pair()
        self._count()
        self.tokens = total(self.blocks)
        output = int(shape.reserved(request) or min(_RESERVED_TOKENS, facts.window // 8))
        self.reserved = 0 if facts.output_apart else output
        # The most input that the model takes.
        self.limit = facts.window - self.reserved

    @classmethod
    def of(
        cls, request: Any, shape: str | None = None, tokenizer: str | None = None, window: int | None = None
    ) -> View:
        """A view of a private copy of `request`. This is where a body that makes no sense is refused."""
        if not isinstance(body := plain(request), dict):
            raise InputError(f"a request is a JSON object, not {type(body).__name__}; give the whole request body")
        form = shape_named(shape) if shape else None
        try:
            form = form or shape_of(body)
            body = form.normalised(body)
            if not isinstance(body[form.history], list):
                raise TypeError(f"`{form.history}` is not a list")
            model = str(body.get("model") or "")[:200]
            facts = model_facts(model)
            facts = replace(facts, window=window, output_apart=False) if window else facts
            is_claude = form.name == "anthropic" or "claude" in model
            return cls(body, form, facts, load_counter(tokenizer or ("claude" if is_claude else "o200k_base")))
        except DaypackError:
            raise
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
            cause = f"a field {error} is missing" if isinstance(error, KeyError) else str(error)
            name = form.name if form else "model"
            raise InputError(f"this is not a valid {name} request ({cause}); correct it or name its shape") from None

    def with_request(self, request: Json) -> View:
        """The same history under other stable layers."""
        if request is self.request:
            return self
        return View(request, self.shape, self.facts, self.counter, self.origins, self.counts_media)

    def with_media_uncounted(self) -> View:
        return View(self.request, self.shape, self.facts, self.counter, self.origins, counts_media=False)

    def rearranged(self, sources: Sequence[int | str]) -> View:
        """A history of the messages at these indexes, in which a string is a new message of the user's."""
        if sources == list(range(len(self.messages))):
            return self
        messages = [self.messages[at] if isinstance(at, int) else self.shape.user_message([at]) for at in sources]
        return self._with(messages, [self.origins[at] if isinstance(at, int) else Origin(at) for at in sources])

    def edited(self, results: Iterable[tuple[Block, str]] = (), removed: Iterable[Block] = ()) -> View:
        """Give results new text, and remove thinking. A message left with nothing goes too."""
        messages, origins = self.messages.copy(), self.origins.copy()
        for block, text in results:
            node = self.shape.with_result(block, text)
            messages[block.message] = put(messages[block.message], block.route[2:], node)
            origin = origins[block.message]
            origins[block.message] = replace(origin, results={**origin.results, block.place: text})
        emptied = set()
        for block in sorted(removed, key=lambda block: block.route, reverse=True):
            origins[block.message] = replace(origins[block.message], thinking_removed=True)
            # A lone part, given without a list around it.
            if len(block.route) == 3:
                emptied.add(block.message)
                continue
            field, position = str(block.route[2]), block.route[3]
            parts = messages[block.message][field].copy()
            del parts[position]
            messages[block.message] = {**messages[block.message], field: parts}
            if not parts:
                emptied.add(block.message)
        if not emptied and messages == self.messages:
            return self
        left = [index for index in range(len(messages)) if index not in emptied]
        return self._with([messages[index] for index in left], [origins[index] for index in left])

    def count(self, text: str) -> int:
        key = (self.counter.name, len(text), hash(text))
        if (tokens := _counts.get(key)) is None:
            if len(_counts) >= _COUNTS_KEPT:
                _counts.clear()
            tokens = _counts[key] = self.counter.count(text) if text else 0
        return tokens

    def cost(self, block: Block, text: str) -> int:
        """The tokens of `block` if it held only `text`."""
        return self.count(text) + (_CALL_FRAME_TOKENS if block.kind in ("call", "result") else FRAME_TOKENS)

    @functools.cached_property
    def replies(self) -> list[int]:
        """The message at which each of the model's replies starts. In Responses one reply is several items."""
        roles = [(block.role, block.message) for block in self.history]
        pairs = zip([("user", -1), *roles], roles, strict=False)
        return [message for (before, _), (role, message) in pairs if role == "assistant" != before]

    @functools.cached_property
    def digests(self) -> list[bytes]:
        """For each n, a digest of the first n messages. Thinking is left out, since removing it is not an edit."""
        running, digests = hashlib.sha256(self.shape.name.encode()), list[bytes]()
        for block in self.history:
            digests += [running.digest()] * (block.message + 1 - len(digests))
            if block.kind != "thinking":
                identity = block.identity().encode()
                running.update(len(identity).to_bytes(8) + identity)
        return digests + [running.digest()] * (len(self.messages) + 1 - len(digests))

    @functools.cached_property
    def stable_digest(self) -> bytes:
        """Of the tools and the system prompt, which are what thinking is bound to."""
        bound = [block.identity() for block in self.stable if not block.deferred and block.kind != "setting"]
        return hashlib.sha256(as_json(bound).encode()).digest()

    def _with(self, messages: list[Json], origins: list[Origin]) -> View:
        request = {**self.request, self.shape.history: messages}
        return View(request, self.shape, self.facts, self.counter, origins, self.counts_media)

    def _tools(self) -> Iterator[Block]:
        for route, tools in self.shape.tool_lists(self.request):
            if not isinstance(tools, list):
                raise TypeError(f"`{spell(route)}` is not a list")
            for index, tool in enumerate(tools):
                block = Block(kind="tool", role="system", route=(*route, index), node=tool, name=tool_name(tool))
                block.text = as_json(unmarked(sent := tool_data(tool)))
                block.deferred = isinstance(sent, Mapping) and bool(sent.get("defer_loading"))
                yield block

    def _settings(self) -> Iterator[Block]:
        for name in self.shape.prompt_settings:
            if value := self.shape.setting(self.request, name):
                block = sealed_block("setting", "system", (name,), value)
                # Nothing may be marked or edited here.
                block.node = None
                yield block

    def _pair(self) -> None:
        # Gemini's calls may have no id. They then go by name, and results answer them in order.
        waiting: defaultdict[str, deque[Block]] = defaultdict(deque)
        for block in self.history:
            if block.kind == "call":
                waiting[block.key].append(block)
            elif block.kind == "result" and (calls := waiting[block.key] or waiting[block.name]):
                block.call = calls[0] if block.running else calls.popleft()
                block.name = block.call.name

    def _count(self) -> None:
        # A reference stands for its definition; in Responses the result holds the definitions themselves.
        loaded = {name for block in self.history for name in block.loads} if self.shape.name == "anthropic" else ()
        # A provider's compaction block stands for the history before it.
        start = max((block.message for block in self.history if block.kind == "compaction"), default=0)
        for block in self.blocks:
            if not type(block.text) is type(block.key) is type(block.name) is type(block.opaque) is str:
                raise TypeError(f"{spell(block.route)} has something else where a string belongs")
            replaced = 0 <= block.message < start and block.role != "system"
            if not (replaced or (block.deferred and block.name not in loaded)):
                block.tokens = self.cost(block, block.text) + block.opaque_tokens
                if not self.counts_media and (block.fixed or block.kind != "result"):
                    block.tokens -= block.media_tokens


def total(blocks: Iterable[Block]) -> int:
    return sum(block.tokens for block in blocks)
