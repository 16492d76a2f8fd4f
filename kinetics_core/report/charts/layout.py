"""A chart's panels, ticks and legend, placed as the strokes, fills and texts of a drawing.

Lengths are in pixels, 72 to the inch, from the top left corner.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from ...arrays import Array
from ...text.wording import shortened
from ..document import Chart
from .colours import FAINT, INK, MUTED
from .marks import Align, Area, ColourScale, Style, rectangles
from .panel import Panel, Scale
from .placement import PlacedPanel, Ruler, Selection

_GRID, _FRAME, _RULE = (
    Style(FAINT, "-", size=0.6),
    Style(MUTED, "-", size=0.7),
    Style(MUTED, "--", size=0.8),
)
#: The width of the page's text, of a character of small text, and of a colour bar with its labels.
_PAGE, _LETTER, _BAR = 648.0, 5.2, 56.0
_LONGEST_TICK = 34


class Writing(NamedTuple):
    """Text on a baseline; `upright` text reads from the bottom up."""

    x: float
    y: float
    text: str
    align: Align = "center"
    colour: str = MUTED
    size: float = 8.0
    bold: bool = False
    upright: bool = False


@attrs.define
class Drawing:
    """A chart as it is drawn, for any renderer."""

    width: float = _PAGE
    height: float = 0.0
    panels: list[PlacedPanel] = attrs.field(factory=list)
    texts: list[Writing] = attrs.field(factory=list)
    fills: list[Area] = attrs.field(factory=list)
    _strokes: dict[Style, list[Array]] = attrs.field(factory=dict)

    def stroke(self, style: Style, x: Any, y: Any) -> None:
        pieces = self._strokes.setdefault(style, [])
        pieces += [np.array([x, y], dtype=float), np.full((2, 1), np.nan)]

    def write(self, x: float, y: float, text: str, *manner: Any, **named: Any) -> None:
        if text:
            self.texts.append(Writing(x, y, text, *manner, **named))

    def layers(self) -> Iterator[Area | tuple[Style, Array]]:
        """Yield, from the lowest up, each fill, and each style with its places (2, point)."""
        strokes = [(style, np.hstack(pieces)) for style, pieces in self._strokes.items()]
        strokes.sort(key=lambda stroke: stroke[0].marker != "none")
        yield from (stroke for stroke in strokes if stroke[0] == _GRID)
        yield from self.fills
        yield from (stroke for stroke in strokes if stroke[0] != _GRID)

    def panel_at(self, x: float, y: float) -> PlacedPanel | None:
        """Return the panel at a pixel, or just beside it."""
        return next((placed for placed in self.panels if placed.contains(x, y, 5)), None)

    def select(self, x: float, y: float) -> Selection | None:
        """Return the rows of the mark that a click at a pixel means, if any."""
        placed = self.panel_at(x, y)
        return placed.select(x, y) if placed else None


def lay_out(chart: Chart) -> Drawing:
    """Place a chart's panels in rows, under their common legend."""
    drawing, panels, height = Drawing(), chart.panels, 72 * chart.height
    columns, shared = max(min(chart.columns, len(panels)), 1), chart.share_y and bool(panels)
    top = _legend(drawing, {label: s for panel in panels for label, s in panel.key.items()})
    if shared:
        every = [values for panel in panels for values in _heights(panel)]
        rulers = [Ruler(panels[0].y, every, height)] * len(panels)
    else:
        rulers = [Ruler(panel.y, _heights(panel), height) for panel in panels]
    names = (shortened(label, _LONGEST_TICK) for ruler in rulers for label in ruler.ticks.values())
    ticks = 7 + max(map(_width, names), default=0)
    label = 16 * any(panel.y.label for panel in panels)
    own_labels = len({panel.y.label for panel in panels}) > 1
    own_bars = len({panel.colour_scale for panel in panels}) > 1
    bar = _BAR * any(panel.colour_scale for panel in panels)
    gap = (14.5 if shared else 10 + ticks + label * own_labels) + bar * own_bars
    widest = height * chart.aspect if chart.aspect else 432
    width = min((_PAGE - ticks - label - bar - 14.5 + gap) / columns - gap, widest)
    letters = max(int((width + 9) / (1.14 * _LETTER)), 4)
    titles = [_wrapped(panel.title, letters) for panel in panels]
    above = 10 + 10 * max(map(len, titles), default=0)
    own_x = len({panel.x.label for panel in panels}) > 1
    pitch = above + height + (30 if own_x else 19)
    for i, (panel, y) in enumerate(zip(panels, rulers)):
        row, column = divmod(i, columns)
        left, bottom = ticks + label + column * (width + gap), top + row * pitch + above + height
        x = Ruler(panel.x, _spans(panel), 0.8 * width)
        drawing.panels.append(placed := PlacedPanel(panel, x, y, left, bottom, width, height))
        _frame(drawing, placed, column == 0 or not shared)
        _marks(drawing, placed)
        if panel.colour_scale and (own_bars or i == columns - 1):
            _colour_bar(drawing, placed, panel.colour_scale)
        for up, line in enumerate(reversed(titles[i])):
            drawing.write(left, bottom - height - 6 - 10 * up, line, "left", INK, 8.5, bold=True)
        if own_x or i + columns >= len(panels):
            drawing.write(left + width / 2, bottom + 24, panel.x.label, colour=INK)
        if own_labels or column == 0:
            middle = bottom - height / 2
            drawing.write(left - ticks - 4, middle, panel.y.label, colour=INK, upright=True)
    drawing.height = math.ceil(top + math.ceil(len(panels) / columns) * pitch + 11.5)
    return drawing


