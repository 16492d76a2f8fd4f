"""One plot, described apart from where it is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from .colours import BLUE, INK, VIRIDIS
from .marks import (
    BAND_OPACITY,
    Align,
    Area,
    Band,
    Cells,
    ColourScale,
    Label,
    Series,
    Style,
    Where,
    floats,
    rectangles,
    where_at,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@attrs.define
class Scale:
    """One axis. Limits left as None follow the data, and `ticks` maps places to their labels.

    With a `knee` it is linear up to about that size and logarithmic beyond, as for cytometry.
    """

    label: str = ""
    log: bool = False
    low: float | None = None
    high: float | None = None
    ticks: Mapping[float, str] | None = None
    knee: float | None = None


@attrs.define
class Panel:
    """Marks on one pair of scales. NaN breaks a line, and all text is plain.

    A `label` puts a mark in the legend. `where` names the dataset's rows behind a mark, by the
    values of columns, as in `{"condition": "CpG", "time": times, "replicate": replicates}`.
    """

    title: str = ""
    x: Scale = attrs.field(factory=Scale)
    y: Scale = attrs.field(factory=Scale)
    marks: list[Series] = attrs.field(factory=list)
    bands: list[Band] = attrs.field(factory=list)
    #: Dashed reference lines: upright at these x, and level at these y.
    x_rules: list[float] = attrs.field(factory=list)
    y_rules: list[float] = attrs.field(factory=list)
    areas: list[Area] = attrs.field(factory=list)
    labels: list[Label] = attrs.field(factory=list)
    cells: Cells | None = None
    colour_scale: ColourScale | None = None

    def line(
        self,
        x: Any,
        y: Any,
        colour: str = BLUE,
        label: str = "",
        dashed: bool = False,
        width: float = 1.5,
    ) -> None:
        x, y = floats(x, y)
        self.marks.append(Series(x, y, Style(colour, "--" if dashed else "-", size=width), label))

    def points(
        self,
        x: Any,
        y: Any,
        colour: str = BLUE,
        label: str = "",
        marker: str = "o",
        hollow: bool = False,
        size: float = 3.6,
        where: Where | None = None,
    ) -> None:
        """Add points. The markers are `o s D ^ v < > + x _ |`."""
        x, y = floats(x, y)
        self.marks.append(Series(x, y, Style(colour, "none", marker, size, hollow), label, where))

    def error_bars(
        self,
        at: Any,
        low: Any,
        high: Any,
        colour: str = BLUE,
        horizontal: bool = False,
        width: float = 1.0,
        caps: bool = False,
    ) -> None:
        """Add a bar from `low` to `high` at each x, or at each y if they are horizontal."""
        at, low, high, gap = floats(at, low, high, np.nan)
        pair = np.repeat(at, 3), np.column_stack([low, high, gap]).ravel()
        x, y = pair[::-1] if horizontal else pair
        self.line(x, y, colour, width=width)
        if caps:
            self.points(x, y, colour, marker="|" if horizontal else "_", size=5)

    def band(self, x: Any, low: Any, high: Any, colour: str = BLUE) -> None:
        x, low, high = floats(x, low, high)
        known = ~(np.isnan(x) | np.isnan(low) | np.isnan(high))
        self.bands.append(Band(x[known], low[known], high[known], colour))

    def bars(
        self,
        at: Any,
        value: Any,
        colour: str = BLUE,
        label: str = "",
        width: float = 0.8,
        base: Any = 0.0,
        horizontal: bool = False,
        where: Where | None = None,
    ) -> None:
        """Add a bar from `base` to `value` at each x, or at each y if they are horizontal."""
        at, base, value = floats(at, base, value)
        x, y = rectangles(at - width / 2, at + width / 2, base, value)[:: -1 if horizontal else 1]
        for i in np.flatnonzero(~np.isnan(at + base + value)):
            self.areas.append(Area(x[i], y[i], colour, 1.0, label, where_at(where, i)))

    def polygon(
        self,
        x: Any,
        y: Any,
        colour: str = BLUE,
        label: str = "",
        opacity: float = BAND_OPACITY,
        where: Where | None = None,
    ) -> None:
        """Add a shaded shape with an outline, such as a gate."""
        x, y = floats(x, y)
        self.areas.append(Area(x, y, colour, opacity, label, where))
        self.line(np.append(x, x[:1]), np.append(y, y[:1]), colour, width=1.0)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: str = INK,
        size: float = 8.0,
        align: Align = "center",
    ) -> None:
        self.labels.append(Label(float(x), float(y), text, colour, size, align))

    def heat_map(
        self,
        x_edges: Any,
        y_edges: Any,
        values: Any,
        label: str = "",
        stops: Sequence[str] = VIRIDIS,
        where: Where | None = None,
    ) -> None:
        """Colour cells, shaped (y, x), by value: a plate, or a two-dimensional histogram.

        The colours span the values, unless the panel already has a `colour_scale`.
        """
        x, y, values = (np.asarray(a, dtype=float) for a in (x_edges, y_edges, values))
        known = values[np.isfinite(values)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        high = high if high > low else low + (abs(low) or 1.0)
        self.colour_scale = self.colour_scale or ColourScale(label, low, high, tuple(stops))
        self.cells = Cells(x, y, values, self.colour_scale, where)

    def surface(self, x: Any, y: Any, values: Any, scale: ColourScale) -> None:
        """Fill between the contours of smooth values, shaped (y, x)."""
        from contourpy import contour_generator

        contours = contour_generator(x, y, values, fill_type="OuterOffset")
        edges, self.colour_scale = [-np.inf, *scale.edges[1:-1], np.inf], scale
        for low, high, shade in zip(edges, edges[1:], scale.shades):
            for points, offsets in zip(*contours.filled(low, high)):
                xs, ys = np.insert(points, offsets[1:].astype(int), np.nan, axis=0).T
                self.areas.append(Area(xs, ys, shade))

    def contour(
        self, x: Any, y: Any, values: Any, level: float, colour: str = INK, width: float = 1.0
    ) -> None:
        """Add the lines along which values, shaped (y, x), cross a level."""
        from contourpy import contour_generator

        for points in contour_generator(x, y, values, line_type="Separate").lines(level):
            xs, ys = np.transpose(np.asarray(points))
            self.line(xs, ys, colour, width=width)

    @property
    def fills(self) -> list[Area]:
        """Everything that is filled, from the lowest layer up."""
        cells = self.cells.areas if self.cells else []
        return [*cells, *self.areas, *(band.area for band in self.bands)]

    @property
    def key(self) -> dict[str, Style]:
        """The styles of the labelled marks."""
        key = {a.label: Style(a.colour, marker="s", size=6) for a in self.areas if a.label}
        return key | {mark.label: mark.style for mark in self.marks if mark.label}

    def draw(self, ax: Axes) -> None:
        """Draw on a matplotlib axis."""
        from ..renderers.on_matplotlib import draw_panel

        draw_panel(self, ax)
