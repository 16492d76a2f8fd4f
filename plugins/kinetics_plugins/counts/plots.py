"""Plots of one fit to one condition's generation counts."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from kinetics_core import Dataset, Fit, Process
from kinetics_core.arrays import Array, WithJacobian, label_rows
from kinetics_core.generations import clocks_of, mean_times
from kinetics_core.generations.summaries import summarise
from kinetics_core.report import Panel, Scale
from kinetics_core.report.charts.colours import BLUE, INK, MUTED, RED, colour, ramp
from kinetics_core.text.wording import number

from .noises.proportions import fitted_as_shares
from .tables import WellCounts

if TYPE_CHECKING:
    from kinetics_core.generations import Clock

COURSES = {
    "total_cells": "Total cells",
    "cohort_number": "Cohort number",
    "division_index": "Mean division number",
    "percent_divided": "Percent divided",
}
_LINE = {"live": BLUE, "dead": RED}
_DOT = {"live": INK, "dead": RED}
#: Log scales reach this far below the largest count.
_DEPTH = 1e-5
_MOST_HARVESTS = 30
_PLACE = ("condition", "time", "replicate", "status", "generation")


def generation_scale(last: int) -> Scale:
    """Return an axis of generations, the last of which pools all later ones."""
    stride = 1 if last < 8 else -(-last // 4)
    ticks: dict[float, str] = {g: str(g) for g in range(0, last - stride // 2, stride)}
    return Scale("Generation", low=-0.5, high=last + 0.5, ticks=ticks | {last: f"{last}+"})


def _common_total(data: Dataset) -> float:
    """Return the fixed number of events in each well, if there is one, and otherwise 100."""
    totals = np.bincount(label_rows(data.unit)[1], data.observed)
    typical = float(np.median(totals))
    return typical if typical > 200 and np.ptp(totals) < 0.02 * typical else 100.0


class CountPlots:
    """A fit's curves, computed once, and the panels made from them.

    `fit` may be a joint fit, of which `condition` is shown. Clocks with a parameter in `hidden`
    are not drawn. Curves have about `steps` points, and with `bands` 95% limits too.
    """

    def __init__(
        self,
        fit: Fit,
        condition: str | None = None,
        hidden: Collection[str] = (),
        bands: bool = True,
        steps: int = 120,
    ) -> None:
        self.whole, self.condition = fit, condition or fit.data.conditions[0]
        self.fit, self.hidden, self.bands = fit.part(self.condition), set(hidden), bands
        #: Parameters with an open interval, whose clocks are drawn dashed.
        self.loose: set[str] = set()
        data = self.fit.data
        shares = fitted_as_shares(self.fit)
        #: What each well sums to, if none has a known total.
        self.well_total = _common_total(data) if shares.all() else None
        if shares.any():
            data = data.observing(np.where(shares, self._rescaled(), data.observed))
        self._observed = data.observed
        self.wells = {
            s: WellCounts(data, s, shares) for s in ("live", "dead") if (data["status"] == s).any()
        }
        self.last = int(data["generation"].max())
        self.times = np.union1d(np.linspace(0, data["time"].max(), steps), data["time"])

    def _rescaled(self) -> Array:
        """Put proportions on one scale: that of the wells, or else the fitted number of cells."""
        data = self.fit.data
        well = label_rows(data.unit)[1]
        total = self.well_total or np.bincount(well, self.fit.unscaled)[well]
        return data.observed * total / np.maximum(np.bincount(well, data.observed)[well], 1e-300)

    def _on_scale(self, expected: WithJacobian) -> WithJacobian:
        """Turn cells at `_design` into shares of a well, if that is all that the wells give."""
        if self.well_total is None:
            return expected
        cells = expected.reshape(*expected.shape[:2], len(self.wells), len(self.times), -1)
        sums = cells[..., :-1].sum(axis=(2, 4), keepdims=True)
        total = sums[:, :1] + 1e-200
        shares = cells / total
        shares[:, 1:] -= shares[:, :1] * sums[:, 1:] / total
        return self.well_total * shares.reshape(expected.shape)

    @property
    def courses(self) -> list[str]:
        """Those of `COURSES` that these wells give."""
        if self.well_total:
            return ["percent_divided", "division_index"]
        return [n for n in COURSES if n != "percent_divided"] if self.last else ["total_cells"]

    @cached_property
    def _design(self) -> dict[str, Array]:
        """Each generation and then, as generation 0 pooling all later ones, the total."""
        axes = (list(self.wells), self.times, np.arange(self.last + 2))
        status, time, slot = (a.ravel() for a in np.meshgrid(*axes, indexing="ij"))
        generation = slot % (self.last + 1)
        return {
            "time": time,
            "generation": generation,
            "pooled": slot >= self.last,
            "status": status,
        }

    def _by_status(self, values: Array) -> dict[str, Array]:
        return dict(zip(self.wells, values.reshape(len(self.wells), len(self.times), -1)))

    @cached_property
    def curves(self) -> dict[str, Array]:
        """Expected counts by status, shaped (time, generation), with the total in a last column."""
        cells = np.asarray(self.fit.predict(self._design), dtype=float)
        return self._by_status(self._on_scale(cells[None, None])[0, 0])

    @cached_property
    def limits(self) -> list[dict[str, Array]]:
        """The lower and upper limits of `curves`, or nothing."""
        if not self.bands or not self.whole.problem.size:
            return []
        edges = self.whole.uncertainty.band(self._design, self.condition, self._on_scale)
        return [self._by_status(np.clip(edge, 0, self.well_total)) for edge in edges]

    def generation_name(self, generation: int) -> str:
        return f"{generation}+" if generation == self.last else str(generation)

    def _cells(self, log: bool, label: str = "Cells") -> Scale:
        if total := self.well_total:
            label += " (% of well)" if total == 100 else f" (of {number(total)})"
        if not log:
            return Scale(label, low=0)
        counts = self._observed[self._observed > 0]
        if not len(counts):
            return Scale(label, True, 0.1, 10)
        return Scale(label, True, max(counts.min() / 2, counts.max() * _DEPTH), 2.5 * counts.max())

    def _show(self, panel: Panel, status: str, x: Array, index: tuple[int | slice, ...]) -> None:
        if self.limits:
            low, high = (edge[status][index] for edge in self.limits)
            panel.band(x, low, high, _LINE[status])
        name = f"Fit, {status}" if len(self.wells) > 1 else "Fit"
        panel.line(x, self.curves[status][index], _LINE[status], name)

    def _dots(self, panel: Panel, status: str, x: Array, y: Array, where: dict[str, Any]) -> None:
        name = f"Wells, {status}" if len(self.wells) > 1 else "Wells"
        panel.points(x, y, _DOT[status], name, size=3.2, where=where)

    def _where(self, status: str, wells: Any = slice(None), **more: Any) -> dict[str, Any]:
        own = self.wells[status]
        place = {"time": own.time[wells], "replicate": own.replicate[wells]}
        return {"condition": self.condition, **place, "status": status, **more}

    def _pools_all(self, status: str) -> bool:
        """An outside model may pool only the last generation, and so have no band for totals."""
        curves = self.curves[status]
        summed = curves[:, :-1].sum(axis=1)
        return bool(np.allclose(summed, curves[:, -1], 1e-3, 1e-6 * summed.max()))

    def columns(self) -> Iterator[dict[str, Any]]:
        """Yield each generation's curve, and then the total's, as parts of a table."""
        names = np.array([*map(self.generation_name, range(self.last + 1)), "total"])[:, None]
        for status, curves in self.curves.items():
            edges = [edge[status] for edge in self.limits] or [curves * np.nan] * 2
            value, low, high = (values.T.copy() for values in (curves, *edges))
            if not self._pools_all(status):
                value[-1], low[-1], high[-1] = value[:-1].sum(axis=0), np.nan, np.nan
            place = {"status": status, "generation": names, "time": self.times}
            yield place | {"value": value, "low": low, "high": high}

    def by_generation(self, log: bool = False) -> list[Panel]:
        """Counts against time, a panel for each generation."""
        panels = []
        for g in range(self.last + 1):
            title = f"Generation {self.generation_name(g)}"
            panels.append(Panel(title, Scale("Time (h)"), self._cells(log)))
            for status, wells in self.wells.items():
                self._show(panels[-1], status, self.times, np.s_[:, g])
                where = self._where(status, generation=g)
                self._dots(panels[-1], status, wells.time, wells.counts[:, g], where)
        return panels

    @cached_property
    def harvests(self) -> Array:
        """The harvests that get a panel: all, or an even selection from very many."""
        times = np.unique(self.fit.data["time"])
        return times[np.linspace(0, len(times) - 1, min(len(times), _MOST_HARVESTS)).astype(int)]

    def by_harvest(self, log: bool = False) -> list[Panel]:
        """Counts against generation, a panel for each harvest."""
        panels, generation = [], np.arange(self.last + 1)
        for time in self.harvests:
            panels.append(
                Panel(f"{number(time, 4)} h", generation_scale(self.last), self._cells(log))
            )
            for status, wells in self.wells.items():
                self._show(
                    panels[-1], status, generation, np.s_[self.times.searchsorted(time), :-1]
                )
                rows = np.flatnonzero(wells.time == time)
                well, g = rows.repeat(len(generation)), np.tile(generation, len(rows))
                where = self._where(status, well, generation=g)
                self._dots(panels[-1], status, g, wells.counts[well, g], where)
        return panels

    def overlay(self, log: bool = False, title: str = "", status: str = "live") -> Panel:
        """Every generation's mean counts and curve on one panel."""
        panel = Panel(title, Scale("Time (h)"), self._cells(log, f"{status.title()} cells"))
        wells = self.wells[status]
        for g, shade in enumerate(ramp(self.last + 1)):
            name = f"Gen. {self.generation_name(g)}"
            panel.line(self.times, self.curves[status][:, g], shade, name, width=1.2)
            where: dict[str, Any] = {"condition": self.condition, "time": wells.harvests}
            where |= {"status": status, "generation": g}
            means = wells.means(wells.counts[:, g])
            panel.points(wells.harvests, means, shade, size=3.2, where=where)
        return panel

    def course(self, name: str, title: str | None = None) -> Panel:
        """One of `COURSES` against time, from the wells and from the fit."""
        panel = Panel(COURSES[name] if title is None else title, Scale("Time (h)"), Scale(low=0))
        panel.y.label = "" if title is None else COURSES[name]
        for status, wells in self.wells.items():
            found, curves = wells.summaries, self.curves[status]
            fitted = summarise(curves[:, :-1])[name]
            if name == "total_cells" and self._pools_all(status):
                self._show(panel, status, self.times, np.s_[:, -1])
            elif name == "total_cells" or status == "live":
                panel.line(self.times, fitted, _LINE[status])
            else:
                continue
            known = np.isfinite(found[name])
            bound = known & (~wells.complete | (found["bound_only"] & (name != "total_cells")))
            sure = known & ~bound
            self._dots(
                panel, status, wells.time[sure], found[name][sure], self._where(status, sure)
            )
            if bound.any():
                x, y, where = wells.time[bound], found[name][bound], self._where(status, bound)
                panel.points(x, y, MUTED, "Only a bound", "D", hollow=True, size=3.2, where=where)
        return panel

    @cached_property
    def clocks(self) -> list[Clock]:
        """The model's clocks that may be presented."""
        clocks = clocks_of(self.fit.model)
        return [clock for clock in clocks if not self.hidden.intersection(clock.names)]

    def lifetimes(self, cumulative: bool = False) -> Panel:
        """The fitted distributions of waiting times, each density scaled to its own peak."""
        y = Scale("Share elapsed" if cumulative else "Density, scaled to peak", low=0, high=1.04)
        panel = Panel("Cumulative" if cumulative else "Lifetimes", Scale("Time (h)", low=0), y)
        end, values = 1.25 * max(self.times[-1], 1.0), self.fit.values
        places = dict(_CLOCK_COLOURS)
        for clock in self.clocks:
            # Quantiles resolve a sharp peak that an even grid would step over.
            inner = clock.quantile(
                np.append([1e-4, 1 - 1e-4], np.linspace(0.004, 0.996, 41)), values
            )
            time = np.union1d(
                np.linspace(end / 400, end, 70), inner[(inner > end / 400) & (inner < end)]
            )
            curve = clock.cdf(time, values) if cumulative else clock.pdf(time, values)
            if not cumulative:
                peak = clock.pdf(inner[inner > end / 400], values).max(initial=curve.max())
                curve = curve / (peak or 1.0)
            shade = colour(places.pop(clock.about, len(panel.marks) + 6))
            loose = bool(self.loose.intersection(clock.names))
            name = clock.name.replace("_", " ").capitalize() + " (uncertain)" * loose
            panel.line(time, curve, shade, name, dashed=loose)
        cycle = mean_times(self.fit.model, self.fit.data).get(Process.LATER_DIVISION)
        clocked = any(clock.about is Process.LATER_DIVISION for clock in clocks_of(self.fit.model))
        if cycle in values and cycle not in self.hidden and not clocked:
            panel.line(values[cycle], [0, 1], MUTED, "Cycle (one fixed time)", cycle in self.loose)
        return panel

    def residuals(self, against: str = "time") -> Panel:
        """Data minus fit on the noise model's scale, against time, generation or expected count."""
        data, residuals = self.fit.data, -self.fit.residuals
        residuals = residuals / (np.sqrt(np.mean(residuals**2)) or 1.0)
        scales = {
            "time": Scale("Time (h)"),
            "generation": generation_scale(self.last),
            "expected": self._cells(True, "Expected cells"),
        }
        panel = Panel("", scales[against], Scale("Data − fit (SDs)"), y_rules=[0.0])
        x = self.fit.expected if against == "expected" else data[against]
        for g, shade in enumerate(ramp(self.last + 1)):
            rows = data["generation"] == g
            name = f"Gen. {self.generation_name(g)}"
            where = {column: data[column][rows] for column in _PLACE}
            panel.points(x[rows], residuals[rows], shade, name, size=3, where=where)
        return panel


# A clock keeps its colour from one model to the next.
_CLOCK_COLOURS: dict[Process | None, int] = {
    Process.FIRST_DIVISION: 0,
    Process.DEATH: 1,
    Process.RESPONDER_DEATH: 1,
    Process.DIVIDED_DEATH: 1,
    Process.DESTINY: 2,
    Process.UNDIVIDED_DEATH: 3,
    Process.ACTIVATION: 4,
    Process.LATER_DIVISION: 5,
}
