"""Leaving out wells, harvests or conditions at the user's request."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..dataset import Dataset
from ..errors import InputError, concerning, suggest

Rule = str | Mapping[str, Any]

_SYNONYMS = {"harvest": "time", "well": "replicate", "dose": "concentration"}


@concerning(option="exclude")
def exclude(data: Dataset, *rules: Rule) -> Dataset:
    """Leave out the rows that match every part of a rule, and record it. Rules may overlap.

    A rule is a condition's name, text such as `condition=CpG,time=48,replicate=2`, or a mapping
    from columns to values. A rule that matches nothing is an error.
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


def _parse(rule: str, data: Dataset) -> dict[str, str]:
    if "=" not in rule or rule.strip() in data.conditions:
        return {"condition": rule}
    pairs = [part.partition("=")[::2] for part in re.split(r",(?=\s*\w+\s*=)", rule)]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"Cannot exclude {rule}: it names a column twice. Give two rules.")
    return dict(pairs)


def _matches(data: Dataset, name: str, value: str, rule: str) -> Array:
    name = name if name in data.columns else _SYNONYMS.get(name, name)
    if name not in data.columns:
        raise InputError(
            f"Cannot exclude {rule}: there is no column {name!r}. {suggest(name, data.columns)}"
        )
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
