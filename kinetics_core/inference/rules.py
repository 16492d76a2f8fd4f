"""How the fits of an estimator are scored, given intervals and tested."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .nested import NestedTest, rao_scott_test
from .uncertainty import Uncertainty

if TYPE_CHECKING:
    from ..fit import Fit


class Inference:
    """The rules for an estimator that minimises the problem's sum of squares.

    An estimator with an objective of its own returns a subclass from `Estimator.inference`. Every
    fit asks its estimator, so a loaded or refitted one is judged as the original was.
    """

    @property
    def assumes_noise(self) -> bool:
        """True if intervals rest on a stated size of noise, and not on the data's own scatter."""
        return False

    def objective(self, fit: Fit) -> float:
        """Return what the estimator minimised, at the fit's point."""
        total = 0.0
        with np.errstate(all="ignore"):
            for block, at_points in zip(fit.problem.blocks, fit.at_points):
                total += float(block.gram(at_points[None, None].copy())[0, 0, 0])
        return math.inf if math.isnan(total) else total

    def log_likelihood(self, fit: Fit) -> float:
        noise, blocks = fit.problem.noise, fit.problem.blocks
        return float(sum(noise.log_likelihood(b.data, fit.expected[b.rows]) for b in blocks))

    def noise_parameters(self, fit: Fit) -> int:
        """Count what was estimated beside the model's parameters."""
        return sum(fit.problem.noise.n_parameters(block.data) for block in fit.problem.blocks)

    def uncertainty(self, fit: Fit) -> Uncertainty:
        return Uncertainty(fit)

    def test(self, restricted: Fit, full: Fit, boundary: int) -> NestedTest:
        """Test two fits that `nested_test` has found to be nested."""
        return rao_scott_test(restricted, full, boundary)
