"""Conditions gathered into groups by their factors, with the wells or donors behind each mean."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Array, label_rows
from ..factors import condition_name
from ..inference.contrasts import critical_t
from ..treatments.planning.comparisons import Design
from .charts.colours import INK, PALETTE, colour, ramp
from .digest import Digest, QuantityAt, grouped_by

if TYPE_CHECKING:
    from ..results import Results

#: A group's level of each factor.
Cell = tuple[str, ...]


class Dots(NamedTuple):
    """A group's wells or donors. `sides` is 1 or −1 where a value is a lower or upper limit."""

    values: Array
    names: Sequence[str]
    conditions: Sequence[str]
    sides: Array

    @property
    def exact(self) -> Array:
        return self.values[self.sides == 0]

    @property
    def mean(self) -> float:
        return float(self.exact.mean()) if len(self.exact) else np.nan

    @property
    def standard_error(self) -> float:
        size = len(self.exact)
        return float(self.exact.std(ddof=1)) / size**0.5 if size > 1 else np.nan

    def interval(self, geometric: bool) -> tuple[float, float, float]:
        """Return the mean and its 95% limits; NaN if any value is only a limit."""
        if self.sides.any():
            return np.nan, np.nan, np.nan
        if geometric and (self.values > 0).all():
            logs = self._replace(values=np.log(self.values)).interval(False)
            return tuple(np.exp(logs).tolist())
        half = critical_t(max(len(self.values) - 1, 1)) * self.standard_error
        return self.mean, self.mean - half, self.mean + half


class Series(NamedTuple):
    """A group as one of several that are drawn together."""

    cell: Cell
    label: str
    colour: str


