"""Tables of the summaries of generation counts that need no model."""

import numpy as np

from kinetics_core.generations.summaries import FORMULAS, POOLED_LIMIT
from kinetics_core.report import Table
from kinetics_core.text.wording import number

from .tables import WellCounts

#: Pooling hides divisions, so it makes these too high and the other indices too low.
_OVERSTATED = ("cohort_number", "percent_divided")
_OTHER_NAMES = {
    "cohort_number": "precursor number",
    "division_index": "mean division number",
    "expansion_index": "“proliferation index” in FCS Express and flowFit",
    "replication_index": "“division index” in FCS Express",
}


def harvest_table(wells: WellCounts) -> Table:
    """Tabulate one condition's summaries at each harvest."""
    columns = {_title(name): _column(wells, name) for name in FORMULAS}
    return Table({"Time (h)": [number(t, 4) for t in wells.harvests]} | columns, _caption([wells]))


def peak_table(conditions: dict[str, WellCounts]) -> Table:
    """Tabulate each condition's summaries at the harvest with the most live cells."""
    peaks = [(w, _peak(w)) for w in conditions.values()]
    place = {
        "Condition": list(conditions),
        "Time (h)": [number(w.harvests[i], 4) for w, i in peaks],
    }
    columns = {_title(name): [_column(w, name)[i] for w, i in peaks] for name in FORMULAS}
    caption = (
        "Each condition at its harvest with the most live cells, or its last if totals are "
        "unknown; summaries.csv has every well. "
    )
    return Table(place | columns, caption + _caption(list(conditions.values())))


def _peak(wells: WellCounts) -> int:
    """Find the harvest with the most live cells; the last, if totals are unknown."""
    totals = wells.typical["total_cells"]
    return len(totals) - 1 if np.isnan(totals).all() else int(np.nanargmax(totals))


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
