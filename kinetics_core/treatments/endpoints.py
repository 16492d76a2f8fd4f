"""What conditions are compared by, and what any source of its values provides."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs

from ..answers import Answer, Measurement
from ..arrays import Array
from ..inference.contrasts import Contrast
from .planning.comparisons import Comparison

#: A parameter's or quantity's name, and where it applies.
Key = tuple[str, tuple[tuple[str, Any], ...]]


def key_of(found: Answer | Measurement) -> Key:
    at = {"time": found.time, "concentration": found.concentration}
    return found.quantity, tuple((k, float(v)) for k, v in at.items() if v is not None)


@attrs.frozen(cache_hash=True)
class Endpoint:
    """A parameter or quantity at one place. It is compared by `ratio`, or else by difference."""

    key: Key
    unit: str
    derived: bool
    ratio: bool

    @property
    def name(self) -> str:
        return self.key[0]

    @property
    def columns(self) -> dict[str, Any]:
        """The columns that name it in a table; `label` says where it applies, too."""
        name, at = self.key
        where = ", ".join(f"{k} {v:g}" if isinstance(v, float) else f"{k} {v}" for k, v in at)
        return {
            "parameter": name,
            **{f"at_{column}": value for column, value in at},
            "label": f"{name} at {where}" if at else name,
            "kind": "derived" if self.derived else "parameter",
            "unit": self.unit,
        }

    def scaled(self, value: float) -> float:
        """Put a value on the scale where effects are differences."""
        return math.log(value) if self.ratio else value

    def natural(self, scaled: float) -> float:
        """Undo `scaled`."""
        return math.exp(min(scaled, 700.0)) if self.ratio else float(scaled)


class Value(NamedTuple):
    """A scaled value. If the data leave it `open` above (1) or below (−1), it is the other limit.

    `best` is then the best estimate, which may lie infinitely far beyond.
    """

    value: float
    open: int = 0
    best: float = math.nan


@attrs.frozen(eq=False)
class Outcome:
    """One test. Without a `contrast` there is no verdict, and `note` says why.

    `means` are those of the comparison's terms, and `samples` their values by unit, if the test
    used any. The cosine of two tests' `directions` is their correlation.
    """

    contrast: Contrast | None
    note: str = ""
    means: Sequence[float | None] = (None, None)
    samples: Sequence[Mapping[str, float]] = ({}, {})
    direction: Array | None = None
    #: The test, as a methods paragraph would name it.
    test: str = ""
    #: Student's degrees of freedom, for groups of one size and like spread. Welch's are too
    #: cautious as far into the tail as a correction for many tests reaches.
    pooled_freedom: float | None = None


class Source(ABC):
    """Values of endpoints in conditions: one model's estimates, or measurements in wells."""

    #: The model's label; it is empty for wells.
    model: str = ""

    @cached_property
    def outcomes(self) -> dict[tuple[Any, ...], Outcome]:
        """The tests made so far, since several tables may hold the same one."""
        return {}

    @property
    @abstractmethod
    def endpoints(self) -> Sequence[Endpoint]:
        """What may differ between conditions."""

    @abstractmethod
    def has(self, condition: str, endpoint: Endpoint) -> bool:
        """Say whether the endpoint applies to a condition."""

    @abstractmethod
    def value(self, condition: str, endpoint: Endpoint) -> Value | None:
        """Return a condition's value, or None if the data set no limit on it."""

    @abstractmethod
    def within_experiment(self, comparison: Comparison, endpoint: Endpoint) -> Outcome:
        """Test a comparison that has no donors to vary."""
