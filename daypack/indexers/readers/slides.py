"""PowerPoint decks, slide by slide, with their tables, charts, diagrams and speaker notes."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from daypack.indexers.readers import markdown
from daypack.text.documents import Document, Place

_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
_RUNNING = (PP_PLACEHOLDER.HEADER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE)
_TEXT_RUN = "{http://schemas.openxmlformats.org/drawingml/2006/main}t"


def extract(data: bytes) -> Document:
    deck = pptx.Presentation(io.BytesIO(data))
    return markdown.assemble(
        (Place(slide=number), _slide(slide, number)) for number, slide in enumerate(deck.slides, 1)
    )


def _slide(slide: Any, number: int) -> str:
    title, blocks = "", []
    for shape in _ungrouped(slide.shapes):
        role = shape.placeholder_format.type if shape.is_placeholder else None
        if role in _TITLES and shape.has_text_frame and not title:
            title = shape.text_frame.text.strip()
        elif role not in _RUNNING:
            blocks.append(_shape(shape))
    for relation in slide.part.rels.values():
        if relation.reltype == RELATIONSHIP_TYPE.DIAGRAM_DATA and not relation.is_external:
            blocks.append(
                "\n".join(f"- {run.text}" for run in parse_xml(relation.target_part.blob).iter(_TEXT_RUN) if run.text)
            )
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None and notes.text.strip():
        blocks.append(f"Notes: {_text(notes)}")
    body = markdown.join(blocks)
    # A slide without a title still gets a heading, or it would be filed under the slide before it.
    return markdown.join([markdown.heading(1, title or f"Slide {number}"), body]) if title or body else ""


def _ungrouped(shapes: Iterable[Any]) -> Iterator[Any]:
    for shape in shapes:
        yield from _ungrouped(shape.shapes) if isinstance(shape, GroupShape) else [shape]


def _shape(shape: Any) -> str:
    if shape.has_text_frame:
        return _text(shape.text_frame)
    if getattr(shape, "has_table", False):
        return markdown.table([[cell.text.strip() for cell in row.cells] for row in shape.table.rows])
    return _chart(shape.chart) if getattr(shape, "has_chart", False) else ""


def _text(frame: Any) -> str:
    lines = []
    for paragraph in frame.paragraphs:
        if text := markdown.one_line(paragraph.text):
            level = paragraph.level
            lines.append(f"{'  ' * (level - 1)}- {text}" if level else markdown.paragraph(text))
    return "\n".join(lines)


def _chart(chart: Any) -> str:
    blocks = [_text(chart.chart_title.text_frame)] if chart.has_title else []
    # python-pptx does not know every kind of plot. Such a chart gives its title alone.
    with suppress(ValueError, NotImplementedError):
        for plot in chart.plots:
            columns = [["", *map(str, plot.categories)]]
            columns += [[line.name, *("" if y is None else f"{y:.15g}" for y in line.values)] for line in plot.series]
            blocks.append(markdown.table(list(zip_longest(*columns, fillvalue=""))))
    return markdown.join(blocks)
