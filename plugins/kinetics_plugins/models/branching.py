"""The general branching process of Hyrien and colleagues (2010)."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Self

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Parameter, option
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Clock, Fate, founders
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.generations.summaries import harvest_means

from .branching_2 import DIVIDE, FIRST_DIVIDE, Branching2
from .disintegration import Disintegrating

_CHANGE = re.compile(r"(p_divide|(?:division|death)_[a-z]+)_g([1-9]\d?)")


def _names(given: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return tuple(given.replace(",", " ").split()) if isinstance(given, str) else given or ()


@attrs.frozen
class Branching(Disintegrating):
    """Divide-or-die fates whose probabilities and timing may change with the generation.

    A parameter such as `p_divide_g3` or `division_mean_g2` replaces its namesake from that
    generation on. Setting, fixing or bounding such a name adds it.
    """

    nests: ClassVar = {"branching-2": ("disintegration_mean",)}
    changes: tuple[str, ...] | str | None = option(
        None, "The changes, such as p_divide_g3; by default, p_divide in each observed generation."
    )
    also: tuple[str, ...] | str | None = option(None, "Changes to add to those.")

    @cached_property
    def steps(self) -> list[tuple[int, str]]:
        """Each change as its generation and the parameter that it replaces, in order."""
        changeable = ("p_divide", *self.division.names, *self.death.names)
        steps = set()
        for name in (*_names(self.changes), *_names(self.also)):
            found = _CHANGE.fullmatch(name)
            if not found or found[1] not in changeable or not 2 <= int(found[2]) <= MAX_GENERATION:
                raise InputError(
                    f"{name!r} is not a change of the branching model. Add _g2 to "
                    f"_g{MAX_GENERATION} to one of: {', '.join(changeable)}."
                )
            steps.add((int(found[2]), found[1]))
        return sorted(steps)

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        usual = (founders, FIRST_DIVIDE, DIVIDE, *self.timers(), *self.decay_parameters())
        named = {p.name: p for p in usual}
        changed = (
            attrs.evolve(
                named[name], name=f"{name}_g{g}", description=f"{name} from generation {g}"
            )
            for g, name in self.steps
        )
        return (*usual, *changed)

    def adapted(self, data: Dataset) -> Self:
        model = super().adapted(data)
        if model.changes is not None:
            return model
        last = data["generation"][data.observed > 0].max(initial=0)
        return attrs.evolve(model, changes=tuple(f"p_divide_g{g}" for g in range(2, last + 1)))

    def with_parameters(self, names: Iterable[str]) -> Self:
        names = list(names)
        also = dict.fromkeys([*_names(self.also), *filter(_CHANGE.fullmatch, names)])
        return attrs.evolve(super().with_parameters(names), also=tuple(also) or None)

    def steady_from(self, values: Values) -> int:
        return self.steps[-1][0] if self.steps else 1

    founder_fates = Branching2.founder_fates

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        share = values["p_divide"]
        for first, name in self.steps:
            if name == "p_divide":
                share = np.where(generation >= first, values[f"{name}_g{first}"], share)
        return [
            *(Fate(share * on, clock) for on, clock in self._eras(self.division, generation)),
            *(
                Fate((1 - share) * on, die=clock)
                for on, clock in self._eras(self.death, generation)
            ),
        ]

    def _eras(self, clock: Clock, generation: Array) -> list[tuple[Array, Clock]]:
        """Return each version of a clock, with the generations that it applies to."""
        current = {name: name for name in clock.names}
        versions = {1: clock}
        for first, name in self.steps:
            if name in current:
                current[name] = f"{name}_g{first}"
                shape, shift = (
                    tuple(current[n] for n in clock.shape),
                    current.get(clock.shift or ""),
                )
                versions[first] = Clock(
                    f"{clock.name}_g{first}", clock.family, shape, shift, clock.about
                )
        era = np.searchsorted(list(versions), generation, side="right") - 1
        return [(era == i, version) for i, version in enumerate(versions.values())]

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        # The founders behind each generation and all later ones say how many went on from it.
        counts = np.nan_to_num(harvest_means(data)[1])
        behind = np.cumsum((counts / 2.0 ** np.arange(counts.shape[1]))[:, ::-1], axis=1)[:, ::-1]
        reached = behind.max(axis=0, initial=0) + 1e-9
        going_on = np.clip(np.append(reached[1:] / reached[:-1], 0.2), 0.02, 0.98)
        shares = {f"p_divide_g{g}": float(share) for g, share in enumerate(going_on)}
        shares["p_divide"] = shares.get("p_divide_g1", 0.5)
        return [
            {**guess, **{f"{n}_g{g}": guess[n] for g, n in self.steps if n in guess}, **shares}
            for guess in super().guesses(data)
        ]
