"""Which language a text is in. That picks its stemmer, and says whether an English model may judge it."""

import re

import pycld2

_SAMPLE_CHARS = 1500
_WORDS = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0001ffff\U0002fffe-\U0010ffff]+")


def language_of(text: str) -> str:
    """An ISO 639 code. Text that gives no clear sign counts as English."""
    if len(text) > 3 * _SAMPLE_CHARS:
        text = " ".join(text[at : at + _SAMPLE_CHARS] for at in (0, len(text) // 3, 2 * len(text) // 3))
    # The detector rejects control characters and non-characters.
    plain = " ".join(_WORDS.findall(text))
    reliable, _, found = pycld2.detect(plain, isPlainText=True, bestEffort=not plain.isascii())
    code: str = found[0][1].partition("-")[0]
    return code if reliable and code not in ("un", "xx") else "en"
