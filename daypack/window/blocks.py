"""The neutral unit of a request: one tool definition, text, call, result, thought or attachment."""

import re
from typing import Any, Literal

from msgspec import Struct

from daypack.window.bodies import Route, as_json, unmarked

Role = Literal["system", "user", "assistant"]
Kind = Literal["tool", "text", "document", "call", "result", "thinking", "media", "compaction", "other"]

# How a placeholder opens.
CLEARED = "[Cleared: "
# About what the providers charge for a full-size image, or for one page of a PDF.
MEDIA_TOKENS = 1_600
# Base64 characters in a page of an ordinary PDF.
_PAGE_CHARS = 80_000
# Base64 characters for each token of encrypted text.
_SEALED_CHARS = 6
_BASE64 = re.compile(r"(?<![\w+/=-])[\w+/=-]{200,}", re.ASCII)
_SOURCES = re.compile(r"\s*<(?:sources?|documents?)[\s>]")


class Block(Struct, kw_only=True):
    kind: Kind
    role: Role
    # Where `node` is in the request.
    route: Route
    node: Any
    text: str = ""
    # What is sent but cannot be read (media, signatures), and a guess at its tokens.
    opaque: str = ""
    opaque_tokens: int = 0
    # A tool's name. A result takes its call's.
    name: str = ""
    # What pairs a call with its result.
    key: str = ""
    error: bool = False
    # The provider forbids changing it, or removing it alone.
    fixed: bool = False
    # A definition that the model does not see until a tool search loads it.
    deferred: bool = False
    # The tools that this result loads.
    loads: tuple[str, ...] = ()
    # More results are to come for the same call.
    running: bool = False

    # Set by the view.
    message: int = -1
    # How many results come before it in its message.
    place: int = 0
    tokens: int = 0
    call: "Block | None" = None

    def identity(self) -> str:
        """What the model receives. Cache breakpoints and shorthand (a string for one text block) make no difference."""
        return "\0".join((self.role, self.kind, self.name, self.key, "!" * self.error, self.text, self.opaque))


def is_placeholder(block: Block) -> bool:
    return block.kind == "result" and block.text.startswith(CLEARED) and "\n" not in block.text


def text_block(role: Role, route: Route, node: Any, text: str) -> Block:
    kind: Kind = "document" if _SOURCES.match(text) else "text"
    return Block(kind=kind, role=role, route=route, node=node, text=text)


def media_block(role: Role, route: Route, node: Any) -> Block:
    opaque = as_json(unmarked(node))
    pages = len(opaque) // _PAGE_CHARS if "application/pdf" in opaque else 0
    tokens = MEDIA_TOKENS * max(1, pages)
    return Block(kind="media", role=role, route=route, node=node, opaque=opaque, opaque_tokens=tokens)


def sealed_block(kind: Kind, role: Role, route: Route, node: Any, **fields: Any) -> Block:
    """A block that is only ever passed on: its JSON is counted, with base64 runs taken for images or encrypted text."""
    whole = as_json(unmarked(node))
    runs = _BASE64.findall(whole)
    tokens = sum(MEDIA_TOKENS if run.startswith(("iVBOR", "/9j/")) else len(run) // _SEALED_CHARS for run in runs)
    text, opaque = _BASE64.sub("", whole), "".join(runs)
    return Block(
        kind=kind,
        role=role,
        route=route,
        node=node,
        text=text,
        opaque=opaque,
        opaque_tokens=tokens,
        fixed=True,
        **fields,
    )


def thinking_block(route: Route, node: Any, text: str, sealed: str, fixed: bool) -> Block:
    # The visible text may be only a summary of the reasoning that the signature carries.
    hidden = max(0, len(sealed) // _SEALED_CHARS - len(text) // 4)
    return Block(
        kind="thinking",
        role="assistant",
        route=route,
        node=node,
        text=text,
        opaque=sealed,
        opaque_tokens=hidden,
        fixed=fixed,
    )


def merged_block(kind: Kind, role: Role, route: Route, node: Any, parts: list[Block], **fields: Any) -> Block:
    """One block for something that holds parts of its own, as a tool result does."""
    return Block(
        kind=kind,
        role=role,
        route=route,
        node=node,
        text="\n".join(part.text for part in parts if part.text),
        opaque="".join(part.opaque for part in parts),
        opaque_tokens=sum(part.opaque_tokens for part in parts),
        **fields,
    )
