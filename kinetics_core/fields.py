"""Options of a plugin that are numbers within limits."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import attrs

from .errors import InputError


def whole_field(default: int | None, low: int, high: int) -> Any:
    """Declare an option that is a whole number, or None if that is its default."""
    wanted = f"a whole number from {low:,} to {high:,}"
    return _field(default, int, lambda n: low <= n <= high and n % 1 == 0, wanted, {})


def number_field(default: float | None, low: float, high: float = math.inf, **metadata: Any) -> Any:
    """Declare an option that is a finite number, or None if that is its default."""
    wanted = f"a number from {low:g} " + (f"to {high:g}" if high < math.inf else "up")
    return _field(default, float, lambda x: low <= x <= high, wanted, metadata)


def positive_field(default: float | None, high: float = math.inf) -> Any:
    """Declare an option that is a finite number above 0, or None if that is its default."""
    wanted = "a number above 0" + f", up to {high:g}" * (high < math.inf)
    return _field(default, float, lambda x: 0 < x <= high, wanted, {})


def _field(
    default: Any, kind: type, allows: Callable[[Any], bool], wanted: str, metadata: dict[str, Any]
) -> Any:
    def suits(value: Any) -> bool:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        return is_number and abs(value) < math.inf and allows(value)

    def check(_: Any, field: Any, value: Any) -> None:
        if not suits(value) and not (value is None and default is None):
            raise InputError(f"{field.name} is {value!r}; give {wanted}.")

    return attrs.field(
        default=default,
        converter=lambda value: kind(value) if suits(value) else value,
        validator=check,
        metadata=metadata,
    )
