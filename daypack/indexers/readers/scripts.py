"""Superscripts and subscripts in plain text: `10^6` and `101_2`, but `1st`, `m2` and `H2O`.

Which it is depends on the neighbouring text, which a reader seldom has at hand. So a reader only brackets such a run,
in Unicode noncharacters, and `written` settles it later.
"""

import re

RAISED = ("\ufdd0", "\ufdd1")
LOWERED = ("\ufdd2", "\ufdd3")

_BRACKETS = re.compile("[\ufdd0-\ufdd3]")
_RUN = re.compile("([\ufdd0\ufdd2])([^\ufdd0-\ufdd3]*+)[\ufdd1\ufdd3]")
# A footnote mark after a stop would make "25." into "25.1".
_NUMBER_END = re.compile(r"(?:\d[.,]?|\))$")
_SIGNED = re.compile(r"[-+−–]\w")
# As in 1st, 2e, 3º and 4ème. Any other lone letter is an exponent.
_ORDINAL = re.compile(r"(?:[aeoªº]|[^\W\d]{2,})\W*")


def bracketed(text: str, brackets: tuple[str, str]) -> str:
    return text.join(brackets) if text.strip() else text


def written(text: str) -> str:
    """Text without the brackets, and with a sign wherever a run would otherwise change a number."""
    if text.isascii() or not _BRACKETS.search(text):
        return text
    # Editors split one run into several at will.
    text = text.replace(RAISED[1] + RAISED[0], "").replace(LOWERED[1] + LOWERED[0], "")
    return _BRACKETS.sub("", _RUN.sub(_run, text))


def _run(found: re.Match[str]) -> str:
    run, start, end = found[2], found.start(), found.end()
    before = _BRACKETS.sub("", found.string[max(start - 4, 0) : start])
    if found[1] == LOWERED[0]:
        sign = "_" * (before[-1:].isdigit() and run[:1].isdigit())
    elif _SIGNED.match(run):
        sign = "^" * bool(before[-1:].strip())
    else:
        sign = "^" * bool(_NUMBER_END.search(before) and run[:1].isalnum() and not _ORDINAL.fullmatch(run))
    return sign + run + " " * (run[-1:].isdigit() and found.string[end : end + 1].isdigit())
