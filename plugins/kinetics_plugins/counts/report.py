"""The report's view of generation counts, with less detail per condition as they multiply."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from kinetics_core import Dataset, Entry, Estimate, Fit, Results
from kinetics_core.generations import clocks_of
from kinetics_core.generations.summaries import POOLED_LIMIT
from kinetics_core.inference.claims import NO_DIVISION, doubt, meaningless, shown_fit, withheld
from kinetics_core.report import Chart, Panel, Section, Text
from kinetics_core.report.curves import stacked
from kinetics_core.text.wording import listed

from .findings import formula_table, harvest_table, peak_table
from .indices import has_generations
from .plots import COURSES, CountPlots
from .profiles import profiles_section
from .sampling import is_sparse
from .tables import WellCounts

#: Up to these numbers of conditions, each gets every plot, the main ones, and any of its own.
_FULL, _MAIN, _ANY = 4, 16, 100
#: Conditions beyond this many are left to the tables.
_OVERVIEW = 300
_BOUNDS = (
    f"Hollow points are only bounds: over {POOLED_LIMIT:.0%} of that well's cells are in the "
    "pooled last generation, or it lacks a count."
)


def curves(results: Results) -> Mapping[str, Any]:
    """Return every fit's expected cells over time, in each generation and in total."""
    return stacked(
        {"condition": e.condition, "model": e.model} | part
        for e in results
        for part in CountPlots(e.whole, e.condition, bands=results.study.intervals).columns()
    )


def panels(fit: Fit, entry: Entry | None = None) -> Mapping[str, Callable[[], Panel]]:
    """Return the ways to plot a fit on one panel."""
    view = CountPlots(fit, hidden=meaningless(fit.doubts()))
    kinds: dict[str, Callable[[], Panel]] = {
        "generations": view.overlay,
        "generations-log": partial(view.overlay, True),
        "total": partial(view.course, "total_cells", ""),
        "cohort": partial(view.course, "cohort_number", ""),
        "mean-division": partial(view.course, "division_index", ""),
        "residuals": view.residuals,
    }
    if view.well_total:
        del kinds["total"], kinds["cohort"]
    if "dead" in view.wells:
        kinds["dead"] = partial(view.overlay, status="dead")
    if view.clocks:
        kinds["lifetimes"] = partial(_determined_lifetimes, fit, entry)
    return kinds


def _determined_lifetimes(fit: Fit, entry: Entry | None) -> Panel:
    parameters, doubts = (
        (entry.parameters, entry.doubts) if entry else fit.uncertainty.report()[::2]
    )
    view = CountPlots(fit, hidden={name for d in doubts for name in d.withheld})
    view.loose = _open_ended(parameters)
    return view.lifetimes()


def _open_ended(parameters: Mapping[str, Estimate]) -> set[str]:
    return {name for name, p in parameters.items() if not (p.determined or p.fixed)}


def sections(results: Results) -> Sequence[Section]:
    """Show the data with their fits, and what needs no model: first, if harvests are few."""
    profiles, summaries = profiles_section(results), _summaries(results.study.data)
    if not results.fits:
        return [profiles, summaries]
    first, *rest = _fitted(results)
    if is_sparse(results.study.data):
        both = [*profiles.parts, Section("The fits", first.parts)]
        return [Section(first.title, both), *rest, summaries]
    return [first, *rest, profiles, summaries]


def _fitted(results: Results) -> list[Section]:
    groups = results.by_condition
    shown = [_Condition(results, rivals) for rivals in islice(groups.values(), _OVERVIEW)]
    if len(shown) == 1:
        (one,) = shown
        return [
            Section("Data and fit", one.fit_parts()),
            Section("Fitted lifetimes", one.lifetimes()),
            Section("Residuals", [one.residuals(), one.rivals()]),
        ]
    each: list[Any] = [
        Section(f"{c.name} · {c.entry.model}", c.parts(len(shown)), True, c.name)
        for c in shown[:_ANY]
    ]
    if len(shown) > _ANY:
        each.append(Text(f"Only the first {_ANY} are drawn; choose others with --condition."))
    parts = _overview(shown)
    if len(groups) > _OVERVIEW:
        parts.insert(0, Text(f"These are the first {_OVERVIEW} of {len(groups):,} conditions."))
    detail = Section("Each condition in detail", each, len(shown) > _MAIN)
    if len(shown) > _ANY // 2:
        parts = [Section("Every condition at a glance", parts, folded=True)]
    return [Section("Data and fit", [*parts, detail])]


def _summaries(data: Dataset) -> Section:
    names = data.conditions[:_OVERVIEW] if has_generations(data) else ()
    wells = {name: own for name in names if len((own := WellCounts(data.select(name))).time)}
    parts: list[Any] = [harvest_table(own) for own in wells.values()]
    if len(wells) > 1:
        harvests = [Section(name, [table], True) for name, table in zip(wells, parts)]
        parts = [
            Section("At each condition's peak", [peak_table(wells)], len(wells) > _MAIN),
            Section("At every harvest", harvests, True),
        ]
    return Section("Summaries without a model", parts and [*parts, formula_table()], folded=True)


