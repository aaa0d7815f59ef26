"""The bodies in which documents arrive: JSON, multipart files, or one file's bytes."""

from typing import Annotated, Any

import msgspec
from fastapi import Request
from msgspec import Meta, Struct
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from daypack import limits
from daypack.api.http.bodies import read_bytes, read_parts
from daypack.api.threads import in_writer_thread
from daypack.errors import InputError, LimitError
from daypack.service.arguments import decoded, json_object
from daypack.text.documents import Metadata, Raw
from daypack.text.kinds import extension_of

_SHAPE = 'send {"documents": [{"path", "text" or "chunks" or "base64", "metadata"}]}, or multipart files'
# `content` is no field of ours, but is the usual guess.
_CONTENT_FIELDS = {"text", "chunks", "base64", "documents", "content"}

MULTIPART = {
    "schema": {
        "type": "object",
        "required": ["files"],
        "properties": {
            "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
            "metadata": {"type": "string", "description": "A JSON object, for every file"},
        },
    }
}

_Ignored = Annotated[Any, Meta(description="Ignored, so that what GET gives can be sent back")]


class Upload(Struct, frozen=True, forbid_unknown_fields=True):
    """One document. It has one of `text`, `chunks` and `base64`."""

    path: str
    text: Annotated[str | None, Meta(description="Its final text, whatever the extension")] = None
    chunks: Annotated[tuple[str, ...] | None, Meta(description="Its text, already cut")] = None
    base64: Annotated[bytes | None, Meta(description="A file of any format that Daypack reads")] = None
    metadata: Annotated[Metadata | None, Meta(description="For `where`; it overrides the file's own")] = None
    # Any other field is refused: a misspelt `metadata` would drop the labels that decide who sees the document.
    size: _Ignored = None
    sha256: _Ignored = None
    modified: _Ignored = None


class Batch(Struct, frozen=True, forbid_unknown_fields=True):
    """One Upload may also be sent by itself."""

    documents: Annotated[list[Upload], Meta(min_length=1)]


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_documents(request: Request) -> list[Raw]:
    if is_form(request):
        return await _from_form(request)
    return await in_writer_thread(_from_json, await read_bytes(request))


async def read_document(request: Request, path: str) -> Raw:
    metadata = _metadata(request.query_params.get("metadata"))
    data = bytes(await read_bytes(request, limits.FILE_BYTES))
    # Stored as it is, it would lack the labels that decide who sees it.
    if "json" not in extension_of(path) and await in_writer_thread(_is_wrapper, data):
        remedy = "POST that JSON to /corpora/NAME/documents with a `path`, or send the text alone with ?metadata="
        raise InputError(f"the body here is the file's own bytes, not a document in JSON; {remedy}")
    return Raw(path=path, data=data, metadata=metadata)


def _is_wrapper(body: bytes) -> bool:
    try:
        fields = set(decoded(body, dict[str, msgspec.Raw], "the body", _SHAPE))
    except InputError:
        return False
    known = {*Upload.__struct_fields__, *_CONTENT_FIELDS}
    return bool(fields & _CONTENT_FIELDS) and ("metadata" in fields or fields <= known)


def _metadata(given: str | None) -> Metadata:
    return json_object(given or "{}", "`metadata`")


def _from_json(body: bytearray) -> list[Raw]:
    is_batch = "documents" in decoded(body, dict[str, msgspec.Raw], "the body", _SHAPE)
    given = decoded(body, Batch if is_batch else Upload, "the body", _SHAPE)
    return list(map(_raw, given.documents if is_batch else [given]))


def _raw(upload: Upload) -> Raw:
    if sum(content is not None for content in (upload.text, upload.chunks, upload.base64)) != 1:
        raise InputError(f"{upload.path[:200]!r} needs exactly one of text, chunks and base64; {_SHAPE}")
    is_text = upload.base64 is None
    data = (upload.text or "".join(upload.chunks or ())).encode() if upload.base64 is None else upload.base64
    return Raw(path=upload.path, data=data, metadata=upload.metadata or {}, is_text=is_text, chunks=upload.chunks)


async def _from_form(request: Request) -> list[Raw]:
    parts = read_parts(request, limits.REQUEST_BYTES)
    try:
        form = await MultiPartParser(request.headers, parts, max_files=limits.BATCH_DOCUMENTS, max_fields=8).parse()
    except MultiPartException as error:
        kind = LimitError if "aximum" in error.message else InputError
        raise kind(f"cannot read the form ({error.message.rstrip('.')}); {_SHAPE}") from None
    try:
        files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
        fields = [name for name, value in form.multi_items() if name == "metadata" or isinstance(value, str)]
        # A misspelt or second `metadata` would store the files without the labels that decide who sees them.
        if not files or fields not in ([], ["metadata"]) or isinstance(given := form.get("metadata"), UploadFile):
            raise InputError("the form takes files, each named by its path, and one text field `metadata`; send those")
        metadata = _metadata(given)
        return [Raw(path=file.filename or "", data=await file.read(), metadata=metadata) for file in files]
    finally:
        await form.close()
