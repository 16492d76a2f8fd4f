"""The cell-by-cell simulator."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, Self

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Fit, InputError, Model, TreeSimulator, option
from kinetics_core.arrays import Array, Design, Values
from kinetics_core.generations import FateModel
from kinetics_core.generations.grid import Grid
from kinetics_core.runtime.progress import report_progress
from kinetics_core.simulator import check_suited

from ..models.cyton2 import Cyton2
from ..models.family import Family
from .counting import MOST_COUNTED, CountSimulator, cultures_of
from .lineage import TREE, Rules, Ties, grow
from .rules import cells_per_founder, rules_for

#: Family trees are held in memory, so they have a limit of their own.
MOST_IN_TREES = 2e6
_CELLS_PER_CALL = 5e6
_CELLS_TO_FIT = 8e4
_CELLS_TO_PREDICT = 4e5
# As objects, a million rows share three strings.
_FATES = np.array(["divided", "died", "alive"], dtype=object)
_NO_TREE = np.empty((0, len(TREE)))
_CORRELATION: dict[str, Any] = {"minimum": -1, "maximum": 1, "metadata": {"prior": (-0.95, 0.95)}}
_CHANCE: dict[str, Any] = {"minimum": 0, "maximum": 1, "metadata": {"prior": (0, 1)}}


@attrs.frozen
class Agents(CountSimulator, TreeSimulator):
    """Follows every cell from its birth to its division or death, with no time step.

    Of the ties between relatives, only `mother_lifetimes` changes the expected counts.
    """

    sister_lifetimes: float = option(
        0.0, "The correlation of the normal scores of sisters' times.", **_CORRELATION
    )
    sister_fates: float = option(
        0.0, "The chance that sisters share one draw of their fate.", **_CHANCE
    )
    mother_lifetimes: float = option(
        0.0,
        "The correlation of the normal scores of a cell's time and its mother's.",
        **_CORRELATION,
    )
    mother_fates: float = option(
        0.0, "The chance that a cell inherits its mother's fate.", **_CHANCE
    )
    separate: bool | None = option(
        None,
        "Whether each harvest has cultures of its own, or each replicate is one culture seen at "
        "every time; by default, replicated or measured wells are separate.",
    )
    sample: float | None = option(
        None,
        "Follow only so many founders of a culture, and scale the counts up.",
        minimum=1,
        maximum=1e12,
    )
    limit: float = option(
        2e9,
        "Refuse a simulation that is expected to pass so many cells in all.",
        minimum=1,
        maximum=MOST_COUNTED / 2,
    )

    @property
    def ties(self) -> Ties:
        return Ties(
            sister_lifetimes=self.sister_lifetimes,
            sister_fates=self.sister_fates,
            mother_lifetimes=self.mother_lifetimes,
            mother_fates=self.mother_fates,
        )

    def unsuited(self, model: Model) -> str | None:
        if reason := super().unsuited(model):
            return reason
        if isinstance(model, Cyton2 | Family):
            shared = "its families already share all their times, so leave dependence at 0"
            return shared if any(self.ties) else None
        if not isinstance(model, FateModel):
            return "the model declares no fates and lifetimes; use the poisson simulator"
        if self.sister_fates or self.mother_fates:
            typical = {p.name: np.float64(p.value) for p in model.parameters}
            later = model.fates(typical, np.array([1]))
            if len(later) == 1 and type(later[0].share) in (int, float) and later[0].share == 1:
                return "a race of clocks alone decides its fates, so tie lifetimes instead of fates"
        return None

    def cells(
        self, model: Model, values: Values, grid: Grid, cultures: int, rng: Generator
    ) -> Array:
        runs = self._runs(model, values, grid.times, cultures, self.limit)
        counts = np.concatenate([run.grown(rng, grid.last)[0] for run in runs], axis=3)
        return counts * max(values["founders"] / (self.sample or np.inf), 1)

    def trees(
        self, model: Model, values: Values, design: Design, rng: Generator
    ) -> dict[str, Array]:
        """Return one row per cell: the very cells that `simulate` counts with an equal generator.

        `harvest` is when its culture was last seen; times after that are unknown, and NaN.
        """
        check_suited(self, model)
        labels, parts, cells, families = cultures_of(design)[0], [], 0, 0
        limit = min(self.limit, MOST_IN_TREES)
        for run in self._runs(model, values, Grid(design).times, len(labels), limit):
            tree = np.empty((int(run.grown(deepcopy(rng), 0)[1]), len(TREE)))
            run.grown(rng, 0, tree)
            culture, family, mother, generation = tree[:, :4].T.astype(np.int64)
            born, divided, died, vanished = np.where(tree < run.times[-1], tree, np.nan).T[4:]
            parts.append(
                {
                    "replicate": labels.astype(object)[culture],
                    "harvest": np.full(len(tree), run.times[-1]),
                    "family": families + family + 1,
                    "cell": cells + np.arange(1, len(tree) + 1),
                    "mother": np.where(mother < 0, 0, cells + mother + 1),
                    "generation": generation,
                    "born": np.nan_to_num(born),
                    "fate": _FATES[np.select([divided >= 0, died >= 0], [0, 1], 2)],
                    "ended": np.fmin(divided, died),
                    "disintegrated": vanished,
                }
            )
            cells, families = cells + len(tree), families + family.max(initial=-1) + 1
        return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}

    def _runs(
        self, model: Model, values: Values, times: Array, cultures: int, limit: float
    ) -> Iterator["_Run"]:
        separate = (self.measures or cultures > 1) if self.separate is None else self.separate
        founders = min(values["founders"], self.sample or np.inf)
        each = cells_per_founder(model, values, times if separate else times[-1:])
        expected = founders * cultures * each.sum()
        if not expected <= limit:
            size = f"about {expected:.2g}" if np.isfinite(expected) else "more than 1e+300"
            way = (
                "Family trees keep every cell; use fewer founders, replicates or hours."
                if limit < self.limit
                else "Use fewer founders, replicates or hours, or slower growth; or set the "
                "simulator's sample or limit, as in agents:sample=10000."
            )
            raise InputError(
                f"These parameters would give {size} cells by {times[-1]:g} h, and the limit is "
                f"{limit:.3g}. {way}"
            )
        rules = rules_for(model, values, expected)
        for part, size in zip(np.split(times, len(each)), each):
            yield _Run(rules, self.ties, part, cultures, founders, size, limit)

    def resembling(self, fit: Fit) -> Self:
        """Also keep each simulation small, since an estimator needs thousands of them."""
        times = np.unique(fit.data["time"])
        each = max(
            cells_per_founder(fit.model, fit.values_for(name), times[-1:])[0]
            for name in fit.data.conditions
        )
        wells = len(np.unique(fit.data.unit)) / len(fit.data.conditions)
        each *= np.ceil(wells / (1 if self.separate else len(times)))
        sample = self.sample or max(_CELLS_TO_FIT // each, 100)
        limit, noisy = min(self.limit, 10 * each * sample), super().resembling(fit)
        return attrs.evolve(noisy, sample=sample, limit=limit, separate=bool(self.separate))

    def expectation(self, model: Model, values: Values, design: Design) -> Array:
        """Return the mean counts: by formula where there is one, or else from a fixed stream."""
        if not self.mother_lifetimes:
            return model.predict(values, design)
        exact = Agents(mother_lifetimes=self.mother_lifetimes)
        each = cells_per_founder(model, values, np.array([np.max(design["time"], initial=0.0)]))[0]
        many = {**values, "founders": max(_CELLS_TO_PREDICT // each, 100)}
        rows = {name: column for name, column in design.items() if name != "replicate"}
        counts = exact.simulate(model, many, rows, np.random.default_rng(0))
        return counts * (values["founders"] / many["founders"])


@attrs.frozen(eq=False)
class _Run:
    """Cultures that are all seen at the same times; `each` is the cells expected per founder."""

    rules: Rules
    ties: Ties
    times: Array
    cultures: int
    founders: float
    each: float
    limit: float

    def grown(self, rng: Generator, last: int, tree: Array = _NO_TREE) -> tuple[Array, float]:
        """Return the counts, and the number of cells that ever lived."""
        whole, part = divmod(self.founders, 1)
        founders = np.cumsum(int(whole) + (rng.random(self.cultures) < part))
        changes = np.zeros((self.cultures, 2, last + 1, len(self.times) + 1))
        total, step, cells = int(founders[-1]), max(int(_CELLS_PER_CALL / self.each), 1), 0.0
        for start in range(0, total, step):
            report_progress("Simulating", start, total if total > step else 1)
            span = (start, min(start + step, total))
            shared = (rng, self.rules, self.ties, founders, span, self.times, changes, tree)
            cells = grow(*shared, cells, 2 * self.limit)
            if cells == np.inf:
                raise InputError(
                    f"The simulation grew far past its expected {total * self.each:.2g} cells, or "
                    f"past 2,000 generations; the limit is {self.limit:.3g} cells. Use fewer "
                    "founders or hours, slower growth or a weaker mother_lifetimes."
                )
        if total > step:
            report_progress("Simulating", total, total)
        return np.cumsum(changes, axis=3)[..., :-1], cells
