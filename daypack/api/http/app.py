"""The HTTP routes: one for each tool, made from its definition, and a few about the server."""

import contextlib
from collections.abc import AsyncIterator
from typing import Annotated, Any

import msgspec
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException

from daypack import limits
from daypack.api.http import corpora as corpus_routes
from daypack.api.http import reference, window
from daypack.api.http.bodies import check_query, documented, read_object, refusal, respond, with_schemas
from daypack.api.http.guard import CALLER, KEYLESS, Access, Guard
from daypack.api.http.logs import flush_log
from daypack.api.http.page import add_page
from daypack.api.http.traffic import Traffic, log
from daypack.api.mcp.server import build_server, opted_in
from daypack.api.threads import in_lane, in_thread
from daypack.api.version import version
from daypack.errors import DaypackError, UnavailableError
from daypack.service import calls
from daypack.service.corpora import Corpora
from daypack.service.spending import Spending, spending
from daypack.tools.registry import TOOLS
from daypack.tools.status import Status
from daypack.tools.tool import Tool

_CORPUS = Annotated[str | list[str] | None, msgspec.Meta(description="A corpus's name, or several; default: all")]
_DESCRIPTION = (
    "Send and receive JSON. Paths are relative to the corpus; lines count from 1 and include both ends. "
    "The same tools speak MCP at /mcp."
)


class Health(msgspec.Struct, frozen=True):
    status: str


def build_app(corpora: Corpora, access: Access) -> FastAPI:
    """The app starts indexing `corpora` when it starts, and closes them when it stops."""
    # Stateless, so that any replica can answer any request. The guard checks Host and Origin in the SDK's place.
    tools, traffic = build_server(corpora, opted_in(), CALLER.get), Traffic()
    mcp = StreamableHTTPSessionManager(
        tools, stateless=True, json_response=True, max_request_body_size=limits.CALL_BYTES
    )

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with contextlib.closing(corpora):
            corpora.start()
            async with mcp.run():
                log.info("started")
                yield
        log.info("stopped")
        flush_log()

    app = FastAPI(
        title="Daypack",
        version=version(),
        description=_DESCRIPTION,
        lifespan=lifespan,
        dependencies=[Depends(check_query)],
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _no_such_route},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.corpora, app.state.window = corpora, window.Configured.load()
    app.add_middleware(Guard, access=access, traffic=traffic)
    for tool in TOOLS.values():
        _add_tool(app, corpora, tool)
    _add_spending(app, corpora)
    _add_status(app, corpora)
    _add_probes(app, corpora, access, traffic)
    add_page(app)
    app.include_router(corpus_routes.router)
    app.include_router(window.router)
    for path in ("/mcp", "/mcp/"):
        app.add_route(path, StreamableHTTPASGIApp(mcp), include_in_schema=False)  # type: ignore[arg-type]
    _add_reference(app, access)
    return app


def _body(title: str, tool: Tool[Any, Any]) -> type[msgspec.Struct]:
    return msgspec.defstruct(f"{title}Arguments", [("corpus", _CORPUS, None)], bases=(tool.request,), kw_only=True)


def _add_tool(app: FastAPI, corpora: Corpora, tool: Tool[Any, Any]) -> None:
    body = _body(tool.name.title(), tool)

    @app.post(f"/{tool.name}", name=tool.name, description=tool.description, **documented(body, tool.result))
    async def call(request: Request) -> Response:
        arguments, key = await read_object(request, limits.CALL_BYTES), CALLER.get()
        return await in_thread(lambda: respond(calls.call(corpora, key, tool.name, arguments)))


def _add_spending(app: FastAPI, corpora: Corpora) -> None:
    @app.post("/pack/tokens", **documented(_body("PackTokens", TOOLS["pack"]), Spending))
    async def pack_tokens(request: Request) -> Response:
        """The result of /pack, and where its tokens went."""
        arguments, key = await read_object(request, limits.CALL_BYTES), CALLER.get()
        return await in_thread(lambda: respond(spending(calls.call(corpora, key, "pack", arguments), arguments)))


def _add_status(app: FastAPI, corpora: Corpora) -> None:
    body = msgspec.defstruct("StatusArguments", [("corpus", _CORPUS, None)], forbid_unknown_fields=True)

    @app.post("/status", **documented(body, Status))
    async def status(request: Request) -> Response:
        """What is indexed, and what was skipped and why."""
        arguments = await read_object(request, limits.CALL_BYTES)
        return respond(await in_thread(calls.status, corpora, CALLER.get(), arguments))

    @app.get("/status", **documented(None, Status, query={"corpus": {"type": "array", "items": {"type": "string"}}}))
    async def get_status(request: Request) -> Response:
        """The same as POST /status, with `?corpus=NAME`."""
        arguments = {name: request.query_params.getlist(name) for name in request.query_params}
        return respond(await in_thread(calls.status, corpora, CALLER.get(), arguments))


def _add_probes(app: FastAPI, corpora: Corpora, access: Access, traffic: Traffic) -> None:
    @app.get("/health", **documented(None, Health))
    async def health() -> Response:
        """Answers at once, however busy the server is. It needs no key."""
        return respond(Health("ok"))

    def is_ready() -> bool:
        try:
            access.keys.all()
            return corpora.is_ready()
        except DaypackError, OSError:
            return False

    @app.get("/ready", **documented(None, Health))
    async def ready() -> Response:
        """503 until the served sources have their words indexed, and while the store is away. It needs no key."""
        # The cause may name a corpus, so it is left to /status.
        if not await in_lane("probes", 2, is_ready):
            raise UnavailableError("not ready: still indexing, or the store is away; /status says more")
        return respond(Health("ready"))

    in_text = documented(None, None)
    in_text["openapi_extra"]["responses"]["200"] = {"description": "Metrics", "content": {"text/plain": {}}}

    @app.get("/metrics", response_class=Response, **in_text)
    async def metrics() -> Response:
        """For Prometheus. They count every caller's requests, so they need a key that is limited to nothing."""
        CALLER.get().check("read the server's metrics", unlimited=True)
        return Response(traffic.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _add_reference(app: FastAPI, access: Access) -> None:
    """Call this last: it fixes the OpenAPI description."""
    spec = with_schemas(app.openapi())
    if access.keys.required:
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{"key": []}]
        for path in KEYLESS & spec["paths"].keys():
            spec["paths"][path]["get"]["security"] = []
    app.openapi = lambda: spec  # type: ignore[method-assign]

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(reference.reference_page(spec), headers=reference.HEADERS)


async def _no_such_route(request: Request, error: HTTPException) -> Response:
    return refusal(error.status_code, f"{error.detail.lower()}; /docs lists the routes", dict(error.headers or {}))
