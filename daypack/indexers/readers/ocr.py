"""Words in pictures, with the `unstructured` extra.

This calls unstructured's Tesseract binding itself: `partition_image` would bring torch and download a layout model.
"""

import io
import os
import time
from typing import Any

import unstructured_pytesseract as tesseract
from PIL import Image, ImageOps, ImageSequence

from daypack import limits
from daypack.errors import UnreadableError
from daypack.indexers.readers import markdown
from daypack.indexers.readers.formats import ocr_deadline
from daypack.text.documents import Document, Place

# A repository holds icons by the thousand, and none is worth a run of Tesseract.
_SMALLEST_SIDE = 200
# Named, because Pillow goes by content and would hand a PostScript file to Ghostscript.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")


def extract(data: bytes) -> Document:
    deadline = ocr_deadline()
    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        if max(image.size) < _SMALLEST_SIDE:
            raise UnreadableError("binary: an image too small to hold text")
        if image.format != "TIFF":
            return markdown.assemble([(None, recognise(image))])
        pieces, unread = [], []
        for number, page in enumerate(ImageSequence.Iterator(image), 1):
            if time.monotonic() < deadline:
                pieces.append((Place(page=number), recognise(page)))
            else:
                unread.append(number)
    return markdown.assemble(pieces, metadata={"pages_without_text": unread} if unread else {})


def recognise(image: Any) -> str:
    """The words in a Pillow image, in every language whose Tesseract data is installed."""
    if image.width * image.height > limits.IMAGE_PIXELS:
        raise UnreadableError(f"too large: an image of more than {limits.IMAGE_PIXELS:,} pixels")
    # There is already a worker for each core.
    os.environ.setdefault("OMP_THREAD_LIMIT", "1")
    languages = sorted(set(tesseract.get_languages()) - {"osd", "equ"})
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    text = tesseract.image_to_string(upright, lang="+".join(languages) or None, timeout=limits.PARSE_SECONDS)
    return markdown.join(markdown.paragraph(markdown.one_line(block)) for block in text.split("\n\n"))