class Groups:
    """The groups that a study's factors make. A group with several donors has them as its units."""

    def __init__(self, results: Results) -> None:
        study = results.study
        self._design = design = Design(study.data, study.control, study.conditions)
        self._data, self.members = study.data, design.cells
        self.by_donor = any(len(members) > 1 for members in self.members.values())
        self._changes = results.changes
        self._compared = results.changes[0].factor if results.changes else None
        self._homes = {
            condition: (cell, donor)
            for cell, members in self.members.items()
            for donor, conditions in members.items()
            for condition in conditions
        }

    @property
    def unit(self) -> str:
        """What one point of a plot is."""
        if not self.by_donor:
            return "well"
        return self._design.donor.heading.lower() if self._design.donor else "condition"

    def name(self, cell: Cell) -> str:
        conditions = [name for own in self.members[cell].values() for name in own]
        if len(conditions) == 1 or any(cell):
            return conditions[0] if len(conditions) == 1 else condition_name(cell)
        # No factor applies, as to unstimulated wells, so only their names say what they share.
        first, *others = (name.split(", ") for name in conditions)
        return condition_name(p for p in first if all(p in parts for parts in others)) or "All"

    def dots(
        self, conditions: Sequence[str], values: Any, names: Any = None, sides: Any = None
    ) -> dict[Cell, Dots]:
        """Sort values into groups. Where donors are the units, each donor's are averaged."""
        values = np.asarray(values, dtype=float)
        sides = np.zeros(len(values)) if sides is None else np.asarray(sides)
        units: dict[Cell, dict[Any, list[int]]] = defaultdict(lambda: defaultdict(list))
        for i in np.flatnonzero(np.isfinite(values)).tolist():
            cell, donor = self._homes[conditions[i]]
            units[cell][donor if self.by_donor else i].append(i)
        found = {}
        for cell, own in units.items():
            first = [rows[0] for rows in own.values()]
            means, limits = values[first], sides[first]
            if self.by_donor:
                means = np.array([values[rows].mean() for rows in own.values()])
                limits = np.array([np.sign(sides[rows].sum()) for rows in own.values()])
            labels = list(own) if self.by_donor or names is None else [names[i] for i in first]
            found[cell] = Dots(
                means, list(map(str, labels)), [conditions[i] for i in first], limits
            )
        return found

    def dots_of(self, digest: Digest, endpoint: QuantityAt) -> dict[Cell, Dots]:
        """Return the units behind an endpoint. A fit to one condition has none."""
        if endpoint in digest.measurements:
            times = self._harvests.get(self.harvest(endpoint.time), [endpoint.time])
            found = (digest.measurements.get(endpoint._replace(time=time)) for time in times)
            parts = [(m.conditions, m.wells, m.values) for m in found if m]
            conditions, wells, values = map(np.concatenate, zip(*parts))
            names = [self._replicates.get(well, "") for well in wells.tolist()]
            return self.dots(conditions.tolist(), values, names)
        if not self.by_donor:
            return {}
        answers = digest.answers[endpoint]
        values, sides = np.array([digest.point(a) for a in answers.values()]).T
        return self.dots(list(answers), values, sides=sides)

    @cached_property
    def _harvests(self) -> dict[Any, list[float]]:
        """Donors' harvests that lie a few hours apart, under the commonest of their times."""
        data = self._data
        if not self.by_donor or "time" not in data.columns:
            return {}
        first = label_rows(data["condition"], data["time"])[0]
        names, times = data["condition"][first], data["time"][first]
        order = np.lexsort((times, names))
        steps = np.diff(times[order])[names[order][1:] == names[order][:-1]]
        harvested = grouped_by(zip(times.tolist(), names.tolist()), lambda pair: pair[0])
        sets, seen = list[list[float]](), set[str]()
        for time in sorted(harvested) if len(steps) else ():
            own = {name for _, name in harvested[time]}
            if (
                not sets
                or time - sets[-1][0] >= 0.5 * np.median(steps)
                or 2 * len(own & seen) > len(own)
            ):
                sets.append([])
                seen = set()
            sets[-1].append(time)
            seen |= own
        return {max(near, key=lambda time: len(harvested[time])): near for near in sets}

    @cached_property
    def _shown_at(self) -> dict[Any, float]:
        return {time: shown for shown, times in self._harvests.items() for time in times}

    def harvest(self, time: Any) -> Any:
        """Return the time at which a harvest is shown, with other donors' that lie near it."""
        return self._shown_at.get(time, time)

    def distinct(self, digest: Digest, endpoints: Iterable[QuantityAt]) -> list[QuantityAt]:
        """Keep one of the measured endpoints that are shown as one harvest."""
        return [
            e for e in endpoints if e not in digest.measurements or self.harvest(e.time) == e.time
        ]

    def headline(self, digest: Digest, name: str) -> QuantityAt:
        """Return the endpoint that stands for a quantity in the groups."""
        distinct = self.distinct(digest, digest.endpoints[name]) if self.merging else []
        return distinct[-1] if distinct and name in digest.measured else digest.headline(name)

    @property
    def merging(self) -> str:
        """Say so, in a caption, if harvests are shown as one."""
        merged = len(self._shown_at) > len(self._harvests)
        return " Harvests that lie close together are shown at their commonest time." * merged

    @cached_property
    def _replicates(self) -> Mapping[int, str]:
        data = self._data
        if "replicate" not in data.columns:
            return {}
        return dict(zip(data.unit.tolist(), data["replicate"].tolist()))

    @cached_property
    def overlays(self) -> dict[str, list[Series]]:
        """The groups that are drawn together, by the levels of the other factors that they share.

        They are the levels of the factor that is compared first, after their control.
        """
        factors = self._design.factors
        if not factors:
            return {"": [Series(cell, "", colour(0)) for cell in self.members]}
        i = next((i for i, f in enumerate(factors) if f.heading == self._compared), 0)
        factor, overlays = factors[i], {}
        ordered = sorted(self.members, key=lambda cell: factor.doses.get(cell[i], 0.0))
        levels = list(dict.fromkeys(cell[i] for cell in ordered))
        controls = {c.condition: c.control for c in self._changes if c.factor == factor.heading}
        if set(controls.values()) & set(controls):  # Every pair is compared.
            controls = {}
        strata = grouped_by(self.members, lambda cell: condition_name(cell[:i] + cell[i + 1 :]))
        shared = {title: {cell[i]: cell for cell in cells} for title, cells in strata.items()}
        for name, colours in _sets(levels, controls, factor.kind == "dose").items():
            for title, own in shared.items():
                series = [Series(own[x], x, shade) for x, shade in colours.items() if x in own]
                if series:
                    overlays[condition_name([title, name])] = series
        return overlays

    @cached_property
    def figures(self) -> list[dict[str, list[Series]]]:
        """Sort the overlays into figures, in each of which a colour has one meaning."""
        figures: list[dict[str, list[Series]]] = []
        key: dict[str, str] = {}
        for title, overlay in self.overlays.items():
            own = {series.colour: series.label for series in overlay}
            if not figures or any(key.get(shade, label) != label for shade, label in own.items()):
                figures.append({})
                key = {}
            figures[-1][title] = overlay
            key |= own
        return figures


def _sets(
    levels: Sequence[str], controls: Mapping[str, str], doses: bool
) -> dict[str, dict[str, str]]:
    """Colour a factor's levels, in sets that have one control and no more levels than colours."""
    references, sets = set(controls.values()), []
    sole = next(iter(references)) if len(references) == 1 else None
    treated = (level for level in levels if level not in references)
    for control, own in grouped_by(treated, lambda level: controls.get(level, sole)).items():
        size = math.ceil(len(own) / (1 if doses else math.ceil(len(own) / (len(PALETTE) - 1))))
        shades = ramp(size + 1)[1:] if doses else PALETTE
        for start in range(0, len(own), size):
            colours = dict(zip(own[start : start + size], shades))
            sets.append({control: INK, **colours} if control else colours)
    return {f"set {n}" * (len(sets) > 1): own for n, own in enumerate(sets, 1)}
