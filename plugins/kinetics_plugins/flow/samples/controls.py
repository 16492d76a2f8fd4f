"""Which control wells belong to a well."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.factors import Factor

from .wells import POPULATION


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.split(r"[\s,_]+", name.casefold()))


def matched(conditions: Array, factors: Sequence[Factor], well: int, controls: Array) -> Array:
    """Of the wells that `controls` marks, return those whose condition is most like this well's.

    Those of another donor or population never are.
    """
    own, scores = str(conditions[well]), dict[str, int]()
    strict = [f.levels for f in factors if f.kind == "donor" or f.heading == POPULATION]
    for name in set(conditions[controls].tolist()):
        if all(levels.get(name, levels.get(own)) == levels.get(own) for levels in strict):
            scores[name] = len(_words(name) & _words(own)) + 100 * (name == own)
    best = [name for name, score in scores.items() if score == max(scores.values())]
    return np.flatnonzero(controls & np.isin(conditions, best))
