"""Email: the headers that people read, the body, and attached documents."""

import codecs
import email
import email.policy
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.message import EmailMessage
from email.utils import getaddresses
from typing import cast

from daypack import limits
from daypack.errors import UnreadableError
from daypack.indexers.readers import formats, markdown
from daypack.indexers.readers.html import html_to_text
from daypack.text.decoding import decode, unix_lines
from daypack.text.documents import Document, Metadata
from daypack.text.kinds import extension_of

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_ENCODED = re.compile(r"=\?[^?]*+\?\w\?[^?]*+\?=")
# Mail that declares ISO-8859-1 is written in its Windows superset, curly quotes and all.
_SUPERSETS = {"iso-8859-1": "cp1252"}
# Other attachments are only named: one could be a key or an .env file, which no tool may show.
_DOCUMENTS = frozenset({"pdf", "docx", "odt", "rtf", "pptx", "xlsx", "ods"})
_SIGNATURES = frozenset({"pgp-signature", "pkcs7-signature", "x-pkcs7-signature"})


def extract(data: bytes) -> Document:
    # The parser knows no byte order mark, which an editor adds when it saves a message again.
    resaved = data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    message = email.message_from_bytes(
        (decode(data).encode() if resaved else data).lstrip(), policy=email.policy.default
    )
    if message.get_content_type() in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
        raise UnreadableError("encrypted: save a decrypted copy of the message")
    written = _headers(message)
    headers = _decoded(written)
    if sent := getattr(message["Date"], "datetime", None):
        headers["Date"] = sent.isoformat()
    return assemble_message(headers, markdown.join(_content(message, 0)), written)


def assemble_message(headers: Mapping[str, str], body: str, written: Mapping[str, str] | None = None) -> Document:
    """A message's document. Addresses are filed without their names, so that a filter can match them exactly.

    They are taken from the headers as `written`, where a comma or bracket in an encoded name is not yet one.
    """
    subject = markdown.clean(headers.get("Subject", ""))
    metadata: Metadata = {name.lower(): markdown.clean(value) for name, value in headers.items() if value}
    for name in metadata.keys() & {"from", "to", "cc"}:
        # Some mailers encode the address along with the name.
        header = (written or headers)[name.title()]
        addresses = _addresses(header if "@" in _ENCODED.sub("", header) else metadata[name])
        metadata[name] = addresses[0] if name == "from" and addresses else addresses
    text = markdown.join([markdown.heading(1, subject), _header_lines(headers), body])
    return markdown.assemble([(None, text)], subject, metadata)


def _addresses(header: str) -> list[str]:
    # Outlook separates with semicolons, and leaves "Smith, Ann" unquoted, which reads as one more address.
    header = markdown.clean(header).replace(";", ",").strip(", ")
    # Strictly, one name such as "Ann [Sales]" would cost the header all of its addresses.
    found = [address.lower() for _, address in getaddresses([header], strict=False)]
    return [address for address in found if "@" in address] or list(filter(None, found))


def _headers(message: EmailMessage) -> dict[str, str]:
    return {
        name.title(): markdown.one_line(decode(value.encode(errors="surrogateescape")))
        for name, value in message.raw_items()
        if name.title() in _HEADERS
    }


def _decoded(headers: Mapping[str, str]) -> dict[str, str]:
    # Read as free text, because the address parser drops or raises on what does not conform.
    return {name: str(email.policy.default.header_factory("Subject", value)) for name, value in headers.items()}


def _header_lines(headers: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {markdown.one_line(headers[name])}" for name in _HEADERS if headers.get(name))


def _content(part: EmailMessage, depth: int) -> Iterator[str]:
    if depth > limits.NESTING:
        raise RecursionError
    name, kind = part.get_filename() or "", part.get_content_type()
    if part.is_multipart():
        children = cast(list[EmailMessage], part.get_payload())
        if part.get_content_subtype() == "alternative":
            # The last alternative is the richest: HTML keeps headings and tables.
            bodies = [child for child in children if _is_body(child)]
            yield next(filter(None, (markdown.join(_content(child, depth + 1)) for child in reversed(bodies))), "")
            children = [child for child in children if not _is_rendering(child)]
        elif kind == "multipart/signed":
            children = [child for child in children if child.get_content_subtype() not in _SIGNATURES]
        for child in children:
            if kind == "message/rfc822":
                yield markdown.join([markdown.heading(2, "Attached message"), _header_lines(_decoded(_headers(child)))])
            yield from _content(child, depth + 1)
    elif extension_of(name) in _DOCUMENTS:
        yield markdown.join([markdown.heading(2, f"Attachment: {name}"), _attachment(part, extension_of(name))])
    elif not _is_body(part):
        # A logo, or a saved page's style sheet, is a piece of the body.
        is_piece = part.get_content_maintype() == "image" or "Content-Location" in part
        is_shown = part.get_content_disposition() == "inline" or not (name or part.is_attachment())
        yield "" if is_piece and is_shown else f"Attachment: {markdown.one_line(name or kind)}"
    elif kind == "text/html":
        yield html_to_text(_text(part))
    else:
        yield markdown.paragraph(_text(part))


def _is_body(part: EmailMessage) -> bool:
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return is_text and not (part.get_filename() or part.is_attachment())


def _is_rendering(part: EmailMessage) -> bool:
    """Whether an alternative is the body again, as AMP is. An invitation's calendar entry is not."""
    is_text = part.get_content_maintype() == "text" and part.get_content_subtype() != "calendar"
    return _is_body(part) or (is_text and not (part.get_filename() or part.is_attachment()))


def _text(part: EmailMessage) -> str:
    data = cast(bytes, part.get_payload(decode=True))
    # Mailers often declare the wrong charset, and bytes beyond ASCII are hardly ever valid UTF-8 by chance.
    declared = part.get_content_charset("utf-8")
    for charset in [declared] if data.isascii() else ["utf-8", declared]:
        with suppress(LookupError, ValueError):
            return unix_lines(data.decode(_SUPERSETS.get(charset, charset)))
    return decode(data)


def _attachment(part: EmailMessage, extension: str) -> str:
    try:
        return formats.extract(cast(bytes, part.get_payload(decode=True)), extension).text
    except UnreadableError as error:
        return f"[not read: {error}]"
