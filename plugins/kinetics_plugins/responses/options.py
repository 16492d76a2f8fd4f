"""Checks that the surrogates' options share."""

from typing import Any

import attrs


def count(default: int, most: int) -> Any:
    """Declare an option that is a whole number from 1 to `most`."""

    def check(_: Any, field: Any, value: Any) -> None:
        if not isinstance(value, int) or not 1 <= value <= most:
            raise ValueError(f"{field.name} is {value!r}; give a whole number from 1 to {most:,}.")

    return attrs.field(default=default, validator=check)
