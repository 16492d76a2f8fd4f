"""Panels on a host's axis, and drawings as matplotlib figures. No global setting is changed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from ..charts.colours import MUTED
from ..charts.marks import Area, Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..charts.layout import Drawing
    from ..charts.panel import Panel

#: Keeps a name such as `$x^$` from being read as a formula.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def draw_panel(panel: Panel, ax: Axes) -> None:
    """Draw a panel's marks, scales and legend in the host's own style."""
    for area in panel.fills:
        ax.add_patch(_patch(area))
    for rule, places in ((ax.axvline, panel.x_rules), (ax.axhline, panel.y_rules)):
        for place in places:
            rule(place, color=MUTED, linestyle="--", linewidth=0.8)
    for mark in panel.marks:
        ax.plot(mark.x, mark.y, **_line_options(mark.style))
    for x, y, text, colour, size, align in panel.labels:
        ax.text(x, y, text, color=colour, size=size, ha=align, va="center", **PLAIN_TEXT)
    ax.autoscale_view()
    ax.set_title(panel.title, **PLAIN_TEXT)
    for name, axis, scale in (("x", ax.xaxis, panel.x), ("y", ax.yaxis, panel.y)):
        axis.set_label_text(scale.label, **PLAIN_TEXT)
        if scale.log:
            ax.set(**{f"{name}scale": "log"})
        if scale.knee:
            (ax.set_xscale if name == "x" else ax.set_yscale)("asinh", linear_width=scale.knee)
        if scale.ticks is not None:
            axis.set_ticks(list(scale.ticks), list(scale.ticks.values()), **PLAIN_TEXT)
            axis.set_ticks([], minor=True)
        if (scale.low, scale.high) != (None, None):
            ax.set(**{f"{name}lim": (scale.low, scale.high)})
    if shades := panel.colour_scale:
        bar = ScalarMappable(Normalize(shades.low, shades.high), ListedColormap(shades.shades))
        ax.figure.colorbar(bar, ax=ax).set_label(shades.label, **PLAIN_TEXT)
    if key := panel.key:
        handles = [Line2D([], [], **_line_options(style)) for style in key.values()]
        look: dict[str, Any] = {"frameon": True, "edgecolor": "none", "labelspacing": 0.2}
        # Labels are set afterwards, as matplotlib drops those that start with an underscore.
        box = ax.legend(
            handles,
            [" "] * len(key),
            fontsize="small",
            handlelength=1.2,
            ncols=1 + len(key) // 13,
            **look,
        )
        for entry, label in zip(box.get_texts(), key):
            entry.set(text=label, **PLAIN_TEXT)


def figure_of(drawing: Drawing, dpi: float) -> Figure:
    """Return a figure that looks as the drawing's SVG does."""
    size = (drawing.width / 72, drawing.height / 72)
    figure = Figure(size, dpi, facecolor="white")
    figure.set_layout_engine("none")
    pixels = Affine2D().scale(1 / 72, -1 / 72).translate(0, size[1]) + figure.dpi_scale_trans
    for part in drawing.layers():
        artist = (
            _patch(part) if isinstance(part, Area) else Line2D(*part[1], **_line_options(part[0]))
        )
        artist.set(transform=pixels, snap=False, zorder=1)
        figure.add_artist(artist)
    for t in drawing.texts:
        look: dict[str, Any] = {"ha": t.align, "color": t.colour, "size": t.size}
        look |= {
            "rotation": 90 * t.upright,
            "weight": "bold" if t.bold else "normal",
            "rotation_mode": "anchor",
        }
        figure.text(t.x, t.y, t.text, transform=pixels, **look, **PLAIN_TEXT)
    return figure


def _patch(area: Area) -> PathPatch:
    corners = np.column_stack([area.x, area.y])
    rings = np.split(corners, np.flatnonzero(np.isnan(corners).any(axis=1)))
    known = (ring[np.isfinite(ring).all(axis=1)] for ring in rings)
    paths = [Path(np.vstack([ring, ring[:1]]), closed=True) for ring in known if len(ring)]
    look = {"color": area.colour, "alpha": area.opacity, "linewidth": 0.4 * (area.opacity == 1)}
    return PathPatch(Path.make_compound_path(*paths), **look)


def _line_options(style: Style) -> dict[str, Any]:
    return {
        "color": style.colour,
        "linestyle": style.line,
        "linewidth": style.size,
        "marker": style.marker,
        "markersize": style.size,
        "markerfacecolor": "white" if style.hollow else style.colour,
        "markeredgewidth": 0.8 * style.outlined,
    }
