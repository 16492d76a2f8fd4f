"""How generation counts are shown."""

from __future__ import annotations

from kinetics_core import Presentation

from .report import curves, panels, sections
from .tables import tables


class CountsPresentation(Presentation):
    panels = staticmethod(panels)
    curves = staticmethod(curves)
    tables = staticmethod(tables)
    sections = staticmethod(sections)
