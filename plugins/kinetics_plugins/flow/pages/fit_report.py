"""The report's view of a model that was fitted to histograms."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from kinetics_core import Entry, Fit, Results
from kinetics_core.inference.claims import meaningless, shown_fit, withheld
from kinetics_core.report import Chart, Panel, Section
from kinetics_core.report.curves import stacked

from ...counts.plots import CountPlots
from ..direct import HistogramModel, on_counts
from ..peaks.mixture import PEAKS
from ..wells import STATUSES, AnalysedWells
from .plots import histogram_panel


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


def _entry_plots(entry: Entry, results: Results) -> CountPlots | None:
    if view := _count_plots(entry.fit, withheld(entry, results), results.study.intervals):
        view.whole = entry.whole  # Bands come from the fit to the histograms.
    return view


def fit_curves(results: Results) -> Mapping[str, Any]:
    """Return every fit's expected cells over time, where the wells' totals are known."""
    return stacked(
        {"condition": entry.condition, "model": entry.model} | part
        for entry in results
        if isinstance(entry.fit.model, HistogramModel) and (view := _entry_plots(entry, results))
        for part in view.columns()
    )


def fit_panels(fit: Fit, entry: Entry | None = None) -> Mapping[str, Callable[[], Panel]]:
    """Return the ways to plot a fit on one panel."""
    if not isinstance(fit.model, HistogramModel):
        return {}
    panels: dict[str, Callable[[], Panel]] = {}
    if view := _count_plots(fit, meaningless(fit.doubts()), False):
        panels = {"generations": view.overlay, "total": partial(view.course, "total_cells", "")}
    panels["last-histogram"] = lambda: fitted_histograms(fit)[-1]
    return panels


def fit_sections(results: Results) -> list[Section]:
    """Show each condition's best fit against its histograms and totals."""
    entries = [shown_fit(rivals) for rivals in results.by_condition.values()]
    entries = [entry for entry in entries if isinstance(entry.fit.model, HistogramModel)]
    parts: list[Any] = []
    for i, entry in enumerate(entries):
        title = f"{entry.condition} ({entry.model})"
        parts.append(Section(title, _charts(entry, results), i > 1, entry.condition))
    return [Section("Data and fit", parts)]


def _charts(entry: Entry, results: Results) -> list[Any]:
    fit, name, charts = entry.fit, entry.condition, []
    for status, label in enumerate(STATUSES):
        if (fit.data["status"] == label).any():
            caption = (
                f"{name}: {label} cells at each harvest, replicates summed. The peaks' heights are "
                f"those that {entry.model} predicts."
            )
            panels = partial(fitted_histograms, fit, status)
            charts.append(Chart(f"fitted-{label}-{name}", caption, panels, 4, 1.1))
    if view := _entry_plots(entry, results):
        caption = f"{name}: the fit (lines) beside each well's own counts (points)."

        def courses() -> list[Panel]:
            return [*map(view.course, view.courses), *([view.lifetimes()] if view.clocks else [])]

        charts.append(Chart(f"totals-{name}", caption, courses, 4, 1.5))
    return charts
