"""What anydoc and calamine drop from a text, written into the file as characters before they read it.

That is superscripts and subscripts, and Word's non-breaking hyphens, symbols and form answers. Most files have none,
and are only searched for them.
"""

import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from daypack import limits
from daypack.indexers.readers import symbols
from daypack.indexers.readers.scripts import LOWERED, RAISED, bracketed

_Styles = Mapping[str, tuple[str, str]]

_ALIGNMENTS = {"superscript": RAISED, "subscript": LOWERED}
_WITH_RUNS = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml|xl/(?:sharedStrings|worksheets/\w+)\.xml")
_SCRIPT_SIGNS = (b'superscript"', b'subscript"')
_RUN_SIGNS = (
    *_SCRIPT_SIGNS,
    b":position ",
    b"noBreakHyphen",
    b":sym ",
    b":ffData",
    b'ascii="Symbol"',
    b'ascii="Wingdings"',
)
# In half points. Less than this only evens out a line.
_LEAST_RISE = 4
_POSITION = re.compile(r"super|sub|-?0*[1-9]")
_SCRIPT_TAG = re.compile(rb"<(/?)su([pb])(?:\s[^<>]*+)?(?<!/)>")
# A figure that follows the switch, with nothing between but other formatting.
_RTF_SCRIPT = re.compile(
    rb"(\\(super|sub|up(?=[1-9])|dn(?=[1-9]))(?![a-z])\d*+ ?"
    rb"(?:\\(?!nosupersub|plain|par|up0|dn0|u-?\d)[a-z]++-?+\d*+ ?|[\r\n]){0,30}+)([-+]?\d[\d,.+-]*)"
)
# A part with more is read as it is, since its tree would take most of a gigabyte.
_MOST_TAGS = 2_000_000


def spelled_out(data: bytes) -> bytes:
    if data.startswith(b"{\\rtf"):
        return _RTF_SCRIPT.sub(_rtf_script, data)
    if data.startswith(b"PK"):
        # Whether a damaged file can still be read is for its reader to say. lxml's errors are SyntaxErrors.
        with suppress(zipfile.BadZipFile, SyntaxError), zipfile.ZipFile(io.BytesIO(data)) as archive:
            if changed := _changed_parts(archive):
                copy = io.BytesIO()
                with zipfile.ZipFile(copy, "w") as target:
                    for name in dict.fromkeys(archive.namelist()):
                        target.writestr(name, changed.get(name) or _read(archive, name))
                return copy.getvalue()
    return data


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    with suppress(KeyError), archive.open(name) as member:
        return member.read(limits.ARCHIVE_BYTES)
    return b""


def _changed_parts(archive: zipfile.ZipFile) -> dict[str, bytes]:
    changed = {}
    word_styles = _word_styles(_read(archive, "word/styles.xml"))
    for name in dict.fromkeys(archive.namelist()):
        if _WITH_RUNS.fullmatch(name):
            signs = _SCRIPT_SIGNS if name.startswith("xl") else [*_RUN_SIGNS, *[b"rStyle"] * bool(word_styles)]
            changed[name] = _edited(_read(archive, name), signs, partial(_mark_runs, word_styles))
        elif name == "content.xml":
            named = _open_styles(_tree(_read(archive, "styles.xml"), [b'text-position="s']))
            signs = [b"text-position", *[b"text:span"] * bool(named)]
            changed[name] = _edited(_read(archive, name), signs, partial(_mark_spans, named))
        elif name.lower().endswith((".xhtml", ".html", ".htm")):
            page, count = _SCRIPT_TAG.subn(_script_tag, _read(archive, name))
            changed[name] = page if count else b""
    return {name: part for name, part in changed.items() if part}


def _tree(part: bytes, signs: Collection[bytes]) -> Any:
    """The part's root element, or None where its bytes show that there is nothing to find."""
    if not any(sign in part for sign in signs) or part.count(b"<") > _MOST_TAGS:
        return None
    from lxml import etree

    return etree.fromstring(part, etree.XMLParser(resolve_entities=False, no_network=True))


def _edited(part: bytes, signs: Collection[bytes], edit: Callable[[Any], bool]) -> bytes:
    root = _tree(part, signs)
    if root is None or not edit(root):
        return b""
    from lxml import etree

    return bytes(etree.tostring(root.getroottree(), encoding="utf-8"))


