"""What can be told of an attachment without reading it: a guess at its tokens, and what it is called."""

import base64
import re
from typing import Any

from daypack.models.tokens import well_formed

# About what the providers charge for a full-size image, or for one page of a PDF.
_TOKENS = 1_600
# Base64 characters in a page of an ordinary PDF.
_PAGE_CHARS = 80_000
# How PNG, JPEG, RIFF (WebP, WAV), GIF, PDF and MP3 open, in base64.
_SIGNATURES = ("iVBOR", "/9j/", "UklGR", "R0lGOD", "JVBER", "SUQz")
_PDF = re.compile(r"JVBERi0[\w+/-]*+", re.ASCII)
_PAGE = re.compile(rb"/Type\s*+/Page\b")
_NAMES = {"title", "filename", "display_name", "displayName"}
_ADDRESSES = {"file_id", "url", "image_url", "file_url", "uri", "file_uri", "fileUri"}


def is_media(encoded: str) -> bool:
    return encoded.startswith(_SIGNATURES)


def media_tokens(written: str) -> int:
    """Of one attachment, as JSON or base64. A PDF whose page objects are compressed goes by its size."""
    pdf = _PDF.search(written)
    if not pdf and "application/pdf" not in written:
        return _TOKENS
    pages = len(_PAGE.findall(base64.urlsafe_b64decode(pdf[0][: len(pdf[0]) // 4 * 4]))) if pdf else 0
    return _TOKENS * max(1, pages or len(written) // _PAGE_CHARS)


def references(attachment: Any) -> tuple[str, ...]:
    """The titles, ids and URLs by which it can be asked for again."""
    fields = attachment if isinstance(attachment, dict) else getattr(attachment, "__dict__", {})
    holders = [fields, *(value for value in fields.values() if isinstance(value, dict))]
    found = (value for holder in holders for key, value in holder.items() if key in _NAMES or key in _ADDRESSES)
    return tuple(well_formed(text) for text in found if isinstance(text, str) and text and not text.startswith("data:"))
