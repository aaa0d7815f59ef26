"""What people filled into a PDF's form or typed onto its pages. PDFium leaves both out of a page's text."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from daypack.indexers.readers import markdown
from daypack.indexers.readers.pages import Field

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


def fields(page: pdfium.PdfPage) -> Iterator[Field]:
    """Values are read and not flattened, since many programs save one without drawing it."""
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        try:
            kind, text, box = raw.FPDFAnnot_GetSubtype(annotation), "", raw.FS_RECTF()
            if kind == raw.FPDF_ANNOT_FREETEXT:
                text = _string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
            elif kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
                text = _value(page.formenv.raw, annotation)
            if text and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN and raw.FPDFAnnot_GetRect(annotation, box):
                yield Field(text, *sorted([box.left, box.right]), *sorted([box.bottom, box.top]))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _value(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _TICKED:
        return "[ ]" if _string(partial(raw.FPDFAnnot_GetStringValue, widget, b"AS")) in ("", "Off") else "[x]"
    if kind in _CHOSEN:
        # The value of a choice is often a code for the label that is shown.
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]:
            return ", ".join(_string(partial(raw.FPDFAnnot_GetOptionLabel, form, widget, at)) for at in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    return _string(partial(raw.FPDFAnnot_GetFormFieldValue, form, widget))


def _string(fill: Callable[[Any, int], int]) -> str:
    """PDFium is asked for a string's length, then to write it."""
    length = fill(None, 0)
    buffer = (raw.FPDF_WCHAR * (length // 2))()
    fill(buffer, length)
    return markdown.one_line(markdown.clean(ctypes.string_at(buffer, length).decode("utf-16-le", "replace")))
