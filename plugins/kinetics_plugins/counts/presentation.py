"""How generation counts are shown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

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

    def place(self, data: Dataset, point: Mapping[str, Any]) -> str:
        when = super().place(data, point)
        if "generation" not in point or (point["pooled"] and not point["generation"]):
            return when
        dead = " (dead cells)" * (point["status"] == "dead")
        return f"{when}, generation {point['generation']}{'+' * point['pooled']}{dead}"

    def axis(self, data: Dataset, name: str) -> tuple[str, str]:
        return name, "h" * data.meta.get("timed", True)
