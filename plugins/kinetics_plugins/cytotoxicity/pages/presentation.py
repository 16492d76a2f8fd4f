"""How survival by time and concentration is shown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kinetics_core import Dataset, Presentation, Results

from ..plates.report import plate_tables
from ..wells import wells_of
from .plots import curves, panels
from .report import opening, sections
from .tables import highlights, tables


class CytotoxicityPresentation(Presentation):
    panels = staticmethod(panels)
    curves = staticmethod(curves)
    highlights = staticmethod(highlights)
    opening = staticmethod(opening)
    sections = staticmethod(sections)

    def place(self, data: Dataset, point: Mapping[str, Any]) -> str:
        timed = wells_of(data).timed
        return super().place(data, {n: at for n, at in point.items() if timed or n != "time"})

    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        return {**tables(results), **plate_tables(results.study.data)}
