"""Word, OpenDocument text, RTF, EPUB and older presentations, through anydoc's document model.

`anydoc.to_document` works on bytes alone. Its sibling `to_markdown` has a hosted mode, and is never called.
"""

import re
from collections.abc import Iterable

import anydoc

from daypack.errors import UnreadableError
from daypack.indexers.readers import markdown, marks
from daypack.indexers.readers.formats import ENCRYPTED
from daypack.text.documents import Document


def extract(data: bytes) -> Document:
    try:
        document = anydoc.to_document(marks.spelled_out(data))
    except anydoc.EncryptedError:
        raise UnreadableError(ENCRYPTED) from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(f"too large: {error}") from None
    notes = [f"[^{note.id}]: {plain(note.blocks)}" for note in document.notes]
    return markdown.assemble([(None, markdown.join([_blocks(document.blocks), *notes]))])


def _blocks(blocks: Iterable[anydoc.Block]) -> str:
    return markdown.join(map(_block, blocks))


def _block(block: anydoc.Block) -> str:
    match block.kind:
        case "heading":
            return markdown.heading(block.level or 1, _inlines(block.content))
        case "list" if block.list:
            return _list(block.list)
        case "table" if block.table:
            if block.table.kind == "layout":
                slots = (slot for row in block.table.grid for slot in row)
                return markdown.join(_blocks(slot.cell.blocks) for slot in slots if slot.cell)
            return markdown.table(table_cells(block.table))
        case "block_quote":
            return re.sub("(?m)^(?=.)", "> ", _blocks(block.blocks or []))
        case "code_block" | "math":
            return markdown.code(block.text or "", block.lang or "")
        case _:
            return markdown.paragraph(_inlines(block.content))


def _list(listing: anydoc.List) -> str:
    lines = []
    for number, item in enumerate(listing.items, listing.start):
        marker = "-" if listing.marker == "bullet" else item.marker_label or markdown.ordinal(number, listing.marker)
        if text := "\n".join(filter(None, map(_block, item.blocks))):
            # Numbered headings are often list items too.
            lines.append(text if text.startswith("#") else f"{marker} " + text.replace("\n", "\n  "))
    return "\n".join(lines)


def table_cells(table: anydoc.Table) -> list[list[str]]:
    rows: list[list[str]] = []
    # By the row and column that they cover.
    merged: dict[tuple[int, int], str] = {}
    for index, slots in enumerate(table.grid):
        rows.append([])
        for column, slot in enumerate(slots):
            cell = slot.cell
            rows[-1].append(plain(cell.blocks) if cell else merged.pop((index, column), ""))
            if cell and cell.row_span > 1:
                below = ((index + down, column) for down in range(1, cell.row_span))
                merged |= dict.fromkeys(below, markdown.Merged(rows[-1][-1]))
    return rows


def plain(blocks: Iterable[anydoc.Block]) -> str:
    """Blocks on one line, as a table's cell or a footnote needs them."""
    texts = []
    for block in blocks:
        if block.table:
            texts.append("; ".join(", ".join(filter(None, row)) for row in table_cells(block.table)))
        else:
            texts.append(_block(block) if block.content is None else _inlines(block.content))
    return markdown.one_line(" ".join(texts))


def _inlines(inlines: Iterable[anydoc.Inline] | None) -> str:
    return "".join(map(_inline, inlines or []))


def _inline(inline: anydoc.Inline) -> str:
    match inline.kind:
        case "link":
            return _inlines(inline.content)
        case "image":
            return f" {markdown.one_line(inline.alt)} " if inline.alt else ""
        case "note_ref":
            return f"[^{inline.note_id}]"
        case "line_break":
            return "\n"
        case "checkbox":
            return "[x] " if inline.checked else "[ ] "
        case _:
            # Struck text is marked, because without the mark it says the opposite of what its author meant.
            text = inline.text or ""
            return f"~~{text}~~" if inline.style and inline.style.strike and text.strip() else text
