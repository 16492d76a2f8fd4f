"""The primary endpoint, interactions and trends with dose, in sentences."""

from __future__ import annotations

from typing import Any

import attrs

from ...answers import Change
from ...text.wording import capitalised, counted, listed, p_text
from ..digest import Digest, QuantityAt, grouped_by
from .changes import Compared, clearest, joined, signed
from .treatments import FINDINGS, Row, rows_of

#: Sentences of one kind that the first screen has room for.
_ROOM = 3


def as_change(row: Row) -> Change:
    """Read a row of the interactions or trends."""
    fields: dict[str, Any] = {name: row[name] for name in attrs.fields_dict(Change) if name in row}
    for name in ("models", "agreeing"):
        fields[name] = list(filter(None, fields[name].split("; ")))
    return Change(**fields)


def primary_sentences(digest: Digest) -> list[str]:
    """Give the endpoint that was named in advance with its p-values, whatever they are."""
    name = digest.results.study.primary
    own = [c for c in digest.results.changes if c.quantity == name and c.p_adjusted is not None]
    if not name or not own:
        return []
    latest = [
        max(changes, key=lambda change: QuantityAt.of(change).order)
        for changes in grouped_by(own, Compared.of).values()
    ]
    shown = _ROOM if len(latest) <= _ROOM else _ROOM - 1
    parts = [
        f"{Compared.of(c).title()} {digest.place(QuantityAt.of(c))}".rstrip() + ", "
        f"{signed(digest, c)}, {_chances(c, sum(other.factor == c.factor for other in own))}"
        for c in latest[:shown]
    ]
    more = f"; {len(latest) - shown:,} more are under Changes" * (len(latest) > shown)
    label = digest.quantity(name).label
    return [f"The primary endpoint is {label}: {'; '.join(parts)}{more}."]


def _chances(change: Change, tests: int) -> str:
    plain, corrected = (p_text(p or 0.0) for p in (change.p_value, change.p_adjusted))
    return plain if plain == corrected else f"{plain} ({corrected} corrected for {tests} tests)"


def interaction_title(row: Row) -> str:
    within = f", in {row['within']}" * bool(row["within"])
    return (
        f"{row['condition']} against {row['control']}, in {row['across_level']} over that in "
        f"{row['across_control']}{within}"
    )


def trend_title(row: Row) -> str:
    return f"Each doubling of {row['factor']}" + f" in {row['within']}" * bool(row["within"])


def interaction_sentences(digest: Digest) -> list[str]:
    """Say whether one factor's effect depends on another."""
    rows = [row for row in rows_of(digest.results, "interactions") if row["verdict"] != "none"]
    said = []
    for (factor, across), own in grouped_by(rows, lambda r: (r["factor"], r["across"])).items():
        found = {as_change(row): row for row in own if row["verdict"] in FINDINGS}
        if not found:
            said.append(f"No interaction is detected between {factor} and {across}.")
            continue
        change = clearest(digest, list(found))[0]
        row, others = found[change], len(found) - 1
        said.append(
            f"The effect of {factor} depends on {across}: that of {change.condition} on "
            f"{digest.name(QuantityAt.of(change))} shifts by {signed(digest, change)} from "
            f"{row['across_control']} to {row['across_level']}"
            + f", with {counted(others, 'more such difference')} under Changes" * bool(others)
            + "."
        )
    return said[:_ROOM]


def trend_sentences(digest: Digest) -> list[str]:
    """Say which quantities rise or fall with a dose."""
    changes = [as_change(row) for row in rows_of(digest.results, "trends")]
    found = grouped_by(
        (c for c in changes if c.verdict in FINDINGS), lambda c: (c.factor, c.within)
    )
    said = []
    for (factor, within), own in found.items():
        clauses = listed(
            f"{digest.name(QuantityAt.of(c))} by {signed(digest, c)}"
            for c in clearest(digest, own)[:_ROOM]
        )
        opening = f"in {within}, " * bool(within)
        said.append(capitalised(f"{opening}each doubling of {factor} changes {clauses}."))
    if len(said) > _ROOM + 1:
        names = [within or factor for factor, within in list(found)[_ROOM:]]
        said[_ROOM:] = [f"There are trends with dose also for {joined(names)}."]
    return said
