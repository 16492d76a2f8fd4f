"""The two simulated cultures of Miao and colleagues (2012), section 3.1."""

import math
from collections.abc import Mapping, Sequence

import attrs
from numpy.random import Generator

from kinetics_core import Model, probability
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Clock, Fate, FateModel, founders

from ..lifetimes.exponential import Exponential
from ..lifetimes.gamma import Gamma
from ..models.branching_2 import Branching2

TIMES = (0, 24, 36, 48, 60, 66, 72, 80, 88, 96, 104, 112, 120)
LAST_GENERATION = 10
#: How far the true values stray from the defaults, in percent.
RANGES = (5, 10, 20, 30, 50)
#: The four mean times on which the models are judged.
JUDGED = ("first_division", "division", "first_death", "death")

# Means in hours, and variances in hours squared.
_GAMMAS = {
    "activation": (16, 32),
    "first_division": (24, 48),
    "first_death": (44, 88),
    "division": (8, 8),
    "death": (60, 60),
}
_EXPONENTIALS = {"first_division": 40, "first_death": 60, "division": 8, "death": 60}
_CLOCKS = {name: Clock.named(name, Gamma()) for name in _GAMMAS}


@attrs.frozen
class ActivatedCulture(FateModel):
    """Founders are activated and then die or divide; their descendants may also rest."""

    parameters = (
        attrs.evolve(founders, value=1e6),
        probability("p_activate", 0.95, "share of founders that will be activated"),
        probability("p_activated_die", 0.9, "share of activated founders that will die"),
        probability("p_divide", 0.3, "share of divided cells that will divide", "later"),
        probability("p_die", 0.35, "share of divided cells that will die", "later"),
        *(
            parameter
            for name, (mean, variance) in _GAMMAS.items()
            for parameter in _CLOCKS[name].parameters(mean, variance**0.5, f"of {name}")
        ),
    )

    def founder_fates(self, values: Values) -> Sequence[Fate]:
        active, dying, wait = values["p_activate"], values["p_activated_die"], _CLOCKS["activation"]
        return [
            Fate(active * (1 - dying), _CLOCKS["first_division"], after=wait),
            Fate(active * dying, die=_CLOCKS["first_death"], after=wait),
        ]

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        return [
            Fate(values["p_divide"], _CLOCKS["division"]),
            Fate(values["p_die"], die=_CLOCKS["death"]),
        ]


def scenario(
    number: int, rng: Generator | None = None, percent: float = 0
) -> tuple[Model, dict[str, float]]:
    """Return scenario 1 or 2, at its defaults or with values drawn within `percent` of them."""

    def near(value: float) -> float:
        return value * (1 + rng.uniform(-percent, percent) / 100) if rng else value

    model: Model
    if number == 1:
        model, values = ActivatedCulture(), {"p_divide": near(0.3), "p_die": near(0.35)}
        for name, (mean, variance) in _GAMMAS.items():
            values |= {f"{name}_mean": near(mean), f"{name}_sd": near(variance) ** 0.5}
    else:
        # The paper does not say how many founders die here; this keeps scenario 1's share.
        model, values = Branching2(Exponential()), {"p_first_divide": 0.1, "p_divide": near(0.5)}
        values |= {f"{name}_mean": near(mean) for name, mean in _EXPONENTIALS.items()}
    return model, model.complete(values | {"founders": 1e6})


def mean_times(values: Mapping[str, float], half_lives: bool = False) -> list[float]:
    """Return the `JUDGED` times from any of the study's models. Founders' include activation.

    Constant rates give the mean age at the event, or with `half_lives` the paper's ln 2 / rate.
    """
    times = []
    for name in JUDGED:
        stage = "first_" if name.startswith("first_") else ""
        if f"{name}_mean" in values:
            times.append(values[f"{name}_mean"] + values.get("activation_mean", 0) * bool(stage))
        elif half_lives:
            times.append(math.log(2) / rate if (rate := values[f"{name}_rate"]) else math.inf)
        else:
            rate = values[f"{stage}division_rate"] + values[f"{stage}death_rate"]
            delay = values.get("delay", 0) * name.endswith("division")
            times.append(delay + 1 / rate if rate else math.inf)
    return times
