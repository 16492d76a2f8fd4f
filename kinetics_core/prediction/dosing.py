"""Which fitted conditions a treatment is predicted from, by the design's doses."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..errors import InputError, suggest
from ..factors import Factor
from ..tables.design.dose_names import doses_in_names

if TYPE_CHECKING:
    from ..results import Results


@attrs.frozen
class Recipe:
    """A treatment as the mean of some `untreated` conditions, plus shares of others' `effects`."""

    name: str
    untreated: tuple[str, ...]
    effects: Mapping[str, float] = attrs.field(factory=dict)


@attrs.frozen(eq=False, slots=False)
class Dosing:
    """The doses of the conditions that were fitted."""

    factors: tuple[Factor, ...]
    fitted: Collection[str]

    @classmethod
    def of(cls, results: Results) -> Dosing:
        """Take doses from the design, or failing that from the conditions' names."""
        factors, fitted = results.study.data.factors, results.by_condition
        if not any(factor.kind == "dose" for factor in factors):
            factors = doses_in_names(fitted)
        return cls(factors, fitted)

    @cached_property
    def drugs(self) -> dict[str, Factor]:
        return {factor.heading: factor for factor in self.factors if factor.kind == "dose"}

    @cached_property
    def doses(self) -> dict[str, dict[str, float]]:
        """The doses above 0 of each condition that has a place in some drug's series."""
        found: dict[str, dict[str, float]] = {}
        for drug, factor in self.drugs.items():
            for name, level in factor.levels.items():
                if name in self.fitted and level in factor.doses:
                    own = found.setdefault(name, {})
                    own |= {drug: factor.doses[level]} if factor.doses[level] > 0 else {}
        return found

    def combinations(self) -> list[Recipe]:
        """Return the tested combinations whose single drugs were tested too, or flanked."""
        recipes = []
        for name, doses in self.doses.items():
            if len(doses) > 1:
                try:
                    recipes.append(attrs.evolve(self.recipe(doses, name), name=name))
                except InputError:
                    continue
        return recipes

    def recipe(self, doses: Mapping[str, float], like: str | None = None) -> Recipe:
        """Predict some doses from single drugs, with the other factors as in condition `like`."""
        doses = {self._drug(name): dose for name, dose in doses.items()}
        alike = [name for name in self.doses if like is None or self._agree(name, like)]
        if like is None and not all(self._agree(name, alike[0]) for name in alike):
            raise InputError(
                "These conditions differ in more than their doses. With --condition, name one "
                "whose other factors the prediction should have.",
                option="condition",
            )
        untreated = [name for name in alike if not self.doses[name]]
        own = [n for n in untreated if any(n in self.drugs[drug].levels for drug in doses)]
        if not untreated:
            raise InputError("No untreated condition was fitted, to predict from.", option="dose")
        effects: dict[str, float] = {}
        for drug, dose in doses.items():
            alone = {n: self.doses[n][drug] for n in alike if list(self.doses[n]) == [drug]}
            effects |= self._flanking(drug, dose, alone)
        name = " + ".join(f"{d} {x:g} {self.drugs[d].unit}".strip() for d, x in doses.items())
        return Recipe(name, tuple(own or untreated), effects)

    def _drug(self, name: str) -> str:
        for drug in self.drugs:
            if drug.casefold() == name.casefold() and self.doses:
                return drug
        raise InputError(
            f"These results have no doses of {name!r}. {suggest(name, self.drugs)}", option="dose"
        )

    def _agree(self, one: str, other: str) -> bool:
        """Say whether two conditions have the same levels of all but the doses."""
        pairs = ((f.levels.get(one), f.levels.get(other)) for f in self.factors if f.kind != "dose")
        return all(a == b or a is None or b is None for a, b in pairs)

    def _flanking(self, drug: str, dose: float, alone: Mapping[str, float]) -> dict[str, float]:
        """Interpolate in the logarithm of the dose, and linearly below the lowest one."""
        tested = np.unique(list(alone.values()))
        if dose > tested.max(initial=0):
            highest = f"up to {tested[-1]:g}" if len(tested) else "at no dose"
            raise InputError(
                f"{drug} alone was tested {highest}, so nothing is known of it at {dose:g}.",
                option="dose",
            )
        if dose == 0:
            return {}
        shares = [np.interp(np.log(dose), np.log(tested), row) for row in np.eye(len(tested))]
        share = dict(zip(tested.tolist(), np.array(shares) * min(dose / tested[0], 1.0)))
        repeats = list(alone.values())
        return {n: float(share[d]) / repeats.count(d) for n, d in alone.items() if share[d] > 1e-9}
