"""Generation profiles and survival, group by group, which need no model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from kinetics_core import Results
from kinetics_core.arrays import Array
from kinetics_core.report import (
    Chart,
    Groups,
    Panel,
    Part,
    Scale,
    Section,
    add_means,
    side_by_side,
)
from kinetics_core.text.wording import listed, number

from .indices import COHORT, TOTAL, WellTable, has_generations
from .plots import generation_scale

#: More panels of profiles, or of survival, than this are not drawn.
_PANELS = 36
_WITH_POINTS = 4


class Profiles:
    """The share of each well's live cells in each generation."""

    def __init__(self, results: Results) -> None:
        self.data, self.groups = results.study.data, Groups(results)

    @cached_property
    def wells(self) -> WellTable:
        return WellTable(self.data)

    @cached_property
    def harvests(self) -> Array:
        """The time at which each well is shown."""
        return np.array(list(map(self.groups.harvest, self.wells.times.tolist())))

    @cached_property
    def times(self) -> list[float]:
        """The harvests after time 0, unless there are none."""
        times = np.unique(self.harvests).tolist()
        return [time for time in times if time] or times

    def at(self, time: float) -> dict[int, Mapping[Any, Any]]:
        """Return each generation's percentages at one harvest, by group."""
        wells = self.wells
        own = (self.harvests == time) & wells.whole & (np.nansum(wells.counts, axis=1) > 0)
        counts, conditions = wells.counts[own], wells.conditions[own].tolist()
        shares = 100 * counts / np.nansum(counts, axis=1, keepdims=True)
        return {
            generation: self.groups.dots(conditions, column, wells.replicates[own])
            for generation, column in enumerate(shares.T)
        }

    def charts(self) -> list[Part]:
        """Overlay the groups' profiles, in a panel for each harvest."""
        overlays = self.groups.overlays
        if not has_generations(self.data) or not self.times or len(overlays) > _PANELS // 3:
            return []
        times = self.times[:: -(-len(self.times) * len(overlays) // _PANELS)]
        at = cache(self.at)

        def panels(figure: Mapping[str, Any]) -> list[Panel]:
            return [
                self._panel([title * (len(figure) > 1), self._when(time)], overlay, at(time))
                for title, overlay in figure.items()
                for time in times
            ]

        caption = (
            "Live cells in each generation; the last pools all later ones. Means ± SEM, with the "
            f"{self.groups.unit} as the unit; any pale point is one of those.{self.groups.merging}"
        )
        layout = len(times) if 1 < len(times) <= 6 else 4, 1.4, True, 2.4
        return [
            Chart("generation-profiles", caption, partial(panels, figure), *layout)
            for figure in self.groups.figures
        ]

    def _when(self, time: float) -> str:
        return f"{number(time, 4)} h" * self.data.meta.get("timed", True)

    def _panel(self, place: list[str], overlay: Sequence[Any], shares: Mapping[int, Any]) -> Panel:
        title = ", ".join(filter(None, place))
        panel = Panel(title, generation_scale(len(shares) - 1), Scale("Live cells (%)", low=0))
        for series in overlay:
            dots = {g: found[series.cell] for g, found in shares.items() if series.cell in found}
            add_means(panel, series, dots, len(overlay) <= _WITH_POINTS, "generation")
        return panel

    def sheet(self) -> tuple[str, Sequence[Sequence[Any]]]:
        rows = {(t, g): found for t in self.times for g, found in self.at(t).items()}
        width, grid = side_by_side(self.groups, ["Time (h)", "Generation"], rows)
        return f"one harvest's rows, of % of live cells, as a Grouped table of {width}.", grid

    @cached_property
    def surviving(self) -> dict[float, Mapping[Any, Any]]:
        """Each harvest's cohort numbers, or else totals, as percentages of the first harvest's."""
        wells, name = self.wells, COHORT if has_generations(self.data) else TOTAL
        values, condition = wells.values(name), wells.condition_numbers
        known, size = np.isfinite(values), condition.max(initial=0) + 1
        first = np.full(size, np.inf)
        np.minimum.at(first, condition[known], wells.times[known])
        early = known & (wells.times == first[condition])
        with np.errstate(invalid="ignore", divide="ignore"):
            start = np.bincount(condition[early], values[early], size)
            shares: Array = (
                100 * values / (start / np.bincount(condition[early], None, size))[condition]
            )
        return {
            time: self.groups.dots(
                wells.conditions[own].tolist(), shares[own], wells.replicates[own]
            )
            for time in np.unique(self.harvests[known]).tolist()
            for own in [self.harvests == time]
        }

    def survival(self) -> list[Part]:
        """Overlay the groups' survival from their first harvest."""
        overlays = self.groups.overlays
        if len(overlays) > _PANELS // 3 or len(self.surviving) < 2:
            return []
        what = "Cohort number" if has_generations(self.data) else "Live cells"

        def panels(figure: Mapping[str, Any]) -> list[Panel]:
            made = []
            for title, overlay in figure.items():
                y = Scale(f"{what} (% of start)", low=0)
                made.append(
                    panel := Panel(title * (len(figure) > 1), Scale("Time (h)"), y, y_rules=[50.0])
                )
                for s in overlay:
                    dots = {t: d[s.cell] for t, d in self.surviving.items() if s.cell in d}
                    add_means(panel, s, dots, len(overlay) <= _WITH_POINTS, "time")
            return made

        caption = (
            f"Survival: {what.lower()} as a percentage of the condition's first harvest. Means ± "
            f"SEM, with the {self.groups.unit} as the unit.{self.groups.merging}"
        )
        return [
            Chart("survival", caption, partial(panels, figure), 3, 1.7, True, aspect=2.0)
            for figure in self.groups.figures
        ]


def profiles_section(results: Results) -> Section:
    profiles = Profiles(results)
    parts = {"generation profiles": profiles.charts(), "survival": profiles.survival()}
    title = listed(name for name, charts in parts.items() if charts).capitalize()
    return Section(title, [chart for own in parts.values() for chart in own], name="profiles")


def sheets(results: Results) -> dict[str, tuple[str, Sequence[Sequence[Any]]]]:
    """Give the profiles a sheet of the workbook, if they are few enough to plot."""
    profiles = Profiles(results)
    return {"Generation profiles": profiles.sheet()} if profiles.charts() else {}
