"""A chart as an image."""

import io

from ...errors import InputError, suggest
from ..charts.layout import lay_out
from ..document import Chart, Figure
from .svg import XML_HEADER, svg_element

FORMATS = ("svg", "png", "pdf")


def inline_svg(chart: Chart | Figure) -> str:
    """Return an `<svg>` element to put in a page."""
    if isinstance(chart, Chart):
        return svg_element(lay_out(chart))
    from .own_figures import own_svg_element

    return own_svg_element(chart)


def image(chart: Chart | Figure, format: str = "svg", dpi: float = 300) -> bytes:
    """Return the content of an SVG, PNG or PDF file."""
    if format not in FORMATS:
        text = f"There is no image format named {format!r}. {suggest(format, FORMATS)}"
        raise InputError(text, option="format")
    if format == "svg":
        return (XML_HEADER + inline_svg(chart)).encode()
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.backends.backend_pdf import FigureCanvasPdf

    from .on_matplotlib import figure_of
    from .own_figures import drawn

    figure = figure_of(lay_out(chart), dpi) if isinstance(chart, Chart) else drawn(chart, dpi)
    file = io.BytesIO()
    if format == "png":
        FigureCanvasAgg(figure).print_png(file)
    else:
        FigureCanvasPdf(figure).print_pdf(file, metadata={"CreationDate": None})
    return file.getvalue()
