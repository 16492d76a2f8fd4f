"""Drugs and doses that are written in the names of conditions."""

import math
import re
from collections.abc import Iterable

from ...factors import Factor
from ..headers import is_concentration, name_key
from ..units import dose_in
from .controls import NO_TREATMENT

_DOSED = re.compile(r"([^\W\d_][\w-]*?)[\s_:=]+(\d+(?:\.\d+)?)\s?([^\W\d_]+(?:/[^\W\d_]+)?)")
_UNTREATED = set(map(name_key, NO_TREATMENT))


def doses_in_names(names: Iterable[str]) -> tuple[Factor, ...]:
    """Make a factor of each drug in names such as `Rapa 158pgmL + MPA 50 ng/mL`.

    A name such as `No drug` has dose 0 of each, and `No drug (MPA)` of that one alone. Any that
    says more, or less, is in no factor.
    """
    drugs: dict[str, tuple[str, str]] = {}
    doses: dict[str, dict[str, float]] = {}
    own_control: dict[str, str] = {}
    for name in names:
        before, _, bracketed = name.partition("(")
        found = [match for match in _DOSED.finditer(name) if is_concentration(match[3])]
        if name_key(name) in _UNTREATED:
            doses[name] = {}
        elif bracketed and name_key(before) in _UNTREATED:
            own_control[name] = bracketed.strip(") ").casefold()
        elif found and not name_key(_DOSED.sub("", name)):
            own = {}
            for drug, amount, unit in (match.groups() for match in found):
                first = drugs.setdefault(drug.casefold(), (drug, unit))[1]
                own[drug.casefold()] = dose_in(float(amount), unit, first)
            if all(map(math.isfinite, own.values())):
                doses[name] = own
    factors = []
    for key, (drug, unit) in drugs.items():
        amounts = {name: own.get(key, 0.0) for name, own in doses.items()}
        amounts |= {name: 0.0 for name, of in own_control.items() if of == key}
        levels = {name: f"{dose:g}" for name, dose in amounts.items()}
        factors.append(Factor(drug, levels, "dose", {f"{d:g}": d for d in amounts.values()}, unit))
    return tuple(factors)
