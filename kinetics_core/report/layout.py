"""Many panels on one figure.

A matplotlib axis costs far more than the marks on it, and a report has hundreds of panels. So they
are placed by arithmetic, in inches, and all marks of one style become a single artist.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array
from ..wording import shortened
from .panel import Panel, Scale, Style
from .plotting import BAND_OPACITY, FAINT, INK, MUTED, WIDTH, tick_label
from .sections import Figure

if TYPE_CHECKING:
    import matplotlib.figure

_GRID, _FRAME, _RULE = (
    Style(FAINT, "-", size=0.6),
    Style(MUTED, "-", size=0.7),
    Style(MUTED, "--", size=0.8),
)
#: The width of a character of small text, in inches.
_LETTER = 0.072
_LONGEST_TICK = 34
_STROKE = np.array([[0, 0], [1 / 1440, 0], [np.nan, np.nan]])


def chart(
    name: str,
    caption: str,
    panels: Callable[[], Sequence[Panel]],
    columns: int = 4,
    height: float = 1.3,
    share_y: bool = False,
) -> Figure:
    """Return a figure of panels in rows, each `height` inches tall, under a common legend.

    `panels` is called when the page is written. With `share_y`, all have the same y scale.
    """
    return Figure(
        name, caption, lambda figure: _lay_out(figure, panels(), columns, height, share_y)
    )


class _Ruler:
    """A scale with its limits settled: it places values between 0 and 1."""

    def __init__(self, scale: Scale, values: Sequence[Any], length: float) -> None:
        self.log = scale.log
        found = self._scaled(np.concatenate([[], *values]))
        found = found[np.isfinite(found)]
        low, high = (found.min(), found.max()) if len(found) else (0.0, 1.0)
        low = low if scale.low is None else float(self._scaled(scale.low))
        high = high if scale.high is None else float(self._scaled(scale.high))
        if high - low <= 1e-9 * abs(low):
            room = 0.5 if self.log else 0.1 * abs(low) or 1.0
            low, high = low - room * (scale.low is None), low + room
        margin = 0.05 * (high - low)
        self.low = low - margin * (scale.low is None)
        self.high = high + margin * (scale.high is None)
        self.ticks = self._round_ticks(length) if scale.ticks is None else scale.ticks

    def __call__(self, values: Any) -> Array:
        return (self._scaled(values) - self.low) / (self.high - self.low)

    def _scaled(self, values: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log10(np.maximum(values, 0.0)) if self.log else np.asarray(values, float)

    def _round_ticks(self, length: float) -> dict[float, str]:
        from matplotlib.ticker import MaxNLocator

        bins, decades = int(np.clip(3 * length, 4, 8)), self.high - self.low
        if self.log and decades > 0.8:
            stride = math.ceil(decades / (bins + 0.5))
            powers = np.arange(math.floor(self.low / stride) * stride, self.high + 1, stride)
            steps = [1] if decades > 2 else [1, 3] if decades > 1.2 else [1, 2, 5]
            places = np.outer(10.0 ** powers.clip(-300, 300), steps).ravel()
        else:
            ends = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
            places = np.asarray(MaxNLocator(bins, steps=[1, 2, 2.5, 4, 5, 10]).tick_values(*ends))
        return {p: tick_label(p) for p in places[abs(self(places) - 0.5) < 0.5001].tolist()}


class _Sheet:
    """Collects what to draw, in inches from the figure's top left corner."""

    def __init__(self, figure: matplotlib.figure.Figure) -> None:
        from matplotlib.transforms import Affine2D

        self.figure, self.flip = figure, Affine2D().scale(1, -1)
        self.inches = self.flip + figure.dpi_scale_trans
        self.marks: dict[Style, list[Array]] = defaultdict(list)
        self.bands: dict[str, list[Array]] = defaultdict(list)

    def mark(self, style: Style, x: Any, y: Any) -> None:
        self.marks[style] += [np.array([x, y], dtype=float), np.full((2, 1), np.nan)]

    def text(self, x: float, y: float, text: str, align: str = "center", **options: Any) -> None:
        if text:
            options = {"size": 8, "color": MUTED, "rotation_mode": "anchor", **options}
            self.figure.text(x, y, text, ha=align, transform=self.inches, **options)

    def finish(self, height: float) -> None:
        from matplotlib.collections import PolyCollection
        from matplotlib.lines import Line2D

        height = math.ceil(72 * height) / 72
        self.figure.set_size_inches(WIDTH, height)
        self.flip.translate(0, height)
        add = self.figure.add_artist
        placed: dict[str, Any] = {"transform": self.inches, "snap": False}
        for colour, shapes in self.bands.items():
            shade = PolyCollection(list(map(_rounded, shapes)), alpha=BAND_OPACITY, linewidth=0)
            shade.set(facecolor=colour, **placed)
            add(shade)
        for style, pieces in self.marks.items():
            points, options = _rounded(np.hstack(pieces).T), style.options()
            if style.marker == "o" and not style.hollow:
                # Very short strokes with round ends: one path, where markers are an element each.
                points = points[~np.isnan(points).any(axis=1), None] + _STROKE
                options |= {"marker": "none", "linestyle": "-", "solid_capstyle": "round"}
            layer = 0 if style == _GRID else 2 + (style.marker != "none")
            x, y = points.reshape(-1, 2).T
            add(Line2D(x, y, zorder=layer, **options, **placed))


def _rounded(inches: Array) -> Array:
    """Round to a twentieth of a point, which halves the size of the SVG."""
    return np.round(inches * 1440) / 1440


