"""What an operation may ask of a provider's request format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct

from daypack.window.blocks import Block, Role
from daypack.window.bodies import Json, Route

ShapeName = Literal["anthropic", "chat", "responses", "gemini"]
Level = Literal["tools", "system", "messages"]
Lifetime = Literal["5m", "1h"]


class Definition(Struct, frozen=True, omit_defaults=True):
    """A tool, in no provider's format."""

    name: str
    description: str
    schema: Json
    # OpenAI's strict mode. Anthropic's takes other schemas, so neither stands for the other.
    strict: bool = False


class Shape(ABC):
    name: ShapeName
    # The key of the list of messages.
    history = "messages"
    # How many explicit cache breakpoints a request may hold.
    breakpoints = 0
    # Settings that are part of the cache's key, and the first level that each one loses.
    cached_settings: tuple[tuple[str, Level], ...] = ()
    # Settings that the provider writes into the prompt, such as a schema for the output.
    prompt_settings: tuple[str, ...] = ()
    # The keys of the lists of tool definitions.
    tool_fields: tuple[str, ...] = ("tools",)
    # Tools that the provider describes in the system prompt, so that they leave the cached tools as they are.
    system_tools: tuple[str, ...] = ()

    def normalised(self, request: Json) -> Json:
        """The request with its history as a list of messages, where the API also takes a shorthand."""
        return request

    def for_sdk(self, request: Json) -> Json:
        """The normalised request, with shorthand put back where the provider's SDK takes nothing else."""
        return request

    def setting(self, request: Json, name: str) -> Any:
        """A dot in `name` leads into an object."""
        value: Any = request
        for key in name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def tool_lists(self, request: Json) -> list[tuple[Route, list[Any]]]:
        """Each list of tool definitions, and where it is."""
        return [((key,), request[key]) for key in self.tool_fields if request.get(key)]

    @abstractmethod
    def reserved(self, request: Json) -> int | None:
        """The most output tokens that the request allows."""

    @abstractmethod
    def system(self, request: Json) -> Iterator[Block]:
        """The blocks of a system prompt that stands outside the history."""

    @abstractmethod
    def blocks(self, message: Json, route: Route) -> Iterator[Block]: ...

    @abstractmethod
    def with_result(self, result: Block, text: str) -> Json:
        """The result's node, holding only `text`."""

    @abstractmethod
    def user_message(self, texts: Sequence[str]) -> Json: ...

    @abstractmethod
    def definition(self, tool: Definition) -> Json: ...

    @abstractmethod
    def assemble(self, settings: Json, tools: list[Json], system: list[str], messages: list[Json]) -> Json: ...

    def marked(self, block: Block, lifetime: Lifetime) -> Any:
        """The block's node with a cache breakpoint, or None if it cannot carry one."""
        return None


def role_of(message: Json) -> Role:
    role = message.get("role")
    if role in ("system", "developer"):
        return "system"
    return "assistant" if role in ("assistant", "model") else "user"


def parts_of(content: Any, route: Route) -> list[tuple[Route, Any]]:
    """Content is missing, a string, or a list of parts."""
    if isinstance(content, list):
        return [((*route, index), part) for index, part in enumerate(content)]
    return [] if content is None else [(route, content)]
