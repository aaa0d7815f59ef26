"""A user's text as weighted terms. It is never handed to a query parser, so nothing in it is syntax."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from daypack import limits
from daypack.retriever.weights import Weights
from daypack.text.languages import language_of
from daypack.text.terms import END, FILLER, IN_THREES, SINGLY, SYLLABIC, terms, whole, words

# A stem from a language that the query is probably not in.
_OTHER_STEM = 0.5
# One end of a long word, which other compounds share.
_END_WEIGHT = 0.25
# One letter or syllable; or two of a script that is indexed in threes.
_BELOW_A_TERM = re.compile(f"[^{SINGLY}]|[{IN_THREES}]{{2}}")
# However short, it is indexed as it stands. A scan would also find it inside every longer word.
_ONE_TERM = re.compile(rf"\s*[^\W_{SYLLABIC}{IN_THREES}]+\s*")
_JOINED = re.compile(r"[a-z]{2}|\d\.?\d")
_IDENTIFIER = re.compile(r"[^\W\d]\w*-?\d.*|\d+\.\d+\..+")
# A query of no more words than this is about the identifier that it holds.
_ABOUT_AN_IDENTIFIER = 4
_MARKED = re.compile(r"\b(\w+)\(\)|`(\w+)`")


class Wording(Struct, frozen=True):
    """A query as one language's stemmer gives it."""

    # The terms of the words that carry its meaning.
    own: tuple[str, ...]
    # Neighbouring terms, in order.
    pairs: frozenset[tuple[str, str]]


class Query(Struct, frozen=True, kw_only=True):
    text: str
    language: str
    # The terms of the words that carry its meaning, in the language that it is most likely in.
    own: tuple[str, ...]
    # Those, and other spellings at lower weights.
    terms: dict[str, float]
    # Whole names that it may be asking for the definition of.
    names: dict[str, float]
    # It has no term worth searching by, like `a && b`.
    bare: bool
    # The terms of the identifiers and versions that it is about. One that differs in a digit is another thing.
    identifiers: tuple[str, ...]

    @property
    def literal(self) -> bool:
        """It has digits or marks, which its terms keep only in part."""
        return not self.text.replace(" ", "").isalpha()

    def is_in(self, text: str) -> bool:
        """Letter for letter, and not within a longer word or number."""
        asked, text, at = self.text.strip().lower(), text.lower(), -1
        while (at := text.find(asked, at + 1)) >= 0:
            end = at + len(asked)
            if not (at and _JOINED.match(text, at - 1)) and not _JOINED.match(text, end - 1):
                return True
        return False


def wording(text: str, language: str) -> Wording:
    written, telling = _words(text)
    own = tuple(_ends(list(dict.fromkeys(terms(" ".join(telling or written), language)))))
    return Wording(own, frozenset(filter(set(own).issuperset, pairwise(terms(" ".join(written), language)))))


def _words(text: str) -> tuple[list[str], list[str]]:
    """All of them, and those that carry its meaning."""
    written = words(text)
    telling = [word for word in written if word.lower() not in FILLER or (word.isupper() and len(word) > 1)]
    return _ends(written), telling if len(telling) <= limits.QUERY_TERMS else _ends(list(dict.fromkeys(telling)))


def _ends(items: list[str]) -> list[str]:
    """In a pasted page or a long message, the question stands at the start or at the end."""
    half = limits.QUERY_TERMS // 2
    return items if len(items) <= limits.QUERY_TERMS else items[:half] + items[-half:]


def analyse(text: str, languages: Sequence[str], weights: Weights) -> Query:
    """`languages` are the corpus's, the most used first."""
    language = language_of(text)
    if language not in languages and text.isascii():
        language = "en"
    written, telling = _words(text)
    likely = [language if language in languages else next(iter(languages), "en"), *languages[:1]]
    own = wording(text, likely[0]).own
    weighted = dict.fromkeys(own, 1.0)
    for other in languages:
        for term in wording(text, other).own if other != likely[0] else ():
            weighted.setdefault(term, 1.0 if other in likely else _OTHER_STEM)
    plain = [word.lower() for word in telling if word.isascii() and word.isalpha()]
    for first, second in pairwise(plain if weights.pairs else ()):
        weighted.setdefault(terms(first + second)[0], weights.pairs)
    identifiers = filter(_IDENTIFIER.fullmatch, telling if len(telling) <= _ABOUT_AN_IDENTIFIER else ())
    return Query(
        text=text,
        language=language,
        own=own,
        terms={term: weight * (_END_WEIGHT if END in term else 1) for term, weight in weighted.items()},
        names=dict.fromkeys(map(whole, _names(text, written, telling)), 1.0),
        identifiers=tuple(terms(word)[-1] for word in identifiers),
        bare=not _ONE_TERM.fullmatch(text)
        and all(word.lower() in FILLER or _BELOW_A_TERM.fullmatch(word) for word in written),
    )


def _names(text: str, written: list[str], telling: list[str]) -> list[str]:
    """A query's only word, the end of `a.b.c`, and words that are spelt or marked as code."""
    if len(text.split()) == 1:
        return written[-1:]
    marked = {name for found in _MARKED.findall(text) for name in found}
    return [word for word in telling if len(telling) == 1 or word in marked or _is_identifier(word, word is written[0])]


def _is_identifier(word: str, opening: bool) -> bool:
    # A sentence's first word has a capital anyway.
    rest = word[opening:]
    return "_" in word or (not word.isupper() and rest != rest.lower())
