"""How survival by time and concentration is shown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kinetics_core import Presentation, Results

from .plates.report import plate_tables
from .plots import curves, panels
from .report import opening, sections
from .summaries import highlights, tables


class CytotoxicityPresentation(Presentation):
    panels = staticmethod(panels)
    curves = staticmethod(curves)
    highlights = staticmethod(highlights)
    opening = staticmethod(opening)
    sections = staticmethod(sections)

    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        return {**tables(results), **plate_tables(results.study.data)}
