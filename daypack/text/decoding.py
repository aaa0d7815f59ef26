"""Bytes to text."""

import codecs

from daypack.errors import UnreadableError

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BINARY = "binary file"


def decode(data: bytes) -> str:
    """The text of a file, with "\\n" line ends and no byte order mark. As for git, a NUL makes a file binary."""
    if b"\0" in data and not data.startswith(_UTF16_MARKS):
        raise UnreadableError(_BINARY)
    try:
        return unix_lines(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        # Firefox's detector. It weighs only the bytes around non-ASCII ones, so one comment in a long file is enough.
        from turbohtml.detect import detect

    text = data.decode(detect(data).codec or "utf-8", "replace").removeprefix("\ufeff")
    if "\0" in text:
        raise UnreadableError(_BINARY)
    return unix_lines(text)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
