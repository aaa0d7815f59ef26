"""PDF, page by page. PDFium gives the words and where they stand; `layout` makes paragraphs and tables of them."""

import ctypes
import logging
import math
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from msgspec.structs import replace

from daypack.errors import UnreadableError
from daypack.indexers.readers import forms, markdown, scripts
from daypack.indexers.readers.formats import ENCRYPTED, SCANS_UNREAD, has_ocr, ocr_deadline, ocr_remedy
from daypack.indexers.readers.layout import lay_out
from daypack.indexers.readers.pages import BREAK, Cell, Line, Page
from daypack.indexers.readers.pdf_scripts import bracket_scripts
from daypack.text.documents import Document, Place

_LINES = re.compile(f"[^\r\n{BREAK}]+{BREAK}?")
_WORDS = re.compile(r"\S+")
_BULLET = re.compile(r"[•◦▪‣●○■□*·–\uf000-\uf0ff-]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]|\d+(?:\.\d+)+\.|\[\d+\]|o")
_SECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})*")
# The row of dots that leads to a page number in a table of contents.
_LEADER = re.compile(r"(?: ?\.){6,}")
_BOLD_FONT = re.compile(rb"bold|black|heavy|cmbx|sfbx|-medi$", re.IGNORECASE)
_MONOSPACED_FONT = re.compile(
    rb"courier|mono(?!type)|monl|consol|menlo|monaco|typewriter|code(?:pro|-)|(?:cm|sf)tt", re.I
)
# Text that slopes less than this, about 11 degrees, is on a crooked scan.
_LEAST_SLOPE = 0.2
# A gap this many times the type size is no space between words.
_CELL_GAP = 1.0
# What converters write when the author gave no title.
_NOT_A_TITLE = re.compile(
    r"untitled.*|unknown|\(?anonymous\)?|microsoft \w+ - .*|powerpoint presentation|.*\.[a-z]{3,4}", re.IGNORECASE
)
_OCR_DPI = 200
_OCR_LONGEST_SIDE = 5_000

# It would advise a rebuild for each form that also has an XFA version, which is not needed to read the values.
logging.getLogger("pypdfium2").setLevel(logging.ERROR)


def extract(data: bytes) -> Document:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError(ENCRYPTED) from None
        raise
    with closing(pdf):
        pdf.init_forms()
        deadline = ocr_deadline()
        bookmarks = _bookmarks(pdf)
        pages = [_page(pdf, index, bookmarks[index]) for index in range(len(pdf))]
        texts = lay_out(pages)
        unread = []
        for index in (index for index, page in enumerate(pages) if page.is_picture):
            if has_ocr() and time.monotonic() < deadline:
                texts[index] = markdown.join([texts[index], _recognise(pdf, index)])
            else:
                unread.append(index + 1)
        title = pdf.get_metadata_value("Title").strip()
    if not any(texts):
        remedy = "OCR found no words" if has_ocr() else ocr_remedy()
        raise UnreadableError(f"no text: the pages are scanned or empty; {remedy}")
    document = markdown.assemble(
        ((Place(page=number), text) for number, text in enumerate(texts, 1)),
        "" if _NOT_A_TITLE.fullmatch(title) else title,
        {"pages_without_text": unread} if unread else {},
    )
    return replace(document, note=f"{SCANS_UNREAD}; {ocr_remedy()}") if unread and not has_ocr() else document


def _bookmarks(pdf: pdfium.PdfDocument) -> defaultdict[int, list[tuple[int, str]]]:
    by_page = defaultdict(list)
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        if destination is not None and (index := destination.get_index()) is not None:
            by_page[index].append((bookmark.level + 1, bookmark.get_title()))
    return by_page


def _page(pdf: pdfium.PdfDocument, index: int, bookmarks: list[tuple[int, str]]) -> Page:
    with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
        lines = _lines(text_page)
        _, bottom, _, top = page.get_bbox()
        is_picture = not lines and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        return Page(lines, bottom, top, bookmarks, is_picture, list(forms.fields(page)))


