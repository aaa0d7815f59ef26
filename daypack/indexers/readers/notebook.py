"""Jupyter notebooks, cell by cell: prose, code and the start of each text output. Images stay out."""

import json
import re
from typing import Any

from daypack import limits
from daypack.indexers.readers import markdown
from daypack.indexers.readers.html import html_to_text
from daypack.text.decoding import decode
from daypack.text.documents import Document, Place

_BASE64 = re.compile(r"[A-Za-z0-9+/]{400,}=*")


def extract(data: bytes) -> Document:
    notebook = json.loads(decode(data))
    about = notebook.get("metadata") or {}
    language = (about.get("language_info") or {}).get("name") or (about.get("kernelspec") or {}).get("language") or ""
    # Format 3 keeps its cells in worksheets.
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
    pieces = ((Place(cell=number), _cell(cell, language)) for number, cell in enumerate(cells, 1))
    return markdown.assemble(pieces, title=str(about.get("title") or ""))


def _cell(cell: dict[str, Any], language: str) -> str:
    source = _text(cell.get("source") or cell.get("input"))
    if cell.get("cell_type") != "code":
        return source
    outputs = markdown.join(map(_output, cell.get("outputs") or []))
    if (over := len(outputs) - limits.NOTEBOOK_OUTPUT_CHARS) > 0:
        outputs = f"{outputs[: limits.NOTEBOOK_OUTPUT_CHARS]}\n[{over:,} more characters of output]"
    return markdown.join([markdown.code(source, language), markdown.code(outputs, "output")])


def _output(output: dict[str, Any]) -> str:
    bundle = output.get("data") or {}
    if output.get("output_type") == "error":
        text = f"{output.get('ename')}: {output.get('evalue')}"
    elif any(kind.startswith("image/") for kind in bundle):
        # Its plain form is only "<Figure size 640x480>".
        text = ""
    elif "text/html" in bundle and "text/markdown" not in bundle:
        text = html_to_text(_text(bundle["text/html"]))
    else:
        text = _text(output.get("text") or bundle.get("text/markdown") or bundle.get("text/plain"))
    return _BASE64.sub("...", markdown.clean(text)).strip("\n")


def _text(lines: str | list[str] | None) -> str:
    return "".join(lines or "")
