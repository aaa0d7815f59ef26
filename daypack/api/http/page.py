"""The page at /. Its files hold no data: it asks the other routes, with the key that its user gives."""

from collections.abc import Awaitable, Callable
from importlib.resources import files

from fastapi import FastAPI, Request, Response

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

PAGE_FILES = {
    "/" if file.name == "index.html" else f"/static/{file.name}": file
    for file in (files(__package__) / "static").iterdir()
    if file.name.rpartition(".")[2] in _TYPES
}


def add_page(app: FastAPI) -> None:
    for path, file in PAGE_FILES.items():
        answer = _answer(file.read_bytes(), _TYPES[file.name.rpartition(".")[2]])
        app.add_route(path, answer, methods=["GET"], include_in_schema=False)


def _answer(content: bytes, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        return Response(content, headers=_HEADERS, media_type=media_type)

    return answer
