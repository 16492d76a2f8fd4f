"""How a plate screen is shown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kinetics_core import Presentation, Results

from ..plates.report import plate_tables
from .report import sections


class ScreenPresentation(Presentation):
    sections = staticmethod(sections)

    def highlights(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        title = "Percent cytotoxicity, with tests against untreated wells"
        return {title: results.analyses["samples"]} if "samples" in results.analyses else {}

    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        return plate_tables(results.study.data)