def _lay_out(
    figure: matplotlib.figure.Figure,
    panels: Sequence[Panel],
    columns: int,
    height: float,
    share_y: bool,
) -> None:
    sheet, columns = _Sheet(figure), max(min(columns, len(panels)), 1)
    top = _legend(sheet, {label: s for panel in panels for label, s in panel.key.items()})
    if share_y and panels:
        rulers = [_Ruler(panels[0].y, [v for p in panels for v in _heights(p)], height)] * len(
            panels
        )
    else:
        rulers = [_Ruler(panel.y, _heights(panel), height) for panel in panels]
    names = (shortened(label, _LONGEST_TICK) for ruler in rulers for label in ruler.ticks.values())
    ticks = 0.1 + max(map(_width, names), default=0)
    label = 0.22 * any(panel.y.label for panel in panels)
    own_labels = len({panel.y.label for panel in panels}) > 1
    gap = 0.2 if share_y else 0.14 + ticks + label * own_labels
    width = min((WIDTH - ticks - label - 0.2 + gap) / columns - gap, 6.0)
    letters = max(int((width + 0.12) / (1.14 * _LETTER)), 4)
    titles = [_wrapped(panel.title, letters) for panel in panels]
    lines = max(map(len, titles), default=0)
    above = 0.14 + 0.14 * lines
    own_x = len({panel.x.label for panel in panels}) > 1
    pitch = above + height + (0.42 if own_x else 0.26)
    for i, (panel, y) in enumerate(zip(panels, rulers)):
        row, column = divmod(i, columns)
        left, bottom = ticks + label + column * (width + gap), top + row * pitch + above + height
        _place(sheet, panel, y, (left, bottom, width, height), column == 0 or not share_y)
        for up, line in enumerate(reversed(titles[i])):
            level = bottom - height - 0.08 - 0.14 * up
            sheet.text(left, level, line, "left", size=8.5, color=INK, weight="bold")
        if own_x or i + columns >= len(panels):
            sheet.text(left + width / 2, bottom + 0.33, panel.x.label, color=INK)
        if own_labels or column == 0:
            sheet.text(
                left - ticks - 0.06, bottom - height / 2, panel.y.label, color=INK, rotation=90
            )
    sheet.finish(top + math.ceil(len(panels) / columns) * pitch + 0.16)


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


def _heights(panel: Panel) -> list[Any]:
    """A band may widen the scale, but an all but open one must not flatten the data."""
    marks = np.concatenate([panel.y_rules, *(mark.y for mark in panel.marks)])
    edges = np.concatenate([[], *(edge for band in panel.bands for edge in (band.low, band.high))])
    known = marks[np.isfinite(marks) & ((marks > 0) | (not panel.y.log))]
    if len(known):
        low, high = known.min(), known.max()
        room = 0.3 * (high - low)
        edges = edges.clip(*((low / 2, 2 * high) if panel.y.log else (low - room, high + room)))
    return [marks, edges]


def _place(sheet: _Sheet, panel: Panel, y: _Ruler, box: tuple[float, ...], labels: bool) -> None:
    left, bottom, width, height = box
    right, top = left + width, bottom - height
    spans = [panel.x_rules, *(m.x for m in panel.marks), *(band.x for band in panel.bands)]
    x = _Ruler(panel.x, spans, 0.8 * width)

    def at(xs: Any, ys: Any) -> tuple[Array, Array]:
        """What lies beyond a scale, such as zero on a log scale, is drawn on its edge."""
        return left + width * x(xs).clip(0, 1), bottom - height * y(ys).clip(0, 1)

    for place, label in y.ticks.items():
        level = bottom - height * float(y(place))
        sheet.mark(_GRID, [left, right], [level, level])
        if labels:
            sheet.text(left - 0.06, level + 0.035, shortened(label, _LONGEST_TICK), "right")
    for place, label in x.ticks.items():
        along = left + width * float(x(place))
        sheet.mark(_FRAME, [along, along], [bottom, bottom + 0.04])
        # A wide label at the very end would run into the next panel's.
        overhang = _width(label) / 2 - min(along - left, right - along)
        if overhang < 0.11 or panel.x.ticks is not None or len(x.ticks) < 3:
            sheet.text(along, bottom + 0.16, label)
    sheet.mark(_FRAME, [left, right], [bottom, bottom])
    for place in panel.x_rules:
        sheet.mark(_RULE, [at(place, 1.0)[0]] * 2, [bottom, top])
    for place in panel.y_rules:
        sheet.mark(_RULE, [left, right], [at(1.0, place)[1]] * 2)
    for xs, low, high, colour in panel.bands:
        outline = at(np.append(xs, xs[::-1]), np.append(low, high[::-1]))
        sheet.bands[colour].append(np.column_stack(outline))
    for xs, ys, style, _ in panel.marks:
        if style.line != "none":
            ys = np.where(_off_scale(y(ys)), np.nan, ys)
        sheet.mark(style, *at(xs, ys))


def _off_scale(places: Array) -> Array:
    """Mark the points of a line that lie beyond the scale, as do both of their neighbours."""
    side = (
        np.pad((places > 1).astype(int) - (places < 0), 1, "edge") if len(places) else np.zeros(2)
    )
    return abs(side[:-2] + side[1:-1] + side[2:]) == 3


def _legend(sheet: _Sheet, key: dict[str, Style]) -> float:
    """Write the legend in rows from the top, and return its height."""
    x, y = 0.1, 0.12
    for label, style in key.items():
        label = shortened(label, 60)
        width = 0.4 + _width(label)
        if x + width > WIDTH:
            x, y = 0.1, y + 0.19
        along = [x + 0.14] if style.line == "none" else [x, x + 0.2]
        sheet.mark(style, along, [y] * len(along))
        sheet.text(x + 0.25, y + 0.035, label, "left", color=INK)
        x += width
    return y + 0.12 if key else 0.0
