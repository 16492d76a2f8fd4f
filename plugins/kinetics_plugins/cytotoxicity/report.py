"""The report's sections on survival by time and concentration."""

from collections.abc import Mapping
from typing import Any

from kinetics_core import Entry, Estimate, Flag, Results
from kinetics_core.output import as_columns, as_rows
from kinetics_core.report import Chart, Part, Section, Table, Text
from kinetics_core.wording import cell, listed, number

from .plots import has_surface, heat_maps, response_panel, surfaces, waiting_panel
from .summaries import best_chain
from .wells import wells_of

#: Beyond this many conditions or plates, only the tables hold the rest.
LETHAL = ("lc10", "lc50", "lc90")
_MOST_DRAWN, _MOST_PLATES = 120, 24


def with_limits(value: float | None, low: float | None, high: float | None) -> str:
    """Write `54 (41 to 70)`."""
    if value is None or (low is None and high is None):
        return cell(value)
    return (
        f"{number(value)} ({' to '.join('open' if e is None else number(e) for e in (low, high))})"
    )


def chance(p: float | None) -> str:
    """Write a p-value."""
    return "< 0.001" if p is not None and p < 0.001 else cell(p and round(p, 3))


def _stated(estimate: Estimate) -> str:
    flags = estimate.flags
    if estimate.value is None:
        if Flag.ABOVE_RANGE in flags:
            return "above the highest tested"
        return "below the lowest tested" if Flag.BELOW_RANGE in flags else "not estimable"
    text = with_limits(estimate.value, estimate.low, estimate.high)
    if Flag.LIMIT_EXTRAPOLATED in flags:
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


def _response(results: Results) -> Section:
    best = [rivals[0] for rivals in results.by_condition.values()]
    drawn, rows = best[:_MOST_DRAWN], []
    for entry in best:
        figures = {(d.at.get("time", 1.0), d.name): d for d in entry.derived if d.name in LETHAL}
        for time in dict.fromkeys(time for time, _ in figures):
            row = {"Condition": entry.condition, "Model": entry.model, "Time": f"{time:g}"}
            rows.append(row | {name.upper(): _stated(figures[time, name]) for name in LETHAL})
    parts: list[Part] = [
        Text(text, "finding") for text in map(_headline, best[:4] if len(best) <= 4 else ()) if text
    ]
    parts.append(
        Chart(
            "dose-response",
            "Wells (dots) and their means (rings) over their group's control mean, with the best "
            "model and its 95% band. On a log scale, controls are drawn at the far left.",
            lambda: [
                response_panel(
                    e.whole, e.condition, f"{e.condition} ({e.model})", results.study.intervals
                )
                for e in drawn
            ],
            columns=min(max(len(best), 2), 3),
            height=2.2 if len(best) < 3 else 1.5,
        )
    )
    if len(drawn) < len(best):
        parts.append(Text(f"The first {len(drawn)} conditions are drawn; curves.csv has them all."))
    if rows:
        unit = results.study.data.meta.get("concentration_unit")
        caption = (
            f"Concentrations{f' in {unit}' if unit else ''} that leave 90%, 50% and 10% of the "
            "controls' signal, with 95% intervals."
        )
        parts.append(Table(as_columns(rows), caption))
    if shown := [entry for entry in drawn if has_surface(entry.fit)]:
        parts.append(surfaces(shown))
    return Section("Dose and time" if rows else "Time course", parts, name="response")


def _headline(entry: Entry) -> str:
    if flat := [doubt.text for doubt in entry.doubts if doubt.code == "flat"]:
        return f"{entry.condition}: {flat[0]}"
    lc50 = [d for d in entry.derived if d.name == "lc50"]
    unit = entry.fit.data.meta.get("time_unit", "")
    said = [
        f"{_stated(d)} at {'' if unit else 'time '}{d.at.get('time', 1.0):g} {unit}".strip()
        for d in (lc50 if len(lc50) <= 3 else [lc50[0], lc50[-1]])
    ]
    name = f"LC50 in {lc50[0].unit}" if lc50 and lc50[0].unit else "LC50"
    return f"{entry.condition}: the {name} is {listed(said)}." if said else ""


def _folded(title: str, table: Table, many: bool) -> Part:
    return Section(title, [table], folded=True) if many else table


def _waiting(results: Results, table: Mapping[str, Any] | None) -> Section | None:
    groups, parts = results.by_condition, list[Part]()
    chains = {name: best_chain(rivals) for name, rivals in groups.items()}
    lacking = [
        name
        for name, rivals in groups.items()
        if not chains[name] and any(d.name == "lifetime" for e in rivals for d in e.derived)
    ]
    if lacking:
        text = f"No waiting times for {listed(lacking)}: the rates diverge, or nothing dies."
        parts.append(Text(text, "warning"))
    if not table:
        return Section("Waiting times", parts) if parts else None
    if behind := [
        name for name, e in chains.items() if e and min(e.differences.values(), default=0) > 10
    ]:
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
        for row in as_rows(table)
    ]
    unit = table["unit"][0]
    caption = f"Mean waiting times{f' in {unit}' if unit else ''}, with 95% intervals."
    parts.append(_folded("Both readings", Table(as_columns(rows), caption), len(rows) > 12))
    return Section("Waiting times", parts)


def _renamed(table: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {"Condition": table["condition"], "Model": table["model"]} | {
        heading: list(map(chance, table[name])) if name.startswith("p_") else table[name]
        for name, heading in names.items()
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
    shown = Table(_renamed(table, names), caption, rejected)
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
    columns["p (donors alike)"] = list(map(chance, table["p_donors_alike"]))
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
    shown = Table(_renamed(table, {"ratio": "Ratio", "p_value": "p"}), caption, poor)
    return Section("Lack of fit", [shown], folded=len(results.by_condition) > 4)


def plate_section(results: Results) -> Section | None:
    """Show the plates, if the wells' places are known."""
    plates = results.study.data.meta.get("plates")
    if not plates:
        return None
    parts: list[Part] = [heat_maps(results.study.data, plates[:_MOST_PLATES])]
    if len(plates) > _MOST_PLATES:
        parts.append(Text(f"These are the first {_MOST_PLATES} of {len(plates)} plates."))
    return Section("Plates", parts)
