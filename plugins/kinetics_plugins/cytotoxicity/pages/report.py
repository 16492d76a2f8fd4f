"""The report's sections on survival by time and concentration."""

import math
from collections.abc import Mapping
from typing import Any

from kinetics_core import Entry, Estimate, Flag, Results
from kinetics_core.output import as_columns, as_rows
from kinetics_core.report import Chart, Panel, Part, Section, Table, Text
from kinetics_core.report.charts.colours import PALETTE
from kinetics_core.text.wording import DASH, cell, listed, number, p_cell

from ..effects import effects_of
from ..plates.report import plate_section
from ..wells import wells_of
from .plots import (
    has_surface,
    overlay_panel,
    response_panel,
    spaced_times,
    surfaces,
    waiting_panel,
    when,
)
from .tables import best_chain, is_plausible, is_resolved

#: Beyond this many conditions, only the tables hold the rest.
_MOST_DRAWN = 120
#: Of more, so many of the most potent have a panel each.
_MOST_POTENT = 36
#: So many conditions each get a sentence, and so many outlying wells are named, at the top.
_MOST_SAID = 4
_MARKS = "Dots are wells, rings their means, and shading is the fitted curve's 95% band."


def with_limits(value: float | None, low: float | None, high: float | None) -> str:
    """Write `54 (41 to 70)`."""
    if value is None or (low is None and high is None):
        return cell(value)
    return (
        f"{number(value)} ({' to '.join('open' if e is None else number(e) for e in (low, high))})"
    )


def _stated(estimate: Estimate, marked: bool = True) -> str:
    flags = estimate.flags
    if estimate.value is None:
        if Flag.ABOVE_RANGE in flags:
            return "above the highest tested"
        return "below the lowest tested" if Flag.BELOW_RANGE in flags else "not estimable"
    text = with_limits(estimate.value, estimate.low, estimate.high)
    if marked and Flag.LIMIT_EXTRAPOLATED in flags:
        return f"{text}, limit extrapolated"
    return f"{text}, extrapolated" if Flag.EXTRAPOLATED in flags else text


def sections(results: Results) -> list[Section]:
    """Return the curves and lethal concentrations first, then what explains and tests them."""
    tables = results.tables
    found = [
        _response(results),
        _waiting(results, tables.get("waiting_times")),
        _nested(tables.get("nested_models")),
        _donors(results.analyses.get("donors")),
        _misfit(results, tables["lack_of_fit"]),
        plate_section(results),
    ]
    return [section for section in found if section]


def _best(results: Results) -> list[Entry]:
    return [rivals[0] for rivals in results.by_condition.values()]


def opening(results: Results) -> list[Part]:
    """Return the curves drawn together, and the wells that were left out of them."""
    best, data, bands = _best(results), results.study.data, results.study.intervals
    dosed = [entry for entry in best if wells_of(entry.fit.data).exposed]
    outliers = [
        w["text"] for w in data.meta.get("outliers", ()) if w["condition"] in data.conditions
    ]
    caption = _MARKS + " × marks an outlying well." * bool(outliers)
    parts: list[Part] = []
    if len(best) == 1:
        whole, name = best[0].whole, best[0].condition
        parts.append(
            Chart(
                "dose-response",
                caption,
                lambda: [response_panel(whole, name, "", bands)],
                1,
                2.5,
                aspect=2.0,
            )
        )
    elif dosed:
        if len(dosed) > len(PALETTE):
            dosed = sorted(dosed, key=_potency)[:_MOST_DRAWN]
            caption = f"The {len(dosed)} most potent conditions, with the wells of the first few."
        times = spaced_times(data.select(entry.condition for entry in dosed), 3)
        parts.append(
            Chart(
                "potency",
                caption,
                lambda: [overlay_panel(dosed, t, bands) for t in times],
                len(times),
                2.5,
                True,
                aspect=2.0,
            )
        )
    if outliers:
        more = f"; and {len(outliers) - _MOST_SAID} more" * (len(outliers) > _MOST_SAID)
        named = "; ".join(outliers[:_MOST_SAID]) + more
        parts.append(Text(f"Left out as outlying: {named}. --keep-outliers fits them.", "note"))
    return parts