def _width(text: str) -> float:
    """Allow generously for small text, which the reader's own font will draw."""
    wide = sum(0.5 if c in "MWmw" or ord(c) > 0x2E7F else 0.15 * c.isupper() for c in text)
    return _LETTER * (len(text) + wide)


def _wrapped(title: str, letters: int) -> list[str]:
    """Break a title into at most two lines."""
    title = " ".join(title.split())
    if len(title) <= letters:
        return [title] * bool(title)
    cut = max(title.rfind(" ", 0, letters + 1), title.rfind("_", 0, letters)) + 1 or letters
    return [title[:cut], shortened(title[cut:], letters)]


def _spans(panel: Panel) -> list[Any]:
    marks: list[Any] = [*panel.marks, *panel.bands, *panel.areas, *filter(None, [panel.cells])]
    return [panel.x_rules, [label.x for label in panel.labels], *(mark.x for mark in marks)]


def _heights(panel: Panel) -> list[Any]:
    """A band may widen the scale, but an all but open one must not flatten the data."""
    solid: list[Any] = [*panel.marks, *panel.areas, *filter(None, [panel.cells])]
    marks = np.concatenate([panel.y_rules, [t.y for t in panel.labels], *(m.y for m in solid)])
    edges = np.concatenate([[], *(edge for band in panel.bands for edge in (band.low, band.high))])
    known = marks[np.isfinite(marks) & ((marks > 0) | (not panel.y.log))]
    if len(known):
        low, high = known.min(), known.max()
        room = 0.3 * (high - low)
        edges = edges.clip(*((low / 2, 2 * high) if panel.y.log else (low - room, high + room)))
    return [marks, edges]


def _frame(drawing: Drawing, placed: PlacedPanel, y_labels: bool) -> None:
    left, bottom, panel = placed.left, placed.bottom, placed.panel
    right, top = left + placed.width, bottom - placed.height
    levels = bottom - placed.height * placed.y(list(placed.y.ticks))
    for level, label in zip(levels.tolist(), placed.y.ticks.values()):
        if not panel.colour_scale:
            drawing.stroke(_GRID, [left, right], [level, level])
        if y_labels:
            drawing.write(left - 4.3, level + 2.5, shortened(label, _LONGEST_TICK), "right")
    places = left + placed.width * placed.x(list(placed.x.ticks))
    for along, label in zip(places.tolist(), placed.x.ticks.values()):
        drawing.stroke(_FRAME, [along, along], [bottom, bottom + 3])
        # A wide label at the very end would run into the next panel's.
        overhang = _width(label) / 2 - min(along - left, right - along)
        if overhang < 8 or panel.x.ticks is not None or len(places) < 3:
            drawing.write(along, bottom + 11.5, label)
    drawing.stroke(_FRAME, [left, right], [bottom, bottom])
    for place in panel.x_rules:
        drawing.stroke(_RULE, [placed.to_pixels(place, 1.0)[0]] * 2, [bottom, top])
    for place in panel.y_rules:
        drawing.stroke(_RULE, [left, right], [placed.to_pixels(1.0, place)[1]] * 2)


def _marks(drawing: Drawing, placed: PlacedPanel) -> None:
    for area in placed.panel.fills:
        drawing.fills.append(Area(*placed.to_pixels(area.x, area.y), area.colour, area.opacity))
    for mark in placed.panel.marks:
        hidden = mark.style.line != "none" and _off_scale(placed.y(mark.y))
        drawing.stroke(mark.style, *placed.to_pixels(mark.x, np.where(hidden, np.nan, mark.y)))
    for label in placed.panel.labels:
        x, y = map(float, placed.to_pixels(label.x, label.y))
        drawing.write(x, y + 0.35 * label.size, label.text, label.align, label.colour, label.size)


def _off_scale(places: Array) -> Array:
    """Mark the points of a line that lie beyond the scale, as do both of their neighbours."""
    side = (
        np.pad((places > 1).astype(int) - (places < 0), 1, "edge") if len(places) else np.zeros(2)
    )
    return abs(side[:-2] + side[1:-1] + side[2:]) == 3


def _colour_bar(drawing: Drawing, placed: PlacedPanel, scale: ColourScale) -> None:
    left, bottom, height = placed.left + placed.width + 7, placed.bottom, placed.height
    ruler = Ruler(Scale(low=scale.low, high=scale.high), [], height)
    edges = bottom - height * ruler(scale.edges)
    drawing.fills += map(Area, *rectangles(left, left + 8, edges[:-1], edges[1:]), scale.shades)
    for place, label in ruler.ticks.items():
        drawing.write(left + 11, bottom - height * float(ruler(place)) + 2.5, label, "left")
    beside = left + 22 + max(map(_width, ruler.ticks.values()), default=0)
    drawing.write(beside, bottom - height / 2, scale.label, colour=INK, upright=True)


def _legend(drawing: Drawing, key: dict[str, Style]) -> float:
    """Write the legend in rows from the top, and return its height."""
    x, y = 7.0, 8.5
    for label, style in key.items():
        label = shortened(label, 60)
        width = 29 + _width(label)
        if x + width > _PAGE:
            x, y = 7.0, y + 13.5
        if style.line == "none":
            drawing.stroke(style._replace(size=max(style.size, 3.2)), [x + 10], [y])
        else:
            drawing.stroke(style, [x, x + 14.5], [y, y])
        drawing.write(x + 18, y + 2.5, label, "left", INK)
        x += width
    return y + 8.5 if key else 0.0
