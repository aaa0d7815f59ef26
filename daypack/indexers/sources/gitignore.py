"""One ignore file, read as git reads it: on bytes, the last matching line deciding.

The libraries differ from git (braces, character classes, re-inclusion) and cannot judge one path without a walk.
All lines are matched at once by RE2, so no pattern in a repository can take more than linear time.
"""

import os
import re

from daypack.errors import LimitError
from daypack.text.decoding import decode
from daypack.text.globs import composed

# Follows a folder's path when it is matched; no name can hold it.
_FOLDER = b"\0"
_TOKEN = re.compile(rb"\\.|\*+|\[[!^]?+\]?+(?:\[:[a-z]{1,6}:\]|\\.|[^\]\\])*+\]|.", re.DOTALL)
_MEMBER = re.compile(rb"(\[:[a-z]{1,6}:\])|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASSES = b"alnum alpha blank cntrl digit graph lower print punct space upper xdigit".split()


class IgnoreFile:
    def __init__(self, data: bytes, ignore_case: bool = False) -> None:
        import re2

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.case_sensitive = not ignore_case
        options.dot_nl = True
        options.log_errors = False
        options.max_mem = 256 << 20
        patterns = re2.Set.FullMatchSet(options)
        self._ignores: list[bool] = []
        try:
            for line in data.removeprefix(b"\xef\xbb\xbf").split(b"\n"):
                if not line.startswith(b"#") and (regex := _translate(line.removesuffix(b"\r").removeprefix(b"!"))):
                    patterns.Add(regex)
                    self._ignores.append(not line.startswith(b"!"))
            patterns.Compile()
        except re2.error:
            raise LimitError("an ignore file has too many patterns to compile; shorten it") from None
        self._match = patterns.Match

    def ignores(self, path: bytes, is_folder: bool) -> bool | None:
        """Whether the path, relative to this file's folder, is ignored. None if no line speaks of it."""
        lines = self._match(path + _FOLDER if is_folder else path)
        return self._ignores[max(lines)] if lines else None


class DaypackIgnoreFile(IgnoreFile):
    """Git's syntax, but read as text: a line hides what its writer sees in it, whatever saved the file or the name."""

    def __init__(self, data: bytes, ignore_case: bool = False) -> None:
        text = re.sub(r"(?m)^(!?)\./", r"\1/", composed(decode(data)))
        super().__init__(text.encode(), ignore_case)

    def ignores(self, path: bytes, is_folder: bool) -> bool | None:
        return super().ignores(path if path.isascii() else os.fsencode(composed(os.fsdecode(path))), is_folder)


def _translate(pattern: bytes) -> bytes | None:
    """None for a blank line, and for a malformed one, which in git matches nothing."""
    tokens = []
    for found in _TOKEN.finditer(pattern):
        if found[0] in (b"[", b"\\"):
            return None
        tokens.append(found[0])
    while tokens and tokens[-1] == b" ":
        tokens.pop()
    folders_only = tokens[-1:] == [b"/"]
    if folders_only:
        tokens.pop()
    if not tokens:
        return None
    anchored = any(b"/" in token for token in tokens)
    if tokens[0] == b"/":
        del tokens[0]
    parts = [] if anchored else [b"(?:.*/)?"]
    edges = [b"/", *tokens, b""]
    for before, token, after in zip(edges, edges[1:], edges[2:], strict=False):
        if token == b"/" and parts[-1:] == [b"(?:.+/)?"] and before.startswith(b"**"):
            continue
        if anchored and token.startswith(b"**") and before == b"/" and after in (b"/", b""):
            parts.append(b"(?:.+/)?" if after else b"[^\\x00]+")
        elif token.startswith(b"*"):
            parts.append(b"[^/\\x00]*")
        elif token == b"?":
            parts.append(b"[^/\\x00]")
        elif token.startswith(b"["):
            if (members := _bracket(token[1:-1])) is None:
                return None
            parts.append(members)
        else:
            parts.append(b"\\x%02x" % token[-1])
    return b"".join(parts) + (b"\\x00" if folders_only else b"\\x00?")


def _bracket(body: bytes) -> bytes | None:
    negated = body[:1] in (b"!", b"^")
    members: set[int] = set()
    for name, low, high in _MEMBER.findall(body[negated:]):
        if not name:
            members.update(low, range(low[0], (high or low)[0] + 1))
        elif name[2:-2] in _CLASSES:
            import re2

            members.update(b"".join(re2.findall(b"[%s]" % name, bytes(range(128)))))
        else:
            return None
    members = (set(range(256)) - members if negated else members) - set(b"/\0")
    return b"[%s]" % b"".join(b"\\x%02x" % member for member in sorted(members)) if members else None
