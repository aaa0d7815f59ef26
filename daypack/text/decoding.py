"""Bytes to text."""

import codecs
import re
from json import detect_encoding

from daypack.errors import UnreadableError

BINARY = "binary file"

_SAMPLE_BYTES = 4096
# Invalid bytes, and control characters that no editor or terminal writes.
_NOT_TEXT = re.compile(r"[\x01-\x06\x0e-\x19\x1c-\x1f\ufffd]")
# A NUL in a string literal or a log leaves a file text. More than one in this many characters does not.
_CHARS_A_NUL = 40
# Legacy encodings form valid UTF-8 only by chance: far less often than this, for each byte that does not.
_VALID_AN_INVALID = 4
_LONE_SURROGATE = re.compile(r"(\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2})|\\ud[89a-f][\da-f]{2}", re.IGNORECASE)


def decode(data: bytes) -> str:
    """The text of a file, with "\\n" line ends and no byte order mark."""
    # It knows every form of Unicode, by its mark or by its first NULs, and says UTF-8 of anything else.
    codec = detect_encoding(data)
    if b"\0" in data and _is_binary(data, codec):
        raise UnreadableError(BINARY)
    text = data.decode(codec, "replace")
    if codec == "utf-8" and _is_legacy(data, text):
        # Firefox's detector. It weighs only the bytes around non-ASCII ones, so one comment in a long file is enough.
        from turbohtml.detect import detect

        text = data.decode(detect(data).codec or codec, "replace")
    return unix_lines(text)


def json_text(data: bytes | bytearray) -> str:
    """JSON is always some form of Unicode, so nothing is guessed or replaced: other bytes raise UnicodeError."""
    return data.decode(detect_encoding(data))


def without_lone_surrogates(json: str) -> str:
    """Half of an emoji, as slicing leaves in JavaScript, becomes U+FFFD. A strict parser refuses the whole text."""
    return _LONE_SURROGATE.sub(lambda match: match[1] or "\ufffd", json)


def _is_binary(data: bytes, codec: str) -> bool:
    # Incremental, since a sample may end in mid-letter.
    sample = codecs.getincrementaldecoder(codec)("replace").decode(data[:_SAMPLE_BYTES])
    if codec in ("utf-16", "utf-32"):
        return "\0" in sample
    if codec.startswith("utf-8"):
        return _CHARS_A_NUL * data.count(0) > len(data) or bool(_NOT_TEXT.search(sample))
    # With no mark to go by, nearly any bytes read as a run of Chinese characters.
    return "\0" in sample or bool(_NOT_TEXT.search(sample)) or not (sample.isascii() or " " in sample or "\n" in sample)


def _is_legacy(data: bytes, text: str) -> bool:
    """One pasted byte, or a log cut in mid-letter, must not have the rest of a UTF-8 file garbled."""
    invalid = text.count("\ufffd") - data.count("\ufffd".encode()) if "\ufffd" in text else 0
    return invalid > 0 and len(text) - len(text.encode("ascii", "ignore")) - invalid < _VALID_AN_INVALID * invalid


def unix_lines(text: str) -> str:
    """Among "\\n" line ends a lone "\\r", as a progress bar writes it, ends no line: nor does it for git or ripgrep."""
    if "\r" not in text:
        return text
    # Text mode on Windows doubles the "\r" of what already has one.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
    first = text.rstrip("\n").find("\n")
    # A table whose rows end in "\r" may still have a "\n" within a cell.
    ends_lines = first < 0 or (0 < text.find("\r") < first and not text.endswith("\n"))
    return text.replace("\r", "\n") if ends_lines else text
