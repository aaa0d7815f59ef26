"""PowerPoint decks, slide by slide, with their tables, charts, diagrams and speaker notes."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from daypack.indexers.readers import charts, markdown, scripts
from daypack.indexers.readers.reading_order import Box, in_reading_order
from daypack.text.documents import Document, Place

_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
_RUNNING = (PP_PLACEHOLDER.HEADER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE)
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
# How the parts of an equation are written on one line.
_SHAPES = {"sup": "^({})", "sub": "_({})", "num": "({})", "den": "/({})", "d": "({})", "rad": "√({})"}


def extract(data: bytes) -> Document:
    deck = pptx.Presentation(io.BytesIO(data))
    return markdown.assemble(
        (Place(slide=number), _slide(slide, number)) for number, slide in enumerate(deck.slides, 1)
    )


def _slide(slide: Any, number: int) -> str:
    _choose_alternatives(slide.element)
    titles = (shape for shape in _ungrouped(slide.shapes) if _role(shape) in _TITLES and shape.has_text_frame)
    title_shape = next((shape for shape in titles if _line(shape.text_frame)), None)
    title = _line(title_shape.text_frame) if title_shape else ""
    if title_shape:
        title_shape.element.getparent().remove(title_shape.element)
    blocks = [_shapes(slide.shapes)]
    for relation in slide.part.rels.values():
        if relation.reltype == RELATIONSHIP_TYPE.DIAGRAM_DATA and not relation.is_external:
            items = map(_words, parse_xml(relation.target_part.blob).iter(f"{_DRAWING}p"))
            blocks.append("\n".join(f"- {markdown.one_line(item)}" for item in items if item.strip()))
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None and notes.text.strip():
        blocks.append(f"Notes: {_text(notes)}")
    body = markdown.join(blocks)
    # A slide without a title still gets a heading, or it would be filed under the slide before it.
    return markdown.join([markdown.heading(1, title or f"Slide {number}"), body]) if title or body else ""


def _choose_alternatives(root: Any) -> None:
    """PowerPoint saves a shape with an equation twice, as text and as a picture, and python-pptx sees neither."""
    for alternatives in list(root.iter(_ALTERNATIVES)):
        for shape in list(next((branch for branch in alternatives if _words(branch).strip()), ())):
            alternatives.addprevious(shape)
        alternatives.getparent().remove(alternatives)


def _ungrouped(shapes: Any) -> Iterator[Any]:
    """Every shape, the outermost first."""
    yield from shapes
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _ungrouped(shape.shapes)


def _role(shape: Any) -> Any:
    return shape.placeholder_format.type if shape.is_placeholder else None


def _shapes(shapes: Iterable[Any]) -> str:
    read = [(text, shape) for shape in shapes if _role(shape) not in _RUNNING and (text := _shape(shape))]
    # A placeholder's place is inherited, and slow to look up.
    if len(read) == 1:
        return read[0][0]
    boxes = [
        Box(text, ((shape.top or 0, shape.height or 0), (shape.left or 0, shape.width or 0))) for text, shape in read
    ]
    return markdown.join(box.text for box in in_reading_order(boxes))


def _shape(shape: Any) -> str:
    if isinstance(shape, GroupShape):
        return _shapes(shape.shapes)
    if shape.has_text_frame:
        return _text(shape.text_frame)
    if getattr(shape, "has_table", False):
        return _table(shape.table)
    return _chart(shape.chart) if getattr(shape, "has_chart", False) else ""


def _table(table: Any) -> str:
    rows = []
    above: dict[int, str] = {}
    for row in table.rows:
        cells = []
        for column, cell in enumerate(row.cells):
            cells.append(above.get(column, "") if cell._tc.vMerge else _line(cell.text_frame))
            if not cell._tc.vMerge:
                above[column] = markdown.Merged(cells[-1])
        rows.append(cells)
    return markdown.table(rows)


def _text(frame: Any) -> str:
    lines = []
    for paragraph in frame.paragraphs:
        if text := _paragraph(paragraph):
            level = paragraph.level
            lines.append(f"{'  ' * (level - 1)}- {text}" if level else markdown.paragraph(text))
    return "\n".join(lines)


def _words(element: Any) -> str:
    """The text within an element. python-pptx's own has no strikes, superscripts or equations."""
    name = str(element.tag).rpartition("}")[2]
    if name in ("t", "br"):
        return element.text or "" if name == "t" else " "
    text = "".join(map(_words, element))
    style = element.find(f"{_DRAWING}rPr")
    if style is not None and text.strip():
        if (rise := style.get("baseline", "")).strip("-0.%"):
            text = scripts.bracketed(text, scripts.LOWERED if rise.startswith("-") else scripts.RAISED)
        if style.get("strike") in ("sngStrike", "dblStrike"):
            return f"~~{text}~~"
    return _SHAPES.get(name, "{}").format(text) if text else ""


def _line(frame: Any) -> str:
    return markdown.one_line(" ".join(_paragraph(paragraph) for paragraph in frame.paragraphs))


def _paragraph(paragraph: Any) -> str:
    # Struck runs that follow one another are one strike.
    return markdown.one_line(_words(paragraph._p).replace("~~~~", ""))


def _chart(chart: Any) -> str:
    return markdown.join([_text(chart.chart_title.text_frame) if chart.has_title else "", *charts.tables(chart)])
