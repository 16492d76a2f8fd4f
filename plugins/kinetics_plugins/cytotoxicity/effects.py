"""The concentrations that sum up a dose–response curve."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from kinetics_core import Dataset
from kinetics_core.answers import Quantity


class Effect(NamedTuple):
    """A percentage of the controls' signal if `lethal`, or else of the way between the plateaus."""

    lethal: bool
    percent: float

    @property
    def name(self) -> str:
        return f"{'lc' if self.lethal else 'ec'}{self.percent:g}"

    @property
    def remaining(self) -> float:
        return 1 - self.percent / 100

    def quantity(self, unit: str) -> Quantity:
        definition = (
            f"the concentration that leaves {100 - self.percent:g}% of the controls' signal"
            if self.lethal
            else f"the concentration that gives {self.percent:g}% of the compound's full effect"
        )
        potent = ("more potent", "less potent")
        return Quantity(self.name, self.name.upper(), definition, unit, comparatives=potent)


def answered(percents: Iterable[float]) -> list[Effect]:
    """Return the LC50 and EC50, and then both kinds at each further percentage."""
    return [Effect(lethal, p) for p in dict.fromkeys((50, *percents)) for lethal in (True, False)]


def effects_of(data: Dataset) -> Mapping[str, Effect]:
    """Return all that a curve reports, by name: the lethal concentrations first, in order."""
    return _reported(tuple(data.meta.get("effects", ())))


@lru_cache(16)
def _reported(percents: tuple[float, ...]) -> Mapping[str, Effect]:
    effects = {Effect(True, 10), Effect(True, 90), *answered(percents)}
    return {e.name: e for e in sorted(effects, key=lambda e: (not e.lethal, e.percent))}