def _attribute(element: Any, name: str) -> str:
    """Whatever its namespace, of which Office has two."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def _descendants(root: Any, *names: str) -> list[Any]:
    return [] if root is None else list(root.iter(*(f"{{*}}{name}" for name in names)))


def _word_styles(part: bytes) -> _Styles:
    return {
        _attribute(style, "styleId"): brackets
        for alignment in _descendants(_tree(part, _SCRIPT_SIGNS), "vertAlign")
        if (brackets := _ALIGNMENTS.get(_attribute(alignment, "val")))
        for style in alignment.iterancestors("{*}style")
    }


def _texts(setting: Any) -> Iterable[Any]:
    """The text elements of the run that has this among its properties."""
    run = setting.getparent().getparent()
    return () if run is None else run.iterchildren("{*}t")


def _mark_runs(styles: _Styles, root: Any) -> bool:
    is_changed = False
    for fonts in _descendants(root, "rFonts"):
        if (font := _attribute(fonts, "ascii")) in symbols.FONTS:
            for text in _texts(fonts):
                text.text, is_changed = "".join(symbols.drawn(font, ord(letter)) for letter in text.text or ""), True
    for mark in _descendants(root, "noBreakHyphen", "sym"):
        code = re.fullmatch("[0-9A-Fa-f]{1,4}", _attribute(mark, "char"))
        symbol = symbols.drawn(_attribute(mark, "font"), int(code[0], 16) if code else 0)
        mark.text, is_changed = symbol if mark.tag.endswith("sym") else "-", True
        mark.tag = re.sub(r"\w+$", "t", mark.tag)
    for form in _descendants(root, "ffData"):
        if answer := _answer(form):
            text = form.makeelement(re.sub(r"\w+$", "t", form.tag))
            text.text, is_changed = answer, True
            form.getparent().addprevious(text)
    scripts = {
        text: brackets
        for setting in _descendants(root, "rStyle", "position", "vertAlign")
        if (brackets := _script(setting, styles))
        for text in _texts(setting)
    }
    for text, brackets in scripts.items():
        text.text = bracketed(text.text or "", brackets)
    return is_changed or bool(scripts)


def _answer(form: Any) -> str:
    """That of a legacy check box or drop-down list. A text field's answer is in the document's text already."""
    settings = {
        setting.tag.rpartition("}")[2]: _attribute(setting, "val")
        for setting in _descendants(form, "default", "checked", "result")
    }
    if _descendants(form, "checkBox"):
        return "[ ]" if settings.get("checked", settings.get("default", "0")) in ("0", "false", "off") else "[x]"
    entries = {str(at): _attribute(entry, "val") for at, entry in enumerate(_descendants(form, "listEntry"))}
    return entries.get(settings.get("result", settings.get("default", "0")), "")


def _script(setting: Any, styles: _Styles) -> tuple[str, str] | None:
    value = _attribute(setting, "val")
    if setting.tag.endswith("position"):
        return RAISED if value.isdecimal() and int(value[:9]) >= _LEAST_RISE else None
    return (styles if setting.tag.endswith("rStyle") else _ALIGNMENTS).get(value)


def _open_styles(root: Any) -> dict[str, tuple[str, str]]:
    return {
        _attribute(properties.getparent(), "name"): LOWERED if found[0].startswith(("sub", "-")) else RAISED
        for properties in _descendants(root, "text-properties")
        if (found := _POSITION.match(_attribute(properties, "text-position")))
    }


def _mark_spans(named: _Styles, root: Any) -> bool:
    styles, is_changed = {**named, **_open_styles(root)}, False
    for span in _descendants(root, "span") if styles else ():
        if span.text and (brackets := styles.get(_attribute(span, "style-name"))):
            span.text, is_changed = bracketed(span.text, brackets), True
    return is_changed


def _script_tag(found: re.Match[bytes]) -> bytes:
    bracket = (RAISED if found[2] == b"p" else LOWERED)[bool(found[1])]
    return found[0] + b"&#%d;" % ord(bracket)


def _rtf_script(found: re.Match[bytes]) -> bytes:
    start, end = RAISED if found[2] in (b"super", b"up") else LOWERED
    return rb"%b{\uc0\u%d }%b{\uc0\u%d }" % (found[1], ord(start), found[3], ord(end))
