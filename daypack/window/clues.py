"""The strings that work depends on and that a paraphrase destroys: errors, URLs, paths and ids."""

import re

from daypack.window.escapes import LEVELS, strings_in, unescaped

# Each pattern starts only at the start of a run, so that matching stays linear in the text.
_IDENTIFIER = re.compile(
    r"""
      (?<![\w+.-])[a-z][a-z+]{1,11}://[^\s"'<>`\\)\]]+
    | (?<![\w.@~/<-])(?: [~.]{0,2}(?:/[\w.@-]+){2,}
                       | [\w.@-]+(?:/[\w.@-]+)+(?<=\w)(?=(?:\W|$))
                       | [\w-]{2,}\.(?:py|[jt]sx?|json|ya?ml|toml|md|txt|rs|go|java|rb|c|h|cpp|sh|sql|csv|log|pdf)\b )
    | (?<![\w\\:])[A-Z]:\\[\w.\\-]+
    | (?<![\w-])(?: [A-Z][A-Z0-9]+(?:-[A-Z0-9]+)*-\d{2,}
                  | (?=[\w-]*\d{2}|[\w-]*\d[a-z]\d)(?=[\d_-]*[A-Za-z])[\w-]{7,}
                  | \d{6,} )(?![\w-])
    """,
    re.VERBOSE | re.ASCII,
)
# Lines that report a failure, as against source code that mentions one.
_FAILURE = re.compile(
    r"(?<![\w.])(?<!except )[\w.]*(?:Error|Exception): \S|\b(?:ERROR|FATAL|CRITICAL|FAILED|FAIL|PANIC)\b"
    r"|(?:^|: )(?i:fatal error|error|fatal|panic|failed)(?:\[\w+\]| [A-Z]+\d+)?: |\bnpm ERR!|\bSegmentation fault\b"
    r"|\bE(?:NOENT|ACCES|PERM|CONNREFUSED|CONNRESET|TIMEDOUT|ADDRINUSE)\b|: [Pp]ermission denied|: command not found"
    r"""|: No such file or directory|\[(?:error|fatal)\]|\b(?:level|severity)"?[=:] ?"?(?:error|fatal|critical)\b"""
)
# A colour's code ends in a letter, which would join the word after it.
_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
_HINT = re.compile(
    r"rror|ERR|xception|FA[IT]|atal|ailed|CRIT|ritical|PANIC|anic|fault|denied|found|No such"
    r"|E(?:NOENT|ACCES|PERM|CONN|TIME|ADDR)"
)
_LONGEST = 300


def identifiers(text: str) -> list[str]:
    found = (match[0].rstrip(".,;:") for match in _IDENTIFIER.finditer(_COLOUR.sub("", unescaped(text))))
    # "and/or" is not a path.
    return [item for item in found if len(item) <= _LONGEST and not re.fullmatch(r"[A-Za-z]+/[A-Za-z]+", item)]


def is_failure(line: str) -> bool:
    return bool(_failing_lines(line))


def failures(text: str, failed: bool = False) -> list[str]:
    """The lines that report errors. Of a result that is known to have `failed`, at least the first line."""
    found = _failing_lines(text)
    if failed and not found:
        found = _COLOUR.sub("", unescaped(text)).strip().splitlines()[:1]
    return [_around_failure(line.strip()) for line in found]


def _failing_lines(text: str, levels: int = LEVELS) -> list[str]:
    found = []
    for line in filter(_HINT.search, text.split("\n")):
        line = _COLOUR.sub("", line).strip()
        # One word, such as a status of FAILED, says less than the record that it is in.
        strings = [string for string in strings_in(line) if " " in string] if levels else []
        inner = strings and _failing_lines("\n".join(strings), levels - 1)
        found += inner or [line] * bool(_FAILURE.search(line))
    return found


def _around_failure(line: str) -> str:
    match = _FAILURE.search(line) if len(line) > _LONGEST else None
    start = match.start() if match else 0
    return line[start : start + _LONGEST]
