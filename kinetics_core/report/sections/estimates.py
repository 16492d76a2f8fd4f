"""Estimates with their intervals: tables, profiles, and a forest plot across conditions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...findings import Estimate, Flag
from ...inference.claims import (
    estimates,
    label,
    overall_best_fits,
    shown_fit,
    stated,
    unsupported,
)
from ...parameter import Statistic
from ...text.wording import DASH, listed
from ..charts.colours import BLUE, INK, MUTED
from ..charts.panel import Panel, Scale
from ..document import Chart, Part, Section, Table, Text
from .ranking import ranking_table

if TYPE_CHECKING:
    from ...fit import Fit
    from ...results import Entry, Results

#: Up to these numbers of conditions, each shows every model's estimates; and their list is open.
_EVERY_MODEL, _LISTED = 4, 16
_FOREST_PANELS = 8
#: With more conditions than this, the tables alone hold each one's estimates.
_MOST_CONDITIONS = 120
_BARS = (
    "Bars are 95% intervals. A dashed bar has an open end, at its arrow; a solid bar with an arrow "
    "ends beyond the scale. "
)
_OPEN = "An open end means that the data set no limit on that side."


def estimates_section(results: Results) -> Section:
    """Show one condition's estimates in full, or several as a forest plot with folded tables."""
    groups = results.by_condition
    if not any(estimates(entry) for entry in results.fits):
        return Section("Estimates", [])
    if len(groups) > _MOST_CONDITIONS:
        text = "Every condition's estimates are in parameters.csv and derived.csv."
        return Section("Estimates", [Text(text)])
    lead = overall_best_fits(results)
    if len(groups) == 1:
        title = f"Estimates under {shown_fit(results.fits).model}"
        return Section(title, _condition(results, results.fits, lead[0].model), name="estimates")
    folded = []
    for name, rivals in groups.items():
        parts = _condition(results, rivals, lead[0].model)
        ranking = [ranking_table(rivals)] if len(rivals) > 1 else []
        folded.append(Section(name, [*parts, Section("Ranking", ranking, True)], folded=True))
    each = Section("Estimates for each condition", folded, folded=len(groups) > _LISTED)
    return Section("Estimates", [*_forests(results, lead), each])


def _condition(results: Results, rivals: Sequence[Entry], lead: str) -> list[Any]:
    best, intervals = shown_fit(rivals), results.study.intervals
    parts: list[Any] = estimate_parts(best, unsupported(best, results), intervals)
    if names := list(best.profiles):
        caption = (
            f"Profiles of {best.model} for {best.condition}: how much worse the fit gets when one "
            "parameter is moved and the others adjust. The 95% limits lie where a curve crosses "
            "the dashed line; a curve that stays below it leaves that end open."
        )
        parts.append(
            Chart(
                f"profiles-{best.condition}",
                caption,
                lambda: [profile_panel(best.whole, name, best.condition, best) for name in names],
                columns=4 if len(names) <= 8 else 5,
                height=0.85,
                share_y=True,
            )
        )
    every = len(results.by_condition) <= _EVERY_MODEL
    others = [
        Section(
            f"Estimates under {e.model}",
            estimate_parts(e, unsupported(e, results), intervals),
            True,
            e.model,
        )
        for e in rivals
        if e is not best and (every or e.model == lead)
    ]
    return parts + ([Section("The other models", others, True)] if len(others) > 1 else others)


def estimate_parts(entry: Entry, hidden: set[str], intervals: bool) -> list[Part]:
    """Tabulate an entry's estimates, and name those that are left out."""
    return estimate_table(entry.fit, entry.model, estimates(entry), hidden, intervals)


def estimate_table(
    fit: Fit, model: str, found: Sequence[Estimate], hidden: set[str], intervals: bool
) -> list[Part]:
    """Do the same for a fit to one condition, whose model has the label `model`."""
    shown, parts = [e for e in found if e.name not in hidden], list[Part]()
    if shown:
        meanings = {p.name: p.description for p in fit.model.parameters}
        values, limits = zip(*(stated(e, intervals) for e in shown))
        columns = {
            "Quantity": [label(e) for e in shown],
            "Estimate": values,
            "95% interval": limits if intervals or any(e.fixed for e in shown) else (),
            "Unit": [e.unit for e in shown],
            "Meaning": [meanings.get(e.name, "derived from the parameters") for e in shown],
            "Note": ["" if Flag.UNDETERMINED in e.flags else e.note for e in shown],
        }
        opened = intervals and any(map(_is_open, shown))
        caption = f"{model}, fitted to {fit.data.conditions[0]}. {_OPEN * opened}"
        parts.append(Table({name: c for name, c in columns.items() if any(c)}, caption))
    if left := list(dict.fromkeys(e.name for e in found if e.name in hidden)):
        parts.append(Text(f"Not shown, as these data cannot support them: {listed(left, 30)}."))
    return parts


