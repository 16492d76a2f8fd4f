"""How dye histograms and the fits to them are shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kinetics_core import Dataset, Presentation, Results

from .fit_report import fit_curves, fit_panels, fit_sections
from .harvest import plate_section, suppression_section
from .report import peak_sections
from .tables import shown_wells, well_tables

if TYPE_CHECKING:
    from kinetics_core.report import Section


class HistogramsPresentation(Presentation):
    panels = staticmethod(fit_panels)
    curves = staticmethod(fit_curves)

    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        return well_tables(results.study.data)

    def sections(self, results: Results) -> Sequence[Section]:
        data = results.study.data
        assays = suppression_section(results), plate_section(results, shown_wells(data))
        return [s for s in (*fit_sections(results), *assays, *peak_sections(data)) if s.parts]

    def axis(self, data: Dataset, name: str) -> tuple[str, str]:
        return ("suppressor ratio", "") if name == "concentration" else ("time", "h")
