"""How survival by time and concentration is shown."""

from __future__ import annotations

from kinetics_core import Presentation

from .plots import curves, panels
from .report import opening, sections
from .summaries import highlights, tables


class CytotoxicityPresentation(Presentation):
    panels = staticmethod(panels)
    curves = staticmethod(curves)
    tables = staticmethod(tables)
    highlights = staticmethod(highlights)
    opening = staticmethod(opening)
    sections = staticmethod(sections)
