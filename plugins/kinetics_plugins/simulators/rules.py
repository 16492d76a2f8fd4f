"""From a model's declaration to the arrays by which its cells are grown."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import ndtr

from kinetics_core import Accuracy, InputError, Model, Parameter
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Clock, Fate, FateModel
from kinetics_core.generations.grid import MAX_GENERATION

from ..models.cyton2 import Cyton2
from ..models.family import Family
from ..models.family_paces import SHARES, paces
from .lineage import MAX_SCORE, NO_BURST, Burst, Rules


def rules_for(model: Model, values: Values, cells: float) -> Rules:
    """Tabulate a model's fates and clocks, finely enough for a simulation of so many cells."""
    fates: list[Sequence[Clock | None]]
    if isinstance(model, Cyton2 | Family):
        first, destiny, death, *loss = model.clocks
        fates = [(None, first, death, destiny), *((None, None, clock, None) for clock in loss)]
        responding = values["p_respond"] if loss else 1.0
        shares = np.array([[responding, 1 - responding][: len(fates)]])
        decay, cycle = None, float(values["cycle"]) if isinstance(model, Cyton2) else 0.0
    else:
        assert isinstance(model, FateModel)
        shares, declared = _shares(model, values)
        fates = [(fate.after, fate.divide, fate.die, None) for fate in declared]
        decay, cycle = model.decay, 0.0
    clocks = [c for c in dict.fromkeys([*(c for fate in fates for c in fate), decay]) if c]
    rows = {None: -1} | {clock: row for row, clock in enumerate(clocks)}
    # Interpolation errs as the square of the step: keep that well below the Monte Carlo error.
    levels = ndtr(np.linspace(-MAX_SCORE, MAX_SCORE, int(np.clip(16 * cells**0.25, 128, 8192))))
    quantiles = np.empty((len(clocks), len(levels)))
    for row, clock in zip(quantiles, clocks):
        row[:] = np.minimum(clock.quantile(levels, values), 1e300)
        if not (row >= 0).all():
            given = ", ".join(f"{name}={values[name]:g}" for name in clock.names)
            raise InputError(f"No waiting times can be drawn with {given}; change those values.")
    table = np.array([[rows[clock] for clock in fate] for fate in fates], np.int64).reshape(-1, 4)
    burst = _burst(values) if isinstance(model, Family) else NO_BURST
    return Rules(np.cumsum(shares, axis=1), table, quantiles, rows[decay], cycle, burst)


def _burst(values: Values) -> Burst:
    (pace,) = paces(np.array([values["division_spread"]]))
    late = 1 + values["start_coupling"] * (pace - 1)
    classes = np.column_stack([np.cumsum(SHARES), values["division_mean"] * pace, late])
    return Burst(classes, *(float(values[name]) for name in Burst._fields[1:]))


def _shares(model: FateModel, values: Values) -> tuple[Array, list[Fate]]:
    """Return the shares (generation, fate), and the founders' fates followed by the later ones."""
    named = {name: np.float64(value) for name, value in values.items()}
    generations = np.arange(1, max(model.steady_from(named), MAX_GENERATION) + 1)
    first, later = model.founder_fates(named), model.fates(named, generations)
    shares = np.zeros((1 + len(generations), len(first) + len(later)))
    for i, fate in enumerate([*first, *later]):
        shares[slice(1) if i < len(first) else slice(1, None), i] = fate.share
    if not ((shares >= -1e-9).all() and (shares.sum(axis=1) <= 1 + 1e-9).all()):
        raise InputError(
            f"With these values, the fates of model {model.name!r} have shares that are negative "
            "or sum to more than 1; change its probabilities."
        )
    return np.maximum(shares, 0), [*first, *later]


def cells_per_founder(model: Model, values: Values, times: Array) -> Array:
    """Return how many cells one founder is expected to have given rise to by each time.

    A family tree has one cell less than twice its tips, and its tips are the live and the dead.
    """
    if isinstance(model, FateModel):
        model = _Undecayed(model)
    elif isinstance(model, Family):
        values = {**values, "p_survive": 1.0}
    design = {
        "time": np.tile(times, len(model.statuses)),
        "generation": np.zeros(len(times) * len(model.statuses), dtype=int),
        "pooled": np.ones(len(times) * len(model.statuses), dtype=bool),
        "status": np.repeat(model.statuses, len(times)),
    }
    row = np.array([[{**values, "founders": 1.0}[p.name] for p in model.parameters]], dtype=float)
    with np.errstate(all="ignore"):
        tips = (
            model.bind(design)(row, None, Accuracy.SEARCH)[0, 0].reshape(-1, len(times)).sum(axis=0)
        )
        return np.maximum.accumulate(np.where(np.isnan(tips), np.inf, np.maximum(2 * tips - 1, 1)))


@attrs.frozen
class _Undecayed(FateModel):
    """A model whose dead cells all stay, so that they can be counted."""

    model: FateModel

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.model.parameters

    def founder_fates(self, values: Values) -> Sequence[Fate]:
        return self.model.founder_fates(values)

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        return self.model.fates(values, generation)

    def steady_from(self, values: Values) -> int:
        return self.model.steady_from(values)
