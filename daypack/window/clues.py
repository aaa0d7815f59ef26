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
_EXCEPTION = (
    r"(?:[\w$]++\.)*+[A-Z][\w$]+"
    r"(?:Error|Exception|Timeout|Expired|Interrupt|NotFound|NotExist|Denied|Refused|Exceeded)"
)
# Lines that report a failure, as against source code that mentions one.
_FAILURE = re.compile(
    r"(?<![\w.])(?<!except )[\w.]*(?:Error|Exception): \S|\b(?:ERROR|FATAL|CRITICAL|FAILED|FAIL|PANIC)\b"
    # With a message, which a setting's number or a typed field is not; or alone, and not indented as code is.
    rf"|(?<![\w.$])(?<!except )(?<!class ){_EXCEPTION}: (?!\d|\S{{1,40}} = |.{{0,80}}[,;]$)\S"
    rf"|(?:^|^E ++|Caused by: ){_EXCEPTION}:?$"
    r"|(?:^\s*+|: )(?i:fatal error|error|fatal|panic|failed)(?:\[\w+\]| [A-Z]+\d+)?: |\bSegmentation fault\b"
    r"|\bE(?:NOENT|ACCES|PERM|CONNREFUSED|CONNRESET|TIMEDOUT|ADDRINUSE)\b|: [Pp]ermission denied|: command not found"
    r"""|: No such file or directory|\[(?:error|fatal)\]|\b(?:level|severity)"?[=:] ?"?(?:error|fatal|critical)\b"""
    # Java, Rust, npm, make, a linker; then pytest, Jest, glog and pino.
    r"""|\bException in thread "|' (?:\(\d++\) )?panicked at |\bnpm (?:ERR!|error )|make(?:\[\d++\])?: \*\*\* """
    r"""|: undefined reference to |^E ++assert |^\s*+[✕✗✘] |^[EF]\d{4} \d\d:|"level": ?[56]0,"""
)
# The line after a Python traceback's frames is its exception, whatever that is called.
_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\r?\n(?:[ \t].*+\n)++(.*)")
# A colour's code ends in a letter, which would join the word after it.
_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
_HINT = re.compile(
    r"rror|ERR|xception|FA[IT]|atal|ailed|CRIT|ritical|PANIC|anic|fault|denied|found|No such"
    r"|E(?:NOENT|ACCES|PERM|CONN|TIME|ADDR|\d{4}|xpired|xceeded)|F\d{4}|Timeout|Interrupt|Not[FE]|Denied|Refused"
    r'|\*\*\* |undefined|assert |✕|✗|✘|"level"'
)
_LONGEST = 300


def identifiers(text: str) -> list[str]:
    found = (match[0].rstrip(".,;:") for match in _IDENTIFIER.finditer(_COLOUR.sub("", unescaped(text))))
    # "and/or" is not a path.
    return [item for item in found if len(item) <= _LONGEST and not re.fullmatch(r"[A-Za-z]+/[A-Za-z]+", item)]


def is_failure(line: str) -> bool:
    return bool(_failing_lines(line))


def exceptions(text: str) -> dict[int, str]:
    """The last line of each traceback, by where it starts."""
    return {match.start(1): match[1] for match in _TRACEBACK.finditer(text) if match[1].strip()}


def failures(text: str, failed: bool = False) -> list[str]:
    """The lines that report errors. Of a result that is known to have `failed`, at least the first line."""
    found = _failing_lines(text)
    if failed and not found:
        found = _COLOUR.sub("", unescaped(text)).strip().splitlines()[:1]
    return [_around_failure(line.strip()) for line in found]


def _failing_lines(text: str, levels: int = LEVELS) -> list[str]:
    found, raised = [], set(exceptions(text).values())
    for whole in text.split("\n"):
        if not (whole in raised or _HINT.search(whole)):
            continue
        line = _COLOUR.sub("", whole).rstrip()
        # One word, such as a status of FAILED, says less than the record that it is in.
        strings = [string for string in strings_in(line) if " " in string] if levels else []
        inner = strings and _failing_lines("\n".join(strings), levels - 1)
        found += inner or [line] * bool(whole in raised or _FAILURE.search(line))
    return found


def _around_failure(line: str) -> str:
    match = _FAILURE.search(line) if len(line) > _LONGEST else None
    start = match.start() if match else 0
    return line[start : start + _LONGEST]
