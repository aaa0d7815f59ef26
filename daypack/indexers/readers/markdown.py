"""The Markdown that every reader writes: headings, lists, tables and code, with the words left as they are.

There is no emphasis and next to no escaping, so that `grep` finds a phrase as a person sees it on the page.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import chain

from daypack.indexers.headers import column_names, header_rows
from daypack.indexers.readers import scripts
from daypack.text.decoding import unix_lines
from daypack.text.documents import Document, Metadata, Part, Place

_LIGATURES = re.compile("[\ufb00-\ufb06]")
# Terminal colours, control characters, soft hyphens, byte order marks and halves of surrogate pairs.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\xad\ufeff\ufffe\uffff\ud800-\udfff]")
_DATA_URI = re.compile(r";base64,[A-Za-z0-9+/=]{64,}")
_OPENS_A_BLOCK = re.compile(r"^(?= {0,3}(?:#{1,6}(?: |$)|```|~~~|=+ *$|-+ *$))", re.MULTILINE)
# A header further down than this is not looked for.
_PREAMBLE_ROWS = 20
# A merged cell is repeated to this length, and a table's repeats to this many times its own text.
_REPEATED_CHARS = 200
_REPEATED_TIMES = 20


class Merged(str):
    """A cell that one from a row above covers. It is empty while a table's header is sought, then repeats `above`."""

    above: str

    def __new__(cls, above: str) -> Merged:
        cell = super().__new__(cls, "")
        above = scripts.written(above)
        # Cut between words, since half a number is another number.
        cell.above = above if len(above) <= _REPEATED_CHARS else above[:_REPEATED_CHARS].rpartition(" ")[0] + " …"
        return cell


def clean(text: str) -> str:
    """Text as it reads: ligatures spelled out, accents composed, and nothing that a person cannot see."""
    text = scripts.written(without_base64(_INVISIBLE.sub("", unix_lines(text))))
    # The non-breaking space and hyphen look like the ones that people type.
    text = text.replace("\xa0", " ").replace("\u2011", "-")
    return unicodedata.normalize("NFC", _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text))


def without_base64(text: str) -> str:
    return _DATA_URI.sub(";base64,...", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def heading(level: int, text: str) -> str:
    return f"{'#' * min(level, 6)} {one_line(text)}" if text.strip() else ""


def paragraph(text: str) -> str:
    """A line such as "# of items" is escaped, or it would become a heading over all that follows."""
    return _OPENS_A_BLOCK.sub(r"\\", scripts.written(text).strip())


def ordinal(number: int, family: str) -> str:
    """People cite a clause as "(b)" or "iv", so the marker keeps its family."""
    label = str(number)
    if family.endswith("alpha") and 0 < number <= 26:
        label = chr(ord("a") + number - 1)
    elif family.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
    return (label.upper() if family.startswith("upper") else label) + "."


def code(text: str, language: str = "") -> str:
    if not text.strip():
        return ""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return "\n".join([fence + re.sub(r"[^\w+#-]", "", language), text.strip("\n"), fence])


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join([one_line(cell).replace("|", "\\|") for cell in cells]) + " |"


def table_lines(rows: Sequence[Sequence[str]]) -> list[tuple[int, str]]:
    """A table's lines, each with the index of its row. Empty rows are dropped, and titles above it become text."""
    filled = [(index, row) for index, row in enumerate(rows) if any(row)]
    if not filled:
        return []
    main = _header(filled[:_PREAMBLE_ROWS])
    header, head = main, header_rows(rows, filled[main][0])
    if len(head) > 1:
        # Markdown has one header row, and that is all that a later piece of the table is given.
        header -= filled[main][0] - head.start
        filled[header : header + len(head)] = [(head.start, column_names(rows[head.start : head.stop]))]
    filled[header + 1 :] = _repeated(filled[header + 1 :], rows)
    lines = []
    for index, row in filled[:header]:
        lines += [(index, paragraph(one_line(" ".join(row)))), (index, "")]
    columns = sorted({column for _, row in filled[header:] for column, cell in enumerate(row) if cell})
    for at, (index, row) in enumerate(filled[header:]):
        # Only the header is padded: one very wide row must not widen all the others.
        shown = columns if at == 0 else columns[: bisect_left(columns, len(row))]
        lines.append((index, table_row([row[column] if column < len(row) else "" for column in shown])))
        if at == 0:
            lines.append((index, table_row(["---"] * len(columns))))
    return lines


def _repeated(body: list[tuple[int, Sequence[str]]], rows: Sequence[Sequence[str]]) -> list[tuple[int, Sequence[str]]]:
    """Each of these numbered rows with the values that are merged into it, so that it can be read alone."""
    if Merged not in set(map(type, chain.from_iterable(rows))):
        return body
    room = _REPEATED_TIMES * sum(map(len, chain.from_iterable(rows)))
    whole: list[tuple[int, Sequence[str]]] = []
    for index, row in body:
        room -= sum(len(cell.above) for cell in row if isinstance(cell, Merged))
        whole.append((index, [cell.above if isinstance(cell, Merged) and room >= 0 else cell for cell in row]))
    return whole


def _header(filled: Sequence[tuple[int, Sequence[str]]]) -> int:
    """Which of these numbered rows heads the table. Titles, and notes that an empty row sets apart, come before it."""
    counts = [sum(map(bool, row)) for _, row in filled]
    header = next((at for at, count in enumerate(counts) if count > 1), 0)
    for at in range(1, len(filled)):
        (above_index, above), (index, row) = filled[at - 1], filled[at]
        if index > above_index + 1 and counts[at] > max(counts[:at]) and max(counts[:at]) <= 2:
            return at
        # A two-column table with an empty corner has a header of one cell.
        if at == header and index == above_index + 1 and counts[at] == 2 and row[0] and not above[0]:
            return at - 1
    return header


def table(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(line for _, line in table_lines(rows))


def join(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block.strip())


def assemble(pieces: Iterable[tuple[Place | None, str]], title: str = "", metadata: Metadata | None = None) -> Document:
    """One document from the Markdown of its pages, slides, sheets or cells. The caller of a reader sets `path`."""
    texts, parts, line = [], [], 1
    for place, piece in pieces:
        if text := clean(piece).strip():
            if place:
                parts.append(Part(line, place))
            texts.append(text + "\n")
            line += text.count("\n") + 2
    return Document(
        path="",
        text="\n".join(texts),
        syntax="markdown",
        title=one_line(clean(title)),
        metadata=metadata or {},
        parts=tuple(parts),
    )
