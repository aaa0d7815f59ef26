"""The neutral unit of a request: one tool definition, text, call, result, thought or attachment."""

import re
from typing import Any, Literal

from msgspec import Struct

from daypack.window.bodies import Route, as_json, unmarked
from daypack.window.media import is_media, media_tokens, references

Role = Literal["system", "user", "assistant"]
Kind = Literal["tool", "setting", "text", "document", "call", "result", "thinking", "media", "compaction", "other"]

# How a placeholder opens.
CLEARED = "[Cleared: "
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
    # The part of that guess which is for media.
    media_tokens: int = 0
    # The titles, ids and URLs of its attachments. They are in `text` too.
    references: tuple[str, ...] = ()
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
    call: Block | None = None

    def identity(self) -> str:
        """What the model receives. Cache breakpoints and shorthand (a string for one text block) make no difference."""
        return "\0".join((self.role, self.kind, self.name, self.key, "!" * self.error, self.text, self.opaque))


def is_placeholder(block: Block) -> bool:
    return block.kind == "result" and block.text.startswith(CLEARED) and "\n" not in block.text


def text_block(role: Role, route: Route, node: Any, text: str) -> Block:
    kind: Kind = "document" if _SOURCES.match(text) else "text"
    return Block(kind=kind, role=role, route=route, node=node, text=text)


def label_block(role: Role, route: Route, node: Any) -> Block:
    """The words that come with an attachment."""
    names = references(node)
    context = node.get("context") if isinstance(node, dict) else None
    text = "\n".join([*names, context] if context else names)
    return Block(kind="media", role=role, route=route, node=node, text=text, references=names)


def media_block(role: Role, route: Route, node: Any) -> Block:
    block = label_block(role, route, node)
    block.opaque = as_json(unmarked(node))
    block.opaque_tokens = block.media_tokens = media_tokens(block.opaque)
    return block


def sealed_block(kind: Kind, role: Role, route: Route, node: Any, **fields: Any) -> Block:
    """A block that is only ever passed on: its JSON is counted, with base64 runs taken for media or encrypted text."""
    whole = as_json(unmarked(node))
    runs = _BASE64.findall(whole)
    media = sum(media_tokens(run) for run in runs if is_media(run))
    encrypted = sum(len(run) // _SEALED_CHARS for run in runs if not is_media(run))
    text, opaque = _BASE64.sub("", whole), "".join(runs)
    return Block(
        kind=kind,
        role=role,
        route=route,
        node=node,
        text=text,
        opaque=opaque,
        opaque_tokens=media + encrypted,
        media_tokens=media,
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
        media_tokens=sum(part.media_tokens for part in parts),
        references=tuple(name for part in parts for name in part.references),
        **fields,
    )
