"""The special cases of a model, which a study fits and tests against it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from ..parameter import Setting

if TYPE_CHECKING:
    from numpy.random import Generator

    from ..fit import Fit


@attrs.frozen
class SpecialCase:
    """A model under other `options`, or with `fixed` values, of which `boundary` lie on a bound."""

    name: str
    options: Mapping[str, Any] = attrs.field(factory=dict)
    fixed: Mapping[str, float] = attrs.field(factory=dict)
    boundary: int = 0

    def fit(self, full: Fit, rng: Generator) -> Fit:
        """Fit this case of a fit's model to the same data, with the same weights and estimator."""
        model = attrs.evolve(full.model, **self.options)
        settings = {**full.problem.settings, **{n: Setting(fixed=v) for n, v in self.fixed.items()}}
        return full.estimator.fit(attrs.evolve(full.problem, model=model, settings=settings), rng)


class Restrictable(ABC):
    """A second base for a model whose special cases are worth testing."""

    __slots__ = ()

    @abstractmethod
    def special_cases(self, constrained: Collection[str]) -> Sequence[SpecialCase]:
        """Return the cases to test, given the parameters that the user has made settings for."""
