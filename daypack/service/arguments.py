"""Reading and checking arguments that come from outside the program, before a tool's own checks."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from daypack import limits
from daypack.errors import InputError, RefusedError
from daypack.settings import DEFAULT_TOKENIZER, Settings
from daypack.text.decoding import json_text, without_lone_surrogates

# Any other name is a path, a download or a paid provider.
OFFLINE_TOKENIZERS = (DEFAULT_TOKENIZER, "claude")

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def decoded(data: str | bytes | bytearray, kind: Any, what: str, remedy: str) -> Any:
    """JSON as the type `kind`."""
    try:
        data = data if isinstance(data, str) else json_text(data)
        return msgspec.json.decode(data, type=kind)
    except RecursionError:
        raise InputError(f"{what} nests more than {limits.NESTING} levels deep; flatten it") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        # msgspec may call that a truncated text.
        if isinstance(data, str) and without_lone_surrogates(data) != data:
            raise InputError(f"{what} holds half of a character, such as \\ud83d; cut text between them") from None
        raise InputError(f"cannot read {what} ({error}); {remedy}") from None


def json_object(data: str | bytes | bytearray, what: str) -> dict[str, Any]:
    found: dict[str, Any] = decoded(data, dict[str, Any], what, "give one JSON object")
    return found


def check_plain(arguments: Mapping[str, Any]) -> None:
    """Refuse what JSON or a shell can carry but native libraries cannot: NUL, lone surrogates, deep nesting."""
    for name, value in arguments.items():
        level = [name, value]
        for _ in range(limits.NESTING):
            if any(isinstance(item, str) and _NOT_TEXT.search(item) for item in level):
                raise InputError(f"{name[:80]!a} holds a NUL or is not valid Unicode; pass plain text in UTF-8")
            level = [inner for item in level for inner in _inside(item)]
            if not level:
                break
        else:
            raise InputError(f"{name[:80]!a} nests more than {limits.NESTING} levels deep; flatten it")


def check_remote(arguments: Mapping[str, Any], settings: Settings) -> None:
    """A remote caller, or a model, chooses among what the operator configured."""
    check_plain(arguments)
    if arguments.get("tokenizer") not in (None, *OFFLINE_TOKENIZERS, settings.tokenizer):
        choices = " or ".join(OFFLINE_TOKENIZERS)
        raise RefusedError(f"only the server's operator can name another tokenizer; pass {choices}, or leave it out")


def check_name(name: str, kind: str) -> None:
    """A name is shown in errors and logs and starts paths. ASCII, so that no two look alike but for their case."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise InputError(f"{name[:80]!a} cannot name a {kind}; use up to 64 ASCII letters, digits, '_', '.' and '-'")


def _inside(item: object) -> list[Any]:
    return [*item, *item.values()] if isinstance(item, dict) else item if isinstance(item, list) else []
