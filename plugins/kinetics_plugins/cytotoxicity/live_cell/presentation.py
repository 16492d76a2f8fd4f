"""How cultures over time are shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import Dataset, Results
from kinetics_core.output import as_columns, as_rows
from kinetics_core.report import Chart, Panel, Part, Scale, Section
from kinetics_core.report.charts.colours import INK, colour, ramp
from kinetics_core.text.wording import number

from ..effectors.presentation import KillingPresentation
from ..plates.report import plate_section
from .growth import growth_of, set_means
from .reads import course_of, last_reads
from .traces import Traces, traces_of

_MOST_DRAWN = 24


class LiveCellPresentation(KillingPresentation):
    def tables(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        course = course_of(results.study.data)
        growth, reads = growth_of(course), dict(course.assay.table(course))
        if growth.grown.any():
            reads |= {"over_baseline": growth.fold, "gr_value": growth.values}
        tables = {**super().tables(results), "reads": reads}
        if lethal := tables.get("lethal_concentrations"):
            rows = as_rows(lethal)
            fitted = {(row["condition"], row["time"]) for row in rows}
            rows += [
                {"condition": a.condition, "model": a.models[0], "name": a.quantity, "time": a.time}
                | {"value": a.value, "low": a.low, "high": a.high, "unit": a.unit, "note": a.note}
                for a in results.answers
                if a.quantity in lethal["name"] and (a.condition, a.time) not in fitted
            ]
            order = {name: i for i, name in enumerate(course.conditions)}
            rows.sort(key=lambda row: (order[row["condition"]], row["time"]))
            tables["lethal_concentrations"] = as_columns(rows)
        return tables

    def opening(self, results: Results) -> Sequence[Part]:  # type: ignore[override]
        courses = _courses(course_of(results.study.data))
        return [*courses, *(super().opening(results) if results.fits else ())]

    def sections(self, results: Results) -> Sequence[Section]:  # type: ignore[override]
        course = course_of(results.study.data)
        fitted = super().sections(results) if results.fits else [plate_section(results)]
        return [s for s in (_rates(course), *fitted) if s]


def _axis(course: Dataset, name: str) -> str:
    unit = course.meta.get(f"{name}_unit")
    return course.meta.get(f"{name}_label") or name.capitalize() + f" ({unit})" * bool(unit)


def _courses(course: Dataset) -> list[Chart]:
    if not (found := traces_of(course)[:_MOST_DRAWN]):
        return []
    doses = sorted({dose for traces in found for dose in traces.doses})
    shades = dict(zip(doses, ramp(len(doses)))) | {0.0: INK}
    caption = (
        "Single wells (thin) and the mean of each treatment (thick), with untreated wells in black."
    )
    chart = Chart(
        "time-courses",
        caption,
        lambda: [_course_panel(course, traces, shades) for traces in found],
        columns=2 if len(found) < 5 else 3,
        height=2.2 if len(found) < 5 else 1.5,
    )
    return [chart]


def _course_panel(course: Dataset, traces: Traces, shades: Mapping[float, str]) -> Panel:
    scaled, unit = growth_of(course).scaled, course.meta.get("concentration_unit", "")
    y = Scale("Signal / baseline" if scaled else "Signal")
    panel = Panel(traces.condition, Scale(_axis(course, "time")), y, y_rules=[1.0] * scaled)
    for dose in np.unique(traces.dose).tolist():
        wells = traces.signal[traces.dose == dose]
        gaps = np.column_stack([wells, np.full(len(wells), np.nan)])
        panel.line(
            np.tile(np.append(traces.times, np.nan), len(wells)),
            gaps.ravel(),
            shades[dose],
            width=0.3,
        )
        name = "treated" if course.meta.get("undosed") else f"{number(dose)} {unit}".strip()
        label = (name if len(shades) <= 13 else "") if dose else "untreated"
        panel.line(traces.times, traces.mean(dose), shades[dose], label)
    return panel


def _rates(course: Dataset) -> Section | None:
    values = growth_of(course).values
    shown = last_reads(course) & (course["concentration"] > 0) & ~np.isnan(values)
    if not shown.any() or course.meta.get("undosed") or "concentration_label" in course.meta:
        return None
    caption = (
        "GR values at the last read: wells (dots) and their means (line). At 1 cells grow like the "
        "controls, at 0.5 half as fast, at 0 not at all; below 0 they are lost."
    )
    names = [name for name in course.conditions if shown[course.rows_of(name)].any()][:_MOST_DRAWN]

    def panel(name: str) -> Panel:
        rows = shown & (course["condition"] == name)
        dose, own = course["concentration"][rows], values[rows]
        drawn = Panel(
            name,
            Scale(_axis(course, "concentration"), log=True),
            Scale("GR value"),
            y_rules=[0, 0.5],
        )
        doses, first, sets = np.unique(dose, return_index=True, return_inverse=True)
        drawn.line(doses, set_means(own, sets, ~np.isnan(own))[first], colour(0))
        place = ("condition", "concentration", "replicate")
        drawn.points(dose, own, colour(0), size=2.4, where={n: course[n][rows] for n in place})
        return drawn

    columns = min(max(len(names), 2), 4)
    return Section(
        "Growth rates",
        [Chart("gr-values", caption, lambda: list(map(panel, names)), columns, 1.5, share_y=True)],
    )
