"""How dye histograms and the fits to them are shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kinetics_core import Presentation, Results

from .fit_report import fit_curves, fit_panels, fit_sections
from .report import peak_sections, well_tables

if TYPE_CHECKING:
    from kinetics_core.report import Section


class HistogramsPresentation(Presentation):
    panels = staticmethod(fit_panels)
    curves = staticmethod(fit_curves)

    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        return well_tables(results.study.data)

    def sections(self, results: Results) -> Sequence[Section]:
        return [*fit_sections(results), *peak_sections(results.study.data)]
