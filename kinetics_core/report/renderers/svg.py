"""A drawing as SVG whose text can be edited."""

import re
from html import escape

import numpy as np

from ...arrays import Array
from ..charts.layout import Drawing, Writing
from ..charts.marks import Area, Style

XML_HEADER = '<?xml version="1.0" encoding="utf-8"?>\n'
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ANCHORS = {"left": ' text-anchor="start"', "center": "", "right": ' text-anchor="end"'}
#: Each marker's path from its centre, in its radius r, diameter d and half diagonal s.
_MARKERS = {
    "o": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "s": "m-{r}-{r}h{d}v{d}h-{d}z",
    "D": "m-{s} 0l{s} {s} {s}-{s}-{s}-{s}z",
    "^": "m0-{r}l{r} {d}h-{d}z",
    "v": "m0 {r}l{r}-{d}h-{d}z",
    "<": "m-{r} 0l{d} {r}v-{d}z",
    ">": "m{r} 0l-{d} {r}v-{d}z",
    "+": "m-{r} 0h{d}m-{r}-{r}v{d}",
    "x": "m-{r}-{r}l{d} {d}m0-{d}l-{d} {d}",
    "_": "m-{r} 0h{d}",
    "|": "m0-{r}v{d}",
}


def printable(text: str) -> str:
    """Replace the characters that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", text)


def svg_element(drawing: Drawing) -> str:
    """Write one `<svg>` element. It has no ids, so any number of them can share a page."""
    width, height = f"{drawing.width:g}", f"{drawing.height:g}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        '<g fill="none" stroke-linejoin="round">',
        *(_fill(part) if isinstance(part, Area) else _stroke(*part) for part in drawing.layers()),
        '</g><g text-anchor="middle">',
        *map(_text, drawing.texts),
        "</g></svg>",
    ]
    return printable("".join(parts))


def _path(places: Array, marker: str = "") -> str:
    """Join places (2, point) by lines that NaN breaks, or else put a marker's path at each."""
    known = ~np.isnan(places[0] + places[1])
    starts = (known & ~np.append(False, known[:-1]) | bool(marker))[known].tolist()
    steps = (" %.1f %.1f", "M%.1f %.1f" + marker)
    return "".join([steps[start] for start in starts]) % tuple(places.T[known].ravel().tolist())


def _fill(area: Area) -> str:
    colour = _colour(area.colour)
    # A thin edge hides the seams between neighbours.
    look = f'stroke="{colour}" stroke-width=".4"'
    look = look if area.opacity == 1 else f'fill-opacity="{area.opacity:g}"'
    return f'<path d="{_path(np.array([area.x, area.y]))}" fill="{colour}" {look}/>'


def _stroke(style: Style, places: Array) -> str:
    colour, size, marker = _colour(style.colour), style.size, ""
    look = f'stroke="{colour}" stroke-width="{size:g}"'
    shape = _MARKERS.get(style.marker, _MARKERS["o"])
    if style.line == "--":
        look += f' stroke-dasharray="{3.7 * size:g} {1.6 * size:g}"'
    elif style.line == "none" and shape == _MARKERS["o"] and not style.hollow:
        marker, look = "h.01", look + ' stroke-linecap="round"'  # The briefest way to write a dot.
    elif style.line == "none":
        marker = shape.format(r=f"{size / 2:.2f}", d=f"{size:.2f}", s=f"{0.707 * size:.2f}")
        edge = f' stroke="{colour}" stroke-width=".8"' * style.outlined
        look = f'fill="{"#fff" if style.hollow else colour}"{edge}'
    return f'<path d="{_path(places, marker)}" {look}/>'


def _text(writing: Writing) -> str:
    x, y = f"{writing.x:.1f}", f"{writing.y:.1f}"
    look = _ANCHORS[writing.align] + ' font-weight="bold"' * writing.bold
    look += f' transform="rotate(-90 {x} {y})"' * writing.upright
    return (
        f'<text x="{x}" y="{y}" font-size="{writing.size:g}" fill="{_colour(writing.colour)}"'
        f"{look}>{escape(writing.text)}</text>"
    )


def _colour(colour: str) -> str:
    """Pass `#rrggbb` as it is, and look up any other of matplotlib's names for a colour."""
    if re.fullmatch("#[0-9a-f]{6}", str(colour)):
        return colour
    from matplotlib.colors import to_hex

    return to_hex(colour)
