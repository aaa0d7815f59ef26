"""The parts of a web page that are not its content: scripts, navigation, the site's header and what is hidden."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from turbohtml import Element, Node, Text

_UNREAD = (
    "head, script, style, template, noscript, canvas, iframe, object, audio, video, select, nav, rp, rt, "
    "[role=navigation], [role=search], [role=banner], [role=contentinfo], a.headerlink, a.hash-link, "
    "a[aria-hidden=true], .katex-mathml + .katex-html"
)
_HIDDEN = (
    ":is([hidden]:not([hidden=until-found]), [style*='display:none'], [style*='display: none']):not([role=tabpanel])"
)
_POPUP = "dialog, [role=dialog], [role=alertdialog], [role=menu], [role=listbox]"
_CLOSED_DIALOG = "dialog:not([open]), :is([role=dialog], [role=alertdialog])[aria-hidden=true]"
_CONSENT = re.compile(r"\b(?:accept|agree|allow|decline|reject)\b", re.IGNORECASE)
# These hold content on some sites, so they go only where they are mostly links.
_MAYBE_NAVIGATION = "aside, header, " + ", ".join(
    f"#{name}, .{name}"
    for name in (
        "nav",
        "navbar",
        "navigation",
        "menu",
        "sidebar",
        "breadcrumb",
        "breadcrumbs",
        "toc",
        "header",
        "footer",
    )
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_A_CARDS_BODY = frozenset({"header", "footer", "script", "style"})


def left_out(page: Node) -> Iterator[Element]:
    yield from (element for element in page.select(_UNREAD) if element.tag not in ("html", "body"))
    # A panel that a button opens, such as an accordion's answer, is there to be read.
    panels = {
        name for button in page.select("[aria-controls]") for name in (button.attr("aria-controls") or "").split()
    }
    for element in page.select(_HIDDEN):
        is_panel = element.attr("id") in panels and not element.matches(_POPUP)
        if element.tag not in ("html", "body") and (
            not is_panel or _is_mostly(element, element.select(f"a[href], {_POPUP}"))
        ):
            yield element
    yield from filter(_asks_about_cookies, page.select(f"body :is({_HIDDEN}, {_CLOSED_DIALOG})"))
    is_card = cache(_is_card)
    for element in page.select("header, footer"):
        if element.closest("article, main, section, blockquote, figure") or is_card(element.parent):
            continue
        # A site's footer has headings too, over its columns of links.
        if not element.select_one(", ".join(_HEADINGS) if element.tag == "header" else "h1"):
            yield element
    for element in page.select(_MAYBE_NAVIGATION):
        if element.tag not in ("html", "body", *_HEADINGS) and not element.select_one("h1, main, article"):
            # A post's or a card's title is often a link to it.
            is_own = element.tag == "header" and (element.closest("article, section") or is_card(element.parent))
            links = element.select("a[href]:not(:is(h2, h3, h4) > *, :has(> :is(h2, h3, h4)))" if is_own else "a[href]")
            if _is_mostly(element, links):
                yield element


def _asks_about_cookies(panel: Element) -> bool:
    """Its name alone could be that of a recipe or a policy, and its buttons those of any terms."""
    is_named = any("cookie" in (panel.attr(name) or "").lower() for name in ("id", "class", "aria-label"))
    return is_named and any(_CONSENT.search(button.text) for button in panel.select("button"))


def _is_mostly(element: Element, links: Iterable[Element]) -> bool:
    return 2 * sum(len("".join(link.text.split())) for link in links) > len("".join(element.text.split()))


def _is_card(box: Node | None) -> bool:
    """Whether a header or footer in this element is its own. The site's stand in the body or its wrapper."""
    if not isinstance(box, Element) or box.tag == "body" or box.select_one("h1, main, article, nav"):
        return False
    inside = (child for child in box.children if isinstance(child, Element | Text))
    return any(child.text.strip() for child in inside if getattr(child, "tag", "") not in _NOT_A_CARDS_BODY)
