"""Colours, and helpers for figures that need real matplotlib axes.

Lines, points and bands are several times quicker to draw as `Panel`s in a `chart`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..wording import number, raised

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1d2733", "#66717e", "#e6eaee"
#: Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#555555")
BLUE, RED, GREEN = PALETTE[:3]
#: The width of the page's text, in inches.
WIDTH = 9.0
BAND_OPACITY = 0.2


def colour(index: int) -> str:
    """Return the colour of one of several unordered things."""
    return PALETTE[index % len(PALETTE)]


def ramp(count: int) -> list[str]:
    """Return colours for ordered things, such as generations or doses, from dark to light."""
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    return [to_hex(rgba) for rgba in colormaps["viridis"](np.linspace(0, 0.88, count))]


def grid_size(count: int, columns: int = 4, height: float = 2.1) -> tuple[float, float]:
    """Return the size of a `Figure` for `grid`, with rows of this height."""
    return WIDTH, 0.1 + height * math.ceil(count / columns)


def grid(figure: Figure, count: int, columns: int = 4) -> list[Axes]:
    """Add axes in rows, leaving fixed room for each one's title, ticks and labels."""
    columns = min(columns, max(count, 1))
    width, height = figure.get_size_inches()
    across, down = width / columns, (height - 0.1) / max(math.ceil(count / columns), 1)
    axes = []
    for row, column in (divmod(i, columns) for i in range(count)):
        left, bottom = column * across + 0.62, height - (row + 1) * down + 0.4
        box = (left / width, bottom / height, (across - 0.74) / width, (down - 0.72) / height)
        axes.append(figure.add_axes(box))
        axes[-1].locator_params(nbins=4)
    return axes


def band(ax: Axes, x: Any, low: Any, high: Any, colour: str = BLUE) -> None:
    """Shade an interval about a curve."""
    ax.fill_between(x, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)


def legend(ax: Axes, handles: Iterable[Any], labels: Iterable[str], **options: Any) -> None:
    """Add a legend whose labels stay text, even with a leading underscore or dollar signs."""
    handles = list(handles)
    box = ax.legend(handles, [" "] * len(handles), **{"frameon": False, **options})
    for text, label in zip(box.get_texts(), labels):
        text.set(text=label, parse_math=False, usetex=False)


def tick_label(value: float, _: Any = None) -> str:
    """Label a tick briefly, without mathtext, which is slow to load."""
    size = abs(value)
    if 1e3 <= size < 1e9 and (size >= 1e4 or value % 100 == 0):
        return number(value / 1e6, 5) + "M" if size >= 1e6 else number(value / 1e3, 5) + "k"
    if 0 < value < 1e-3 and math.isclose(math.log10(value), round(math.log10(value))):
        return "10" + raised(round(math.log10(value)))
    return number(value, 6)
