"""The one analyser: text to the terms that every store indexes and every query asks for."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import filterfalse
from threading import Lock

from daypack.text.stems import stemmer

# A word, with what makes it an identifier: INC-0042, 1.20.3, @org/name, C++, C#, 1,250,000.
_WORD = r"\w++(?:(?=[-.+#,])(?:-\w++|\.\d\w*+)*+(?:\+\+|#(?!\w)|(?:,(?<=\d,)\d{3}(?!\d)){1,3})?|)|@[\w-]{1,64}/[\w-]+"
_ASCII_WORDS = re.compile(_WORD, re.ASCII).findall
# Scripts written without spaces, and Hangul, whose particles cling to its words.
SYLLABIC = "\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
IN_THREES = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# One Han character or Hangul syllable is often a word, so each is a term by itself too.
SINGLY = "\u3400-\u9fff\uac00-\ud7af"
_ASCII_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+").findall
# A version inside a longer word, as in v2.14.3; or a number with stops between its thousands.
_DOTTED = re.compile(r"(?<!\d)\d++(?:\.\d++)++(?![a-z])").findall
_THOUSANDS = re.compile(r"\d{1,3}(?:\.\d{3})+").fullmatch
# Longer runs are hashes and base64. Their start is enough to find them by.
_LONGEST = 64
_CACHED_WORDS, _CACHED_PARTS = 300_000, 30_000
# What nobody types into a query: soft hyphens, joiners, Hindi's nukta, and the vowel marks of Hebrew and Arabic.
_UNTYPED = re.compile("[\u00ad\u200c\u2060\u093c\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]")
# Superscripts, subscripts and fractions after a digit, which NFKC would make part of it: 10⁶ is not 106.
_OFF_THE_LINE = re.compile(r"[²³¹¼-¾⁰-₉⅐-⅞](?<=\d.)")
# How JSON, YAML and XML are saved by default: M\u00fcnchen, Z\xFCrich, Z&#252;rich.
_ESCAPED = re.compile(r"\\u([0-9a-fA-F]{4})|\\x([C-F][0-9A-F])|&#x([0-9a-fA-F]{2,4});|&#([0-9]{3,5});")
# Latin letters that Unicode does not take for a plain one with an accent.
_PLAIN = str.maketrans("\u0131łŁđĐøØ", "ilLdDoO") | str.maketrans({"œ": "oe", "Œ": "Oe", "æ": "ae", "Æ": "Ae"})
# Hebrew writes "the", "and", "in" and the like as part of the next word.
_HEBREW_PARTICLES = "\u05d5\u05d4\u05d1\u05dc\u05de\u05e9\u05db"
# These join nouns into one word, so a long word is also indexed by its two ends.
_COMPOUNDING, _END_CHARS = frozenset({"de", "nl", "sv", "da", "no", "fi"}), 7
# It marks such a term, and no word has it.
END = "*"

# Left out of queries only: they say that something is asked, not what.
FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about am an and any are as at be been being but by can could did do does for from had has have how i if
        in into is it its me my of on or our s should so than that the their them then there these they this those to
        was we were what when where which who whom whose why will with would you your""",
    )
)


def words(text: str) -> list[str]:
    """The words and identifiers of `text`, as written; then any that its escapes spell."""
    found = _written(text)
    if ("\\u" in text or "\\x" in text or "&#" in text) and (plain := _ESCAPED.sub(_letter, text)) != text:
        found += filterfalse(set(found).__contains__, _written(plain))
    return found


