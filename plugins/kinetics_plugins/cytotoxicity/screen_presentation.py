"""How a plate screen is shown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kinetics_core import Presentation, Results

from .screen import sample_table
from .screen_report import sections

if TYPE_CHECKING:
    pass


class ScreenPresentation(Presentation):
    sections = staticmethod(sections)

    def highlights(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        title = "Percent cytotoxicity, with tests against untreated wells"
        return dict(zip([title], self.tables(results).values()))

    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        best = [entries[0] for entries in results.by_condition.values()]
        samples = sample_table([(e.whole, e.condition, e.derived) for e in best])
        return {"samples": samples} if samples else {}
