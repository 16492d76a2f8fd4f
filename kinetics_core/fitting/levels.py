"""The levels of the factors that a model asks for, and the conditions that they join."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..arrays import Array, Design, Values, design_size
from ..errors import InputError, suggest
from ..factors import Factor
from ..model import Evaluator, Model, WrappedModel
from ..tables.design.controls import factors_of
from ..tables.headers import name_key, split_header

if TYPE_CHECKING:
    from ..dataset import Dataset


def _bare(factor: Factor) -> str:
    """Return a heading without its unit."""
    unit = split_header(factor.heading).unit
    return (
        factor.heading.rpartition(unit)[0].rstrip(" ([") or factor.heading
        if unit
        else factor.heading
    )


def _named(data: Dataset, name: str) -> Factor:
    """Find a factor by its heading, with or without its unit. `dose` is the only dose, too."""
    factors, key = factors_of(data), name_key(name)
    doses = [factor for factor in factors if factor.kind == "dose"]
    found = (
        [f for f in factors if name in (f.heading, _bare(f))]
        or [f for f in factors if key in (name_key(f.heading), name_key(_bare(f)))]
        or (doses if key == "dose" and len(doses) == 1 else [])
    )
    if not found:
        hint = suggest(name, [factor.heading for factor in factors])
        raise InputError(
            f"The model needs the factor {name!r}, which {data.origin.name} lacks. {hint}"
        )
    return found[0]


def _numbers(factor: Factor) -> dict[str, float] | None:
    if factor.kind == "dose":
        return {
            c: factor.doses[level] for c, level in factor.levels.items() if level in factor.doses
        }
    with suppress(ValueError):
        if factor.kind == "category":
            return {condition: float(level) for condition, level in factor.levels.items()}
    return None


def numeric_factors(data: Dataset) -> list[str]:
    """Name, without their units, the factors whose levels are numbers."""
    return [_bare(factor) for factor in data.factors if _numbers(factor) is not None]


def levels_in(data: Dataset, names: Sequence[str], condition: str) -> dict[str, float | str]:
    """Return a condition's level of some factors: a number if all of a factor's levels are.

    Where a factor does not apply, as a drug's dose does not to the vehicle, it is 0 or empty.
    """
    levels: dict[str, float | str] = {}
    for name in names:
        numbers = _numbers(factor := _named(data, name))
        levels[name] = numbers.get(condition, 0.0) if numbers else factor.levels.get(condition, "")
    return levels


def at_levels(model: Model, data: Dataset) -> Model:
    """Return a model as it is in one condition's data, so designs need not hold its factors."""
    return (
        given(model, levels_in(data, model.factors, data.conditions[0])) if model.factors else model
    )


def given(model: Model, levels: Mapping[str, float | str]) -> Model:
    """Return a model that adds some levels to any design that lacks them."""
    if isinstance(model, _AtLevels):
        return model
    if isinstance(model, WrappedModel):
        return attrs.evolve(model, inner=given(model.inner, levels))
    return _AtLevels(model, levels)


@attrs.frozen
class _AtLevels(WrappedModel):
    levels: Mapping[str, float | str]

    def _whole(self, design: Design) -> Design:
        size = design_size(design)
        return {**{name: np.full(size, level) for name, level in self.levels.items()}, **design}

    def predict(self, values: Values, design: Design) -> Array:
        return self.inner.predict(values, self._whole(design))

    def bind(self, design: Design) -> Evaluator:
        return self.inner.bind(self._whole(design))


def joined_by(data: Dataset, names: Sequence[str]) -> list[list[str]]:
    """Group the conditions that differ in nothing but some factors."""
    if not names:
        return [[condition] for condition in data.conditions]
    taken = [_named(data, name).heading for name in names]
    others = [factor for factor in factors_of(data) if factor.heading not in taken]
    groups: dict[tuple[str | None, ...], list[str]] = {}
    for condition in data.conditions:
        groups.setdefault(tuple(f.levels.get(condition) for f in others), []).append(condition)
    return list(groups.values())
