"""What generation counts show, in words and in summaries that need no model."""

import numpy as np

from kinetics_core import Entry, Estimate, Results
from kinetics_core.generations.summaries import FORMULAS, POOLED_LIMIT
from kinetics_core.report import Table
from kinetics_core.report.claims import (
    NO_DIVISION,
    doubt,
    estimates,
    featured,
    leading,
    stated,
    withheld,
)
from kinetics_core.report.wording import DASH, cell, listed, number

from .count_tables import Wells

#: The timers worth a sentence, each with the names under which models report it, best first.
_TIMERS = {
    "time to first division": ("first_division_age", "first_division_mean"),
    "time between later divisions": ("cycle", "division_age", "division_mean"),
    "time at which families stop dividing": ("destiny_mean",),
    "time to death": ("death_mean",),
}
#: Pooling hides divisions, so it makes these too high and the other indices too low.
_OVERSTATED = ("cohort_number", "percent_divided")
_OTHER_NAMES = {
    "cohort_number": "precursor number",
    "division_index": "mean division number",
    "expansion_index": "“proliferation index” in FCS Express and flowFit",
    "replication_index": "“division index” in FCS Express",
}


def _timers(entry: Entry, results: Results) -> dict[str, Estimate]:
    """Return a fit's main timers, leaving out any that the data do not pin down."""
    found, hidden = {e.name: e for e in estimates(entry)}, withheld(entry, results)
    timers = {}
    for timer, names in _TIMERS.items():
        known = [found[n] for name in names for n in (f"{name}_with_shift", name) if n in found]
        for e in known[:1]:
            sure = e.determined or e.fixed or not results.study.intervals
            # A destiny in divisions is the centre of a cut curve, and may even be negative.
            if sure and e.name not in hidden and e.value is not None and e.unit == "h":
                timers[timer] = e
    return timers


def timers_sentences(results: Results, most: int) -> list[str]:
    """State the leading model's timers: for up to `most` conditions each, or else their ranges."""
    groups, intervals = results.by_condition, results.study.intervals
    entries = [featured(results.fits)] if len(groups) == 1 else leading(results)
    # Where nothing divided, a model's timers mean something else than in the other conditions.
    alike = [e for e in entries if len(groups) == 1 or not doubt(groups[e.condition], NO_DIVISION)]
    timers = {entry.condition: _timers(entry, results) for entry in alike}
    opening, sentences = f"Under {entries[0].model}, the mean", []
    for timer in _TIMERS:
        found = {name: own[timer] for name, own in timers.items() if timer in own}
        if timer == "time to death" and "first_death_mean" in entries[0].parameters:
            timer += (
                " of a responding cell" if "cycle" in entries[0].parameters else " after a division"
            )
        if len(found) > most:
            order = sorted(found, key=lambda name: found[name].value or 0.0)
            ends = [f"{cell(found[n].value)} {found[n].unit} ({n})" for n in (order[0], order[-1])]
            same = found[order[0]].value == found[order[-1]].value
            text = (
                f"is {_quoted(found[order[0]], intervals)}"
                if same
                else "runs from " + " to ".join(ends)
            )
            sentences.append(f"{timer} {text}")
        elif found:
            places = (
                _quoted(e, intervals) + f" in {name}" * (len(groups) > 1)
                for name, e in found.items()
            )
            sentences.append(f"{timer} is {listed(places)}")
    if not sentences:
        return []
    closing = ["Ranges in brackets are 95% intervals."] * (intervals and len(groups) <= most)
    return [f"{opening} {sentences[0]}.", *(f"The {text}." for text in sentences[1:]), *closing]


def _quoted(estimate: Estimate, intervals: bool) -> str:
    value, limits = stated(estimate, intervals)
    return f"{value} {estimate.unit}" + f" ({limits})" * (limits != DASH)


def growth_sentence(wells: Wells) -> str:
    """Say how the live cells rose and fell."""
    total, times = wells.means(wells.summaries["total_cells"]), wells.harvests
    if len(total) < 2:
        return ""
    peak = int(total.argmax())
    points = [f"{number(total[i])} at {number(times[i], 4)} h" for i in (0, peak, -1)]
    if 0 < peak < len(total) - 1:
        return f"Live cells went from {points[0]} to a peak of {points[1]}, then to {points[2]}."
    return f"Live cells went from {points[0]} to {points[2]}."


def harvest_table(wells: Wells) -> Table:
    """Tabulate one condition's summaries at each harvest."""
    columns = {_title(name): _column(wells, name) for name in FORMULAS}
    return Table({"Time (h)": [number(t, 4) for t in wells.harvests]} | columns, _caption([wells]))


def peak_table(conditions: dict[str, Wells]) -> Table:
    """Tabulate each condition's summaries at the harvest with the most live cells."""
    peaks = [(w, int(w.means(w.summaries["total_cells"]).argmax())) for w in conditions.values()]
    place = {
        "Condition": list(conditions),
        "Peak (h)": [number(w.harvests[i], 4) for w, i in peaks],
    }
    columns = {_title(name): [_column(w, name)[i] for w, i in peaks] for name in FORMULAS}
    caption = (
        "Each condition at its harvest with the most live cells; summaries.csv has every well. "
    )
    return Table(place | columns, caption + _caption(list(conditions.values())))


def formula_table() -> Table:
    """Define the summaries, whose names differ between programs."""
    columns = {
        "Summary": [_title(name) for name in FORMULAS],
        "Formula": list(FORMULAS.values()),
        "Also called": [_OTHER_NAMES.get(name, "") for name in FORMULAS],
    }
    caption = (
        "N is the live cells in generation g, and P = N/2ᵍ the founders behind them (Roederer "
        "2011). The names are FlowJo's. All but the total assume that no cell died."
    )
    return Table(columns, caption)


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _column(wells: Wells, name: str) -> list[str]:
    sign = "" if name == "total_cells" else "≤ " if name in _OVERSTATED else "≥ "
    means = wells.means(wells.summaries[name])
    return [sign * bool(b and np.isfinite(v)) + number(v) for v, b in zip(means, wells.bounded)]


def _caption(conditions: list[Wells]) -> str:
    text = "Means over replicate wells."
    if any(wells.bounded.any() for wells in conditions):
        text += (
            f" ≤ and ≥ mark bounds: over {POOLED_LIMIT:.0%} of a well's cells are in the last "
            "generation, which pools all later ones."
        )
    if not all(wells.complete.all() for wells in conditions):
        text += " Some wells lack a count for some generations, which add nothing here."
    return text
