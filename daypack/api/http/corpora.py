"""The routes under /corpora: uploaded corpora, their documents, and re-indexing."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct

from daypack import limits
from daypack.api.failures import explain
from daypack.api.http.bodies import documented, read_object, respond
from daypack.api.http.guard import CALLER
from daypack.api.http.upload_bodies import MULTIPART, Batch, is_form, read_document, read_documents
from daypack.api.threads import in_thread, in_writer_thread
from daypack.errors import DaypackError, InputError
from daypack.service import reindexing, uploading
from daypack.service.corpora import Corpora
from daypack.service.documents import Deletion, Documents, KeptPage
from daypack.service.reindexing import Reindex
from daypack.service.uploading import Stored
from daypack.tools.tool import parse_arguments

router = APIRouter(prefix="/corpora", tags=["corpora"])

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
# Whatever an original holds, a browser only saves it.
_DOWNLOAD = {"Content-Disposition": "attachment", "Content-Security-Policy": "sandbox; default-src 'none'"}
_REASONS_QUOTED = 3


class Named(Struct, frozen=True):
    name: str
    uploaded: Annotated[bool, Meta(description="It takes documents; others are served from their own files")]


class CorpusList(Struct, frozen=True):
    corpora: list[Named]
    write: Annotated[bool, Meta(description="Whether the caller's key may write")]


class Rejected(Struct, frozen=True):
    path: str
    reason: str


class Uploaded(Struct, frozen=True, omit_defaults=True):
    stored: list[Stored]
    rejected: list[Rejected]
    error: Annotated[str, Meta(description="Only with status 422, when nothing was stored")] = ""


class DeleteArguments(Struct, frozen=True):
    paths: list[str]


def _corpora(request: Request) -> Corpora:
    corpora: Corpora = request.app.state.corpora
    return corpora


async def _refuse_body(request: Request, remedy: str) -> None:
    if await read_object(request, limits.CALL_BYTES):
        raise InputError(f"this route takes no body; {remedy}")


async def _to_change(request: Request, name: str) -> Documents:
    """Before the body is read, so that a refusal costs no upload."""
    CALLER.get().check("change documents", write=True)
    return await in_thread(Documents, _corpora(request), name, CALLER.get())


@router.get("", **documented(None, CorpusList))
async def list_corpora(request: Request) -> Response:
    """The corpora that the caller's key may use."""
    corpora, key = _corpora(request), CALLER.get()
    names = await in_thread(corpora.visible, key)
    return respond(CorpusList([Named(name, not corpora.is_served(name)) for name in names], key.write))


@router.put("/{name}", **documented(None, Named, also="201"))
async def create_corpus(request: Request, name: str) -> Response:
    """Create an empty corpus (201), unless it is there already (200). It takes no body."""
    await _refuse_body(request, "create the corpus empty, then post documents to it")
    created = await in_writer_thread(_corpora(request).create, name, CALLER.get())
    return respond(Named(name, True), 201 if created else 200)


@router.delete("/{name}", **documented(None, Named))
async def delete_corpus(request: Request, name: str) -> Response:
    """Erase an uploaded corpus, with its originals and indexes."""
    await _refuse_body(request, "to erase only some documents, post their paths to /corpora/NAME/delete")
    await in_writer_thread(_corpora(request).delete, name, CALLER.get())
    return respond(Named(name, True))


_upload = documented(Batch, Uploaded)
_upload["openapi_extra"]["requestBody"]["content"]["multipart/form-data"] = MULTIPART


@router.post("/{name}/documents", **_upload)
async def put_documents(request: Request, name: str) -> Response:
    """Add or replace documents, from JSON or multipart files. Those in `stored` are on disk and searchable."""
    documents, raws = await _to_change(request, name), await read_documents(request)
    outcomes = await in_writer_thread(uploading.put, documents, raws)
    stored = [outcome for outcome in outcomes if isinstance(outcome, Stored)]
    rejected = [
        Rejected(raw.path, explain(outcome)[1])
        for raw, outcome in zip(raws, outcomes, strict=True)
        if isinstance(outcome, DaypackError)
    ]
    if stored:
        return respond(Uploaded(stored, rejected))
    reasons = "; ".join(f"{each.path[:200]!r}: {each.reason}" for each in rejected[:_REASONS_QUOTED])
    return respond(Uploaded(stored, rejected, f"nothing was stored; {reasons}"), 422)


