"""The tables of comparisons, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ...inference.contrasts import LEVEL
from ...output import as_rows
from ...text.wording import listed, number, p_text
from ..digest import grouped_by
from .sizes import with_limits, with_sign

if TYPE_CHECKING:
    from ...results import Results

Row = Mapping[str, Any]
#: What was found, by the name of the comparison.
Verdicts = dict[str, str]
FINDINGS = ("higher", "lower")
#: How many lines of one kind the terminal gets.
_LINES = 16


def rows_of(results: Results, table: str) -> list[Row]:
    return list(as_rows(results.treatments.get(table, {})))


def grouped(rows: Iterable[Row], key: str | Callable[[Row], str]) -> dict[str, list[Row]]:
    """Group rows by a column, or by a function of the row, in order of appearance."""
    return grouped_by(rows, itemgetter(key) if isinstance(key, str) else key)


def without_restatements(rows: Sequence[Row]) -> list[Row]:
    """Leave out derived figures that restate a parameter, as `death_median` does `death_mean`."""
    stems = {row["parameter"].split("_")[0] for row in rows if row["kind"] == "parameter"}
    return [
        row
        for row in rows
        if row["kind"] == "parameter" or row["parameter"].split("_")[0] not in stems
    ]


def change(row: Row, column: str = "effect") -> str:
    """Write a ratio as a percentage change, and a difference with its sign."""
    return with_sign(row[column], row["measure"] == "ratio")


def effect(row: Row) -> str:
    """Write an effect with its 95% interval."""
    ratio = row["measure"] == "ratio"
    return with_limits(row["effect"], row["low"], row["high"], ratio, row["unit"] or "")


def treatment_title(row: Row) -> str:
    return f"{row['condition']} against {row['control']}"


def group_title(row: Row) -> str:
    arm = f" ({row['treatment']})" if row["treatment"] else ""
    return f"{row['group']} against {row['reference']}{arm}"


def _effects(rows: Iterable[Row]) -> str:
    """List the parameters and then the derived figures, each surest first."""
    ordered = sorted(rows, key=lambda row: (row["kind"] != "parameter", row["p_value"]))
    return listed((f"{r['label']}{' by' * (' ' in r['label'])} {effect(r)}" for r in ordered), 4)


def _verdicts(
    groups: Mapping[str, Sequence[Row]], nothing: Callable[[Sequence[Row]], str]
) -> Verdicts:
    """Word each comparison's findings. What is open in all of several is said once, at the end."""
    gaps = {t: [r["label"] for r in rows if r["effect"] is None] for t, rows in groups.items()}
    counts = Counter(label for labels in gaps.values() for label in labels)
    common = [label for label, count in counts.items() if count == len(groups) > 1]
    said = {}
    for title, rows in groups.items():
        found = _effects(row for row in rows if row["verdict"] in FINDINGS) or nothing(rows)
        open_ = listed((label for label in gaps[title] if label not in common), 3)
        said[title] = f"{found}." + f" No verdict on {open_}." * bool(open_)
        if all(row["effect"] is None for row in rows):
            said[title] = f"no verdict ({rows[0]['note']})."
    return said | ({"All of these": f"no verdict on {listed(common)}."} if common else {})


def treatment_verdicts(results: Results) -> Verdicts:
    overall = {row["condition"]: row for row in rows_of(results, "overall")}

    def nothing(rows: Sequence[Row]) -> str:
        whole = overall.get(rows[0]["condition"])
        if not whole or whole["verdict"] != "differs":
            return "no change detected"
        differs = f"differs overall ({p_text(whole['p_adjusted'])})"
        if whole["note"]:
            return f"{differs}, with {whole['note']}"
        hints = _effects(r for r in rows if r["p_value"] is not None and r["p_value"] < LEVEL)
        return f"{differs}, but no one parameter is sure" + f"; uncorrected, {hints}" * bool(hints)

    return _verdicts(
        grouped(without_restatements(rows_of(results, "treatments")), treatment_title), nothing
    )


