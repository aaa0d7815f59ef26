"""Workbooks, sheet by sheet. A formula shows the value that was saved with it.

calamine gives every cell of a workbook of any size, but knows no number formats. anydoc applies them, but leaves out
hidden cells, rows under a filter too, and needs 2 kB of memory a cell. So it only says how calamine's numbers look.
"""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import compress, zip_longest
from typing import Any

import anydoc
import python_calamine as calamine
from msgspec.structs import replace

from daypack import limits
from daypack.errors import UnreadableError
from daypack.indexers.readers import markdown, marks, office, sheet_tables
from daypack.indexers.readers.formats import ENCRYPTED
from daypack.text.documents import Document, Place

# calamine leaves an ODS file's durations as they are stored.
_DURATION = re.compile(r"-?PT\d+H\d+M[\d.]+S")
_HIDDEN = re.compile(rb"""(<(?:\w+:)?(?:row|col|sheet)\b[^<>]*?)\s(?:hidden|state)=["']\w+["']""")


_Grid = list[list[Any]]
# The top row, bottom row and column of each merged cell.
_Merges = list[tuple[int, int, int]]


def extract(data: bytes) -> Document:
    is_open = _is_open(data)
    loaded = list(_sheets(marks.spelled_out(data), has_merges=not is_open))
    sheets = {name: rows for name, rows, _ in loaded}
    numeric = [name for name, rows in sheets.items() if any(_is_number(value) for row in rows for value in row)]
    is_small = sum(len(row) for rows in sheets.values() for row in rows) <= limits.FORMATTED_CELLS
    shown = _shown(data, list(sheets)) if (numeric or is_open) and is_small else {}
    pieces, bare = [], []
    for name, rows, merges in loaded:
        cells = [[_cell(value) for value in row] for row in rows]
        grid = shown.get(markdown.one_line(name))
        if not (grid and _format(cells, rows, grid)) and name in numeric:
            bare.append(name)
        _merge(cells, merges)
        if tables := markdown.join(map(markdown.table, sheet_tables.tables(cells, rows))):
            pieces.append((Place(sheet=name), markdown.join([markdown.heading(1, name), tables])))
    note = f"numbers are given without their formats (15% reads 0.15) in {', '.join(map(repr, bare))}" if bare else ""
    return replace(markdown.assemble(pieces), note=note)


def _is_open(data: bytes) -> bool:
    """calamine has no merged cells for an ODS file. They come from anydoc, with the formats."""
    if not data.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return "content.xml" in archive.namelist()


def _sheets(data: bytes, has_merges: bool) -> Iterator[tuple[str, _Grid, _Merges]]:
    room = limits.ARCHIVE_BYTES
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ != calamine.SheetTypeEnum.WorkSheet:
                    continue
                sheet, rows = workbook.get_sheet_by_name(about.name, load_merged_cells=has_merges), []
                for row in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
                    # Cells can share one stored string, so a small archive can still expand without bound.
                    room -= sum([len(value) + 8 if isinstance(value, str) else 8 for value in row])
                    if room < 0:
                        most = limits.ARCHIVE_BYTES // limits.MB
                        raise UnreadableError(f"too large: the cells expand past {most} MB")
                    rows.append(row)
                if rows:
                    yield about.name, rows, _merges(sheet) if has_merges else []
    except calamine.PasswordError:
        raise UnreadableError(ENCRYPTED) from None
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error):
            raise UnreadableError(f"too large: {error}") from None
        raise


def _merges(sheet: calamine.CalamineSheet) -> _Merges:
    """Its rows are counted from the sheet's first, but its columns from the first that is used."""
    first = sheet.start[1] if sheet.start else 0
    return [(top, bottom, left - first) for (top, left), (bottom, _) in sheet.merged_cell_ranges if left >= first]


def _merge(cells: _Grid, merges: _Merges) -> None:
    # Ranges overlap only in a damaged file, where they could cover each cell many times.
    room = sum(map(len, cells))
    for top, bottom, column in merges:
        below = range(top + 1, min(bottom + 1, len(cells)))
        if below and column < len(cells[top]) and (room := room - len(below)) >= 0:
            merged = markdown.Merged(cells[top][column])
            for index in below:
                cells[index][column] = cells[index][column] or merged


def _shown(data: bytes, names: Sequence[str]) -> dict[str, _Grid]:
    """Each sheet's cells as a spreadsheet program shows them."""
    try:
        blocks = anydoc.to_document(_unhidden(data)).blocks
    except anydoc.ConvertError:
        return {}
    # A lone sheet has no heading.
    grids, name = {}, names[0] if len(names) == 1 else ""
    for block in blocks:
        if block.table:
            grids[markdown.one_line(name)] = office.table_cells(block.table)
        elif block.kind == "heading":
            name = office.plain([block])
    return grids


def _unhidden(data: bytes) -> bytes:
    """An XLSX file with no row, column or sheet hidden. The binary formats are left as they are."""
    if not data.startswith(b"PK"):
        return data
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
        for member in source.namelist():
            content = source.read(member)
            target.writestr(member, _HIDDEN.sub(rb"\1", content) if member.endswith(".xml") else content)
    return copy.getvalue()


def _format(cells: _Grid, values: _Grid, shown: _Grid) -> bool:
    """Put shown numbers in place of bare ones. With as many filled rows and columns, the two grids are aligned."""
    (rows, columns), (shown_rows, shown_columns) = _filled(cells), _filled(shown)
    if (len(rows), len(columns)) != (len(shown_rows), len(shown_columns)):
        return False
    for row, shown_row in zip(rows, shown_rows, strict=True):
        for column, shown_column in zip(columns, shown_columns, strict=True):
            cell = shown[shown_row][shown_column] if shown_column < len(shown[shown_row]) else ""
            # An empty one may be a merged cell.
            if (cell and _is_number(values[row][column])) or not (cell or cells[row][column]):
                cells[row][column] = cell
    return True


def _is_number(value: object) -> bool:
    """A date is not: ISO's form is the one that cannot be misread."""
    return (
        bool(_DURATION.fullmatch(value)) if isinstance(value, str) else type(value) in (int, float, datetime.timedelta)
    )


def _filled(grid: _Grid) -> tuple[list[int], list[int]]:
    """The rows and the columns that hold anything."""
    columns = list(map(any, zip_longest(*grid)))
    return list(compress(range(len(grid)), map(any, grid))), list(compress(range(len(columns)), columns))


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
