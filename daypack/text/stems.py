"""What the forms of one word have in common, in each language."""

from collections.abc import Callable

import Stemmer

# Their own words take no endings, and the Latin ones among them are mostly English.
_AMONG_ENGLISH = frozenset({"zh", "ja", "ko", "th", "lo", "km", "my", "he", "iw"})
# Snowball lacks these, though their words have many endings. The start of a word then stands for it.
_INFLECTED = frozenset({"uk", "be", "bg", "mk", "sk", "sl", "hr", "bs", "lv", "is", "sq", "kk", "az", "ka"})
_VOWELS, _SHORTEST, _START = "aeiouyаеєиіїоуюяыэь", 3, 6


def stemmer(language: str) -> Callable[[str], str]:
    """For lower-case words. It keeps state between calls, so only one thread may use it at a time."""
    if language in _INFLECTED:
        return _start
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer("en" if language in _AMONG_ENGLISH else language, 0).stemWord
    except KeyError:
        return str
    return stem


def _start(word: str) -> str:
    return word[:_SHORTEST] + word[_SHORTEST:_START].rstrip(_VOWELS) if word.isalpha() else word