def treatment_headline(results: Results) -> str:
    """Sum up many treatments by the parameters that they changed."""
    rows = without_restatements(rows_of(results, "treatments"))
    found = grouped((row for row in rows if row["verdict"] in FINDINGS), "label")
    differing = {r["condition"] for r in rows_of(results, "overall") if r["verdict"] == "differs"}
    differing |= {row["condition"] for same in found.values() for row in same}
    parts = []
    for label, same in sorted(found.items(), key=lambda item: -len(item[1])):
        sizes = dict.fromkeys(change(end(same, key=itemgetter("effect"))) for end in (min, max))
        parts.append(f"{label} in {len(same)} ({' to '.join(sizes)})")
    count = f"{len(differing)} of {len(grouped(rows, 'condition'))} conditions"
    return f"{count} differ from their control." + f" Changed: {listed(parts)}." * bool(parts)


def combination_verdicts(results: Results) -> Verdicts:
    groups = grouped(without_restatements(rows_of(results, "combinations")), "condition")
    return _verdicts(groups, lambda _: "no departure detected")


def group_verdicts(results: Results) -> Verdicts:
    groups = grouped(without_restatements(rows_of(results, "groups")), group_title)
    return _verdicts(groups, lambda _: "no difference detected")


def half_effect(row: Row) -> str:
    """Write a half-effect dose with its 95% interval."""
    dose = f"{number(row['half_effect_dose'])} {row['dose_unit'] or ''}".strip()
    return f"{dose} ({number(row['low'])} to {number(row['high'])})"


def dose_verdicts(results: Results) -> Verdicts:
    said = {}
    for series, rows in grouped(
        without_restatements(rows_of(results, "half_effects")), "series"
    ).items():
        given = [f"{r['label']} at {half_effect(r)}" for r in rows if not r["note"]]
        parts = [f"half the effect on {listed(given)}"] * bool(given)
        changed = [r for r in rows if r["note"] and r["depends_on_dose"]]
        for note, same in grouped(changed, "note").items():
            parts.append(f"no half-effect dose for {listed(r['label'] for r in same)}, as {note}")
        best = max(rows, key=lambda row: row["doses"])
        said[series] = ("; ".join(parts) or f"no half-effect dose, as {best['note']}") + "."
    return said


def lines_of(said: Verdicts) -> list[str]:
    return [f"{title}: {text}" for title, text in said.items()]


def sharing_lines(results: Results) -> list[str]:
    return [
        f"Sharing {row['shared']} in {row['model']} "
        + ("is rejected" if row["verdict"] == "differs" else "is consistent with the data")
        + f" ({p_text(row['p_adjusted'])})."
        for row in rows_of(results, "sharing")
    ]


def nested_lines(results: Results) -> list[str]:
    lines = []
    for rows in grouped(rows_of(results, "nested"), "{0[model]}|{0[nested_model]}".format).values():
        better = sum(row["verdict"] == "fits better" for row in rows)
        verb = "fits better than" if better else "is not shown to fit better than"
        where = f"in {better or 'any'} of {len(rows)} conditions"
        end = where if len(rows) > 1 else f"({p_text(rows[0]['p_adjusted'])})"
        lines.append(f"{rows[0]['model']} {verb} {rows[0]['nested_model']} {end}.")
    return lines


def summary(results: Results) -> str:
    """Return what the comparisons found, for the terminal; it is empty if none applies."""
    changes = "Changes against the control, in the model's own parameters (95% intervals)"
    sums = "Combinations against the sum of their single effects (log scale)"
    topics = {
        changes: lines_of(treatment_verdicts(results)) if results.fits else [],
        "Doses": lines_of(dose_verdicts(results)),
        sums: lines_of(combination_verdicts(results)),
        "Groups, with the donor as the unit": lines_of(group_verdicts(results))
        if results.fits
        else [],
        "Shared parameters (F test)": sharing_lines(results),
        "Nested models (F test)": nested_lines(results),
        "About these comparisons": [row["note"] for row in rows_of(results, "treatment_notes")],
    }
    parts = []
    for heading, lines in topics.items():
        if len(lines) > _LINES + 1:
            lines[_LINES:] = [f"… and {len(lines) - _LINES} more, in the report that --out writes."]
        parts += ["\n  ".join([f"{heading}:", *lines])] if lines else []
    return "\n\n".join(parts)
