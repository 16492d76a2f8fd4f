"""Which control wells belong to a well."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.factors import Factor

from .words import POPULATION, UNSTIMULATED

if TYPE_CHECKING:
    from .wells import Samples


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.split(r"[\s,_]+", name.casefold()))


def _strict(factors: Sequence[Factor]) -> list[Mapping[str, str]]:
    return [f.levels for f in factors if f.kind == "donor" or f.heading == POPULATION]


def matched(conditions: Array, factors: Sequence[Factor], well: int, controls: Array) -> Array:
    """Of the wells that `controls` marks, return those whose condition is most like this well's.

    Those of another donor or population never are.
    """
    own, scores = str(conditions[well]), dict[str, int]()
    strict = _strict(factors)
    for name in set(conditions[controls].tolist()):
        if all(levels.get(name, levels.get(own)) == levels.get(own) for levels in strict):
            scores[name] = len(_words(name) & _words(own)) + 100 * (name == own)
    best = [name for name, score in scores.items() if score == max(scores.values())]
    return np.flatnonzero(controls & np.isin(conditions, best))


def stocks(samples: Samples) -> Array:
    """Return (well, stock): how far each well is taken to come from each labelling of cells.

    Every unstimulated condition may have had its own, and so may every donor and population.
    """
    resting, strict = samples.role == UNSTIMULATED, _strict(samples.factors)
    names, first, codes = np.unique(samples.condition, return_index=True, return_inverse=True)
    found: list[set[str]] = []
    for name, well in zip(names.tolist(), first.tolist()):
        controls = samples.condition[matched(samples.condition, samples.factors, well, resting)]
        found.append(set(controls.tolist()) or {repr([levels.get(name) for levels in strict])})
    every = sorted(set().union(*found))
    return np.array([[(stock in own) / len(own) for stock in every] for own in found])[codes]
