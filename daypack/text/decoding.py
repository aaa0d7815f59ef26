"""Bytes to text."""

import codecs
import re

from daypack.errors import UnreadableError

# UTF-32's marks come first, since one of them starts with UTF-16's.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_SAMPLE_BYTES = 4096
# Those that no editor or terminal writes.
_CONTROLS = re.compile(r"[\x01-\x06\x0e-\x19\x1c-\x1f]")
# A NUL in a string literal or a log leaves a file text. More than one in this many bytes does not.
_BYTES_A_NUL = 40
# Legacy encodings form valid UTF-8 only by chance: far less often than this, for each byte that does not.
_VALID_AN_INVALID = 4


def decode(data: bytes) -> str:
    """The text of a file, with "\\n" line ends and no byte order mark."""
    if b"\0" in data or data.startswith(_MARKS["utf-16"]):
        return unix_lines(_with_nuls(data))
    try:
        return unix_lines(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        text = data.decode("utf-8-sig", "replace")
    # One pasted byte, or a log cut in mid-letter, must not garble the rest.
    invalid = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) - invalid < _VALID_AN_INVALID * invalid:
        # Firefox's detector. It weighs only the bytes around non-ASCII ones, so one comment in a long file is enough.
        from turbohtml.detect import detect

        text = data.decode(detect(data).codec or "utf-8", "replace").removeprefix("\ufeff")
    return unix_lines(text)


def _with_nuls(data: bytes) -> str:
    """The detector, being a browser's, tells neither text from binary data nor UTF-16 without its mark."""
    codec = next((codec for codec, marks in _MARKS.items() if data.startswith(marks)), None)
    if not codec and _BYTES_A_NUL * data.count(0) <= len(data) and _is_text(data[:_SAMPLE_BYTES], "utf-8"):
        return data.decode("utf-8-sig", "replace")
    codec = codec or _unmarked_utf16(data[:_SAMPLE_BYTES])
    if not codec or "\0" in (text := data.decode(codec, "replace")):
        raise UnreadableError("binary file")
    return text


def _unmarked_utf16(sample: bytes) -> str | None:
    """Spaces, line ends and other ASCII put their NULs all on one side."""
    first, second = sample[0::2].count(0), sample[1::2].count(0)
    codec = "utf-16-le" if second > first else "utf-16-be"
    text = sample.decode(codec, "replace")
    spaced = text.isascii() or " " in text or "\n" in text
    return codec if spaced and 10 * abs(second - first) > len(text) and _is_text(sample, codec) else None


def _is_text(sample: bytes, codec: str) -> bool:
    text = sample.decode(codec, "replace")
    # A sample may end in mid-letter.
    return not _CONTROLS.search(text) and "\ufffd" not in (text[:-1] if len(sample) == _SAMPLE_BYTES else text)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
