"""Self-contained HTML reports."""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports
from .sections import Figure, Section, Table, Text

if TYPE_CHECKING:
    from .display import draw, notebook_html
    from .layout import chart
    from .outline import report_files
    from .page import page_files
    from .panel import Panel, Scale

__all__ = [
    "Figure",
    "Panel",
    "Scale",
    "Section",
    "Table",
    "Text",
    "chart",
    "draw",
    "notebook_html",
    "page_files",
    "report_files",
]

__getattr__ = lazy_exports(
    __name__,
    {
        ".display": "draw notebook_html",
        ".layout": "chart",
        ".outline": "report_files",
        ".page": "page_files",
        ".panel": "Panel Scale",
    },
)
