"""A study's answers, sorted for showing, with the words for their quantities and places."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ..answers import Answer, Change, Measurement, Quantity, comparable
from ..text.wording import DASH, capitalised, number, with_unit

if TYPE_CHECKING:
    from ..results import Results

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


class QuantityAt(NamedTuple):
    """A quantity at one time and concentration, where it has them."""

    quantity: str
    time: float | None = None
    concentration: float | None = None

    @classmethod
    def of(cls, record: Answer | Change | Measurement) -> QuantityAt:
        return cls(record.quantity, record.time, record.concentration)

    @property
    def place(self) -> dict[str, float]:
        """Its time and concentration, by the names of a dataset's columns."""
        both = {"time": self.time, "concentration": self.concentration}
        return {name: value for name, value in both.items() if value is not None}

    @property
    def order(self) -> tuple[float, float]:
        return self.time or 0.0, self.concentration or 0.0


def grouped_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """Group items in order of appearance."""
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


class Digest:
    """What some results can say about each of their assay's quantities."""

    def __init__(self, results: Results) -> None:
        self.results, self.data = results, results.study.data
        self._presentation = self.data.assay.presentation()
        self._declared = {q.name: q for q in self.data.assay.quantities(self.data)}

    def quantity(self, name: str) -> Quantity:
        """Stored results may hold a quantity that the assay no longer declares."""
        return self._declared.get(name) or Quantity(name, name.replace("_", " "))

    def rank(self, name: str) -> int:
        """Place a quantity in the assay's order of importance."""
        names = list(self._declared)
        return names.index(name) if name in names else len(names)

    @cached_property
    def answers(self) -> dict[QuantityAt, dict[str, Answer]]:
        """Each endpoint's answers by condition, with the most important quantity first."""
        answers = (comparable(answer, self._declared) for answer in self.results.answers)
        groups = grouped_by(answers, QuantityAt.of)
        known = [e for e, found in groups.items() if any(map(says_something, found))]
        known.sort(key=lambda endpoint: (self.rank(endpoint.quantity), endpoint.order))
        return {endpoint: {a.condition: a for a in groups[endpoint]} for endpoint in known}

    @cached_property
    def endpoints(self) -> dict[str, list[QuantityAt]]:
        """Each quantity's endpoints, from the earliest and lowest."""
        return grouped_by(self.answers, lambda endpoint: endpoint.quantity)

    @cached_property
    def measurements(self) -> dict[QuantityAt, Measurement]:
        return {QuantityAt.of(m): m for m in self.data.assay.measurements(self.data)}

    @cached_property
    def measured(self) -> set[str]:
        """The quantities that need no model."""
        return {endpoint.quantity for endpoint in self.measurements}

    @cached_property
    def kinds(self) -> list[list[str]]:
        """The quantities that models give and those that wells do; the assay's choice first."""
        return list(grouped_by(self.endpoints, self.measured.__contains__).values())

    @property
    def leads_with_wells(self) -> bool:
        return any(names[0] in self.measured for names in self.kinds[:1])

    @property
    def headed(self) -> list[list[str]]:
        """The kinds that a summary gives: the leading one, and whatever was fitted."""
        return self.kinds[:1] + [own for own in self.kinds[1:] if own[0] not in self.measured]

    def headline(self, name: str) -> QuantityAt:
        """Return the endpoint that stands for a quantity: the last that most conditions have."""
        return max(self.endpoints[name], key=lambda e: (e.time != 0, len(self.answers[e]), e.order))

    def place(self, endpoint: QuantityAt) -> str:
        """Say where an endpoint lies, as in "at 72 h"."""
        point = {name: value for name, value in endpoint.place.items() if name in self._placed}
        return self._presentation.place(self.data, point)

    @cached_property
    def _placed(self) -> set[str]:
        """The axes worth naming. An endpoint assay's one time, of no unit, tells nothing."""
        return {
            name
            for name, values in (
                ("time", {e.time for e in self.answers}),
                ("concentration", {e.concentration for e in self.answers}),
            )
            if len(values - {None}) > 1 or self.axis(name)[1]
        }

    def name(self, endpoint: QuantityAt) -> str:
        """Name an endpoint within a sentence."""
        return f"{self.quantity(endpoint.quantity).label} {self.place(endpoint)}".strip()

    def unit(self, name: str) -> str:
        first = self.answers[self.endpoints[name][0]] if name in self.endpoints else {}
        return next((a.unit for a in first.values() if a.unit), self.quantity(name).unit)

    def title(self, endpoint: QuantityAt) -> str:
        """Name an endpoint over a column or on an axis, with its unit."""
        name, unit = self.name(endpoint), self.unit(endpoint.quantity)
        return capitalised(f"{name} ({unit})" if unit else name)

    def axis(self, name: str) -> tuple[str, str]:
        return self._presentation.axis(self.data, name)

    def axis_title(self, name: str) -> str:
        label, unit = self.axis(name)
        return capitalised(f"{label} ({unit})" if unit else label)

    def value(self, answer: Answer | None, unit: bool = False) -> str:
        """Write an answer with its interval. One with an open end gets a limit, not a value."""
        if answer is None or not says_something(answer):
            return DASH
        after = with_unit("", answer.unit) * unit
        bare = answer.low is None and answer.high is None
        if answer.low == answer.high and not (answer.models and bare and self._intervals):
            return f"{number(answer.value or 0.0)}{after}"
        if bare:
            return "not determined"
        if answer.high is None or answer.low is None:
            side, limit = ("least", answer.low) if answer.high is None else ("most", answer.high)
            return f"at {side} {number(limit or 0.0)}{after}"
        width = answer.high - answer.low
        limits = f"{to_width(answer.low, width)} to {to_width(answer.high, width)}"
        if answer.value is None:
            return f"{limits}{after}"
        return f"{to_width(answer.value, width)}{after} ({limits})"

    @property
    def _intervals(self) -> bool:
        return self.results.study.intervals

    def is_determined(self, answer: Answer) -> bool:
        """Say whether an answer's value may be shown as a point."""
        closed = answer.low is not None and answer.high is not None
        return answer.value is not None and (closed or not (answer.models and self._intervals))

    def point(self, answer: Answer) -> tuple[float, int]:
        """Return an answer's value and 0; or its only limit, and 1 or −1 for the side it is on."""
        if self.is_determined(answer):
            return answer.value or 0.0, 0
        if answer.high is None and answer.low is not None:
            return answer.low, 1
        if answer.low is None and answer.high is not None:
            return answer.high, -1
        return math.nan, 0


def to_width(value: float, width: float) -> str:
    """Round a value to the decimals that give its interval's width two digits; keep two itself."""
    if not (1e-3 <= abs(value) < 1e6 and 1e-4 * abs(value) < width < math.inf):
        return number(value)
    decimals = 1 - math.floor(math.log10(min(width, abs(value))))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}".replace("-", "−")


def says_something(answer: Answer) -> bool:
    return not (answer.value is None and answer.low is None and answer.high is None)
