"""Tables that run over from one printed page onto the next, where their header is often not printed again."""

from bisect import bisect_left
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from daypack.indexers.headers import header_rows, is_figure
from daypack.indexers.readers.pages import Line, Page

# A table that ends above this share of the page's height was not cut short by the page.
_FOOT = 0.3
_LONGEST_HEADER = 1_000


class Table(Struct, frozen=True):
    rows: list[list[str]]
    # The left and right edge of each column.
    bands: list[tuple[float, float]]
    lines: Sequence[Line]


def carry_header(before: Table | None, items: list[Line | Table], page: Page) -> Table | None:
    """Give a table that opens this page the header of the one `before`. Returns the table that may run on from here."""
    if before and items and isinstance(items[0], Table):
        items[0] = _continued(before, items[0])
    last = items[-1] if items else None
    foot = page.bottom + _FOOT * (page.top - page.bottom)
    return last if isinstance(last, Table) and last.lines[-1].y < foot else None


def _continued(before: Table, table: Table) -> Table:
    header = before.rows[: header_rows(before.rows, 0).stop]
    # A column may be empty on this page, so each is matched by where it stands.
    rights = [right for _, right in before.bands]
    places = [bisect_left(rights, left) for left, _ in table.bands]
    lines_up = len(set(places)) == len(places) and all(
        place < len(rights) and before.bands[place][0] < right
        for place, (_, right) in zip(places, table.bands, strict=True)
    )
    # Both bounds keep what is added to a page in proportion to it.
    is_alike = lines_up and 2 * len(places) >= len(rights) and len("".join(map("".join, header))) <= _LONGEST_HEADER
    if not is_alike or any(map(is_figure, header[0])) or _has_header(table, before):
        return table
    placed = (dict(zip(places, row, strict=True)) for row in table.rows)
    rows = [[cells.get(place, "") for place in range(len(rights))] for cells in placed]
    return replace(table, rows=header + rows, bands=before.bands)


def _has_header(table: Table, before: Table) -> bool:
    first, *rest = table.rows
    if first in before.rows[:3] or (table.lines[0].is_bold and not before.lines[-1].is_bold):
        return True
    # Words over a column of figures, in a row that has no figure.
    return not any(map(is_figure, first)) and any(
        label and any(cells) and all(is_figure(cell) for cell in cells if cell)
        for label, *cells in zip(first, *rest, strict=True)
    )