def _overview(shown: Sequence[_Condition]) -> list[Any]:
    def grid(name: str, caption: str, make: Callable[[_Condition], Panel], same: bool) -> Chart:
        columns = len(shown) if len(shown) <= 4 else 4 if len(shown) <= _MAIN else 6
        height = 1.9 if len(shown) <= 3 else 1.15 if len(shown) <= _MAIN else 0.72
        return Chart(name, caption, lambda: [make(c) for c in shown], columns, height, same)

    def course(name: str, caption: str) -> Chart:
        text = f"{COURSES[name]} in each condition, on one scale, with its own best fit. {caption}"
        return grid(name.replace("_", "-"), text, lambda c: c.view.course(name, c.name), True)

    caption = (
        "Mean live cells in each generation (points) and each condition's own best fit (lines)."
    )
    overlay = grid(
        "generations", caption, lambda c: c.view.overlay(title=c.name), len(shown) <= _FULL
    )
    first, *others = max((c.view.courses for c in shown), key=len)
    lead = course(first, shown[0].shading if first == "total_cells" else _BOUNDS)
    title = listed(COURSES[name] for name in others).capitalize()
    more = Section(title, [course(name, _BOUNDS) for name in others], True)
    return [overlay, lead, more] if len(shown) <= _MAIN and others else [lead, more]


class _Condition:
    """The charts of the fit that is shown for one condition."""

    def __init__(self, results: Results, rivals: Sequence[Entry]) -> None:
        self.entry = entry = shown_fit(rivals)
        self.entries, self.name, self.intervals = rivals, entry.condition, results.study.intervals
        self.hidden = withheld(entry, results)
        steps = 60 if len(results.by_condition) <= _FULL else 40
        self.view = CountPlots(entry.whole, self.name, self.hidden, self.intervals, steps)
        self.view.loose = _open_ended(entry.parameters if self.intervals else {})
        self.shading = "Shading is the 95% band of the fitted mean. " * self.intervals

    def parts(self, conditions: int) -> list[Any]:
        """Return as much as suits a report on this many conditions."""
        idle = doubt(self.entries, NO_DIVISION)
        parts: list[Any] = [Text(idle.text, "warning")] if idle else []
        if conditions <= _FULL:
            return [*parts, *self.fit_parts(), *self.lifetimes(), self.residuals()]
        view = self.view

        def checks() -> list[Panel]:
            lifetimes = [view.lifetimes()] if view.clocks else []
            return [view.overlay(True, "Log scale"), view.residuals(), *lifetimes]

        caption = "Mean counts on a log scale, residuals, and any fitted lifetimes."
        parts.append(self._grid("harvests", False))
        if conditions <= _MAIN:
            parts.append(self._grid("generations", False))
        return [*parts, self._chart("checks", caption, checks, 3, 1.5)]

    def fit_parts(self) -> list[Any]:
        def courses() -> list[Panel]:
            return [self.view.course(name) for name in self.view.courses]

        if not self.view.last:
            return [self._chart("totals", self.shading, courses, 3, 1.7)]
        cohort = (
            "The cohort number counts the founders behind the live cells; only death lowers it. "
        )
        caption = (cohort + self.shading) * (not self.view.well_total) + _BOUNDS
        logs = [self._grid("generations", True), self._grid("harvests", True)]
        return [
            self._chart("totals", caption, courses, 3, 1.7),
            self._grid("generations", False),
            self._grid("harvests", False),
            Section("The same on a log scale", logs, True),
        ]

    def _grid(self, by: str, log: bool) -> Chart:
        view = self.view
        panels, count = (view.by_harvest, len(view.harvests))
        caption = "Cells by generation at each harvest. "
        if by == "generations":
            panels, count = view.by_generation, view.last + 1
            caption = "Cells over time in each generation; the last pools all later ones. "
        caption += self.shading + ("Zeros lie on the lower edge." if log else "Scales differ.")
        rows = -(-count // 5)
        columns = max(-(-count // rows), 4)
        name = f"by-{by.removesuffix('s')}" + "-log" * log
        return self._chart(name, caption, partial(panels, log), columns, 1.05, log)

    def lifetimes(self) -> list[Any]:
        view = self.view
        if not view.clocks:
            return []
        caption = (
            "Each timer as it would run if no other cut it short. Beyond the last harvest, a curve "
            "rests on its assumed shape alone. A dashed curve is one of many that fit as well."
        )
        if len(view.clocks) < len(clocks_of(view.fit.model)):
            caption += " Timers that these data cannot support are left out."
        return [
            self._chart(
                "lifetimes", caption, lambda: [view.lifetimes(), view.lifetimes(True)], 2, 1.7
            )
        ]

    def residuals(self) -> Chart:
        def panels() -> list[Panel]:
            return [self.view.residuals(x) for x in ("time", "generation", "expected")]

        caption = (
            "Residuals on the noise model's scale, divided by their root mean square. A good fit "
            "scatters evenly about zero; a generation that stays on one side is a systematic miss."
        )
        return self._chart("residuals", caption, panels, 3, 1.6, True)

    def rivals(self) -> Section:
        def panels() -> list[Panel]:
            views = [(e, CountPlots(e.whole, self.name, steps=28)) for e in self.entries]
            return [
                view.overlay(title=f"{e.rank}. {e.model}" if e.rank else e.model)
                for e, view in views
            ]

        caption = f"{self.name}: every model's fit (lines) to the mean live counts (points)."
        chart = Chart(f"models-{self.name}", caption, panels, 4, 1.25, True)
        return Section("How each model fits", [chart] * (len(self.entries) > 1), True)

    def _chart(self, name: str, caption: str, *layout: Any) -> Chart:
        return Chart(f"{name}-{self.name}", f"{self.name}, {self.entry.model}. {caption}", *layout)
