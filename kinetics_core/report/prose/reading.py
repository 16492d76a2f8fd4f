"""How the columns of the user's files were read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...text.wording import counted, listed, shortened
from ..digest import grouped_by
from ..document import Section, Table

if TYPE_CHECKING:
    from ...dataset import Dataset

_NOTES = 2


def reading_line(data: Dataset) -> str:
    """Say in a line or two what the factors are, what the other columns gave, and what not."""
    parts = []
    for factor in data.factors:
        levels = [shortened(level, 24) for level in dict.fromkeys(factor.levels.values())]
        kind = {"category": "a factor", "dose": "a dose", "donor": "the unit of replication"}
        about = ", ".join(levels) if len(levels) <= 4 else counted(len(levels), "level")
        parts.append(f"{_quoted(factor.heading)} as {kind[factor.kind]} ({about})")
    factors = {factor.heading for factor in data.factors}
    roles = grouped_by((r for r in data.roles if r.heading not in factors), lambda r: r.role)
    headings = {role: list(dict.fromkeys(r.heading for r in own)) for role, own in roles.items()}
    ignored = headings.pop("ignore", [])
    if replaced := headings.pop("factor", []):  # A table of conditions has spelled these out.
        headings["condition"] = list(dict.fromkeys([*headings.get("condition", ()), *replaced]))
    plain = [role for role, own in headings.items() if [h.lower() for h in own] == [role]]
    for role, own in headings.items():
        if role in plain:
            continue
        named = listed(map(_quoted, own), 2)
        named = f"{_quoted(own[0])} to {_quoted(own[-1])}" if len(own) > 3 else named
        parts.append(f"{named} as {role}")
    parts += [f"{listed(plain)} as headed"] * bool(plain)
    text = f"Read {'; '.join(parts)}." * bool(parts)
    return (text + f" Not used: {listed(map(_quoted, ignored), 4)}." * bool(ignored)).strip()


def notes_line(data: Dataset) -> str:
    """Give the first few of the things that reading assumed or left out."""
    notes = [*data.excluded, *data.notes]
    more = f" {len(notes) - _NOTES:,} more notes are further down." * (len(notes) > _NOTES + 1)
    shown = notes[:_NOTES] if more else notes
    return " ".join(note if len(note) < 300 else f"{note[:280]}…" for note in shown) + more


def _quoted(heading: str) -> str:
    return f"“{shortened(heading, 30)}”"


def roles_columns(data: Dataset) -> dict[str, list[str]]:
    """Tabulate every column's role."""
    columns = {
        "File": [role.file for role in data.roles],
        "Column": [role.heading for role in data.roles],
        "Read as": ["not used" if role.role == "ignore" else role.role for role in data.roles],
        "Details": [role.detail for role in data.roles],
    }
    return {heading: column for heading, column in columns.items() if any(column)}


def reading_section(data: Dataset) -> Section:
    caption = 'To read a column another way, give --column "HEADING=ROLE".'
    tables = [Table(roles_columns(data), caption)] * bool(data.roles)
    return Section("How each column was read", tables, folded=True)
