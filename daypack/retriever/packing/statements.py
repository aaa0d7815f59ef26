"""Where statements start in code of any language, going by brackets and line ends.

A wrong guess only moves a cut from one line to another, so this needs no grammar, and a query loads none.
"""

import re
from collections.abc import Iterator

_QUOTED_OR_COMMENT = re.compile(r"""(")(?:[^"\\]|\\.)*+"|(')(?:[^'\\]|\\.)*+'|(?:\s#|//)\s.*""")
# These belong to the statement below them.
_LEAD_IN = ("#", "//", "/*", "*", "@", "--")
_CONTINUES_ABOVE = (".", ")", "]", "}", "{", "&&", "||", "?", "|>")
_NEXT_BRANCH = re.compile(r"\}\s*(?:else|elseif|elsif|catch|finally)\b")
# Further out than the statement above, these start one even if that seemed unfinished, as `*p = 0;` and `@n = 0` do.
_BRANCH = re.compile(r"(?:else|elif|elsif|elseif|except|rescue|finally|case|default|when)\b")
_CONTINUES_BELOW = ("\\", "&&", "||", "+", "=", " and", " or")
_CLOSES_TYPES = re.compile(r">(?:[({;,]|\Z| (?:[{=]|extends|implements))")
_LITERAL = re.compile(r"(?:[=(,:\[]|return) ?\{\Z")


def statement_starts(text: str) -> Iterator[int]:
    """Offsets of the lines that start a statement, the first being 0. Comments and decorators go with the next."""
    yield 0
    offset, depth, in_string, open_ended, above = 0, 0, False, True, ""
    indent = len(text[: len(text) - len(text.lstrip())].rpartition("\n")[2])
    for line in text.split("\n"):
        if stripped := line.strip():
            continues = stripped.startswith(_CONTINUES_ABOVE) and not _NEXT_BRANCH.match(stripped)
            own = len(line) - len(line.lstrip())
            if own < indent and not in_string and _BRANCH.match(stripped):
                depth, open_ended = 0, False
            if not (depth or in_string or open_ended or continues):
                yield offset
                indent = own
            if (stripped.count('"""') + stripped.count("'''")) % 2:
                in_string = not in_string and _opens_string(stripped, above)
                depth, open_ended = 0, False
            elif not in_string:
                if stripped.startswith(_LEAD_IN) and not depth:
                    open_ended = True
                else:
                    above = _QUOTED_OR_COMMENT.sub(_one_quote, stripped[:1000]).rstrip()
                    depth, open_ended = _depth_after(above, depth), above.endswith(_CONTINUES_BELOW)
        offset += len(line) + 1


def _one_quote(found: re.Match[str]) -> str:
    """It is kept of a string, or `x = "a"` would seem to go on below."""
    return found[1] or found[2] or ""


def _opens_string(line: str, above: str) -> bool:
    """A chunk can start inside a docstring, and then the first quotes that it holds are the closing ones."""
    if not line.endswith(('"""', "'''")):
        return True
    return (line[:-3].rstrip("rbfu ") or above).endswith((":", "=", "(", ",")) or not above


def _depth_after(code: str, depth: int) -> int:
    # A brace that opens a block, even a callback's inside a call, has statements of its own below it.
    if code.endswith("{") and not _LITERAL.search(code[-8:]):
        return 0
    # Type parameters that take several lines.
    if code.endswith("<") or code.startswith(">"):
        depth += (code[-1] == "<" and code[-2:-1].isalnum()) - bool(_CLOSES_TYPES.match(code))
    return max(0, depth + sum(map(code.count, "([{")) - sum(map(code.count, ")]}")))