def profile_panel(fit: Fit, name: str, condition: str, entry: Entry | None = None) -> Panel:
    """Plot how the fit worsens along one parameter. A profile that `entry` lacks is traced now."""
    stored = entry.profiles.get(name) if entry else None
    values, rise = fit.uncertainty.profile(name, condition) if stored is None else stored
    known = np.isfinite(values + rise)
    values, rise = values[known], rise[known]
    unit = next(p.unit for p in fit.model.parameters if p.name == name)
    panel = Panel(_titled(name, unit), Scale(log=_wide(values)), Scale("Misfit", low=0, high=2.0))
    panel.y.ticks, panel.y_rules = {0: "best", 1: "95%"}, [1.0]
    if len(values) > 1:
        # The signed root of a profile is nearly straight, so few points give the whole curve.
        root = np.sqrt(rise.clip(0)) * np.sign(np.arange(len(rise)) - rise.argmin())
        steps = np.linspace(0, len(values) - 1, 6 * len(values) - 5)
        along, curve = (np.interp(steps, np.arange(len(values)), v) for v in (values, root))
        near = np.convolve(curve**2 < 2, [1, 1, 1], "same") > 0
        panel.line(along[near], curve[near] ** 2)
    if rise.max(initial=0) > 0.9:  # On a flat profile, no value is the best.
        panel.points(fit.values_for(condition)[name], 0, INK)
    return panel


def _forests(results: Results, lead: Sequence[Entry]) -> list[Chart | Section]:
    named = forest_panels(results)
    # Spreads seldom answer the question, so they yield their places to the other parameters.
    spreads = {p.name for p in lead[0].fit.model.parameters if p.statistic is Statistic.SPREAD}
    order = sorted(named, key=lambda name: (name not in lead[0].parameters, name in spreads))
    panels = [named[name] for name in order]
    caption = (
        f"Every condition under one model, {lead[0].model}. "
        + _BARS * results.study.intervals
        + "An empty row has nothing that the data support."
    )
    first, rest = panels[:_FOREST_PANELS], panels[_FOREST_PANELS : 3 * _FOREST_PANELS]
    forest = partial(
        Chart, height=0.3 + len(lead) * (0.16 if len(lead) < 25 else 0.125), share_y=True
    )
    more = [forest("forest-more", caption, lambda: rest)] if rest else []
    plot = [forest("forest", caption, lambda: first)] if first else []
    return [*plot, Section("More quantities across conditions", more, True)]


def forest_panels(results: Results) -> dict[str, Panel]:
    """Plot each quantity of the leading model across the conditions."""
    lead = overall_best_fits(results)
    found: dict[str, dict[int, Estimate]] = {}
    for row, entry in enumerate(lead):
        hidden = unsupported(entry, results)
        for estimate in estimates(entry):
            if estimate.name not in hidden and stated(estimate)[0] != DASH and not estimate.fixed:
                found.setdefault(label(estimate), {})[-row] = estimate
    ticks: dict[float, str] = {-row: entry.condition for row, entry in enumerate(lead)}
    rows = Scale(low=0.3 - len(lead), high=0.7, ticks=ticks)
    return {
        name: _forest(name, by_row, rows, results.study.intervals) for name, by_row in found.items()
    }


def _forest(name: str, by_row: dict[int, Estimate], rows: Scale, intervals: bool) -> Panel:
    sure = {row: e for row, e in by_row.items() if e.determined or not intervals}
    values = [e.value for e in sure.values() if e.value is not None]
    ends = np.array([v for e in by_row.values() for v in (e.low, e.high) if v is not None] + values)
    if len(values) > 4:  # A few very long bars must not squeeze the others together.
        bars = [e.high - e.low for e in sure.values() if e.high is not None and e.low is not None]
        reach = 3 * float(np.median(bars or [0]))
        ends = ends[(ends >= min(values) - reach) & (ends <= max(values) + reach)]
    scale = Scale(log=_wide(ends), ticks=None if len(ends) else {})
    panel = Panel(_titled(name, next(iter(by_row.values())).unit), scale, rows)
    least, most = (ends.min(), ends.max()) if len(ends) else (0.0, 1.0)
    room = 0.1 * ((most - least) or abs(most) or 1.0)
    least, most = (least / 1.6, most * 1.6) if scale.log else (least - room, most + room)
    for row, e in by_row.items():
        shade = BLUE if row in sure else MUTED
        if row in sure:
            panel.points(e.value, row, shade, size=4.4)
        if intervals:
            limits = [-np.inf if e.low is None else e.low, np.inf if e.high is None else e.high]
            bar = np.clip(limits, least, most)
            panel.line(bar, row, shade, dashed=row not in sure, width=1.3 if row in sure else 0.9)
            for end, cut, arrow in zip(bar, (limits[0] < least, limits[1] > most), "<>"):
                if cut:
                    panel.points(end, row, shade, marker=arrow, size=5)
    return panel


def _titled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _wide(values: Any) -> bool:
    """Say whether values span enough for a log scale."""
    return bool(len(values) and 0 < 20 * values.min() < values.max())


def _is_open(estimate: Estimate) -> bool:
    """Say whether an estimate is given at all, but lacks a limit."""
    ends = estimate.low, estimate.high
    return not estimate.fixed and None in ends and (estimate.value, *ends) != (None,) * 3
