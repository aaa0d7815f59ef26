"""The block's text: tags around passages, and the escaping that keeps a file's text from posing as one of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from daypack.text.hits import Hit

GAP = " […] "
CLOSE = "</source>"
# A title or heading is there to orient the reader, so one of any length may cost only this many characters.
_LABEL_CHARS = 120
# A space after "<" makes a tag only with ">" or an attribute behind it: `i < source.length` must stay as it is.
_TAG = re.compile(
    r"<(?=\s*+/\s*+NAME\b|NAME(?![^\s/>])|\s++NAME(?:\s*+/?>|\s++\w++\s*+=))".replace(
        "NAME", "(?:source|at|under|question)"
    ),
    re.IGNORECASE,
)
_UNSAFE_IN_ATTRIBUTE = re.compile(r'["<>\x00-\x1f\x7f\x85\u2028\u2029]|&(?=#?\w+;)')
_ENTITIES = {'"': "&quot;", "<": "&lt;", ">": "&gt;", "&": "&amp;"}


class Piece(Struct, frozen=True):
    """A passage, and what the block shows around it."""

    hit: Hit
    # The table header or signature that it lies under and does not hold.
    under: str = ""
    # It starts further along the line on which the piece before it ends.
    same_line: bool = False


def render(pieces: Sequence[Piece], *, note: str = "", question: str | None = None) -> str:
    """Pieces of one file that follow each other share a source tag."""
    parts = ["\n".join(_source(group)) for _, group in groupby(pieces, lambda piece: piece.hit.path)]
    if note:
        parts.append(note)
    if question is not None:
        parts.append(f"<question>{_escape(question)}</question>")
    return "\n".join(parts)


def opening(hit: Hit) -> str:
    """The tag that starts a file's pieces. It also says where the first of them lies."""
    title, url = hit.metadata.get("title"), hit.metadata.get("url")
    about = _attribute("title", _label(str(title or ""))) + _attribute("url", str(url or ""))
    return f"<source{_attribute('path', hit.path)}{_position(hit, '')}{about}{' extracted' * hit.extracted}>"


def mark(hit: Hit, section: str) -> str:
    """The tag above each later piece. It names a section only where that is no longer `section`."""
    return f"<at{_position(hit, section)}>"


def repeated(under: str) -> str:
    return f"<under>{_escape(under.strip())}</under>"


def _source(pieces: Iterable[Piece]) -> Iterator[str]:
    section = None
    for hit, under in _join_within_lines(pieces):
        yield opening(hit) if section is None else mark(hit, section)
        section = hit.section
        if under:
            yield repeated(under)
        yield _escape(hit.text)
    yield CLOSE


def _join_within_lines(pieces: Iterable[Piece]) -> Iterator[tuple[Hit, str]]:
    """A gap inside a line leaves the count of lines as it was, so it needs no tag."""
    runs: list[list[Piece]] = []
    for piece in pieces:
        if piece.same_line and runs:
            runs[-1].append(piece)
        else:
            runs.append([piece])
    for run in runs:
        text = GAP.join(piece.hit.text for piece in run)
        yield replace(run[0].hit, text=text, end_line=run[-1].hit.end_line), run[0].under


def _position(hit: Hit, section: str) -> str:
    lines = f"{hit.start_line}-{hit.end_line}" if hit.end_line != hit.start_line else str(hit.start_line)
    text = "".join(_attribute(name, str(value)) for name, value in hit.places.items())
    text += f' lines="{lines}"'
    if hit.section != section:
        trail = hit.section.split(" > ")
        # The source tag has the title already.
        if len(trail) > 1 and trail[0] == hit.metadata.get("title"):
            del trail[0]
        text += _attribute("section", " › ".join(map(_label, trail))) or ' section=""'
    return text


def _escape(text: str) -> str:
    return _TAG.sub("&lt;", text)


def _attribute(name: str, value: str) -> str:
    quoted = _UNSAFE_IN_ATTRIBUTE.sub(lambda found: _ENTITIES.get(found[0]) or f"&#{ord(found[0])};", value)
    return f' {name}="{quoted}"' if value else ""


def _label(text: str) -> str:
    return text if len(text) <= _LABEL_CHARS else text[: _LABEL_CHARS - 1] + "…"
