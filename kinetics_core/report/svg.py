"""Turning a figure into SVG."""

import io
import re
import threading
import warnings
from typing import Any

from .plotting import INK, MUTED, PALETTE, tick_label
from .sections import Figure

# matplotlib reads these from its one global table, so figures take turns, and put it back after.
_TURN = threading.RLock()
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.image_inline": True,
    "path.simplify": False,
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.facecolor": "white",
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "legend.frameon": False,
    "lines.markersize": 3.6,
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), MUTED),
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace the characters that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", text)


def svg_text(figure: Figure, salt: str) -> str:
    """Draw a figure as one `<svg>` element. Different salts give different element ids."""
    import matplotlib
    import matplotlib.figure
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.rcsetup import cycler

    own = {"svg.hashsalt": salt, "axes.prop_cycle": cycler(color=PALETTE)}
    style: Any = _STYLE | own
    text = io.StringIO()
    with _TURN, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The reader's own fonts draw the text.
        sheet = matplotlib.figure.Figure(figure.size, facecolor="white")
        canvas = FigureCanvasSVG(sheet)
        figure.draw(sheet)
        for ax in sheet.axes:
            _plain_ticks(ax.xaxis)
            _plain_ticks(ax.yaxis)
        canvas.print_svg(text, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    element = text.getvalue()
    element = re.sub(r'<g id="[^"]*"', "<g", element[element.index("<svg") :])
    return printable(re.sub(r">\s+<", "><", element))


def _plain_ticks(axis: Any) -> None:
    """Log axes label themselves in mathtext, which is off so that names stay text."""
    from matplotlib.ticker import LogFormatter, NullFormatter

    if isinstance(axis.get_major_formatter(), LogFormatter):
        axis.set_major_formatter(tick_label)
    if isinstance(axis.get_minor_formatter(), LogFormatter):
        axis.set_minor_formatter(NullFormatter())
