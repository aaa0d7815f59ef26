"""The data of a chart on a slide, as tables."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from daypack.indexers.readers import markdown

# The parts of a number format that are shown as they are, or are colours and locales.
_LITERAL = re.compile(r'"[^"]*+"|\[[^\[\]]*+\]|\\.')


def tables(chart: Any) -> Iterator[str]:
    """python-pptx knows only some kinds of plot, and not their x values, so this reads the series' elements."""
    space = chart._chartSpace
    is_1904 = bool(space.xpath("c:date1904[not(@val='0' or @val='false')]"))
    epoch = datetime.datetime(1904, 1, 1) if is_1904 else datetime.datetime(1899, 12, 30)
    for plot in space.xpath("c:chart/c:plotArea/*[c:ser]"):
        columns: list[dict[int, str]] = []
        for series in plot.iterchildren("{*}ser"):
            name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
            # Each series of a scatter or bubble chart has x values of its own.
            if (xs := series.find("{*}xVal")) is not None:
                columns += [_column("x", xs, epoch), _column(name or "y", series.find("{*}yVal"), epoch)]
                if (sizes := series.find("{*}bubbleSize")) is not None:
                    columns.append(_column("size", sizes, epoch))
                yield _table(columns)
                columns = []
                continue
            columns = columns or [_column("", series.find("{*}cat"), epoch)]
            columns.append(_column(name, next(series.iterchildren("{*}val", "{*}yVal"), None), epoch))
        yield _table(columns)


def _table(columns: list[dict[int, str]]) -> str:
    indexes = sorted({index for column in columns for index in column})
    return markdown.table([[column.get(index, "") for column in columns] for index in indexes])


def _column(name: str, source: Any, epoch: datetime.datetime) -> dict[int, str]:
    """A column's cells by the index of their point, under its name. Groups of categories go before their first."""
    cells = {-1: name}
    if source is None:
        return cells
    is_numeric = source.find("{*}numRef") is not None or source.find("{*}numLit") is not None
    is_date = bool(re.search("[dy]", _LITERAL.sub("", source.findtext(".//{*}formatCode") or ""), re.IGNORECASE))
    for point in source.iter("{*}pt"):
        index, text = int(point.get("idx", 0)), point.findtext("{*}v") or ""
        with suppress(ValueError, OverflowError):
            if is_numeric and is_date:
                text = str(epoch + datetime.timedelta(seconds=round(float(text) * 86_400))).removesuffix(" 00:00:00")
            elif is_numeric:
                text = f"{float(text):.15g}"
        cells[index] = f"{text} {cells.get(index, '')}".strip()
    return cells
