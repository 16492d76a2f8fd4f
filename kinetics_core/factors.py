"""The design of an experiment: what tells its conditions apart, and how that was read."""

from collections.abc import Iterable, Mapping
from typing import Literal

import attrs


@attrs.frozen
class Factor:
    """Something that differs between conditions, under the heading that the user gave it.

    `levels` gives each condition's level; a condition that the factor does not apply to is absent.
    A "dose" has a number for each level in `doses`, in `unit`. A "donor" (or a mouse) is the unit
    of replication: its levels are never compared with each other, but pair the other factors'.
    """

    heading: str
    levels: Mapping[str, str]
    kind: Literal["category", "dose", "donor"] = "category"
    doses: Mapping[str, float] = attrs.field(factory=dict)
    unit: str = ""


@attrs.frozen
class ColumnRole:
    """How one column of a user's file was read.

    `role` is a standard column's name, "factor" or "ignore". `detail` says what it held, or why it
    got that role, as in "2 levels: WT, KO".
    """

    heading: str
    role: str
    detail: str = ""
    file: str = ""


def condition_name(levels: Iterable[str]) -> str:
    """Name the condition that has these levels."""
    return ", ".join(level for level in levels if level)
