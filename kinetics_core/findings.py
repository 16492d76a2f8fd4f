"""The plain records that a fit reports."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

import attrs
from attrs.converters import optional

from .arrays import texts
from .parameter import Process, Statistic


@attrs.frozen(eq=False)
class Derived:
    """A quantity computed from a model's parameters, such as a median or an LC50.

    `value` has the shape of the parameter values it came from, and is NaN or infinite where the
    quantity does not exist. `at` says where it applies, as in `{"time": 7}`. A quantity that is a
    share between 0 and 1, or may be negative, sets `positive` to false, and `size` to a change
    that would be large for it. `about` and `statistic` are as for a `Parameter`.
    """

    name: str
    value: Any
    unit: str = ""
    at: Mapping[str, Any] = attrs.field(factory=dict)
    positive: bool = True
    size: float = 1.0
    about: Process | None = attrs.field(default=None, converter=optional(Process))
    statistic: Statistic | None = attrs.field(default=None, converter=optional(Statistic))


class Flag(StrEnum):
    """What an estimate's note tells a reader, for a program."""

    WITHHELD = "withheld"  #: A doubt forbids presenting it.
    UNDETERMINED = "undetermined"  #: The data set neither limit.
    ABOVE_RANGE = "above-range"  #: It has no value, as it lies above all that was tested.
    BELOW_RANGE = "below-range"
    EXTRAPOLATED = "extrapolated"
    LIMIT_EXTRAPOLATED = "limit-extrapolated"


def _flags(given: Iterable[str]) -> tuple[Flag, ...]:
    return tuple(dict.fromkeys(map(Flag, given)))


@attrs.frozen
class Estimate:
    """A parameter or derived quantity with its 95% limits: None where the data set none."""

    name: str
    value: float | None
    low: float | None = None
    high: float | None = None
    unit: str = ""
    at: Mapping[str, Any] = attrs.field(factory=dict)
    fixed: bool = False
    note: str = ""
    flags: tuple[Flag, ...] = attrs.field(default=(), converter=_flags)

    @property
    def determined(self) -> bool:
        return self.low is not None and self.high is not None


@attrs.frozen
class Doubt:
    """A reason to distrust a fit, in plain words.

    `withheld` names parameters and derived quantities that must not be presented as findings.
    `if_best` takes the place of `text` if the fit ranks first among several.
    """

    code: str
    text: str
    withheld: tuple[str, ...] = attrs.field(default=(), converter=texts)
    if_best: str = ""

    def __str__(self) -> str:
        return self.text


class Sampling(StrEnum):
    """How `Fit.samples` were drawn. Each value is the label that reports and saved results use."""

    NONE = ""
    POSTERIOR = "posterior"
    PARAMETRIC = "bootstrap (parametric)"
    WELLS = "bootstrap (wells)"
    RESIDUALS = "bootstrap (residuals)"

    @property
    def empirical(self) -> bool:
        """True if the samples vary as the wells did, and not as a model of the noise says."""
        return self in (Sampling.WELLS, Sampling.RESIDUALS)

    @property
    def resampled(self) -> bool:
        """True if the samples are a bootstrap's refits, and not an estimator's own draws."""
        return self not in (Sampling.NONE, Sampling.POSTERIOR)