def _lines(text_page: pdfium.PdfTextPage) -> list[Line]:
    """Lines in the order they were drawn, which is the order of reading in nearly every PDF."""
    handle, count = text_page.raw, text_page.count_chars()
    # Read one by one, because only then does a character's place in the string give its index on the page.
    text = "".join([chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF)) for index in range(count)])
    letters = bracket_scripts(handle, text)
    lines: list[Line] = []
    for words in _words_by_line(handle, text):
        line = _line(handle, text, letters, words)
        above = lines[-1] if lines else None
        # PDFium also ends a line before or after a superscript.
        size = max(line.size, above.size) if above else line.size
        is_beside = above and abs(above.y - line.y) < 0.6 * size and -1 < line.left - above.right < line.size
        if above and is_beside and above.is_diagonal == line.is_diagonal:
            end, start = above.cells[-1], line.cells[0]
            space = " " * (start.left - end.right > 0.15 * line.size)
            above.cells[-1:] = [Cell(end.text + space + start.text, end.left, start.right), *line.cells[1:]]
        else:
            lines.append(line)
    for line in lines if letters != list(text) else ():
        line.cells[:] = [replace(cell, text=scripts.written(cell.text) or cell.text) for cell in line.cells]
    return lines


def _words_by_line(handle: object, text: str) -> Iterator[list[tuple[int, int]]]:
    for found in _LINES.finditer(text):
        words = [word.span() for word in _WORDS.finditer(text, *found.span())]
        # PDFium may run a watermark on from the line that was drawn before it.
        if words and _is_diagonal(handle, words[0][0]) != _is_diagonal(handle, words[-1][0]):
            yield from (list(run) for _, run in groupby(words, lambda word: _is_diagonal(handle, word[0])))
        elif words:
            yield words


def _is_diagonal(handle: object, index: int) -> bool:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(handle, index, matrix)
    across, up = abs(matrix.a), abs(matrix.b)
    return bool(min(across, up) > _LEAST_SLOPE * max(across, up))


def _line(handle: object, text: str, letters: list[str], words: list[tuple[int, int]]) -> Line:
    # The longest word speaks for the line, which may start with a bullet or end with a footnote mark.
    sample = max(words, key=lambda word: word[1] - word[0])[0]
    matrix, box = raw.FS_MATRIX(), raw.FS_RECTF()
    raw.FPDFText_GetMatrix(handle, sample, matrix)
    size = round(abs(raw.FPDFText_GetFontSize(handle, sample)) * math.hypot(matrix.c, matrix.d), 1) or 1.0
    turn = 0 if abs(matrix.b) <= abs(matrix.a) else math.copysign(1, matrix.b)

    def extent(index: int) -> tuple[float, float, float]:
        """A character's left, right and foot, for someone who has turned the page to read it."""
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        if not turn:
            return box.left, box.right, box.bottom
        return (box.bottom, box.top, -box.right) if turn > 0 else (-box.top, -box.bottom, box.left)

    cells: list[Cell] = []
    start, end, left, right = words[0][0], words[0][0], math.inf, -math.inf
    for word_start, word_end in words:
        first, last = extent(word_start), extent(word_end - 1)
        if end > start and first[0] - right > _CELL_GAP * size and (cells or not _BULLET.fullmatch(text, start, end)):
            cells.append(Cell(_readable("".join(letters[start:end])), left, right))
            start, left, right = word_start, math.inf, -math.inf
        left, right, end = min(left, first[0], last[0]), max(right, first[1], last[1]), word_end
    cells.append(Cell(_readable("".join(letters[start:end])), left, right))
    fonts = {_font(handle, index) for index in (sample, words[0][0], words[-1][0])}
    is_bold = all(map(_BOLD_FONT.search, fonts))
    if is_bold and len(cells) == 2 and _SECTION_NUMBER.fullmatch(cells[0].text):
        cells = [Cell(f"{cells[0].text} {cells[1].text}", cells[0].left, cells[1].right)]
    is_diagonal = _is_diagonal(handle, sample)
    return Line(cells, extent(sample)[2], size, is_bold, all(map(_MONOSPACED_FONT.search, fonts)), is_diagonal)


def _font(handle: object, index: int) -> bytes:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    return name.value


def _readable(text: str) -> str:
    # PDFium gives a character beyond the basic plane as two surrogates, and Word draws bullets from a symbol font.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\uf0b7", "•")
    return _LEADER.sub(" ...", text)


def _recognise(pdf: pdfium.PdfDocument, index: int) -> str:
    from daypack.indexers.readers.ocr import recognise

    with closing(pdf[index]) as page:
        scale = min(_OCR_DPI / 72, _OCR_LONGEST_SIDE / max(page.get_size()))
        return recognise(page.render(scale=scale, grayscale=True).to_pil())