def _potency(entry: Entry) -> float:
    """Return the LC50 at the last time, or else the EC50."""
    values = {d.name: d.value for d in entry.derived}
    return values.get("lc50", values.get("ec50")) or math.inf


def _response(results: Results) -> Section:
    best, data = _best(results), results.study.data
    drawn = best if len(best) <= _MOST_DRAWN else sorted(best, key=_potency)[:_MOST_POTENT]
    rows, effects = [], effects_of(data)
    names = [n for n in effects if any(d.name == n for entry in best for d in entry.derived)]
    for entry in best:
        figures = {(d.at.get("time"), d.name): d for d in entry.derived if d.name in effects}
        for time in dict.fromkeys(time for time, _ in figures):
            row = {"Condition": entry.condition, "Model": entry.model}
            row |= {"Time": f"{time or 1:g}"} if wells_of(data).timed else {}
            cells = {n: _stated(d) if (d := figures.get((time, n))) else DASH for n in names}
            rows.append(row | {name.upper(): text for name, text in cells.items()})
    parts: list[Part] = [Text(text, "finding") for text in _headlines(results) if text]
    if len(best) > 1:

        def panels() -> list[Panel]:
            bands = results.study.intervals
            return [response_panel(e.whole, e.condition, e.condition, bands) for e in drawn]

        height = 2.0 if len(best) < 3 else 1.5
        parts.append(Chart("dose-response", _MARKS, panels, min(len(best), 3), height, True))
    if len(drawn) < len(best):
        parts.append(Text(f"The {len(drawn)} most potent are drawn; curves.csv has them all."))
    if rows:
        unit = data.meta.get("concentration_unit")
        caption = (
            f"Concentrations{f' in {unit}' if unit else ''}, with 95% intervals. An LC takes that "
            "percentage of the controls' signal; an EC goes that far between the curve's plateaus."
        )
        parts.append(_folded("Every curve", Table(as_columns(rows), caption), len(rows) > 30))
    if shown := [entry for entry in drawn if has_surface(entry.fit)]:
        parts.append(Section("Time by dose", [surfaces(shown)], folded=len(shown) > 3))
    return Section("Dose and response" if rows else "Time course", parts, name="response")


def _headlines(results: Results) -> list[str]:
    """Name flat curves, and give each potency if the conclusion gives only their ratios."""
    best = _best(results)
    if len(best) > _MOST_SAID:
        return []
    flat = {e.condition: d.text for e in best for d in e.doubts if d.code == "flat"}
    said = [f"{name}: " * (len(best) > 1) + text for name, text in flat.items()]
    last = [{d.name: d for d in e.derived} for e in best]
    name = "lc50" if any("lc50" in own for own in last) else "ec50"
    found = {e.condition: own[name] for e, own in zip(best, last) if name in own}
    if found and any(change.verdict != "none" for change in results.changes):
        unit = results.study.data.meta.get("concentration_unit")
        times = {d.at.get("time", 1.0) for d in found.values()}
        data, one = results.study.data, len(times) == 1
        each = listed(
            f"{_stated(d, marked=False)} for {condition}"
            + ("" if one else f" at {when(data, d.at['time'])}")
            for condition, d in found.items()
        )
        time = when(data, times.pop()) if one else ""
        setting = f" at {time}" * bool(time) + f", in {unit}," * bool(unit)
        label = next((q.label for q in data.assay.quantities(data) if q.name == name), name.upper())
        said = [f"The {label}{setting} is {each}.", *said[: _MOST_SAID - 1]]
    return said


def _folded(title: str, table: Table, many: bool) -> Part:
    return Section(title, [table], folded=True) if many else table


