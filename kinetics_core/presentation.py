"""The Presentation interface: how an assay's data and fits are shown."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .text.wording import number, with_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .dataset import Dataset
    from .fit import Fit
    from .report import Panel, Part, Section
    from .results import Entry, Results


class Presentation:
    """An assay's plots, tables and report sections. Ask `assay.presentation()` for it."""

    def panels(self, fit: Fit, entry: Entry | None = None) -> Mapping[str, Callable[[], Panel]]:
        """Return ways to plot a fit to one condition, by kind; the first is the default.

        `entry` holds the fit's intervals and doubts, if it comes from results.
        """
        return {}

    def plots(self, fit: Fit) -> Mapping[str, Callable[[Axes], None]]:
        """Return further kinds that draw on a matplotlib axis themselves. They come first."""
        return {}

    def curves(self, results: Results) -> Mapping[str, Any]:
        """Return the smooth fitted curves and their bands, as the columns of one table."""
        return {}

    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        """Return further tidy tables for the results, as columns by table name."""
        return {}

    def sheets(self, results: Results) -> Mapping[str, tuple[str, Sequence[Sequence[Any]]]]:
        """Return further sheets for the workbook, by title: how to paste each, and its rows."""
        return {}

    def axis(self, data: Dataset, name: str) -> tuple[str, str]:
        """Return the label, in lower case, and the unit of answers' "time" or "concentration"."""
        return name, data.meta.get(f"{name}_unit", "h" if name == "time" else "") or ""

    def place(self, data: Dataset, point: Mapping[str, Any]) -> str:
        """Say where a point of the design lies, as in "at 72 h"."""
        parts = []
        for name in ("time", "concentration"):
            if name in point:
                (label, unit), value = self.axis(data, name), number(point[name], 4)
                parts.append(with_unit(value, unit) if unit else f"{label} {value}")
        return f"at {' and '.join(parts)}" if parts else ""

    def highlights(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        """Return a few short tables, by title, for the summary on a terminal."""
        return {}

    def opening(self, results: Results) -> Sequence[Part]:
        """Return what belongs on the report's first screen, under its conclusion."""
        return ()

    def sections(self, results: Results) -> Sequence[Section]:
        """Return the report's sections that show this kind of data and its fits."""
        return ()
