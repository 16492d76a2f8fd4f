"""What a study ranks: a model that has learnt from data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .arrays import Array
    from .dataset import Dataset
    from .fit import Fit
    from .inference.uncertainty import Report


class Fitted(ABC):
    """A `Fit`, which has parameters and a noise model, or a `Trained` surrogate, which has neither.

    Both also have `model`, `estimator`, `diagnostics`, `converged`, `values`, `objective`,
    `log_likelihood`, `n_parameters`, `doubts`, `part`, `predict` and `refit`. Only a `Fit` has a
    `problem`, a point `x`, `samples` and `uncertainty`; ask `n_free` before reaching for those.
    """

    if TYPE_CHECKING:

        @property
        def data(self) -> Dataset: ...

        @property
        def expected(self) -> Array: ...

    @property
    @abstractmethod
    def n_free(self) -> int:
        """The number of the model's parameters that were estimated."""

    @abstractmethod
    def residuals_of(self, expected: Array) -> Array:
        """Return predictions of each row less the data, on the scale where misses are judged."""

    @abstractmethod
    def findings(self, condition: str | None = None, intervals: bool = True) -> Report:
        """Return one condition's parameters, derived quantities and doubts."""

    @cached_property
    def residuals(self) -> Array:
        """Each row's residual, model minus data, on the scale of any noise model."""
        return self.residuals_of(self.expected)

    @cached_property
    def rss(self) -> float:
        """The plain residual sum of squares, whatever the noise model."""
        return float(np.square(self.data.assay.on_model_scale(self.data) - self.expected).sum())

    def draw(
        self, ax: Axes | None = None, kind: str | None = None, condition: str | None = None
    ) -> Axes:
        """Draw the data and the fit on a matplotlib axis, or on a new one."""
        from .report.display import draw_fit

        return draw_fit(cast("Fit", self), ax, kind, condition)

    def _repr_html_(self) -> str:
        from .report.display import fit_html

        return fit_html(cast("Fit", self))
