"""How a route takes and returns msgspec Structs, and shows their schemas in OpenAPI.

    @router.post("/thing", **documented(ThingRequest, Thing))
    async def thing(request: Request) -> Response:
        asked = await read_struct(request, "thing", ThingRequest)
        return respond(await in_worker(request, make_thing, asked))

A route raises the `daypack.errors` family; the app turns that into a status and `{"error": "one line"}`.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from fastapi import Request, Response

from daypack import limits
from daypack.api.threads import in_thread
from daypack.errors import InputError, LimitError
from daypack.tools.tool import Parsed, parse_arguments

Value = TypeVar("Value")


class Failure(msgspec.Struct, frozen=True):
    """One line that names the cause and the remedy."""

    error: str


async def read_bytes(request: Request, limit: int = limits.REQUEST_BYTES) -> bytearray:
    too_large = LimitError(f"the request is over the limit of {limit // limits.MB} MB; send less")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > limit:
            raise too_large
    return body


async def read_object(request: Request, limit: int = limits.REQUEST_BYTES) -> dict[str, Any]:
    """The body as a JSON object. No body counts as `{}`."""
    return _decode(await read_bytes(request, limit) or b"{}")


async def read_struct(request: Request, name: str, kind: type[Parsed]) -> Parsed:
    return parse_arguments(name, kind, await read_object(request))


def _decode(body: bytes | bytearray) -> dict[str, Any]:
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except RecursionError:
        raise InputError(f"the body nests more than {limits.NESTING} levels deep; flatten it") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"cannot read the body ({error}); send one JSON object in UTF-8") from None


async def in_worker(request: Request, function: Callable[..., Value], *arguments: Any) -> Value:
    """Run blocking work off the event loop, which stays free for /health."""
    return await in_thread(function, *arguments)


def respond(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, media_type="application/json")


def refusal(status: int, line: str, headers: dict[str, str] | None = None) -> Response:
    return respond(Failure(line), status, headers)


def documented(body: Any, result: Any) -> dict[str, Any]:
    """Keyword arguments for a route's decorator. `body` is None where the route takes none."""
    (taken, given, failure), components = msgspec.json.schema_components(
        [body, result, Failure], ref_template="#/components/schemas/{name}"
    )
    extra: dict[str, Any] = {
        "responses": {
            "200": {"description": "The result", **_content(given)},
            "4XX": {"description": "Refused", **_content(failure)},
            "503": {"description": "Busy, or a model or store cannot be had; try again", **_content(failure)},
        },
        "x-components": components,
    }
    if body is not None:
        extra["requestBody"] = {"required": True, **_content(taken)}
    return {"openapi_extra": extra}


def gather_components(spec: dict[str, Any]) -> dict[str, Any]:
    """Move the schemas that `documented` left on each operation to where their references point."""
    schemas = spec.setdefault("components", {}).setdefault("schemas", {})
    for operations in spec["paths"].values():
        for operation in operations.values():
            for name, schema in operation.pop("x-components", {}).items():
                if schemas.setdefault(name, schema) != schema:
                    raise TypeError(f"two different bodies are both named {name}")
    return spec


def _content(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
