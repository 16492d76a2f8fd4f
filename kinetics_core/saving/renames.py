"""What became of the fields that saved results hold.

Results name a plugin as the registry does, and any other record by the field that holds it. So a
class may be renamed or moved freely, and may gain a field that has a default. Only a field that is
renamed, removed or reshaped needs a line here, under the present name of its class or of a base::

    "Levels": {
        "cells": "bins",  # Renamed.
        "rounds": None,  # Removed.
        "limits": lambda old: {"low": old[0], "high": old[1]},  # Reshaped.
    },

Lines apply in order, so a second rename goes below the first. An old name may not be used again.
"""

from collections.abc import Callable, Mapping
from typing import Any

FIELDS: dict[str, dict[str, str | Callable[[Any], Mapping[str, Any]] | None]] = {
    "SimulatedModel": {"model": "inner"},
    "Training": {"leader": None},
}


def renamed(cls: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return stored fields as a class now takes them."""
    fields = dict(stored)
    for base in cls.__mro__:
        for old, new in FIELDS.get(base.__name__, {}).items():
            if old in fields:
                value = fields.pop(old)
                fields |= {new: value} if isinstance(new, str) else new(value) if new else {}
    return fields


def old_names(cls: type) -> set[str]:
    return {old for base in cls.__mro__ for old in FIELDS.get(base.__name__, ())}