def _waiting(results: Results, table: Mapping[str, Any] | None) -> Section | None:
    """Show the waiting times that are determined; fold them away if their chains are ruled out."""
    resolved = [row for row in as_rows(table or {}) if is_resolved(row)]
    if not table or not resolved:
        return None
    groups, parts = results.by_condition, list[Part]()
    chains = {
        name: best_chain(groups[name]) for name in dict.fromkeys(r["condition"] for r in resolved)
    }
    if lacking := [name for name in groups if name not in chains]:
        parts.append(Text(f"The data determine no waiting times for {listed(lacking)}."))
    if behind := [name for name, e in chains.items() if e and not is_plausible(e)]:
        text = (
            f"For {listed(behind)}, another model fits far better than the chain that gives these."
        )
        parts.append(Text(text, "warning"))
    parts.append(
        Text(
            "Survival cannot show which of the two steps comes first. In the first reading the "
            "step that the compound speeds up more, or else the faster one, is death. In the "
            "second, which fits exactly as well, healthy and stressed change places."
        )
    )
    if dosed := [e for e in chains.values() if e and len(wells_of(e.fit.data).doses) > 1]:
        caption = (
            "Mean waiting times in the first reading, with 95% intervals. A time above the dashed "
            "line, the last one tested, is extrapolated from the cells that had died by then."
        )
        parts.append(
            Chart(
                "waiting-times",
                caption,
                lambda: [waiting_panel(entry) for entry in dosed[:_MOST_DRAWN]],
                columns=min(max(len(dosed), 2), 3),
                height=1.6,
            )
        )
    rows = [
        {
            name.capitalize(): row[name]
            for name in ("condition", "model", "reading", "concentration")
        }
        | {
            name.capitalize(): with_limits(row[name], row[f"{name}_low"], row[f"{name}_high"])
            for name in ("healthy", "stressed", "lifetime")
        }
        for row in resolved
    ]
    unit = table["unit"][0]
    caption = f"Mean waiting times{f' in {unit}' if unit else ''}, with 95% intervals."
    parts.append(_folded("Both readings", Table(as_columns(rows), caption), len(rows) > 12))
    return Section("Waiting times", parts, folded=2 * len(behind) > len(chains))


def _renamed(table: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {"Condition": table["condition"], "Model": table["model"]} | {
        heading: table[name] for name, heading in names.items()
    }


def _nested(table: Mapping[str, Any] | None) -> Section | None:
    if not table:
        return None
    names = {"restriction": "Restriction", "rss": "RSS", "f": "F", "p_f": "p (F)"}
    names |= {"p_adjusted": "p (F, Holm)"}
    names |= {"likelihood_ratio": "LR", "p_likelihood_ratio": "p (LR)"}
    caption = (
        "Special cases of the best chain, each tested against it with the same weights, by F and "
        "by the likelihood ratio (LR); Holm's method rejects the marked ones. Where a restriction "
        "lies on a boundary (a zero term, or w = 0), p comes from a mixture of distributions."
    )
    rejected = [i for i, p in enumerate(table["p_adjusted"]) if p is not None and p < 0.05]
    written = {n: list(map(p_cell, table[n])) for n in ("p_f", "p_adjusted", "p_likelihood_ratio")}
    shown = Table(_renamed({**table, **written}, names), caption, rejected)
    return Section("Nested models", [shown], folded=len(table["p_f"]) > 24)


def _donors(table: Mapping[str, Any] | None) -> Section | None:
    if not table:
        return None
    columns = _renamed(table, {"donor": "Donor", "time": "Time"})
    columns["LC50"] = [
        _stated(
            Estimate("", row["lc50"], row["lc50_low"], row["lc50_high"], flags=row["flags"].split())
        )
        for row in as_rows(table)
    ]
    columns["p (donors alike)"] = list(map(p_cell, table["p_donors_alike"]))
    caption = (
        "The best model fitted to each donor, and the F test of one curve for all. Elsewhere in "
        "this report, the intervals of lethal concentrations and waiting times are stretched to "
        "hold Student's interval for the donors' geometric mean."
    )
    return Section("Donors", [Table(columns, caption)], folded=len(table["donor"]) > 30)


def _misfit(results: Results, table: Mapping[str, Any]) -> Section:
    if all(ratio is None for ratio in table["ratio"]):
        return Section("Lack of fit", [Text("There are too few replicates to test it.")])
    caption = (
        "How far each model misses the means, as a ratio of mean squares to the scatter between "
        "replicates. A ratio near 1 is a good fit; those with p < 0.01 are marked."
    )
    poor = [i for i, p in enumerate(table["p_value"]) if p is not None and p < 0.01]
    columns = _renamed(table, {"ratio": "Ratio"}) | {"p": list(map(p_cell, table["p_value"]))}
    shown = Table(columns, caption, poor)
    return Section("Lack of fit", [shown], folded=len(results.by_condition) > 4)
