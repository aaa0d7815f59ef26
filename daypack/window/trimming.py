"""Fit any tool's output to a budget before it enters the window."""

import bisect
import codecs
import csv
import decimal
import functools
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from daypack import limits
from daypack.errors import InputError, LimitError
from daypack.models.tokenizer import CHARS_PER_TOKEN
from daypack.models.tokens import load_counter, well_formed
from daypack.settings import DEFAULT_TOKENIZER
from daypack.text.decoding import without_lone_surrogates
from daypack.text.sentences import sentence_spans
from daypack.text.terms import FILLER, terms, words
from daypack.window.bodies import as_json, plain
from daypack.window.clues import exceptions, is_failure
from daypack.window.escapes import unescaped

Form = Literal["json", "table", "page", "text"]
Fits = Callable[[str], bool]

BUDGET = 2_000
_PAGE = re.compile(
    r"\s*+(?:<\?xml[^>]*+>\s*+)?(?:<!--.{0,2000}?-->\s*+)?<(?:!doctype html|html|head|body)\b", re.I | re.S
)
_RULE = re.compile(r"[\s|:+]*+-{3}[\s|:+-]*+")
# A longer line is split into sentences, and a longer sentence into pieces, so that one line is never all or nothing.
_PIECE_CHARS = 400
# What one step of JSON's allowance buys: one more item in each array, and these.
_KEYS_A_STEP, _CHARS_A_STEP = 8, 60
# Lines that may follow a table, such as "(900 rows)" and a timing.
_FOOTER_LINES = 2
# The share of a table's rows that must have as many fields as its header.
_REGULAR_SHARE = 0.9
# Numbers keep their digits as written. NaN and Infinity, which Python writes and JSON lacks, become strings.
_DECODER = json.JSONDecoder(parse_float=decimal.Decimal, parse_int=decimal.Decimal, parse_constant=str)
_ENCODER = msgspec.json.Encoder(decimal_format="number")


class Trimmed(Struct, frozen=True, kw_only=True):
    text: str
    tokens: int
    tokenizer: str
    form: Form
    # False if `text` is the whole output, unchanged.
    trimmed: bool


class _Table(Struct, frozen=True):
    header: str
    rows: list[str]
    footer: list[str]

    @classmethod
    def of(cls, records: list[str], delimiter: str) -> _Table:
        rows = [record for record in records[1:] if record.strip()]
        footer: list[str] = []
        while rows and delimiter not in rows[-1] and len(footer) < _FOOTER_LINES:
            footer.insert(0, rows.pop())
        return cls(records[0], rows, footer)


def trim(output: Any, budget: int = BUDGET, *, query: str = "", tokenizer: str | None = None) -> Trimmed:
    """`output` is text, bytes, a file, or a value to be written as JSON. What matches `query` stays first."""
    if not 1 <= budget <= limits.BUDGET:
        raise InputError(f"a budget of {budget} is out of range; give one from 1 to {limits.BUDGET:,}")
    if len(query) > limits.QUERY_CHARS:
        raise LimitError(f"the query is over the limit of {limits.QUERY_CHARS:,} characters; shorten it")
    whole = _as_text(output)
    if len(whole) > limits.FILE_BYTES:
        raise LimitError(f"the output is over the limit of {limits.FILE_BYTES // limits.MB} MB; send part of it")
    counter = load_counter(tokenizer or DEFAULT_TOKENIZER)
    text, form = shorten(whole, budget, counter.count, query)
    return Trimmed(text=text, tokens=counter.count(text), tokenizer=counter.name, form=form, trimmed=text != whole)


def _as_text(output: Any) -> str:
    if hasattr(output, "read"):
        output = output.read(limits.FILE_BYTES + 1)
    if isinstance(output, bytes | bytearray):
        is_utf16 = output.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return output.decode("utf-16" if is_utf16 else "utf-8", "replace")
    try:
        return well_formed(output) if isinstance(output, str) else as_json(plain(output))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the output cannot be written as JSON ({error}); give it as text") from None


