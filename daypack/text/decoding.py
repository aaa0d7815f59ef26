"""Bytes to text."""

from daypack.errors import UnreadableError


def decode(data: bytes) -> str:
    """The text of a file, with "\\n" line ends and no byte order mark."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        text = str(from_bytes(data).best() or "\0")
    if "\0" in text:
        raise UnreadableError("binary file")
    return unix_lines(text)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
