"""The assay of cultures that are followed over time, or that grow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

from kinetics_core import Dataset, Model, Presentation
from kinetics_core.answers import Answer, Measurement, Quantity
from kinetics_core.arrays import Array
from kinetics_core.text.wording import listed, number

from ..assay import Cytotoxicity
from ..effectors import lysis
from ..effectors.assay import as_ratio
from ..plates.layouts import EFFECTOR_UNITS
from ..wells import wells_of
from . import reads
from .growth import growth_of
from .traces import areas, half_killing

if TYPE_CHECKING:
    from kinetics_core import Results

_GR_MAX = Quantity(
    "gr_max",
    "GR value at the highest concentration",
    "1 is growth like the controls', 0 is no growth, and below 0 cells are lost",
    ratio=False,
)


def _has_effectors(data: Dataset) -> bool:
    return data.meta.get("concentration_unit") in EFFECTOR_UNITS


def _in_percent(data: Dataset) -> bool:
    return (_has_effectors(data) or bool(data.meta.get("undosed"))) and not growth_of(
        reads.course_of(data)
    ).rising


@attrs.frozen
class LiveCell(Cytotoxicity):
    """Wells that are read again and again (Incucyte, xCELLigence), or that grow from a time 0.

    Models are fitted to the last read, and the best one again to each of some earlier reads.
    """

    def prepared(self, data: Dataset) -> Dataset:
        if "reads" in data.meta or np.isnan(data.observed).all():
            return super().prepared(data)
        course = data.take(~np.isnan(data.observed))
        last = super().prepared(reads.comparable(course, reads.last_reads(course)))
        return reads.holding(last, course)

    def for_models(self, data: Dataset, models: Sequence[Model]) -> Dataset:
        course = reads.course_of(data)
        if not any(model.unsuited(data) for model in models):
            return data
        timed = np.isin(course["time"], reads.reported_times(course))
        return reads.holding(super().prepared(reads.comparable(course, timed)), course)

    def unsupported(self, data: Dataset, model: Model) -> str | None:
        return (
            "there are no concentrations"
            if data.meta.get("undosed")
            else super().unsupported(data, model)
        )

    def quantities(self, data: Dataset) -> Sequence[Quantity]:
        growth, meta = growth_of(reads.course_of(data)), data.meta
        time, dosed = meta.get("time_unit", ""), not meta.get("undosed")
        curves, rates, timed = list(super().quantities(data)) * dosed, [], []
        if _has_effectors(data):
            curves = [as_ratio(q) for q in curves if q.name != "ec50" or growth.rising]
        elif growth.grown.any():
            # Half of a growing control's signal is reached without any death.
            curves = [attrs.evolve(q, label=q.label.replace("LC", "IC")) for q in curves]
        if growth.grown.any() and dosed and not _has_effectors(data):
            about = "the concentration that halves the rate of growth"
            rates = [Quantity("gr50", "GR50", about, meta.get("concentration_unit", "")), _GR_MAX]
        if growth.followed and not growth.rising:
            about = "when the signal falls to half of the untreated wells', with a loss of cells"
            timed.append(
                Quantity(
                    "kt50", "time to half killing", about, time, verbs=("shortens", "lengthens")
                )
            )
        if growth.followed:
            about = f"the area under each well's signal{', over its baseline' * growth.scaled}"
            unit = time if growth.scaled else f"signal × {time or 'time'}"
            timed.append(Quantity("auc", "area under the curve", about, unit, ratio=False))
        percent = [lysis.PERCENT] * _in_percent(data)
        first = [*timed[:1], *curves[:1]] if percent else [*curves[:1], *rates[:1], *timed[:1]]
        return list(dict.fromkeys([*first, *percent, *rates, *timed, *curves]))

    def measurements(self, data: Dataset) -> Sequence[Measurement]:
        course, names = reads.course_of(data), {q.name for q in self.quantities(data)}
        found = list(areas(course))
        if lysis.PERCENT.name in names:
            found += lysis.percent_measurements(data)
        values, top = growth_of(course).values, _top_doses(course)
        for time in np.unique(course["time"][top]).tolist() if _GR_MAX.name in names else ():
            if (rows := top & (course["time"] == time) & ~np.isnan(values)).any():
                wells = course["condition"][rows], course.unit[rows], values[rows]
                found.append(Measurement(_GR_MAX.name, *wells, time))
        return found

    def further_answers(self, results: Results) -> Sequence[Answer]:
        data, found = results.study.data, list(super().further_answers(results))
        course, names = reads.course_of(data), {q.name for q in self.quantities(data)}
        if lysis.PERCENT.name in names:
            found += lysis.percent_answers(data)
        if "kt50" in names:
            found += half_killing(course)
        if all(
            len(wells_of(fits[0].fit.data).times) == 1 for fits in results.by_condition.values()
        ):
            found += reads.earlier_answers(results, course, names)
        if "gr50" in names:
            found += reads.gr_answers(results.study, course)
        return found

    def caveats(self, data: Dataset) -> Sequence[str]:
        course = reads.course_of(data)
        growth = growth_of(course)
        if _has_effectors(data) or not (rows := _top_doses(course) & growth.grown).any():
            return super().caveats(data)
        own = {name: growth.values[r[rows[r]]] for name, r in course.columns.condition_rows.items()}
        slowed = [
            name for name, values in own.items() if len(values) and 0 <= np.nanmean(values) < 0.9
        ]
        text = (
            f"Untreated wells grew {number(np.median(growth.control_fold[rows]), 2)}-fold, "
            "so a lower signal need not mean death."
        )
        if slowed:
            text += (
                f" With {listed(slowed)}, growth is slowed, but there is no net loss of "
                "cells at any concentration."
            )
        return [text, *super().caveats(data)]

    def presentation(self) -> Presentation:
        from .presentation import LiveCellPresentation

        return LiveCellPresentation()


def _top_doses(course: Dataset) -> Array:
    """Mark the last reads of each condition's highest concentration."""
    top = reads.last_reads(course)
    for rows in map(course.rows_of, course.conditions):
        top[rows] &= course["concentration"][rows] == course["concentration"][rows].max()
    return top
