"""The paper's nested models, each tested against the full chain."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import Fit, Setting
from kinetics_core.inference.nested import NestedTest, nested_test

from .estimators.paper import PaperFit
from .models.dose_chain import DoseChain
from .models.ldh_power import LdhPower
from .models.ldh_time import LdhTime


class Restriction(NamedTuple):
    """A special case: the model's `equal` option, fixed values, and how many lie on a boundary."""

    name: str
    equal: str | bool | None = None
    fixed: Mapping[str, float] = {}
    boundary: int = 0


EQUAL_STEPS = Restriction("w = 0", equal=True, boundary=1)
EQUAL_INTERCEPTS = Restriction("equal intercepts", "intercepts")
EQUAL_SLOPES = Restriction("equal slopes", "slopes")
EQUAL_RATES = Restriction("equal rates", "rates")
# The steps can be swapped, so holding one step's term at zero stands for either.
_ZERO_TERMS = (
    Restriction("one intercept zero", fixed={"d0": 0}, boundary=1),
    Restriction("both intercepts zero", fixed={"a0": 0, "d0": 0}, boundary=2),
    Restriction("one slope zero", fixed={"a1": 0}, boundary=1),
)
_LINEAR = Restriction("h = 1", fixed={"h": 1})


def restrictions(fit: Fit) -> Iterator[Restriction]:
    """Yield the special cases of a chain whose rates the user has left free."""
    model, problem = fit.model, fit.problem
    if getattr(model, "equal", True) or problem.settings.keys() - {"h"}:
        return
    if isinstance(model, LdhTime):
        yield EQUAL_STEPS
    elif isinstance(model, DoseChain):
        yield from (EQUAL_INTERCEPTS, EQUAL_SLOPES, EQUAL_RATES, *_ZERO_TERMS)
        if isinstance(model, LdhPower) and "h" not in problem.settings:
            yield _LINEAR


def restricted_fit(fit: Fit, restriction: Restriction, rng: np.random.Generator) -> Fit:
    """Fit a special case to the same data, with the same weights and estimator."""
    model: Any = fit.model
    if restriction.equal:
        model = attrs.evolve(model, equal=restriction.equal)
    fixed = {name: Setting(fixed=value) for name, value in restriction.fixed.items()}
    settings = {**fit.problem.settings, **fixed}
    return fit.estimator.fit(attrs.evolve(fit.problem, model=model, settings=settings), rng)


def compared(restricted: Fit, full: Fit, boundary: int = 0) -> NestedTest:
    """Test one fit against a larger one, in the way that belongs to their estimator."""
    if isinstance(full, PaperFit):
        return full.test_against(restricted, boundary)
    return nested_test(restricted, full, boundary)


def nested_rows(fit: Fit) -> list[dict[str, Any]]:
    """Return the table of a fit to one condition: the full model, then each special case."""
    rows, rng = [], np.random.default_rng(0)
    for restriction in restrictions(fit):
        smaller = restricted_fit(fit, restriction, rng)
        test = compared(smaller, fit, restriction.boundary)
        row = {"restriction": restriction.name, "parameters": smaller.problem.size}
        rows.append(row | {"rss": smaller.rss, "boundary": restriction.boundary} | test._asdict())
    full = {"restriction": "none", "parameters": fit.problem.size, "rss": fit.rss}
    return [full, *rows] if rows else []
