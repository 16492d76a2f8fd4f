"""What every model of survival against time and concentration has in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from kinetics_core import Dataset, Derived, InputError, Model, option
from kinetics_core.arrays import Array, Design, Values
from kinetics_core.inference.special_cases import Restrictable

from ..wells import wells_of

#: The share of the control that is alive at each lethal concentration.
LETHAL = {"lc10": 0.9, "lc50": 0.5, "lc90": 0.1}
_SURVIVING = np.array(list(LETHAL.values()))[:, None]


@attrs.frozen
class Scales:
    """The size of an experiment, from which parameters take their units, bounds and typical values.

    `dose` is a concentration near the half-lethal one, and `times` counts the times after 0.
    """

    time: float = 1.0
    dose: float = 1.0
    times: int = 3
    time_unit: str = "time"
    dose_unit: str = "concentration"


@attrs.frozen
class CytotoxicityModel(Model):
    """The signal of living cells, as a share of the controls' signal."""

    assay = "cytotoxicity"
    vectorised = True
    #: True if the signal can exceed that of the controls.
    rises: ClassVar[bool] = False

    scales: Scales = attrs.field(default=Scales(), repr=False, kw_only=True)

    def adapted(self, data: Dataset) -> Self:
        wells = wells_of(data)
        if reason := self.design_fault(data):
            raise InputError(f"{reason}.")
        dose = 1.0
        if len(wells.doses):
            # The least potent of several compounds, so that the others lie on the log scale.
            many = len(data.conditions) > 1
            parts = map(wells_of, map(data.select, data.conditions)) if many else [wells]
            dose = max(p.half_dose(p.times[len(p.times) // 2]) for p in parts if len(p.times))
            dose = wells.doses[np.abs(np.log(wells.doses / dose)).argmin()]
        units = (data.meta.get(f"{name}_unit") or name for name in ("time", "concentration"))
        scales = Scales(float(wells.times[-1]), float(dose), len(wells.times), *units)
        return attrs.evolve(self, scales=scales)

    def unsuited(self, data: Dataset) -> str | None:
        return self.design_fault(data)

    @abstractmethod
    def design_fault(self, data: Dataset) -> str | None:
        """Say why the model cannot describe this kind of experiment, if it cannot."""

    def closest(self, data: Dataset, trials: Mapping[str, Any]) -> dict[str, float]:
        """Return the trial values that come nearest to the data. The arrays broadcast together."""
        design, mean, count = wells_of(data).means
        typical = {p.name: p.value for p in self.parameters}
        columns = np.broadcast_arrays(*trials.values())
        flat = {name: column.reshape(-1, 1) for name, column in zip(trials, columns)}
        with np.errstate(all="ignore"):
            misses = (self.predict(typical | flat, design) - mean) ** 2 @ count
        best = np.where(np.isnan(misses), np.inf, misses).argmin()
        return {name: float(column[best, 0]) for name, column in flat.items()}


class CellChain(Restrictable):
    """A second base for a model that follows cells from state to state, and so can count them."""

    __slots__ = ()

    @abstractmethod
    def log_alive(self, values: Values, design: Design) -> tuple[Array, Array]:
        """Return the log share of the starting cells alive in each well, and in its controls."""


@attrs.frozen(kw_only=True)
class DoseResponse(CytotoxicityModel):
    """Survival relative to untreated wells of the same time."""

    times: tuple[float, ...] | float = option(
        (), "Further times at which to give lethal concentrations.", above=0
    )

    @abstractmethod
    def lethal(self, values: Values, time: Array, surviving: Array) -> Array:
        """Return the concentration that leaves this share alive, or infinity if none does."""

    def design_fault(self, data: Dataset) -> str | None:
        wells = wells_of(data)
        if not (wells.dose * wells.time > 0).any():
            return "a dose–response model needs wells that were exposed to a compound"
        return None

    def reported_times(self, data: Dataset) -> Array:
        """Return the tested times, and any others that were asked for."""
        times = wells_of(data).times
        return np.union1d(times, self.times) if self.times else times

    def derived_each(self, values: Values, data: Dataset, which: Array) -> Array:
        time, level = np.divmod(which, len(LETHAL))
        with np.errstate(all="ignore"):
            return self.lethal(values, self.reported_times(data)[time], _SURVIVING[level, 0])

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        times = self.reported_times(data)
        spread = {name: np.asarray(value)[..., None, None] for name, value in values.items()}
        with np.errstate(all="ignore"):
            doses = self.lethal(spread, times, _SURVIVING)
        unit = data.meta.get("concentration_unit", "")
        return [
            Derived(name, doses[..., i, j], unit, {"time": time})
            for j, time in enumerate(times.tolist())
            for i, name in enumerate(LETHAL)
        ]
