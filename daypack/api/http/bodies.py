"""How a route takes and returns msgspec Structs, and shows their schemas in OpenAPI.

    @router.post("/thing", **documented(ThingRequest, Thing))
    async def thing(request: Request) -> Response:
        asked = await read_object(request)
        return respond(await in_thread(make_thing, asked))

A route raises the `daypack.errors` family; the app turns that into a status and `{"error": "one line"}`.
"""

from collections.abc import AsyncGenerator
from typing import Any

import msgspec
from fastapi import Request, Response

from daypack import limits
from daypack.errors import InputError, LimitError
from daypack.service.arguments import json_object

# FastAPI's description can carry only JSON, so a route names its types by their places in this list.
_documented: list[Any] = []


class Failure(msgspec.Struct, frozen=True):
    """One line that names the cause and the remedy."""

    error: str


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(f"the request is over the limit of {limit // limits.MB} MB; send less")


async def read_parts(request: Request, limit: int) -> AsyncGenerator[bytes]:
    check_size(int(request.headers.get("content-length", 0)), limit)
    size = 0
    async for part in request.stream():
        check_size(size := size + len(part), limit)
        yield part


async def read_bytes(request: Request, limit: int = limits.REQUEST_BYTES) -> bytearray:
    body = bytearray()
    async for part in read_parts(request, limit):
        body += part
    return body


async def read_object(request: Request, limit: int = limits.REQUEST_BYTES) -> dict[str, Any]:
    """The body as a JSON object. No body counts as `{}`."""
    return json_object(await read_bytes(request, limit) or b"{}", "the body")


def respond(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, media_type="application/json")


def refusal(status: int, line: str, headers: dict[str, str] | None = None) -> Response:
    return respond(Failure(line), status, headers)


def documented(body: Any, result: Any, *, also: str = "", query: dict[str, Any] | None = None) -> dict[str, Any]:
    """Keyword arguments for a route's decorator. `body` is None where the route takes none.

    `also` is a second status of success. `query` gives the schema of each query parameter.
    """
    extra: dict[str, Any] = {
        "responses": {
            **{status: {"description": "The result", **_content(result)} for status in ("200", also) if status},
            "4XX": {"description": "Refused", **_content(Failure)},
            "503": {"description": "Busy, or a model or store cannot be had; try again", **_content(Failure)},
        }
    }
    if body is not None:
        extra["requestBody"] = {"required": True, **_content(body)}
    if query:
        extra["parameters"] = [{"name": name, "in": "query", "schema": schema} for name, schema in query.items()]
    return {"openapi_extra": extra}


async def check_query(request: Request) -> None:
    """Refuse a parameter that the route does not document: `DELETE /corpora/NAME?path=a.md` must not erase it all."""
    extra = request.scope["route"].openapi_extra or {}
    known = {each["name"]: each["schema"]["type"] for each in extra.get("parameters", ())}
    for name in request.query_params:
        # Probes and scrapers add parameters of their own to a plain GET.
        if name not in known and (known or request.method != "GET"):
            raise InputError(f"there is no parameter {name[:80]!r} here; it takes {', '.join(known) or 'none'}")
        if known.get(name, "array") != "array" and len(request.query_params.getlist(name)) > 1:
            raise InputError(f"the parameter {name!r} is given twice; give it once")


def with_schemas(spec: dict[str, Any]) -> dict[str, Any]:
    """Fill in the schemas that `documented` named. They are made together, so that two types can share a name."""
    operations = [operation for path in spec["paths"].values() for operation in path.values()]
    bodies = [body for each in operations for body in (each.get("requestBody", {}), *each["responses"].values())]
    contents = [content for body in bodies for content in body.get("content", {}).values() if "x-type" in content]
    kinds = [_documented[content.pop("x-type")] for content in contents]
    schemas, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    for content, schema in zip(contents, schemas, strict=True):
        content["schema"] = schema
    spec.setdefault("components", {}).setdefault("schemas", {}).update(components)
    return spec


def _content(kind: Any) -> dict[str, Any]:
    if kind not in _documented:
        _documented.append(kind)
    return {"content": {"application/json": {"x-type": _documented.index(kind)}}}
