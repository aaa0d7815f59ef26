"""The one definition of a tool that the library, the command line, HTTP and MCP all use."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from daypack import limits
from daypack.errors import InputError

if TYPE_CHECKING:
    from daypack.tools.context import Context

Budget = Annotated[int, Meta(ge=1, le=limits.BUDGET)]
Globs = Annotated[list[str] | str | None, Meta(description="Globs or folders; ! excludes")]
Where = Annotated[dict[str, Any] | None, Meta(description='Metadata: {"k": v}, {"k": [a, b]}, {"k": {"gte": n}}')]

NONE_PASSES = 'no file passes the filters; `paths` is a list of globs, such as ["src", "*.py", "!tests"]'


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The arguments that every tool takes."""

    budget: Annotated[Budget | None, Meta(description="Most tokens to return")] = None
    tokenizer: Annotated[str | None, Meta(description="How tokens are counted")] = None


@dataclass(frozen=True)
class Tool[Asked: Request, Result]:
    name: str
    # For a model: when to use this tool rather than another.
    description: str
    request: type[Asked]
    result: type[Result]
    # Returns a result whose rendering fits the request's budget.
    run: Callable[[Context, Asked], Result]
    render: Callable[[Asked, Result], str]
    # False means exit status 1.
    found: Callable[[Result], bool]
    # The budget of the rendered text when the request names none.
    budget: int

    def budget_for(self, request: Asked) -> int:
        inline = getattr(request, "mode", None) == "inline"
        return request.budget or (limits.INLINE_TOKENS if inline else self.budget)

    def parse(self, arguments: Mapping[str, Any]) -> Asked:
        return parse_arguments(self.name, self.request, arguments)


def _plain(value: Any) -> Any:
    """A path, or a value from NumPy or a data frame."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"JSON has no form for a value of type {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def parse_arguments[Parsed: Struct](name: str, request: type[Parsed], arguments: Mapping[str, Any]) -> Parsed:
    """Check a caller's arguments against a request type. An argument that is None counts as left out."""
    known = request.__struct_fields__
    if unknown := [key for key in arguments if key not in known]:
        raise InputError(f"{name} has no argument {unknown[0]!r}; it takes {', '.join(known)}")
    given = {key: value for key, value in arguments.items() if value is not None}
    try:
        # By way of JSON, so that the library takes just what a server takes: dates as text, no lone surrogates.
        # Not strictly, since models write a number as "3" or 3.0.
        return msgspec.json.decode(_encode(given), type=request, strict=False)
    except (msgspec.DecodeError, UnicodeError, TypeError, RecursionError, OverflowError) as error:
        cause = str(error).replace("`$.", "`")
        remedy = _choices(request, cause) or f"correct that argument (see `daypack {name} --help`)"
        raise InputError(f"{name}: {cause}; {remedy}") from None


def _choices(request: type[Struct], cause: str) -> str:
    """A model cannot run `--help`, so it is told the values that the argument at fault takes."""
    for field in msgspec.structs.fields(request):
        kind = get_args(field.type)[0] if get_origin(field.type) is Annotated else field.type
        if cause.endswith(f"`{field.name}`") and get_origin(kind) is Literal:
            return f"pass one of {', '.join(sorted(get_args(kind)))}"
    return ""
