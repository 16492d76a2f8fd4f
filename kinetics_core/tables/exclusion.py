"""Leaving out wells, harvests or conditions at the user's request."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..dataset import Dataset
from ..errors import InputError, concerning, suggest
from ..factors import Factor
from .headers import name_key, split_header

Rule = str | Mapping[str, Any]

_SYNONYMS = {"harvest": "time", "well": "replicate", "dose": "concentration"}


@concerning(option="exclude")
def exclude(data: Dataset, *rules: Rule) -> Dataset:
    """Leave out the rows that match every part of a rule, and record it. Rules may overlap.

    A rule is a condition or a level, text such as `condition=CpG,time=48,replicate=2`, or a
    mapping from columns to values. A rule that matches nothing is an error.
    """
    kept, left = data, np.ones(len(data), dtype=bool)
    for rule in rules:
        parts = _parse(rule, data) if isinstance(rule, str) else rule
        text = ",".join(f"{column}={value}" for column, value in parts.items())
        mask = np.ones(len(data), dtype=bool)
        for column, value in parts.items():
            mask &= _matches(data, str(column).strip().lower(), str(value).strip(), text)
        if not mask.any():
            raise InputError(f"Cannot exclude {text}: no row has all of these values together.")
        if (new := mask[left]).all():
            raise InputError(f"Excluding {text} leaves no data; exclude less.")
        if new.any():
            kept = kept.without(new, f"{text}: {new.sum()} values left out on request.")
        left &= ~mask
    return kept


def conditions_named(data: Dataset, *names: str) -> list[str]:
    """Return the conditions that some names mean: a condition, a LEVEL or a FACTOR=LEVEL.

    Levels of one factor add up, and those of different factors narrow each other down.
    """
    whole: list[str] = []
    by_factor: dict[str, set[str]] = {}
    for name in (str(name).strip() for name in names):
        if name in data.conditions:
            whole.append(name)
        else:
            factor, level = _level(data, name)
            having = (c for c, own in factor.levels.items() if own == level)
            by_factor.setdefault(factor.heading, set()).update(having)
    narrowed = [c for c in data.conditions if by_factor and all(c in s for s in by_factor.values())]
    if by_factor and not narrowed:
        raise InputError(f"No condition is {' and '.join(map(str, names))} at once.")
    return list(dict.fromkeys([*whole, *narrowed]))


def _level(data: Dataset, name: str) -> tuple[Factor, str]:
    found = [(factor, name) for factor in data.factors if name in factor.levels.values()]
    heading, _, level = name.partition("=")
    if not found and (factor := _factor(data, heading)) and level:
        if level.strip() not in factor.levels.values():
            hint = suggest(level.strip(), factor.levels.values())
            raise InputError(f"No {factor.heading} is {level.strip()!r}. {hint}")
        return factor, level.strip()
    if len(found) > 1:
        ways = " or ".join(f"'{factor.heading}={name}'" for factor, _ in found)
        raise InputError(f"{name!r} is a level of several factors. Write {ways}.")
    if not found:
        known = [*data.conditions, *(v for factor in data.factors for v in factor.levels.values())]
        raise InputError(
            f"{data.origin.name} has no condition named {name!r}. {suggest(name, known)}"
        )
    return found[0]


def _factor(data: Dataset, heading: str) -> Factor | None:
    key = name_key(heading)
    named = (f for f in data.factors if key in (name_key(f.heading), split_header(f.heading).key))
    return next(named, None)


def _parse(rule: str, data: Dataset) -> dict[str, str]:
    if "=" not in rule or rule.strip() in data.conditions:
        return {"condition": rule}
    pairs = [part.partition("=")[::2] for part in re.split(r",(?=[^,=]+=)", rule)]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"Cannot exclude {rule}: it names a column twice. Give two rules.")
    return dict(pairs)


def _matches(data: Dataset, name: str, value: str, rule: str) -> Array:
    levels = {level for factor in data.factors for level in factor.levels.values()}
    if name == "condition" and value in levels:
        return np.isin(data["condition"], conditions_named(data, value))
    if name not in data.columns and (factor := _factor(data, name)):
        return np.isin(data["condition"], conditions_named(data, f"{factor.heading}={value}"))
    name = name if name in data.columns else _SYNONYMS.get(name, name)
    if name not in data.columns:
        hint = suggest(name, [*data.columns, *(factor.heading for factor in data.factors)])
        raise InputError(f"Cannot exclude {rule}: there is no column {name!r}. {hint}")
    column = data[name]
    if column.dtype.kind in "fiu":
        try:
            mask = np.isclose(column, float(value), rtol=1e-6, atol=0)
        except ValueError:
            raise InputError(f"Cannot exclude {rule}: {value!r} is not a number.") from None
        hint = "It has " + ", ".join(f"{v:g}" for v in np.unique(column)[:30]) + "."
    else:
        mask = column.astype(str) == value
        hint = suggest(value, np.unique(column).astype(str).tolist())
    if not mask.any():
        raise InputError(f"Cannot exclude {rule}: no {name} is {value!r}. {hint}")
    return mask
