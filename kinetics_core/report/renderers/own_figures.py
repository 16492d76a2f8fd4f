"""A user's own matplotlib figure, with plain text that stays editable in SVG.

matplotlib offers that only through its global settings, which belong to the host.
"""

import io
import re
from typing import Any

import matplotlib.figure
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.colors import to_hex
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, NullFormatter

from ...text.wording import tick_label
from ..document import Figure
from .on_matplotlib import PLAIN_TEXT
from .svg import printable

#: The sizes of a chart's labels and titles, in place of matplotlib's usual ones.
_SMALLER = {10.0: 8.0, 12.0: 8.5}


def drawn(figure: Figure, dpi: float) -> matplotlib.figure.Figure:
    """Let the user draw, and then keep all text from being read as formulas."""
    sheet = matplotlib.figure.Figure(figure.size, dpi, facecolor="white")
    FigureCanvasSVG(sheet)
    figure.draw(sheet)
    for axis in (axis for ax in sheet.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter(lambda value, _: tick_label(value))
        if isinstance(axis.get_minor_formatter(), LogFormatter):
            axis.set_minor_formatter(NullFormatter())
    for text in sheet.findobj(Text):
        size = float(text.get_fontsize())
        text.set(fontsize=_SMALLER.get(size, size), **PLAIN_TEXT)
    return sheet


def own_svg_element(figure: Figure) -> str:
    """Write one `<svg>` element, whose ids start with the figure's."""
    sheet, file = drawn(figure, 72), io.StringIO()
    width, height = sheet.get_size_inches()
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    vector = _EditableText(72 * width, 72 * height, file, image_dpi=150, metadata=unsigned)
    sheet.draw(MixedModeRenderer(sheet, width, height, 150, vector))  # type: ignore[arg-type]
    vector.finalize()
    element = file.getvalue()
    element = re.sub(r'<g id="[^"]*"', "<g", element[element.index("<svg") :])
    # matplotlib's ids are random, and the same results should give the same page.
    for i, name in enumerate(
        re.findall(r'<[^<>]* id="([mph][0-9a-f]{10}[^"]*|image\w+)"', element)
    ):
        element = re.sub(rf'(?<=["#]){name}(?=[")])', f"{figure.id or 'figure'}.{i}", element)
    return printable(re.sub(r">\s+<", "><", element))


class _EditableText(RendererSVG):
    def draw_text(  # type: ignore[override]
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, **_: Any
    ) -> None:
        look = {"font-size": f"{prop.get_size_in_points():g}", "font-style": prop.get_style()}
        look |= {"font-weight": str(prop.get_weight()), "font-family": "DejaVu Sans, sans-serif"}
        place = f"translate({x:.2f} {y:.2f}) rotate({-angle:g})"
        self.writer.element("text", s, look, fill=to_hex(gc.get_rgb()), transform=place)

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        # The reader's fonts draw the text, so letters that ours lack are no cause for a warning.
        return super().get_text_width_height_descent(re.sub("[^ -\u22ff]", "W", s), prop, ismath)