def shorten(text: str, budget: int, count: Callable[[str], int], query: str = "") -> tuple[str, Form]:
    def fits(candidate: str) -> bool:
        return len(candidate) <= budget * CHARS_PER_TOKEN and count(candidate) <= budget

    whole, text = text, text.removeprefix("\ufeff")
    form, content = _recognise(text)
    if fits(whole):
        return whole, form
    wanted = set(terms(" ".join(word for word in words(query) if word.lower() not in FILLER)))
    if form == "json":
        return _json(content, wanted, budget, fits), form
    if form == "table":
        return _table(content, wanted, budget, fits), form
    if form == "page":
        from daypack.indexers.readers.html import html_to_text

        if fits(text := html_to_text(text)):
            return text, form
    return _text(text, wanted, budget, fits), form


def _recognise(text: str) -> tuple[Form, Any]:
    if _PAGE.match(text):
        return "page", None
    if text.lstrip().startswith(("{", "[", '"')):
        try:
            return "json", _DECODER.decode(without_lone_surrogates(text))
        except ValueError, RecursionError, decimal.InvalidOperation:
            pass
    lines = text.strip("\r\n").split("\n")
    if len(lines) > 3 and _RULE.fullmatch(lines[1]) and "|" in lines[0] and "|" in lines[len(lines) // 2]:
        return "table", _Table.of(["\n".join(lines[:2]), *lines[2:]], "|")
    for delimiter in ",\t;":
        if len(lines) > 3 and delimiter in lines[0] and (table := _delimited(lines, delimiter)):
            return "table", table
    return "text", None


def _delimited(lines: list[str], delimiter: str) -> _Table | None:
    """The records as written, if nearly all have as many fields as a first one that looks like column names."""
    reader = csv.reader(lines, delimiter=delimiter)
    try:
        records = [(reader.line_num, len(fields)) for fields in reader]
    except csv.Error:
        return None
    ends, widths = zip(*records, strict=True)
    if widths[0] < 2 or lines[0][0].isdigit() or lines[0][0] == "{":
        return None
    table = _Table.of(["\n".join(lines[start:end]) for start, end in itertools.pairwise([0, *ends])], delimiter)
    # A line with no delimiter among the rows, as a traceback in a log has, makes this text.
    is_regular = widths[1:].count(widths[0]) >= max(2, _REGULAR_SHARE * len(table.rows))
    return table if is_regular and all(delimiter in row for row in table.rows) else None


def _relevance(texts: Sequence[str], wanted: set[str]) -> list[float]:
    """The query's terms in each text, each weighted by how few of the texts have it."""
    if not wanted:
        return [0.0] * len(texts)
    matched = [wanted.intersection(terms(unescaped(text))) for text in texts]
    spread = Counter(term for found in matched for term in found)
    return [math.fsum(math.log(len(texts) / spread[term]) for term in found) for found in matched]


def _most(render: Callable[[int], str], highest: int, fits: Fits) -> str | None:
    """The rendering with the largest amount that fits. Doubling first keeps the work near the size of the result."""
    tried = functools.cache(lambda amount: text if fits(text := render(amount)) else None)
    low = 0
    while low < highest and tried(min(2 * low + 1, highest)) is not None:
        low = min(2 * low + 1, highest)
    above = range(low + 1, min(2 * low + 1, highest))
    return tried(low + bisect.bisect_left(above, True, key=lambda amount: tried(amount) is None))


def _json(value: Any, wanted: set[str], budget: int, fits: Fits) -> str:
    orders: dict[int, list[int]] = {}

    def chosen(container: Any, items: list[Any], amount: int) -> list[Any]:
        if len(items) <= amount:
            return items
        if id(container) not in orders:
            texts = [_ENCODER.encode(item).decode() for item in items]
            scores = list(zip(_relevance(texts, wanted), map(is_failure, texts), strict=True))
            orders[id(container)] = sorted(range(len(items)), key=scores.__getitem__, reverse=True)
        return [items[index] for index in sorted(orders[id(container)][:amount])]

    def shrunk(node: Any, steps: int, depth: int) -> Any:
        if isinstance(node, str) and len(node) > (room := (steps + 1) * _CHARS_A_STEP):
            return _text(node, wanted, room, lambda text: len(text) <= room)
        if not isinstance(node, list | dict):
            return node
        amount = 0 if depth > min(2 * steps + 1, limits.NESTING) else steps
        if isinstance(node, list):
            kept = [shrunk(item, steps, depth + 1) for item in chosen(node, node, amount)]
            return kept + [f"… {len(node) - len(kept):,} more of {len(node):,} items"] * (len(kept) < len(node))
        pairs = chosen(node, list(node.items()), amount * _KEYS_A_STEP)
        more = {"…": f"{len(node) - len(pairs):,} more of {len(node):,} keys"} if len(pairs) < len(node) else {}
        return {key: shrunk(item, steps, depth + 1) for key, item in pairs} | more

    empty = "[]" if isinstance(value, list) else "{}" if isinstance(value, dict) else '""'
    return _most(lambda steps: _ENCODER.encode(shrunk(value, steps, 0)).decode(), budget, fits) or empty


def _table(table: _Table, wanted: set[str], budget: int, fits: Fits) -> str:
    rows = table.rows
    scores = list(zip(_relevance(rows, wanted), map(is_failure, rows), strict=True))
    order = sorted(range(len(rows)), key=scores.__getitem__, reverse=True)

    def render(amount: int) -> str:
        kept = [rows[index] for index in sorted(order[:amount])]
        return "\n".join([table.header, *kept, f"[{amount:,} of {len(rows):,} rows]", *table.footer])

    return _most(render, min(len(rows), budget), fits) or _text(render(len(rows)), wanted, budget, fits)


def _text(text: str, wanted: set[str], budget: int, fits: Fits) -> str:
    pieces = [piece for line in text.splitlines(keepends=True) for piece in _pieces(line)]
    relevance = _relevance(pieces, wanted)
    best = max(relevance, default=0) or 1
    starts, raised = [0, *itertools.accumulate(map(len, pieces))], exceptions(text)
    failing = [index for index, piece in enumerate(pieces) if starts[index] in raised or is_failure(piece)]
    # Errors that differ only in their numbers are one error, and its repeats must not crowd out the others.
    errors = {re.sub(r"\d+", "", pieces[index]): index for index in reversed(failing)}
    worth = [score / best for score in relevance]
    for index in errors.values():
        worth[index] += 0.9
    padded = [0, 0, *worth, 0, 0]

    def priority(index: int) -> tuple[float, int]:
        nearby = max(padded[index + 1], padded[index + 3], padded[index] / 2, padded[index + 4] / 2) / 4
        # Other things equal: the start, which says what this is, and the end, which says how it went.
        return -max(worth[index], nearby), min(index, 2 * (len(pieces) - index) - 1)

    order = sorted(range(len(pieces)), key=priority)

    def render(amount: int) -> str:
        parts = []
        for before, index in itertools.pairwise([-1, *sorted(order[:amount]), len(pieces)]):
            if index > before + 1:
                lines = text.count("\n", starts[before + 1], starts[index])
                size = f"{lines:,} lines" if lines > 1 else f"{starts[index] - starts[before + 1]:,} characters"
                parts.append(f"[… {size} cut]\n")
            parts += pieces[index : index + 1]
        return "".join(parts)

    if fits(render(1)):
        return _most(render, min(len(pieces), budget), fits) or ""
    return _most(lambda size: pieces[order[0]][:size] + "…", _PIECE_CHARS, fits) or ""


def _pieces(line: str) -> list[str]:
    if len(line) <= _PIECE_CHARS:
        return [line]
    spans = sentence_spans(line)
    return [line[at : min(at + _PIECE_CHARS, end)] for start, end in spans for at in range(start, end, _PIECE_CHARS)]
