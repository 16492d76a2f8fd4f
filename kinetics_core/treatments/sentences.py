"""The tables of comparisons, in words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..output import as_rows
from ..report.wording import listed, number
from .statistics import LEVEL

if TYPE_CHECKING:
    from ..results import Results

Row = Mapping[str, Any]
FINDINGS = ("higher", "lower")
#: How many lines of one kind the terminal gets.
_LINES = 12


def rows_of(results: Results, table: str) -> list[Row]:
    return list(as_rows(results.treatments.get(table, {})))


def gathered(rows: Iterable[Row], key: str | Callable[[Row], str]) -> dict[str, list[Row]]:
    """Group rows by a column, or by a function of the row, in order of appearance."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[key] if isinstance(key, str) else key(row), []).append(row)
    return groups


def leading(rows: Iterable[Row]) -> list[Row]:
    """Keep parameters, and derived figures such as an LC50 at a time; the others restate them."""
    return [row for row in rows if row["kind"] == "parameter" or row["label"] != row["parameter"]]


def change(row: Row, column: str = "effect") -> str:
    """Write a ratio as a percentage change, and a difference with its sign."""
    value = row[column]
    if row["measure"] == "ratio" and value > 10:
        return f"×{number(value, 2)}"
    ratio = row["measure"] == "ratio"
    size = number(100 * (value - 1) if ratio else value, 2)
    return ("" if size.startswith("−") else "+") + size + "%" * ratio


def effect(row: Row) -> str:
    """Write an effect with its 95% interval."""
    unit = f" {row['unit']}" if row["unit"] and row["measure"] != "ratio" else ""
    return f"{change(row)}{unit} ({change(row, 'low')} to {change(row, 'high')})"


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {number(p_value, 2)}"


def treatment_title(row: Row) -> str:
    return f"{row['condition']} against {row['control']}"


def group_title(row: Row) -> str:
    arm = f" ({row['treatment']})" if row["treatment"] else ""
    return f"{row['group']} against {row['reference']}{arm}"


def _effects(rows: Iterable[Row]) -> str:
    surest_first = sorted(rows, key=lambda row: row["p_value"])
    return listed((f"{row['label']} {effect(row)}" for row in surest_first), 4)


def _verdicts(rows: Sequence[Row], nothing: str) -> str:
    open_ = [row["label"] for row in rows if row["verdict"] == "no verdict"]
    if len(open_) == len(rows):
        return f"no verdict ({rows[0]['note']})."
    text = _effects(row for row in rows if row["verdict"] in FINDINGS) or nothing
    return f"{text}." + (f" No verdict on {listed(open_, 3)}." if open_ else "")


def treatment_lines(results: Results) -> list[str]:
    overall, lines = {row["condition"]: row for row in rows_of(results, "overall")}, []
    for title, rows in gathered(leading(rows_of(results, "treatments")), treatment_title).items():
        nothing, whole = "no change detected", overall.get(rows[0]["condition"])
        if whole and whole["verdict"] == "differs":
            nothing = f"differs ({p_text(whole['p_adjusted'])}), but in no one parameter for sure"
            hints = [r for r in rows if r["p_value"] is not None and r["p_value"] < LEVEL]
            nothing += f"; before correction, {_effects(hints)}" * bool(hints)
        lines.append(f"{title}: {_verdicts(rows, nothing)}")
    return lines


def combination_lines(results: Results) -> list[str]:
    groups = gathered(leading(rows_of(results, "combinations")), "condition")
    return [f"{name}: {_verdicts(rows, 'no departure detected')}" for name, rows in groups.items()]


def group_lines(results: Results) -> list[str]:
    groups = gathered(leading(rows_of(results, "groups")), group_title)
    return [f"{name}: {_verdicts(rows, 'no difference detected')}" for name, rows in groups.items()]


def half_effect(row: Row) -> str:
    """Write a half-effect dose with its 95% interval."""
    dose = f"{number(row['half_effect_dose'])} {row['dose_unit'] or ''}".strip()
    return f"{dose} ({number(row['low'])} to {number(row['high'])})"


def dose_lines(results: Results) -> list[str]:
    lines = []
    for series, rows in gathered(leading(rows_of(results, "half_effects")), "series").items():
        given = [f"{r['label']} at {half_effect(r)}" for r in rows if not r["note"]]
        parts = [f"half the effect on {listed(given)}"] * bool(given)
        changed = [r for r in rows if r["note"] and r["depends_on_dose"]]
        for note, same in gathered(changed, "note").items():
            parts.append(f"no half-effect dose for {listed(r['label'] for r in same)}, as {note}")
        best = max(rows, key=lambda row: row["doses"])
        lines.append(f"{series}: {'; '.join(parts) or 'no half-effect dose, as ' + best['note']}.")
    return lines


def sharing_lines(results: Results) -> list[str]:
    return [
        f"Sharing {row['shared']} in {row['model']} "
        + ("is rejected" if row["verdict"] == "differs" else "is consistent with the data")
        + f" ({p_text(row['p_adjusted'])})."
        for row in rows_of(results, "sharing")
    ]


def nested_lines(results: Results) -> list[str]:
    lines = []
    for rows in gathered(
        rows_of(results, "nested"), "{0[model]}|{0[nested_model]}".format
    ).values():
        better = sum(row["verdict"] == "fits better" for row in rows)
        verb = "fits better than" if better else "is not shown to fit better than"
        where = f"in {better or 'any'} of {len(rows)} conditions"
        end = where if len(rows) > 1 else f"({p_text(rows[0]['p_adjusted'])})"
        lines.append(f"{rows[0]['model']} {verb} {rows[0]['nested_model']} {end}.")
    return lines


def notes(results: Results) -> list[str]:
    return [row["note"] for row in rows_of(results, "treatment_notes")]


def summary(results: Results) -> str:
    """Return what the comparisons found, for the terminal; it is empty if none applies."""
    topics = {
        "Changes against the control (95% intervals; Holm-corrected at 5%)": treatment_lines,
        "Doses": dose_lines,
        "Combinations against the sum of their single effects (log scale)": combination_lines,
        "Groups, with the donor as the unit": group_lines,
        "Shared parameters (F test)": sharing_lines,
        "Nested models (F test)": nested_lines,
        "About these comparisons": notes,
    }
    parts = []
    for heading, write in topics.items():
        lines = write(results)
        if len(lines) > _LINES + 1:
            lines[_LINES:] = [f"… and {len(lines) - _LINES} more, in the report that --out writes."]
        parts += ["\n  ".join([f"{heading}:", *lines])] if lines else []
    return "\n\n".join(parts)
