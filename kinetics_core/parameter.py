"""Parameters as a model declares them, and as a user restricts them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum, auto

import attrs
from attrs.converters import optional

from .errors import InputError, suggest


class Process(StrEnum):
    """What a quantity is about."""

    CULTURE_SIZE = auto()
    ACTIVATION = auto()
    FIRST_DIVISION = auto()
    LATER_DIVISION = auto()
    DESTINY = auto()  #: When or where families stop dividing.
    DEATH = auto()  #: Of cells in any generation.
    UNDIVIDED_DEATH = auto()
    RESPONDER_DEATH = auto()  #: Of the cells that respond, divided yet or not.
    DIVIDED_DEATH = auto()
    OTHER = auto()

    @property
    def needs_division(self) -> bool:
        """True if a culture in which no cell divides says nothing about it."""
        return self not in (self.CULTURE_SIZE, self.DEATH, self.UNDIVIDED_DEATH, self.OTHER)

    @property
    def is_death(self) -> bool:
        return self in (self.DEATH, self.UNDIVIDED_DEATH, self.RESPONDER_DEATH, self.DIVIDED_DEATH)


class Statistic(StrEnum):
    """Which feature of a process's waiting time a quantity is."""

    MEAN = auto()  #: Of the whole wait.
    SPREAD = auto()


@attrs.frozen
class Parameter:
    """One number that a model needs.

    `value` is a typical value, and `lower` and `upper` bound the search. Probabilities with the
    same `group` sum to at most 1. `spread` is how widely starting points scatter about a guess,
    as a standard deviation on the log scale. `about` and `statistic` say what it means, so that
    reports know what to state, and what to withhold when the data cannot show it.
    """

    name: str
    value: float = attrs.field(converter=float)
    lower: float = attrs.field(default=-math.inf, converter=float)
    upper: float = attrs.field(default=math.inf, converter=float)
    unit: str = ""
    description: str = ""
    group: str | None = None
    spread: float = 0.7
    about: Process | None = attrs.field(default=None, converter=optional(Process))
    statistic: Statistic | None = attrs.field(default=None, converter=optional(Statistic))

    def __attrs_post_init__(self) -> None:
        if not self.lower <= self.value <= self.upper:
            raise InputError(
                f"The typical value of {self.name}, {self.value:g}, must lie within its bounds, "
                f"{self.lower:g} to {self.upper:g}."
            )

    @property
    def is_probability(self) -> bool:
        return (self.lower, self.upper, self.unit) == (0, 1, "")

    def check(self, value: float) -> None:
        """Refuse a value with no meaning. A meaningful one may lie outside the search bounds."""
        if not math.isfinite(value):
            rule = "must be a finite number"
        elif self.is_probability and not 0 <= value <= 1:
            rule = "is a probability, so must lie between 0 and 1"
        elif self.lower > 0 and value <= 0:
            rule = "must be greater than 0"
        elif self.lower == 0 and value < 0:
            rule = "cannot be negative"
        else:
            return
        raise InputError(f"{self.name} is set to {value:g}, but it {rule}.")


def probability(
    name: str,
    value: float,
    description: str,
    group: str | None = None,
    about: Process | None = None,
) -> Parameter:
    """Declare a probability."""
    return Parameter(
        name, value, 0, 1, description=description, group=group, spread=0.15, about=about
    )


def _number(value: float | str | None) -> float | None:
    return None if value is None else float(value)


@attrs.frozen
class Setting:
    """What a user asks of one parameter: a fixed value, other bounds or a starting value.

    `expr` ties it to other parameters instead, by a formula such as `0.5 * death_mean`.
    """

    fixed: float | None = attrs.field(default=None, converter=_number)
    lower: float | None = attrs.field(default=None, converter=_number)
    upper: float | None = attrs.field(default=None, converter=_number)
    start: float | None = attrs.field(default=None, converter=_number)
    expr: str | None = attrs.field(default=None, converter=optional(str))

    def limits(self, parameter: Parameter) -> tuple[float, float]:
        """Return the range to search; its ends are equal for a fixed parameter."""
        if self.fixed is not None and self.expr is not None:
            raise InputError(
                f"{parameter.name} is both fixed and tied by a formula; drop one.", option="tie"
            )
        if self.fixed is not None:
            parameter.check(self.fixed)
            return self.fixed, self.fixed
        lower = parameter.lower if self.lower is None else self.lower
        upper = parameter.upper if self.upper is None else self.upper
        if lower == 0 < parameter.lower:  # "From zero" on a positive quantity: as low as it goes.
            lower = min(parameter.lower, upper / 10)
        for end in (lower, upper):
            if end not in (parameter.lower, parameter.upper, math.inf):
                parameter.check(end)
        if parameter.is_probability:
            upper = min(upper, 1.0)
        if not lower <= upper:
            raise InputError(
                f"The bounds of {parameter.name} run from {lower:g} down to {upper:g}; "
                "give a lower bound that is below the upper one.",
                option="bounds",
            )
        return lower, upper


def check_names(names: Iterable[str], known: Iterable[str], owner: str) -> None:
    """Refuse names that are not among an owner's parameters."""
    known = list(known)
    for name in names:
        if name not in known:
            raise InputError(f"{owner} has no parameter named {name!r}. {suggest(name, known)}")


def check_groups(parameters: Sequence[Parameter], values: Mapping[str, float]) -> None:
    """Refuse probabilities of one cell's fates that sum to more than 1."""
    for group in {p.group for p in parameters if p.group}:
        names = [p.name for p in parameters if p.group == group]
        total = sum(values[name] for name in names)
        if total > 1 + 1e-9:
            terms = " + ".join(f"{name} ({values[name]:g})" for name in names)
            raise InputError(
                f"{terms} is {total:g}, but these are one cell's fates; "
                "lower them to sum to at most 1."
            )
