"""Sentence boundaries in any script, by rule: no model, and no need to know the language."""

import re

_CLOSERS = "\"'”’»«“)\\]*_`」』）】》"
# Stops that need no space after them: CJK, Devanagari, Arabic, Urdu, Armenian, Ethiopic, Myanmar, Khmer, Tibetan.
_FULL_STOPS = "。！？｡।॥؟۔։።፧။។៕།"
# Thai and Lao have no full stop: a space ends a sentence, but also a clause or a name.
_THAI = "\u0e01-\u0eff"
_SHORTEST_THAI_SENTENCE = 60
# Lines of these lengths were probably broken by an editor, not by the writer.
_WRAPPED_LENGTHS = range(45, 131)

_CANDIDATE = re.compile(
    rf"(?P<stop>[.!?…][{_CLOSERS}]{{0,4}}(?:\[\d{{1,3}}\]){{0,4}})(?:\s*\n|\s+)"
    rf"|(?P<full>[{_FULL_STOPS}]+[{_CLOSERS.replace('“', '')}]*)(?:\s*\n|\s*)"
    r"|(?P<line>\n)(?:\s*\n)?"
    rf"|(?P<thai>(?<=[{_THAI}]) +(?=[{_THAI}]))"
)
_BLOCK_START = re.compile(r"[ \t]*(?:[-*+•‣◦▪]\s|\(?\d{1,3}[.)]\s|\(?[a-z]\)\s|#{1,6}\s|\||```|~~~|\.\. |:\w+.?:)")
_WHOLE_LINE = re.compile(r"[ \t]*(?:#{1,6}\s|\||```|~~~|[-=~^]{3})")
_LIST_NUMBER = re.compile(r"[\s#>*(]*(?:\d{1,3}(?:\.\d{1,3})*|[ivx]{1,4})")
_LAST_WORD = re.compile(r"(?<![\w.'’])[\w.]+\Z")
_DOTTED = re.compile(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]")
_FIRST_LETTER = re.compile(r"[^\W\d_]")
_VISIBLE = re.compile(r"\S")

_ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof sr jr st mt gen gov sen rep rev col lt sgt capt hon messrs vs cf viz approx dept univ "  # noqa: SIM905
    "bzw ca vgl ggf evtl inkl sog bspw hr fr mme mlle sra srta dott sig ул гг им см рис стр".split()
)
_BEFORE_A_NUMBER = frozenset(
    "no nos nr fig figs eq sec ch vol pp art abs ref tab ver al ext tel "  # noqa: SIM905
    "jan feb mar apr jun jul aug sep sept oct nov dec".split()
)
_BEFORE_LOWER_CASE = frozenset("etc inc ltd co corp al usw".split())  # noqa: SIM905
# German writes ordinals with a stop ("am 3. Oktober"), and these words come before one.
_ORDINAL = re.compile(r"\b(?:[aiAI]m|[Dd]e[mnrs]|[Dd]ie|[Dd]as|vom|zum|zur|bis|und|frühen|späten) \d{1,2}\Z")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Spans that tile `text`. Space after a sentence is part of it; list items, headings and rows stand alone."""
    first = _VISIBLE.search(text)
    if not first:
        return [(0, len(text))] if text else []
    spans, start, last = [], 0, len(text.rstrip())
    # Both searches below stay within one sentence or line, which keeps the whole pass linear.
    opening, line = first.start(), text.rfind("\n", 0, first.start()) + 1
    for found in _CANDIDATE.finditer(text, opening):
        end = found.end()
        if end >= last:
            break
        if _ends_sentence(text, found, opening, line):
            spans.append((start, end))
            start = opening = end
        if text[end - 1] == "\n":
            line = end
    spans.append((start, len(text)))
    return spans


def _ends_sentence(text: str, found: re.Match[str], opening: int, line: int) -> bool:
    at, end = found.span()
    if found.lastgroup == "full":
        return True
    if found.lastgroup == "thai":
        return at - opening >= _SHORTEST_THAI_SENTENCE
    following = text[end : end + 40].lstrip()[:1]
    if breaks := text.count("\n", at, end):
        if breaks > 1 or _BLOCK_START.match(text, end) or _WHOLE_LINE.match(text, line):
            return True
        if found.lastgroup == "line":
            if _WHOLE_LINE.match(text, end):
                return False
            wrapped = at - line in _WRAPPED_LENGTHS or ("\u3000" <= following <= "\u9fff" and 20 <= at - line <= 60)
            continued = text[at - 1] == "," or (following.islower() and not _starts_lower(text, opening))
            return not (wrapped or continued)
    if text[at] == "." and _is_abbreviation(text, at, opening, following):
        return False
    # A writer who began this sentence without a capital will begin the next one so too.
    return not following.islower() or _starts_lower(text, opening)


def _starts_lower(text: str, opening: int) -> bool:
    letter = _FIRST_LETTER.search(text, opening, opening + 40)
    return letter is None or not letter[0].isupper()


def _is_abbreviation(text: str, stop: int, opening: int, following: str) -> bool:
    if stop - opening < 16 and _LIST_NUMBER.fullmatch(text, opening, stop):
        return True
    before = text[max(opening, stop - 16) : stop]
    found = _LAST_WORD.search(before)
    if not found:
        return False
    word = found[0].lower()
    if word.isdigit():
        return bool(_ORDINAL.search(before))
    return (
        word in _ABBREVIATIONS
        or (len(word) == 1 and word != word.upper())
        or bool(_DOTTED.fullmatch(word))
        or (word in _BEFORE_A_NUMBER and (following.isdigit() or following == "("))
        or (word in _BEFORE_LOWER_CASE and not following.isupper())
    )
