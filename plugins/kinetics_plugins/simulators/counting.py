"""From the cells in a well to the counts that a cytometer reports."""

from abc import abstractmethod
from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Fit, InputError, Model, Simulator, option
from kinetics_core.arrays import Array, Design, Values, label_rows
from kinetics_core.generations.grid import Grid
from kinetics_core.simulator import check_suited

from .well_noise import well_factors

#: Beyond this, a count is no longer a whole number that can be sampled from.
MOST_COUNTED = 1e15


def cultures_of(design: Design) -> tuple[Array, Array]:
    """Return the replicates' labels in order of appearance, and each row's place among them."""
    labels = np.asarray(design.get("replicate", np.ones(len(design["time"]), dtype=int)))
    first, number = label_rows(labels)
    return labels[np.sort(first)], np.argsort(np.argsort(first))[number]


@attrs.frozen
class CountSimulator(Simulator):
    """A simulator of generation counts, with the measurement that follows it.

    With none of these options, every cell is counted.
    """

    assay = "generation-counts"

    well_noise: float = option(
        0.0, "The coefficient of variation of a factor on each whole well.", minimum=0, maximum=2
    )
    events: float | None = option(
        None,
        "The mean number of live cells and beads acquired from a well; dead cells come with them.",
        minimum=1,
        maximum=1e12,
    )
    beads: float | None = option(
        None,
        "The beads added to each well, by whose recovery its counts are scaled.",
        minimum=1,
        maximum=1e12,
    )

    def __attrs_post_init__(self) -> None:
        if self.beads and not self.events:
            raise InputError(
                "beads matter only when part of a well is acquired; set events too.", option="beads"
            )

    @property
    def measures(self) -> bool:
        return bool(self.well_noise or self.events)

    @abstractmethod
    def cells(
        self, model: Model, values: Values, grid: Grid, cultures: int, rng: Generator
    ) -> Array:
        """Return the cells present, shaped (culture, status, generation, time)."""

    def simulate(self, model: Model, values: Values, design: Design, rng: Generator) -> Array:
        check_suited(self, model)
        if not len(design["time"]):
            return np.zeros(0)
        grid, (labels, culture) = Grid(design), cultures_of(design)
        counts = self._measured(self.cells(model, values, grid, len(labels), rng), rng)
        onward = np.flip(np.cumsum(np.flip(counts, axis=2), axis=2), axis=2)
        dead = np.asarray(design.get("status", "live")) == "dead"
        when = np.searchsorted(grid.times, design["time"])
        place = (culture, dead.astype(int), np.asarray(design["generation"]).astype(int), when)
        return np.where(design.get("pooled", False), onward[place], counts[place])

    def _measured(self, cells: Array, rng: Generator) -> Array:
        wells = (len(cells), 1, 1, cells.shape[3])
        if self.events:
            beads = round(self.beads or 0)
            objects = cells[:, :1].sum(axis=2, keepdims=True) + beads
            acquired = np.minimum(self.events / np.maximum(objects, 1), 1)
            seen = rng.binomial(np.rint(cells).astype(np.int64), acquired)
            # Chapman's form of the bead ratio is unbiased, and survives a run that sees no bead.
            scale = (beads + 1) / (rng.binomial(beads, acquired) + 1) if beads else 1 / acquired
            cells = seen * scale
        if self.well_noise:
            cells = cells * well_factors(self.well_noise, wells, rng)
        return cells

    def resembling(self, fit: Fit) -> Self:
        """Return a simulator that is as noisy as a fit's data, unless its noise was stated."""
        if self.measures:
            return self
        live = fit.data["status"] == "live"
        well = label_rows(fit.data.unit[live])[1]
        found, expected = fit.data.observed[live], fit.expected[live]
        totals = np.maximum([np.bincount(well, found), np.bincount(well, expected)], 1e-9)
        share, wanted = found / totals[0, well], expected / totals[1, well]
        common = wanted > 0.01
        misfit = ((share - wanted)[common] ** 2 / wanted[common]).sum()
        freedom = max(common.sum() - totals.shape[1] - fit.problem.size, 1)
        # Three or so of the fitted parameters follow the wells' totals.
        variance = np.square(np.log(totals[0] / totals[1])).sum() / max(totals.shape[1] - 3, 1)
        events = np.clip(freedom / max(misfit, 1e-12), 10, 1e12)
        return attrs.evolve(self, well_noise=min(np.sqrt(variance), 1), events=events)


@attrs.frozen
class Poisson(CountSimulator):
    """Poisson counts around any generation model's expectation, then the measurement."""

    def cells(
        self, model: Model, values: Values, grid: Grid, cultures: int, rng: Generator
    ) -> Array:
        axes = (np.array(["live", "dead"][: grid.statuses]), np.arange(grid.last + 1), grid.times)
        status, generation, time = (a.ravel() for a in np.meshgrid(*axes, indexing="ij"))
        design = {"time": time, "generation": generation, "status": status}
        expected = np.asarray(model.predict(values, design | {"pooled": generation == grid.last}))
        if not expected.max() <= MOST_COUNTED:
            raise InputError(
                f"These parameters give {expected.max():.3g} cells in one generation, and the "
                f"limit is {MOST_COUNTED:g}. Use fewer founders, earlier times or slower growth."
            )
        means = np.maximum(expected, 0).reshape([len(axis) for axis in axes])
        return rng.poisson(means, (cultures, *means.shape)).astype(float)
