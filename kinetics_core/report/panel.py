"""One plot, described apart from where it is drawn."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np

from ..arrays import Array
from .plotting import BAND_OPACITY, BLUE, MUTED, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Style(NamedTuple):
    """How a mark looks; marks of one style are drawn together."""

    colour: str
    line: str = "none"
    marker: str = "none"
    size: float = 1.5
    hollow: bool = False

    def options(self) -> dict[str, Any]:
        """Return the arguments of a matplotlib line."""
        return {
            "color": self.colour,
            "linestyle": self.line,
            "linewidth": self.size,
            "marker": self.marker,
            "markersize": self.size,
            "markerfacecolor": "white" if self.hollow else self.colour,
            "markeredgewidth": 0.8 if self.hollow else 0,
        }


class Mark(NamedTuple):
    x: Array
    y: Array
    style: Style
    label: str


class Band(NamedTuple):
    x: Array
    low: Array
    high: Array
    colour: str


@attrs.define
class Scale:
    """One axis. Limits left as None follow the data, and `ticks` maps places to their labels."""

    label: str = ""
    log: bool = False
    low: float | None = None
    high: float | None = None
    ticks: Mapping[float, str] | None = None


@attrs.define
class Panel:
    """Lines, points and bands on one pair of scales. NaN breaks a line, and all text is plain."""

    title: str = ""
    x: Scale = attrs.field(factory=Scale)
    y: Scale = attrs.field(factory=Scale)
    marks: list[Mark] = attrs.field(factory=list)
    bands: list[Band] = attrs.field(factory=list)
    #: Dashed reference lines: upright at these x, and level at these y.
    x_rules: list[float] = attrs.field(factory=list)
    y_rules: list[float] = attrs.field(factory=list)

    def line(
        self,
        x: Any,
        y: Any,
        colour: str = BLUE,
        label: str = "",
        dashed: bool = False,
        width: float = 1.5,
    ) -> None:
        style = Style(colour, line="--" if dashed else "-", size=width)
        x, y = _floats(x, y)
        self.marks.append(Mark(x, y, style, label))

    def points(
        self,
        x: Any,
        y: Any,
        colour: str = BLUE,
        label: str = "",
        marker: str = "o",
        hollow: bool = False,
        size: float = 3.6,
    ) -> None:
        style = Style(colour, marker=marker, size=size, hollow=hollow)
        x, y = _floats(x, y)
        self.marks.append(Mark(x, y, style, label))

    def band(self, x: Any, low: Any, high: Any, colour: str = BLUE) -> None:
        x, low, high = _floats(x, low, high)
        known = ~np.isnan(x + low) & ~np.isnan(high)
        self.bands.append(Band(x[known], low[known], high[known], colour))

    @property
    def key(self) -> dict[str, Style]:
        """The styles of the labelled marks."""
        return {mark.label: mark.style for mark in self.marks if mark.label}

    def draw(self, ax: Axes) -> None:
        """Draw on a matplotlib axis."""
        from matplotlib.lines import Line2D

        plain: dict[str, Any] = {"parse_math": False, "usetex": False}
        for x, low, high, colour in self.bands:
            ax.fill_between(x, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
        for rule, places in ((ax.axvline, self.x_rules), (ax.axhline, self.y_rules)):
            for place in places:
                rule(place, color=MUTED, linestyle="--", linewidth=0.8)
        for mark in self.marks:
            ax.plot(mark.x, mark.y, **mark.style.options())
        ax.set_title(self.title, **plain)
        for name, axis, scale in (("x", ax.xaxis, self.x), ("y", ax.yaxis, self.y)):
            axis.set_label_text(scale.label, **plain)
            if scale.log:
                ax.set(**{f"{name}scale": "log"})
            if scale.ticks is not None:
                axis.set_ticks(list(scale.ticks), list(scale.ticks.values()), **plain)
            if (scale.low, scale.high) != (None, None):
                ax.set(**{f"{name}lim": (scale.low, scale.high)})
        if key := self.key:
            handles = [Line2D([], [], **style.options()) for style in key.values()]
            box = {"frameon": True, "edgecolor": "none", "labelspacing": 0.2, "handlelength": 1.2}
            legend(ax, handles, key, fontsize="small", ncols=1 + len(key) // 13, **box)


def _floats(*columns: Any) -> tuple[Array, ...]:
    return tuple(np.broadcast_arrays(*(np.atleast_1d(np.asarray(c, dtype=float)) for c in columns)))
