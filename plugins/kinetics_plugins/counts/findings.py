"""What generation counts show, in words and in summaries that need no model."""

import numpy as np

from kinetics_core import Entry, Estimate, Process, Results
from kinetics_core.generations import mean_times
from kinetics_core.generations.summaries import FORMULAS, POOLED_LIMIT
from kinetics_core.inference.claims import (
    NO_DIVISION,
    doubt,
    estimates,
    overall_best_fits,
    shown_fit,
    stated,
    withheld,
)
from kinetics_core.report import Table
from kinetics_core.wording import DASH, listed, number

from .tables import WellCounts

#: The processes whose mean time is worth a sentence, in order.
_TIMERS = {
    Process.FIRST_DIVISION: "time to first division",
    Process.LATER_DIVISION: "time between later divisions",
    Process.DESTINY: "time at which families stop dividing",
    Process.DEATH: "time to death",
    Process.RESPONDER_DEATH: "time to death of a responding cell",
    Process.DIVIDED_DEATH: "time to death after a division",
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
    for process, name in mean_times(entry.fit.model, entry.fit.data).items():
        e = found[name]
        sure = e.determined or e.fixed or not results.study.intervals
        if (
            process in _TIMERS
            and sure
            and name not in hidden
            and e.value is not None
            and e.unit == "h"
        ):
            timers[_TIMERS[process]] = e
    return timers


def timers_sentences(results: Results) -> list[str]:
    """State the main timers: one condition's with intervals, or several under the leading model."""
    groups, intervals = results.by_condition, results.study.intervals
    alone = len(groups) == 1
    entries = [shown_fit(results.fits)] if alone else overall_best_fits(results)
    # Where nothing divided, a model's timers mean something else than in the other conditions.
    alike = [e for e in entries if alone or not doubt(groups[e.condition], NO_DIVISION)]
    timers = {entry.condition: _timers(entry, results) for entry in alike}
    said: list[str] = []
    for timer in _TIMERS.values():
        found = {name: own[timer] for name, own in timers.items() if timer in own}
        if found and alone:
            value, limits = stated(found[entries[0].condition], intervals)
            label = "95% interval " * (not said and limits != "fixed")
            said.append(f"{timer} is {value} h" + f" ({label}{limits})" * (limits != DASH))
        elif found:
            said.append(f"{timer} {_across({name: e.value or 0.0 for name, e in found.items()})}")
    openings = [f"Under {entries[0].model}, the", *["The"] * len(said)]
    return [f"{opening} mean {text}." for opening, text in zip(openings, said)]


def _across(hours: dict[str, float]) -> str:
    least, most = min(hours, key=hours.__getitem__), max(hours, key=hours.__getitem__)
    if len(hours) > 1 and number(hours[least]) == number(hours[most]):
        return f"is {number(hours[least])} h in {listed(hours, 3)}"
    if len(hours) <= 3:
        return "is " + listed(f"{number(value)} h in {name}" for name, value in hours.items())
    return f"runs from {number(hours[least])} h ({least}) to {number(hours[most])} h ({most})"


def growth_sentence(wells: WellCounts) -> str:
    """Say how the live cells rose and fell."""
    total, times = wells.typical["total_cells"], wells.harvests
    if len(total) < 2:
        return ""
    peak = int(total.argmax())
    points = [f"{number(total[i])} at {number(times[i], 4)} h" for i in (0, peak, -1)]
    if 0 < peak < len(total) - 1:
        return f"Live cells went from {points[0]} to a peak of {points[1]}, then to {points[2]}."
    return f"Live cells went from {points[0]} to {points[2]}."


def harvest_table(wells: WellCounts) -> Table:
    """Tabulate one condition's summaries at each harvest."""
    columns = {_title(name): _column(wells, name) for name in FORMULAS}
    return Table({"Time (h)": [number(t, 4) for t in wells.harvests]} | columns, _caption([wells]))


def peak_table(conditions: dict[str, WellCounts]) -> Table:
    """Tabulate each condition's summaries at the harvest with the most live cells."""
    peaks = [(w, int(w.typical["total_cells"].argmax())) for w in conditions.values()]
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


def _column(wells: WellCounts, name: str) -> list[str]:
    sign = "" if name == "total_cells" else "≤ " if name in _OVERSTATED else "≥ "
    means = wells.typical[name]
    return [sign * bool(b and np.isfinite(v)) + number(v) for v, b in zip(means, wells.bounded)]


def _caption(conditions: list[WellCounts]) -> str:
    text = "Means over replicate wells."
    if any(wells.bounded.any() for wells in conditions):
        text += (
            f" ≤ and ≥ mark bounds: over {POOLED_LIMIT:.0%} of a well's cells are in the last "
            "generation, which pools all later ones."
        )
    if not all(wells.complete.all() for wells in conditions):
        text += " A missing count is taken from the other replicates, or else adds nothing."
    return text
