"""Quantities that an assay works out from any model, however its parameters are named."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from ..arrays import Array, WithJacobian
from ..findings import Derived, Doubt, Estimate


class Leanings(NamedTuple):
    """What a `Readout` says of its model. It comes back from a worker, as the readout does not."""

    tolerance: float
    biased: Sequence[str]
    bias: str


class Readout(ABC):
    """Some of an assay's `quantities` under one model, prepared near one set of its values."""

    #: Each quantity at those values; NaN if this model cannot give it.
    derived: Sequence[Derived]
    #: The least and the greatest value that each can have.
    ranges: Sequence[tuple[float, float]]
    #: If the best model lacks fit, answers take in those that miss up to this many times as far.
    tolerance: float = 0.0
    #: Those that this model is known to get wrong where it lacks fit.
    biased: Sequence[str] = ()
    #: What is done about such models, as a sentence for a paper.
    bias: str = ""

    @abstractmethod
    def __call__(self, values: Array, which: Array, varied: Array | None) -> WithJacobian:
        """Return quantity `which[i]` at `values[i]`, and then its slopes along the parameters.

        `varied` is as for an `Evaluator`.
        """

    def stated(self, estimate: Estimate, doubts: Sequence[Doubt]) -> Estimate:
        """Amend one before it is reported, say to withhold it in view of the fit's doubts."""
        return estimate

    def withheld(self, doubts: Sequence[Doubt]) -> Sequence[str]:
        """Name those that have no meaning in a fit with these doubts."""
        return ()
