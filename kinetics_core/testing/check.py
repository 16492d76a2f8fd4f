"""What a check is, and the checks and comparisons that every kind of plugin shares."""

from __future__ import annotations

import json
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar
from unittest import SkipTest

import attrs
import numpy as np

from ..arrays import Array, Design, design_size, label_rows
from ..component import Component
from ..errors import KineticsError

if TYPE_CHECKING:
    from .experiments import Given

C = TypeVar("C", bound=Component)
T = TypeVar("T")


class CheckFailed(KineticsError, AssertionError):
    """A plugin broke its contract. The message names the plugin, the check and what was seen."""


class Outcome(NamedTuple):
    """How a check ended, and why if it did not pass."""

    status: Literal["passed", "failed", "skipped"]
    reason: str = ""


@attrs.frozen
class Check:
    """One claim about a plugin. Calling it returns, or raises `CheckFailed` or `SkipTest`."""

    plugin: str
    name: str
    claim: str
    _test: Callable[[], None] = attrs.field(repr=False)

    def __str__(self) -> str:
        return f"{self.plugin}:{self.name}"

    def __call__(self) -> None:
        try:
            self._test()
        except SkipTest as skip:
            raise SkipTest(f"{self}: {skip}") from None
        except Exception as error:  # A plugin may raise anything.
            kind = "" if isinstance(error, CheckFailed) else f"{type(error).__name__}: "
            raise CheckFailed(
                f"{self} failed. Expected: {self.claim} Got: {kind}{error}"
            ) from error

    def outcome(self) -> Outcome:
        """Run the check without raising, for use outside a test runner."""
        try:
            self()
        except SkipTest as skip:
            return Outcome("skipped", str(skip))
        except CheckFailed as failure:
            return Outcome("failed", str(failure))
        return Outcome("passed")


class Checks(Generic[C]):
    """The checks of one plugin: each `check_` method is one, and its docstring is the claim."""

    def __init__(self, component: C, given: Given) -> None:
        self.component, self.given = component, given

    def checks(self) -> list[Check]:
        names = (name for cls in type(self).__mro__[::-1] for name in vars(cls))
        tests = {n: getattr(self, n) for n in names if n.startswith("check_")}
        return [
            Check(self.component.name, name[6:].replace("_", "-"), test.__doc__ or "", test)
            for name, test in tests.items()
        ]

    def check_describes_itself(self) -> None:
        """It has a docstring for `kinetics list`, and options that results can record."""
        require((type(self.component).__doc__ or "").strip(), "the class has no docstring.")
        json.dumps(self.component.options(), allow_nan=False)


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise CheckFailed(otherwise)


def stream(seed: int = 0) -> np.random.Generator:
    return np.random.default_rng(seed)


def pickled(thing: T) -> T:
    """Return the copy that a worker would receive."""
    return pickle.loads(pickle.dumps(thing))


def rows_of(design: Design, rows: Array) -> dict[str, Array]:
    return {name: column[rows] for name, column in design.items()}


def sizes(numbers: Array, design: Design) -> Array:
    """Return what each row's error is judged against: the largest number of its time or output."""
    names = [name for name in ("time", "output") if name in design]
    group = label_rows(np.zeros(len(numbers)), *(design[name] for name in names))[1]
    largest = np.zeros(len(numbers))
    np.maximum.at(largest, group, np.abs(numbers))
    return largest[group] + 1e-6 * largest.max()


def require_rows(found: Any, design: Design) -> None:
    """Demand an array with one finite number per row."""
    require(isinstance(found, np.ndarray), f"a {type(found).__name__}, not a NumPy array.")
    size = design_size(design)
    require(found.shape == (size,), f"the shape {found.shape} for {size} rows.")
    for row in np.flatnonzero(~np.isfinite(found))[:1]:
        raise CheckFailed(f"{found[row]} at {_place(design, row)}.")


def require_close(found: Any, wanted: Array, allowed: Any, design: Design, what: str = "") -> None:
    """Demand that two answers for a design agree, or else name the row where they least do."""
    found = np.asarray(found)
    require(found.shape == wanted.shape, f"the shape {found.shape}, not {wanted.shape}.")
    excess = np.nan_to_num(np.abs(found - wanted) - allowed, nan=np.inf)
    if excess[row := int(excess.argmax())] > 0:
        raise CheckFailed(
            f"{what}{found[row]:.8g}, not {wanted[row]:.8g}, at {_place(design, row)}."
        )


@contextmanager
def unchanged(**inputs: Mapping[str, Any]) -> Iterator[None]:
    """Demand that the block leaves some mappings of numbers or arrays as they were."""
    copies = deepcopy(list(inputs.values()))
    yield
    for (label, after), before in zip(inputs.items(), copies):
        require(list(after) == list(before), f"{label} gained or lost an entry.")
        for name in before:
            same = np.asarray(after[name]).tobytes() == np.asarray(before[name]).tobytes()
            require(same, f"{name!r} of {label} was changed.")


def _place(design: Design, row: int) -> str:
    return ", ".join(f"{name}={column[row]}" for name, column in design.items())
