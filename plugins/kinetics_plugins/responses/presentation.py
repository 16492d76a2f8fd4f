"""How runs and their surrogates are shown."""

from __future__ import annotations

from kinetics_core import Presentation

from .report import panels, sections, tables


class ResponsesPresentation(Presentation):
    panels = staticmethod(panels)
    tables = staticmethod(tables)
    sections = staticmethod(sections)
