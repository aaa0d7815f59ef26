"""Results go to standard output and all else to standard error. No text from a corpus can drive a terminal."""

import contextlib
import io
import os
import sys

# C0 and C1 controls, and the marks that reorder what a terminal shows.
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROLS if chr(code) not in "\t\n"}


def prepare() -> None:
    """A pipe gets UTF-8 whatever the locale, so text stays verbatim. A terminal gets escapes for what it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def in_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def inert(text: str) -> str:
    """`text` with its control characters spelt out."""
    return text.translate(_ESCAPES)


def write(text: str) -> None:
    if text:
        print(inert(text) if sys.stdout.isatty() else text, end="" if text.endswith("\n") else "\n")


def write_json(value: object) -> None:
    import msgspec

    encoded = msgspec.json.encode(value)
    if sys.stdout.isatty():
        import json

        # Escaped by JSON's own rules, so that what is copied from the screen still parses.
        print(json.dumps(json.loads(encoded), indent=2))
    else:
        print(encoded.decode())


def note(text: str) -> None:
    with contextlib.suppress(OSError):
        print(inert(text), file=sys.stderr, flush=True)


def abandon_output() -> None:
    """If standard output is closed or full, keep the interpreter's last flush from failing on it again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
