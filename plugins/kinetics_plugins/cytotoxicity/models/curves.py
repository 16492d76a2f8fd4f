"""What every model of survival against time and concentration has in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from kinetics_core import Dataset, Derived, InputError, Model, option
from kinetics_core.arrays import Array, Design, Values
from kinetics_core.inference.special_cases import Restrictable
from kinetics_core.runtime.memo import remembered

from ..effects import Effect, effects_of
from ..wells import DESIGN, wells_of


@attrs.frozen
class Scales:
    """The size of an experiment, from which parameters take their units, bounds and typical values.

    `dose` is a concentration near the half-lethal one, and `times` counts the times after 0.
    `steepest` is the greatest Hill slope that the doses can resolve.
    """

    time: float = 1.0
    dose: float = 1.0
    times: int = 3
    time_unit: str = "time"
    dose_unit: str = "concentration"
    steepest: float = 20.0


@remembered
def _typical_dose(data: Dataset) -> float:
    """Return a tested dose near the least potent compound's LC50, so all lie on the log scale."""
    if not len((wells := wells_of(data)).doses):
        return 1.0
    many = len(data.conditions) > 1
    parts = map(wells_of, map(data.select, data.conditions)) if many else [wells]
    dose = max(part.middle_dose for part in parts if len(part.times))
    return float(wells.doses[np.abs(np.log(wells.doses / dose)).argmin()])


@attrs.frozen
class CytotoxicityModel(Model):
    """The signal of living cells, as a share of the controls' signal."""

    assay = "cytotoxicity"
    vectorised = True
    #: True if the signal can exceed that of the controls.
    rises: ClassVar[bool] = False

    scales: Scales = attrs.field(default=Scales(), repr=False, kw_only=True)

    def adapted(self, data: Dataset) -> Self:
        return attrs.evolve(self, scales=self._scales(data))

    def _scales(self, data: Dataset) -> Scales:
        wells = wells_of(data)
        if reason := self.design_fault(data):
            raise InputError(f"{reason}.")
        time_unit, dose_unit = (data.meta.get(f"{name}_unit") or name for name in DESIGN)
        return Scales(
            float(wells.times[-1]),
            _typical_dose(data),
            len(wells.times),
            time_unit,
            dose_unit,
            wells.steepest,
        )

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

    def concentrations(self, values: Values, time: Array, lethal: Array, left: Array) -> Array:
        """Return lethal concentrations where `lethal` is true, and effective ones elsewhere.

        They are the same for a curve that falls to 0.
        """
        return self.lethal(values, time, left)

    def design_fault(self, data: Dataset) -> str | None:
        wells = wells_of(data)
        if not wells.exposed:
            return "a dose–response model needs wells that were exposed to a compound"
        return "it describes a signal, and these are counts" if wells.counted else None

    def concerns(self, data: Dataset) -> bool:
        wells = wells_of(data)
        return wells.exposed and not (wells.endpoint or wells.counted)

    def unsuited(self, data: Dataset) -> str | None:
        wells = wells_of(data)
        if wells.endpoint:
            return "the wells were read at one time only"
        if wells.exposed and wells.rises:
            return "it cannot describe a signal that rises"
        return self.design_fault(data)

    def effects(self, data: Dataset) -> list[Effect]:
        """Return the concentrations that are reported at each time."""
        return list(effects_of(data).values())

    def reported_times(self, data: Dataset) -> Array:
        """Return the tested times, and any others that were asked for."""
        times = wells_of(data).times
        return np.union1d(times, self.times) if self.times else times

    def derived_each(self, values: Values, data: Dataset, which: Array) -> Array:
        effects = self.effects(data)
        time, effect = np.divmod(which, len(effects))
        lethal, left = _columns(tuple(effects)).take(effect, axis=1)
        with np.errstate(all="ignore"):
            return self.concentrations(values, self.reported_times(data)[time], lethal > 0, left)

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        times, effects = self.reported_times(data), self.effects(data)
        spread = {name: np.asarray(value)[..., None, None] for name, value in values.items()}
        lethal, left = _columns(tuple(effects))[..., None]
        with np.errstate(all="ignore"):
            doses = self.concentrations(spread, times, lethal > 0, left)
        unit, timed = data.meta.get("concentration_unit", ""), wells_of(data).timed or self.times
        return [
            Derived(effect.name, doses[..., i, j], unit, {"time": time} if timed else {})
            for j, time in enumerate(times.tolist())
            for i, effect in enumerate(effects)
        ]


@lru_cache(16)
def _columns(effects: tuple[Effect, ...]) -> Array:
    return np.array([(effect.lethal, effect.remaining) for effect in effects]).T
