"""Waiting times whose parameters are a model's."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..arrays import Array, Design, Values
from ..errors import InputError
from ..findings import Derived
from ..lifetime import Lifetime
from ..model import BoundModel, Model
from ..parameter import Parameter, Process, Statistic

if TYPE_CHECKING:
    from ..dataset import Dataset

MAX_GROWTH = 1e15


@attrs.frozen
class Clock:
    """A lifetime family, with the names of the parameters behind its shape and any shift.

    `about` is the process that it times. A `FateModel` can tell that from the clock's use.
    """

    name: str
    family: Lifetime
    shape: tuple[str, ...]
    shift: str | None = None
    about: Process | None = attrs.field(default=None, eq=False)

    @classmethod
    def named(cls, name: str, family: Lifetime, about: Process | None = None) -> Clock:
        """Return the clock whose parameters are `name_mean`, `name_sd` and so on."""
        shape = tuple(f"{name}_{suffix}" for suffix in family.shape)
        return cls(name, family, shape, f"{name}_shift" if family.shifted else None, about)

    @property
    def names(self) -> tuple[str, ...]:
        return self.shape + ((self.shift,) if self.shift else ())

    def parameters(
        self,
        mean: float,
        sd: float,
        what: str,
        means: tuple[float, float] = (0.1, 2000),
        sds: tuple[float, float] = (0.1, 5000),
    ) -> tuple[Parameter, ...]:
        """Declare the parameters of a `named` clock, from typical values and ranges in hours."""
        spread = 0.3 if sd < 0.4 * mean else 0.7
        declared = {
            "mean": (mean, *means, "h", f"mean time {what}", None, spread),
            "sd": (sd, *sds, "h", f"standard deviation of the time {what}"),
            "shift": (0.1 * mean, 0, means[1], "h", f"fixed wait added to the time {what}"),
        }
        statistics = {"mean": None if self.shift else Statistic.MEAN, "sd": Statistic.SPREAD}
        return tuple(
            Parameter(  # type: ignore[misc]
                name,
                *declared.get(role, (1, 0.01, 100)),  # type: ignore[arg-type]
                about=self.about,
                statistic=statistics.get(role),
            )
            for name, role in zip(self.names, (*self.family.shape, "shift"))
        )

    def pdf(self, time: Array, values: Values) -> Array:
        """Return the density at some times, for one set of a model's values."""
        return self.family.density(*self._arguments(time, values), False)[0, 0]

    def cdf(self, time: Array, values: Values) -> Array:
        """Return the distribution function at some times."""
        return self.family.probability(*self._arguments(time, values), False)[0, 0]

    def quantile(self, share: Array, values: Values) -> Array:
        """Return the times by which these shares of the waits have ended."""
        return self._wait(values) + self.family.quantile(share, *(values[n] for n in self.shape))

    def sample(self, rng: np.random.Generator, size: int, values: Values) -> Array:
        """Draw times."""
        return self._wait(values) + self.family.sample(rng, size, *(values[n] for n in self.shape))

    def derived(self, values: Values) -> list[Derived]:
        """Return the family's other quantities, and a shifted clock's whole mean."""
        quantities = self.family.derived(*(values[name] for name in self.shape))
        derived = [
            Derived(f"{self.name}_{suffix}", *f, about=self.about)
            for suffix, f in quantities.items()
        ]
        if self.shift and next(iter(self.family.shape)) == "mean":
            mean = values[self.shape[0]] + values[self.shift]
            derived.append(
                Derived(
                    f"{self.name}_mean_with_shift",
                    mean,
                    "h",
                    about=self.about,
                    statistic=Statistic.MEAN,
                )
            )
        return derived

    def _wait(self, values: Values) -> float:
        return values[self.shift] if self.shift else 0.0

    def _arguments(self, time: Array, values: Values) -> tuple[Array, Array]:
        age = np.asarray(time, dtype=float)[None] - self._wait(values)
        return age, np.array([[values[name] for name in self.shape]], dtype=float)


class Columns:
    """Where the parameters of some clocks lie in a batch of values.

    The clocks have one family, and are all shifted or none. Each row of values gives a row for each
    clock in turn.
    """

    def __init__(self, names: Sequence[str], *clocks: Clock) -> None:
        self.family, self.count, self.shifted = clocks[0].family, len(clocks), bool(clocks[0].shift)
        self.powers = np.array(list(self.family.shape.values()), dtype=float)
        self.key = tuple(tuple(map(names.index, clock.shape)) for clock in clocks)
        self.shape = np.array(self.key)
        #: The shifts' columns, or −1.
        self.shift = np.array([names.index(c.shift) if c.shift else -1 for c in clocks])

    def shapes(self, values: Array) -> Array:
        return values.take(self.shape, axis=1).reshape(-1, len(self.powers))

    def shifts(self, values: Array) -> Array:
        if self.shifted:
            return values.take(self.shift, axis=1).ravel()
        return np.zeros(len(values) * self.count)


@attrs.frozen
class ClockModel(BoundModel):
    """A model of generation counts that is built from clocks."""

    assay = "generation-counts"

    @property
    @abstractmethod
    def clocks(self) -> Sequence[Clock]:
        """Every clock of the model."""

    @property
    def divides(self) -> bool:
        """Whether its cells can divide at all."""
        return True

    def first_divisions(self, values: Values) -> tuple[Array, Array] | None:
        """Return the share of founders that ever divide, and their mean time; values are arrays.

        With None, as from `cycle`, they are worked out from predictions if those can show them.
        """
        return None

    def cycle(self, values: Values, until: float) -> Array | None:
        """Return the mean time between later divisions, over those that come by `until`."""
        return None

    def predict(self, values: Values, design: Design) -> Array:
        counts = super().predict(values, design)
        if (wild := ~(counts <= MAX_GROWTH * values.get("founders", np.inf))).any():
            raise InputError(
                f"With these values, {self.name} grows more than {MAX_GROWTH:.0e}-fold by "
                f"{np.min(np.asarray(design['time'])[wild]):g} h, which is past what can be "
                "predicted. Choose earlier times, slower division or more death."
            )
        return counts

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        return [quantity for clock in self.clocks for quantity in clock.derived(values)]


def clocks_of(model: Model) -> Sequence[Clock]:
    """Return the clocks of any model; none unless it is, or wraps, a `ClockModel`."""
    inner = model.unwrapped
    return inner.clocks if isinstance(inner, ClockModel) else ()