_PAGE = {
    "path": {"type": "array", "items": {"type": "string"}},
    "start": {"type": "string"},
    "content": {"type": "boolean"},
}


@router.get("/{name}/documents", **documented(None, KeptPage, query=_PAGE))
async def get_documents(request: Request, name: str) -> Response:
    """Documents with their metadata, a page at a time: all, or each `path`. `content=true` adds their content."""
    documents, asked = await in_thread(Documents, _corpora(request), name, CALLER.get()), request.query_params
    paths, start, content = asked.getlist("path"), asked.get("start", ""), asked.get("content", "false").lower()
    if content not in ("true", "1", "false", "0"):
        raise InputError(f"`content` cannot be {content[:80]!r}; give true or false")
    return await in_thread(lambda: respond(documents.page(paths, start, content in ("true", "1"))))


@router.post("/{name}/delete", **documented(DeleteArguments, Deletion))
async def delete_documents(request: Request, name: str) -> Response:
    """Erase several documents. This is much quicker than one request each."""
    documents = await _to_change(request, name)
    asked = parse_arguments("serve", DeleteArguments, await read_object(request, limits.CALL_BYTES))
    return respond(await in_writer_thread(documents.delete, asked.paths))


_put = documented(None, Stored, query={"metadata": {"type": "string", "description": "A JSON object"}})
_put["openapi_extra"]["requestBody"] = {"required": True, "content": _BYTES}


@router.put("/{name}/documents/{path:path}", **_put)
async def put_document(request: Request, name: str, path: str) -> Response:
    """Add or replace one file. The body is its bytes; `?metadata=` takes a JSON object."""
    if is_form(request):
        raise InputError("the body here is the file's own bytes; POST a form to /corpora/NAME/documents instead")
    documents, raw = await _to_change(request, name), await read_document(request, path)
    [outcome] = await in_writer_thread(uploading.put, documents, [raw])
    if isinstance(outcome, DaypackError):
        raise outcome
    return respond(outcome)


_get = documented(None, None)
_get["openapi_extra"]["responses"]["200"] = {"description": "The original", "content": _BYTES}


@router.get("/{name}/documents/{path:path}", response_class=Response, **_get)
async def get_document(request: Request, name: str, path: str) -> Response:
    """The original, byte for byte."""
    documents = await in_thread(Documents, _corpora(request), name, CALLER.get())
    return Response(await in_thread(documents.get, path), headers=_DOWNLOAD, media_type="application/octet-stream")


@router.delete("/{name}/documents/{path:path}", **documented(None, Deletion))
async def delete_document(request: Request, name: str, path: str) -> Response:
    """Erase one document from every tool and from storage."""
    documents = await _to_change(request, name)
    return respond(await in_writer_thread(documents.delete_one, path))


@router.post("/{name}/reindex", **documented(None, Reindex, also="202"))
async def start_reindex(request: Request, name: str) -> Response:
    """Fetch a git URL, read every document again and write every missing vector. The corpus works meanwhile."""
    corpora, key = _corpora(request), CALLER.get()
    key.check("start a re-index", write=True, whole=True)
    return respond(await in_thread(lambda: reindexing.start(corpora.get(corpora.choose(name, key)))), 202)


@router.get("/{name}/reindex", **documented(None, Reindex))
async def follow_reindex(request: Request, name: str) -> Response:
    """How far the latest re-index has come."""
    corpora, key = _corpora(request), CALLER.get()
    key.check("follow a re-index", whole=True)
    return respond(await in_thread(lambda: reindexing.progress(corpora.get(corpora.choose(name, key)))))
