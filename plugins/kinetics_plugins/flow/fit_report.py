"""The report's view of a model that was fitted to histograms."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kinetics_core import Entry, Fit, Results
from kinetics_core.inference.claims import meaningless, shown_fit, withheld
from kinetics_core.report import Panel, Section, Text, chart

from ..counts.findings import timers_sentences
from ..counts.plots import COURSES, CountPlots
from .deconvolution import PEAKS
from .direct import HistogramModel, on_counts
from .plots import histogram_panel
from .wells import STATUSES, AnalysedWells

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def fitted_histograms(fit: Fit, status: int = 0) -> list[Panel]:
    """Draw each harvest's summed histogram over the components that the model gives it."""
    wells, data, panels = AnalysedWells.of(fit.data), fit.data, []
    own, peaks = data["status"] == STATUSES[status], wells.peaks(status)
    times = np.unique(data["time"][own])
    generation = np.tile(np.arange(PEAKS), len(times))
    design = {
        "time": times.repeat(PEAKS),
        "generation": generation,
        "pooled": generation == PEAKS - 1,
    }
    cells = fit.predict(design | {"status": np.full(len(generation), STATUSES[status])})
    for time, weights in zip(times, cells.reshape(-1, PEAKS)):
        among = np.unique(data["sample"][own & (data["time"] == time)])
        counts = wells.histograms[status, among]
        events = counts.sum(axis=1) * (1 - wells.weights[status, among, -1])
        components = np.tensordot(events, peaks.take(among).shares, 1)
        components *= weights[:, None] / (weights.sum() or 1.0)
        title, last = f"{time:g} h", wells.last[among[0]]
        panels.append(histogram_panel(wells, title, counts.sum(axis=0), components, last))
    return panels


def _count_plots(fit: Fit, hidden: Any, bands: bool) -> CountPlots | None:
    """Return the usual plots of counts, for the wells whose totals are known."""
    known = ~np.isnan(AnalysedWells.of(fit.data).total[fit.data["sample"]])
    if not known.any():
        return None
    return CountPlots(on_counts(fit, known), hidden=hidden, bands=bands)


def fit_plots(fit: Fit) -> Mapping[str, Callable[[Axes], None]]:
    """Return the ways to draw a fit on one axis."""
    if not isinstance(fit.model, HistogramModel):
        return {}
    panels: dict[str, Callable[[], Panel]] = {}
    if view := _count_plots(fit, meaningless(fit.doubts()), False):
        panels = {"generations": view.overlay, "total": partial(view.course, "total_cells", "")}
    panels["last-histogram"] = lambda: fitted_histograms(fit)[-1]
    return {kind: partial(lambda make, ax: make().draw(ax), make) for kind, make in panels.items()}


def fit_sections(results: Results) -> list[Section]:
    """Show each condition's featured fit against its histograms and totals."""
    entries = [shown_fit(rivals) for rivals in results.by_condition.values()]
    entries = [entry for entry in entries if isinstance(entry.fit.model, HistogramModel)]
    parts: list[Any] = []
    if said := timers_sentences(results):
        parts.append(Text(" ".join(said), "finding"))
    for i, entry in enumerate(entries):
        parts.append(Section(f"{entry.condition} ({entry.model})", _figures(entry, results), i > 1))
    return [Section("Data and fit", parts)]


def _figures(entry: Entry, results: Results) -> list[Any]:
    fit, name, figures = entry.fit, entry.condition, []
    for status, label in enumerate(STATUSES):
        if (fit.data["status"] == label).any():
            caption = (
                f"{name}: {label} cells at each harvest, replicates summed. The peaks' heights are "
                f"those that {entry.model} predicts."
            )
            panels = partial(fitted_histograms, fit, status)
            figures.append(chart(f"fitted-{label}-{name}", caption, panels, 4, 1.1))
    if view := _count_plots(fit, withheld(entry, results), results.study.intervals):
        view.whole = entry.whole  # Bands come from the fit to the histograms.
        caption = f"{name}: the fit (lines) beside each well's own counts (points)."

        def courses() -> list[Panel]:
            return [*map(view.course, COURSES), *([view.lifetimes()] if view.clocks else [])]

        figures.append(chart(f"totals-{name}", caption, courses, 4, 1.5))
    return figures
