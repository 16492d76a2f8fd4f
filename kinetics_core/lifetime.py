"""The Lifetime interface: a family of waiting-time distributions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from .arrays import Array, WithJacobian
from .component import Component
from .model import Model


@attrs.frozen
class Lifetime(Component, ABC):
    """A family of distributions for a positive waiting time, in hours.

    Write `pdf`, `cdf` and `quantile`, whose arguments broadcast together and follow `shape`. For
    speed, write `density` or `probability` in place of `pdf` or `cdf`, or add `transform`.
    """

    #: The parameters' suffixes, each with the power of hours in its unit.
    shape: ClassVar[Mapping[str, int]] = {"mean": 1, "sd": 1}
    #: True if a further parameter, `shift`, is added to every time that the methods describe.
    shifted: ClassVar[bool] = False

    def pdf(self, age: Array, /, *shape: Any) -> Array:
        """Return the density at positive ages."""
        raise NotImplementedError(f"Lifetime {self.name!r} defines neither pdf nor density.")

    def cdf(self, age: Array, /, *shape: Any) -> Array:
        """Return the distribution function at positive ages."""
        raise NotImplementedError(f"Lifetime {self.name!r} defines neither cdf nor probability.")

    @abstractmethod
    def quantile(self, share: Array, /, *shape: Any) -> Array:
        """Return the ages by which these shares of the waits have ended."""

    def sample(self, rng: np.random.Generator, size: int, /, *shape: Any) -> Array:
        """Draw waiting times."""
        return self.quantile(rng.random(size), *shape)

    def derived(self, *shape: Any) -> Mapping[str, tuple[Any, str]]:
        """Return other quantities by which this family is quoted, as suffix: (value, unit)."""
        return {}

    def density(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        """Return the density at ages (batch, n) for parameters (batch, k); zero at ages ≤ 0."""
        return _differenced(self.pdf, age, shape, slopes)

    def probability(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        """Return the distribution function, as `density` does the density."""
        return _differenced(self.cdf, age, shape, slopes)

    def transform(self, s: Array, shape: Array) -> WithJacobian | None:
        """Return the Laplace transform at complex points (batch, n), if it has a closed form."""
        return None


def lifetime_of(model: Model) -> Lifetime | None:
    """Return the family that is among a model's options, if one is."""
    options = attrs.astuple(model.unwrapped, recurse=False)
    return next((value for value in options if isinstance(value, Lifetime)), None)


def _differenced(
    function: Callable[..., Array], age: Array, shape: Array, slopes: bool
) -> WithJacobian:
    size = shape.shape[1] if slopes else 0
    member, position = np.nonzero(age > 0)
    steps = 1e-7 * np.maximum(np.abs(shape), 1e-3)
    moved = shape.T[:, None] + steps.T[:, None] * np.eye(shape.shape[1], 1 + size, 1)[..., None]
    found = function(age[member, position], *moved[..., member])
    found[1:] = (found[1:] - found[0]) / steps.T[:size, member]
    result = np.zeros((len(age), 1 + size, age.shape[1]))
    result[member, :, position] = found.T
    return result
