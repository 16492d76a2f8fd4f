"""The design of an experiment: what tells its conditions apart, and how that was read."""

from collections.abc import Iterable, Mapping
from typing import Literal

import attrs

#: The heading, in a printed table, of a factor that is itself called `condition`.
CONDITION_LEVEL = "condition level"
#: The heading of a printed table's column that holds `HEADING=ROLE`, with " | " between several.
COLUMN_ROLES = "column roles"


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
    #: Whether its heading and levels show its kind, so that a printed table need not state it.
    evident: bool = attrs.field(default=True, eq=False)


@attrs.frozen
class ColumnRole:
    """How one column of a user's file was read.

    `role` is a standard column's name, "factor" or "ignore". `detail` says what it held, or why it
    got that role, as in "2 levels: WT, KO". `constant` is its value if every row has the same.
    """

    heading: str
    role: str
    detail: str = ""
    file: str = ""
    constant: str = ""


def condition_name(levels: Iterable[str]) -> str:
    """Name the condition that has these levels."""
    return ", ".join(level for level in levels if level)


def roles_in_words(roles: Iterable[ColumnRole]) -> list[str]:
    """Say how each column was read, in a sentence for each file or set of like files."""
    files: dict[str, dict[tuple[str, str], list[str]]] = {}
    for column in roles:
        headings = files.setdefault(column.file, {}).setdefault((column.role, column.detail), [])
        headings.append(repr(column.heading))
    sentences: dict[str, list[str]] = {}
    for file, columns in files.items():
        parts = []
        for (role, detail), headings in columns.items():
            named = ", ".join(headings) if len(headings) < 4 else f"{headings[0]} to {headings[-1]}"
            verb = {"ignore": "not read", "factor": "as a factor"}.get(role, f"as {role}")
            parts.append(f"{named} {verb}" + f" ({detail})" * bool(detail))
        sentences.setdefault("; ".join(parts), []).append(file)
    return [
        f"Columns{f' of {names}' if (names := ', '.join(filter(None, own))) else ''}: {sentence}."
        for sentence, own in sentences.items()
    ]
