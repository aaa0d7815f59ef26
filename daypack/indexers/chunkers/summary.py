"""What a source file's card says: what the file is for, what it defines, and what those are for."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from daypack.indexers.chunkers.structure import TARGET, Span, one_line, text_of
from daypack.text.sentences import sentence_spans

_NAMES_CHARS = 240
_SENTENCE_CHARS = 160
_SENTENCES = 6
# How far to look for doc comments: bytes into the file for its own, and definitions for theirs.
_HEAD_BYTES = 8_000
_DEFINITIONS = 40
_COMMENT_BYTES = 800

_COMMENT = re.compile(
    rb"""\s*+(?:<\?php\s*+)?(?:(?:@\w*doc\ (?:~[sS])?|[ru])?(?P<quotes>\"\"\"|''')(?P<string>.*?)(?:(?P=quotes)|\Z)
    | @\w*doc\ "(?P<short>[^\n]*)"
    | /\*(?P<block>.*?)(?:\*/|\Z)
    | (?P<lines>(?:[ \t]*+(?://|--|;;|\#(?![\[a-z]|!\[))[^\n]*+\n)++))""",
    re.S | re.X,
)
_LICENCE = re.compile(r"copyright|licen[sc]e[d\s:-]|\(c\)|©|spdx|all rights reserved|warrant|permission is", re.I)
_MARKS = re.compile(
    r"^[ \t]*(?:[/*#;!=~-]+[ \t]?)?|</?(?:p|summary|code|b|i|em)>|\{@\w+ |:\w+:`~?|[{}`]|[-=*~#]{3,}", re.M
)
# Lines for tools, and everything from the first tag on.
_NOT_PROSE = re.compile(
    r"^(?:/?(?:usr|bin)/|-\*-|\*- |\w+: *(?:true|ignore|noqa|disable)|coding[:=]|go:|\+build|eslint"
    r"|MARK:|TODO|FIXME|SPDX).*"
    r"|^[@\\](?!brief)(?s:.*)|[@\\]brief",
    re.M,
)
_RANKS = {"function": 1, "method": 2, "macro": 3, "prototype": 3, "constant": 4, "property": 4, "variable": 4}


def code_summary(data: bytes, spans: Sequence[Span]) -> str:
    """Types come before functions and those before values; private names come last."""
    ranked = sorted(spans, key=lambda span: _RANKS.get(span.kind, 0) + 3 * span.trail[-1].startswith("_"))
    ranked = ranked[:_DEFINITIONS]
    purpose, code_start = _purpose(data)
    if not ranked:
        return f"{purpose}\n{one_line(text_of(data[code_start : code_start + TARGET]), TARGET)}".strip()
    names = one_line(", ".join(dict.fromkeys(span.trail[-1] for span in ranked)), _NAMES_CHARS).rstrip(",")
    sentences = dict.fromkeys(islice(_doc_sentences(data, ranked), _SENTENCES))
    sentences.pop(purpose, None)
    return "\n".join(filter(None, (purpose, names, " ".join(sentences))))


def _purpose(data: bytes) -> tuple[str, int]:
    """The opening sentence of the comments at the top of the file, and where they end."""
    at, purpose = 0, ""
    while found := _COMMENT.match(data, at, _HEAD_BYTES):
        at, purpose = found.end(), purpose or _first_sentence(found)
    return purpose, at


def _doc_sentences(data: bytes, spans: Sequence[Span]) -> Iterator[str]:
    for span in spans:
        above = _COMMENT.match(data, span.start, min(span.name_at, span.start + _COMMENT_BYTES))
        below = _COMMENT.match(data, span.body, min(span.end, span.body + _COMMENT_BYTES))
        found = below if below and (below["quotes"] or below["short"]) and b"@doc" not in below[0][:40] else above
        if found and (sentence := _first_sentence(found)):
            yield sentence


def _first_sentence(comment: re.Match[bytes]) -> str:
    text = text_of(
        (comment["string"] or comment["short"] or comment["block"] or comment["lines"] or b"")[:_COMMENT_BYTES]
    )
    paragraph = _NOT_PROSE.sub("", _MARKS.sub("", text)).strip().partition("\n\n")[0]
    # Under a line that only names the file or the project, a licence notice may still follow.
    if _LICENCE.search(paragraph) or (_LICENCE.search(text) and paragraph.count(" ") < 2) or "is part of" in paragraph:
        return ""
    line = one_line(paragraph, _SENTENCE_CHARS)
    return line[: sentence_spans(line)[0][1]].strip() if line else ""
