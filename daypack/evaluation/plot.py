"""Evidence recall against budget, as an SVG that needs no script, font file or plotting library."""

import math
from collections.abc import Callable, Iterator, Mapping
from html import escape

from daypack.errors import InputError

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]
_DASHES = ["none", "7 4", "2 4"]
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 720, 64, 688, 76, 356
# Keeps the first and last points, and their figures, off the frame.
_INSET = 28
_LEGEND_TOP, _LEGEND_ROW = _BOTTOM + 72, 22
_CHARACTER_WIDTH = 7.2
_STYLE = (
    "text{font:13px system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif;fill:#57606a}"
    ".title{font-size:18px;font-weight:600;fill:#1f2328}.name{fill:#1f2328}"
    ".figure{font-size:12px;font-weight:600;paint-order:stroke;stroke:#fff;stroke-width:4px}"
)

Scale = Callable[[float], float]


def recall_plot(
    series: Mapping[str, Mapping[int, float]], title: str = "Evidence recall against budget", subtitle: str = ""
) -> str:
    """Draw each named series of {budget: recall from 0 to 1}. The first is drawn heavier, with its figures."""
    budgets = sorted({budget for points in series.values() for budget in points})
    if not budgets:
        raise InputError("there is no evidence recall to draw; label lines or excerpts, and give budgets")
    lowest = min(recall for points in series.values() for recall in points.values())
    step = 5 if lowest > 0.75 else 10 if lowest > 0.4 else 20
    floor = max(0, math.floor((100 * lowest - 1) / step) * step)
    span = math.log(budgets[-1] / budgets[0])

    def x(budget: float) -> float:
        share = math.log(budget / budgets[0]) / span if span else 0.5
        return round(_LEFT + _INSET + share * (_RIGHT - _LEFT - 2 * _INSET), 1)

    def y(recall: float) -> float:
        return round(_BOTTOM - (100 * recall - floor) / (100 - floor) * (_BOTTOM - _TOP), 1)

    legend, height = _legend(list(series))
    lines = [_line(number, points, x, y) for number, points in enumerate(series.values())]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" role="img">',
        f"<title>{_escaped(title)}</title><style>{_STYLE}</style>",
        # Its own background keeps it legible on a dark page.
        f'<rect width="{_WIDTH}" height="{height}" rx="8" fill="#fff"/>',
        _text(24, 32, title, 'class="title"'),
        _text(24, 52, subtitle),
        *_axes(budgets, range(floor, 101, step), x, y),
        *reversed(lines),
        *legend,
        "</svg>\n",
    ]
    return "\n".join(parts)


def _axes(budgets: list[int], percents: range, x: Scale, y: Scale) -> Iterator[str]:
    for percent in percents:
        level, colour = y(percent / 100), "#8c959f" if percent == percents[0] else "#e6e9ed"
        yield f'<path d="M{_LEFT} {level}H{_RIGHT}" stroke="{colour}"/>'
        yield _text(_LEFT - 8, level + 4, f"{percent}%", 'text-anchor="end"')
    labelled = -math.inf
    for budget in budgets:
        yield f'<path d="M{x(budget)} {_BOTTOM}v5" stroke="#8c959f"/>'
        if x(budget) - labelled > _CHARACTER_WIDTH * len(f"{budget:,} "):
            labelled = x(budget)
            yield _text(labelled, _BOTTOM + 21, f"{budget:,}", 'text-anchor="middle"')
    yield _text((_LEFT + _RIGHT) / 2, _BOTTOM + 43, "Budget in tokens (log scale)", 'text-anchor="middle"')


def _line(number: int, points: Mapping[int, float], x: Scale, y: Scale) -> str:
    colour, ordered = _colour(number), sorted(points.items())
    corners = " ".join(f"{x(budget)},{y(recall)}" for budget, recall in ordered)
    parts = [f'<polyline points="{corners}" {_stroke(number)}/>']
    for budget, recall in ordered:
        parts.append(f'<circle cx="{x(budget)}" cy="{y(recall)}" r="4.5" fill="{colour}" stroke="#fff"/>')
        if number == 0:
            look = f'class="figure" style="fill:{colour}" text-anchor="middle"'
            parts.append(_text(x(budget), y(recall) - 10, f"{100 * recall:.1f}", look))
    return "\n".join(parts)


def _legend(names: list[str]) -> tuple[list[str], int]:
    """Entries in rows under the plot, and the picture's height with them."""
    parts, left, top = [], _LEFT, _LEGEND_TOP
    for number, name in enumerate(names):
        width = round(58 + _CHARACTER_WIDTH * len(name))
        if left > _LEFT and left + width > _WIDTH:
            left, top = _LEFT, top + _LEGEND_ROW
        parts += [f'<path d="M{left} {top - 4}h26" {_stroke(number)}/>', _text(left + 34, top, name, 'class="name"')]
        left += width
    return parts, top + _LEGEND_ROW


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _stroke(number: int) -> str:
    return (
        f'fill="none" stroke="{_colour(number)}" stroke-width="{2 if number else 3}" '
        f'stroke-dasharray="{_DASHES[number % len(_DASHES)]}" stroke-linecap="round" stroke-linejoin="round"'
    )


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    # XML has no way to write most control characters.
    return escape("".join(character if character.isprintable() else " " for character in text))
