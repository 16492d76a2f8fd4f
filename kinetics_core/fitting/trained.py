"""Surrogates are trained, not fitted: they have no parameters to search, and no noise model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from ..errors import FitError
from ..fitted import Fitted

if TYPE_CHECKING:
    from numpy.random import Generator

    from ..arrays import Array, Design
    from ..dataset import Dataset
    from ..estimator import Trainer
    from ..findings import Doubt
    from ..inference.uncertainty import Report
    from ..surrogate import Surrogate


@attrs.frozen(eq=False, slots=False, repr=False)
class Trained(Fitted):
    """A surrogate with the runs that it learnt from, and its trainer's plain `diagnostics`."""

    converged: ClassVar[bool] = True
    n_parameters: ClassVar[None] = None
    log_likelihood: ClassVar[float] = math.nan

    model: Surrogate
    data: Dataset
    estimator: Trainer
    diagnostics: Mapping[str, Any] = attrs.field(factory=dict)

    def __repr__(self) -> str:
        return f"<trained {self.model.name}: rss={self.rss:.6g}>"

    @property
    def n_free(self) -> int:
        return 0

    @property
    def values(self) -> dict[str, float]:
        return {}

    @property
    def objective(self) -> float:
        return self.rss

    @cached_property
    def expected(self) -> Array:
        design, point = self.data.points
        if not np.isfinite(expected := self.predict(design)[point]).all():
            raise FitError(f"The surrogate {self.model.name!r} gave no finite prediction.")
        return expected

    def residuals_of(self, expected: Array) -> Array:
        return expected - self.data.observed

    def doubts(self, condition: str | None = None) -> list[Doubt]:
        fit: Any = self
        return [*self.data.assay.doubts(fit), *self.model.doubts(fit)]

    def findings(self, condition: str | None = None, intervals: bool = True) -> Report:
        return {}, [], self.doubts()

    def part(self, condition: str) -> Trained:
        self.data.rows_of(condition)
        return self

    def predict(self, design: Design | None = None, condition: str | None = None) -> Array:
        """Predict at any design, by default the data's."""
        if design is None:
            return self.expected
        columns = {name: np.asarray(design[name]) for name in design}
        return self.model.predict(self.model.complete({}), columns)

    def refit(self, data: Dataset, rng: Generator) -> Trained:
        """Train on other runs with the settings already chosen, as cross-validation needs."""
        return Trained(self.model.trained(data, rng), data, self.estimator)
