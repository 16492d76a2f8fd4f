"""How generation counts are shown."""

from __future__ import annotations

from kinetics_core import Dataset, Presentation

from .profiles import sheets
from .report import curves, panels, sections
from .tables import tables


class CountsPresentation(Presentation):
    panels = staticmethod(panels)
    curves = staticmethod(curves)
    tables = staticmethod(tables)
    sheets = staticmethod(sheets)
    sections = staticmethod(sections)

    def axis(self, data: Dataset, name: str) -> tuple[str, str]:
        return name, "h" * data.meta.get("timed", True)