def _written(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORDS(text)
    text = _OFF_THE_LINE.sub(r" \g<0>", text)
    return _unicode_finder(_WORD)(_UNTYPED.sub("", unicodedata.normalize("NFKC", text)))


def _letter(escape: re.Match[str]) -> str:
    character = chr(int(escape[escape.lastindex or 0], 10 if escape[4] else 16))
    return character if unicodedata.category(character)[0] in "LM" else escape[0]


def term_string(text: str, language: str = "en") -> str:
    """The terms of `text`, separated by spaces."""
    return " ".join(map(_vocabulary(language).__getitem__, words(text)))


def terms(text: str, language: str = "en") -> list[str]:
    return term_string(text, language).split()


def whole(name: str) -> str:
    """One spelling for `parseHeader`, `parse_header` and `PARSE-HEADER`."""
    return name.casefold().replace("_", "").replace("-", "").replace(" ", "").replace(",", "")[:_LONGEST]


class _Vocabulary(dict[str, str]):
    """Word to terms. Most words recur, so a dictionary look-up does nearly all of the analysis."""

    def __init__(self, language: str) -> None:
        # A Snowball stemmer keeps state between calls.
        self._lock = Lock()
        self._stem, self._compounding = stemmer(language), language in _COMPOUNDING
        # Identifiers are many, but their parts are few.
        self._part = lru_cache(_CACHED_PARTS)(lambda part: self._stem(part[:_LONGEST].casefold()))
        self._piece = lru_cache(_CACHED_PARTS)(lambda piece: " ".join(map(self._part, _ASCII_PARTS(piece))))

    def __missing__(self, word: str) -> str:
        with self._lock:
            if not word.isascii():
                found = " ".join(self._any_script(word))
            elif word.isidentifier() and "_" in word.strip("_"):
                # Most new words of a large codebase are old pieces in a new order.
                found = " ".join([*map(self._piece, filter(None, word.split("_"))), self._stem(whole(word))])
            elif word.isalpha() and word[1:].islower():
                found = self._part(word)
            else:
                found = " ".join(self._spaced(word, _ASCII_PARTS))
            if self._compounding and len(word) > _END_CHARS and word.isalpha() and found:
                start, stem = _without_accents(word.casefold())[:_END_CHARS], found.partition(" ")[0]
                found += f" {start}{END} {END}{stem[-_END_CHARS:]}"
        if len(word) <= _LONGEST:
            if len(self) >= _CACHED_WORDS:
                self.clear()
            self[word] = found
        return found

    def _spaced(self, word: str, split: Callable[[str], list[str]]) -> list[str]:
        parts = split(word if "_" in word or "-" in word else word[:_LONGEST])
        found = list(map(self._part, parts))
        if parts and (len(parts) > 1 or word[-1] in "+#"):
            found.append(self._stem(whole(word)))
            if "." in word:
                found += [word.replace(".", "")] if _THOUSANDS(word) else _DOTTED(word[1:_LONGEST]) * word[0].isalpha()
        return found

    def _any_script(self, word: str) -> list[str]:
        found: list[str] = []
        for run in _unicode_finder(f"[{SYLLABIC}]+|[{IN_THREES}]+|[^{SYLLABIC}{IN_THREES}]+")(word):
            if _unicode_finder(f"[{SYLLABIC}]")(run[0]):
                found += _grams(run, 2) + (_unicode_finder(f"[{SINGLY}]")(run) if len(run) > 1 else [])
            elif _unicode_finder(f"[{IN_THREES}]")(run[0]):
                found += _grams(run, 3)
            elif run.isascii():
                found += self._spaced(run, _ASCII_PARTS)
            else:
                found += self._spaced(run, _unicode_finder(r"[^\W_]+"))
                for size in (1, 2):
                    if len(run) - size > 2 and not run[:size].strip(_HEBREW_PARTICLES):
                        found.append(self._part(run[size:]))
                # People often type Latin letters without their accents.
                if (bare := _without_accents(run)).isascii():
                    found += [term for term in self._spaced(bare, _ASCII_PARTS) if term not in found[-8:]]
        return found


_vocabulary = cache(_Vocabulary)


@cache
def _unicode_finder(pattern: str) -> Callable[[str], list[str]]:
    # The standard library's \w leaves out combining marks, which would cut Hindi and Thai words to pieces.
    import regex

    find: Callable[[str], list[str]] = regex.compile(pattern).findall
    return find


def _grams(run: str, size: int) -> list[str]:
    return [run[at : at + size] for at in range(max(1, len(run) - size + 1))]


def _without_accents(word: str) -> str:
    letters = unicodedata.normalize("NFD", word.translate(_PLAIN))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
