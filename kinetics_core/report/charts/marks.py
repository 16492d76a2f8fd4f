"""What a panel can hold. Places are in the data's own units."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from ...arrays import Array
from .colours import INK, VIRIDIS, blend

#: Which rows of the dataset a mark shows: values by column, each one for all points or for each.
Where = Mapping[str, Any]
Align = Literal["left", "center", "right"]
BAND_OPACITY = 0.2


class Style(NamedTuple):
    """How a line or its points look. `size` is a width or a diameter, in points."""

    colour: str
    line: str = "none"
    marker: str = "none"
    size: float = 1.5
    hollow: bool = False

    @property
    def outlined(self) -> bool:
        return self.hollow or self.marker in ("+", "x", "_", "|")


class Series(NamedTuple):
    """A line, which NaN breaks, or points."""

    x: Array
    y: Array
    style: Style
    label: str = ""
    where: Where | None = None


class Area(NamedTuple):
    """A filled shape. NaN parts its rings, and a ring that runs the other way round is a hole."""

    x: Array
    y: Array
    colour: str
    opacity: float = 1.0
    label: str = ""
    where: Where | None = None


class Band(NamedTuple):
    """An interval about a curve."""

    x: Array
    low: Array
    high: Array
    colour: str

    @property
    def area(self) -> Area:
        x, y = np.append(self.x, self.x[::-1]), np.append(self.low, self.high[::-1])
        return Area(x, y, self.colour, BAND_OPACITY)


class Label(NamedTuple):
    """Text, of `size` points, whose middle height is at `y`."""

    x: float
    y: float
    text: str
    colour: str = INK
    size: float = 8.0
    align: Align = "center"


class ColourScale(NamedTuple):
    """Values from `low` to `high` as `steps` shades along `stops`, with a bar to read them by."""

    label: str
    low: float
    high: float
    stops: tuple[str, ...] = VIRIDIS
    steps: int = 48

    @property
    def shades(self) -> list[str]:
        return blend(self.stops, (np.arange(self.steps) + 0.5) / self.steps)

    @property
    def edges(self) -> Array:
        return np.linspace(self.low, self.high, self.steps + 1)


class Cells(NamedTuple):
    """A heat map: `values` shaped (y, x) between the edges `x` and `y`. NaN is left empty."""

    x: Array
    y: Array
    values: Array
    scale: ColourScale
    where: Where | None = None

    @property
    def areas(self) -> list[Area]:
        """One shape for each shade, in which neighbours along a row are joined."""
        shade = np.where(
            np.isnan(self.values), -1, np.digitize(self.values, self.scale.edges[1:-1])
        )
        changes = np.diff(shade, prepend=-2, append=-2) != 0
        (row, first), last = np.nonzero(changes[:, :-1]), np.nonzero(changes[:, 1:])[1]
        x, y = rectangles(self.x[first], self.x[last + 1], self.y[row], self.y[row + 1])
        return [
            Area(x[own].ravel(), y[own].ravel(), colour)
            for i, colour in enumerate(self.scale.shades)
            if (own := shade[row, first] == i).any()
        ]


def rectangles(left: Any, right: Any, bottom: Any, top: Any) -> tuple[Array, Array]:
    """Return the x and the y of corners, a row for each rectangle, with NaN to end it."""
    left, right, bottom, top, gap = floats(left, right, bottom, top, np.nan)
    x, y = [left, right, right, left, gap], [bottom, bottom, top, top, gap]
    return np.column_stack(x), np.column_stack(y)


def floats(*columns: Any) -> tuple[Array, ...]:
    """Return arrays of one length; None becomes NaN."""
    return tuple(np.broadcast_arrays(*(np.atleast_1d(np.asarray(c, dtype=float)) for c in columns)))


def where_at(where: Where | None, index: Any) -> dict[str, Any]:
    """Return the values that pick out the rows of one point, bar or cell."""
    columns = {name: np.asarray(values) for name, values in (where or {}).items()}
    return {name: (c[index] if c.ndim else c).item() for name, c in columns.items()}
