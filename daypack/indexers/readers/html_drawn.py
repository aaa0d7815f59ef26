"""Words for what a web page draws and does not spell out: pictures, icons, formulas and the markers of lists."""

import re

from turbohtml import Element, Text

from daypack import limits
from daypack.indexers.readers import markdown

# How the parts of a MathML element are written on one line.
_FORMULAS = {
    "mfrac": "{}/{}",
    "msup": "{}^{}",
    "mover": "{}^{}",
    "msub": "{}_{}",
    "munder": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "mroot": "{}^(1/{})",
}
_AROUND = {"msqrt": "√({})", "mfenced": "({})", "mtr": "[{}]", "annotation": "", "annotation-xml": "", "mphantom": ""}
_TERM = re.compile(r"[\w.]*|.|\([^()]*\)")
_FAMILIES = {"a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman"}
_STYLED_FAMILY = re.compile("(?:lower|upper)-(?:alpha|roman)")


def words_for(element: Element) -> str | None:
    """What is read in place of the element and all within it, or None for one that is read as it is."""
    tag = element.tag
    if tag == "math":
        # Some have only an annotation, in TeX.
        return _formula(element, 0).strip() or markdown.one_line(element.text)
    if tag == "img":
        return f" {markdown.one_line(element.attr('alt') or '')} "
    is_icon = tag in ("i", "span") and element.attr("aria-label") and not element.text.strip()
    if tag == "svg" or (is_icon and not element.select_one("img[alt]:not([alt=''])")):
        # The icon of a link, a button or a heading names an action, such as "Copy".
        if element.closest("a, button, h1, h2, h3, h4, h5, h6, [aria-hidden=true]"):
            return ""
        # A decoration, or a sheet of icons for use elsewhere on the page.
        if element.matches("[role=presentation], [role=none], [width='0'], [height='0']"):
            return ""
        title = next((child.text for child in _elements(element) if child.tag == "title"), "")
        return f" {markdown.one_line(element.attr('aria-label') or title)} "
    return None


def _formula(element: Element, depth: int) -> str:
    parts = [
        _formula(child, depth + 1) if isinstance(child, Element) else child.text
        for child in (element.children if depth < limits.NESTING else ())
        if isinstance(child, Element) or (isinstance(child, Text) and child.text.strip())
    ]
    if (shape := _FORMULAS.get(element.tag)) and shape.count("{}") == len(parts):
        return shape.format(*[part if _TERM.fullmatch(part) else f"({part})" for part in parts])
    # With spaces, or one and a half would read 11/2.
    return _AROUND.get(element.tag, "{}").format(markdown.one_line(" ".join(parts) if parts else element.text))


def _elements(parent: Element) -> list[Element]:
    return [child for child in parent.children if isinstance(child, Element)]


class Markers:
    """What stands before each item of one list."""

    def __init__(self, listing: Element) -> None:
        self.is_ordered = listing.tag == "ol"
        styled = _STYLED_FAMILY.search(listing.attr("style") or "")
        self.family = styled[0] if styled else _FAMILIES.get(listing.attr("type") or "", "")
        self.step = -1 if "reversed" in listing.attrs else 1
        self.number = _number(listing, "start", len(_elements(listing)) if self.step < 0 else 1)

    def take(self, item: Element) -> str:
        number = _number(item, "value", self.number)
        self.number = number + self.step
        return markdown.ordinal(number, self.family) if self.is_ordered else "-"


def _number(element: Element, name: str, default: int) -> int:
    value = element.attr(name) or ""
    return int(value[:9]) if value.isdecimal() else default
