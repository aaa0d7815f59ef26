"""The characters that symbol fonts draw. A document stores only their places in the font, where "m" is "µ"."""

_UNKNOWN = "\ufffd"
_SYMBOL = {
    **dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0x20)),
    **dict(enumerate("‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼", 0x60)),
    **dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑", 0xA0)),
    **dict(enumerate("⟩∫", 0xF1)),
}
# Only those that carry meaning in a text: boxes, ticks, bullets and arrows.
_WINGDINGS = {
    **dict.fromkeys([0x6F, 0x70, 0x71, 0x72, 0xA8], "☐"),
    **dict.fromkeys([0x6C, 0x6E, 0x9F, 0xA7], "•"),
    **dict(enumerate("←→↑↓", 0xDF)),
    **dict(enumerate("✗✓☒☑", 0xFB)),
    0x78: "☒",
}
FONTS = {"Symbol": _SYMBOL, "Wingdings": _WINGDINGS}


def drawn(font: str, code: int) -> str:
    """Word moves a symbol font's codes up to U+F000. One that is not known leaves a trace, so no numbers join."""
    if code <= 0xFF or 0xF000 <= code <= 0xF0FF:
        if code & 0xFF == 0x20:
            return " "
        return FONTS.get(font, {}).get(code & 0xFF, _UNKNOWN)
    return chr(code) if chr(code).isprintable() else _UNKNOWN
