"""Workbooks, sheet by sheet. A formula shows the value that was saved with it."""

import datetime
import io
from collections.abc import Iterable, Iterator, Sequence

import python_calamine as calamine

from daypack import limits
from daypack.errors import UnreadableError
from daypack.indexers.readers import markdown
from daypack.indexers.readers.formats import ENCRYPTED
from daypack.text.documents import Document, Place


def extract(data: bytes) -> Document:
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            return markdown.assemble(_sheets(workbook))
    except calamine.PasswordError:
        raise UnreadableError(ENCRYPTED) from None
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error):
            raise UnreadableError(f"too large: {error}") from None
        raise


def _sheets(workbook: calamine.CalamineWorkbook) -> Iterator[tuple[Place, str]]:
    room = limits.ARCHIVE_BYTES

    def counted(rows: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
        # Cells can share one stored string, so a small archive can still expand without bound.
        nonlocal room
        for row in rows:
            room -= sum([len(value) + 3 if isinstance(value, str) else 8 for value in row])
            if room < 0:
                raise UnreadableError(f"too large: the cells expand past {limits.ARCHIVE_BYTES // limits.MB} MB")
            yield row

    for about in workbook.sheets_metadata:
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        if sheet.height and (
            tables := markdown.join(map(markdown.table, _tables(counted(sheet.iter_rows(preserve_errors=True)))))
        ):
            yield Place(sheet=about.name), markdown.join([markdown.heading(1, about.name), tables])


def _tables(rows: Iterable[Sequence[object]]) -> Iterator[list[list[str]]]:
    """An empty row ends a table only where a header follows: a row of words alone, under rows that had numbers."""
    table: list[list[str]] = []
    last_gap, has_numbers = None, False
    for row in rows:
        cells = [_cell(value) for value in row]
        filled = sum(map(bool, cells))
        if not filled:
            last_gap = len(table)
            table.append([])
            continue
        is_words = all(isinstance(value, str) for value in row)
        # A lone cell between the gap and the header is the next table's title.
        if filled > 1:
            if last_gap is not None and is_words and has_numbers:
                yield table[:last_gap]
                table, has_numbers = table[last_gap:], False
            last_gap, has_numbers = None, has_numbers or not is_words
        table.append(cells)
    yield table


def _cell(value: object) -> str:
    match value:
        case str():
            return value.strip()
        case calamine.CellError():
            return value.value
        case bool():
            return str(value).upper()
        case float():
            # Spreadsheets show 15 digits, which hides the noise of binary fractions.
            return f"{value:.15g}"
        case datetime.datetime() if value.time() == datetime.time():
            return str(value.date())
        case _:
            return str(value)
