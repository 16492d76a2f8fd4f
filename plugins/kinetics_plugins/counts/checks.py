"""What real count files hold that a fit should not take at face value."""

import numpy as np

from kinetics_core import Dataset, Doubt, Fit
from kinetics_core.arrays import label_rows
from kinetics_core.generations import divides, processes
from kinetics_core.generations.summaries import POOLED_LIMIT, harvest_means, summarise

#: A harvest has many cells if it keeps this share of the condition's largest well.
_MANY = 0.02
#: Below this percentage of founders divided, division is not established.
_LITTLE = 5.0
#: Hours within which lymphocytes cannot have divided twice.
_TOO_SOON = 15.0


def placeholders(data: Dataset) -> Dataset:
    """Leave out conditions with no cells, and all-zero wells after or beside well-filled ones."""
    if blank := [c for c in data.conditions if not data.observed[data.rows_of(c)].any()]:
        reason = f"Every count is 0 in {', '.join(blank)}, so there is nothing to fit."
        if not len(data := data.without(np.isin(data["condition"], blank), reason)):
            return data
    first, well = label_rows(data.unit)
    total = np.bincount(well, data.observed)
    if total.all():
        return data
    condition, time = data["condition"][first], data["time"][first]
    empty, places = np.zeros(len(first), dtype=bool), []
    for name in dict.fromkeys(condition[total == 0].tolist()):
        own = condition == name
        before = total[own].max()
        for harvest in np.unique(time[own]):
            wells = own & (time == harvest)
            many = max(before, total[wells].max()) > max(_MANY * total[own].max(), 20)
            if many and (zero := wells & (total == 0)).any():
                empty |= zero
                places.append(f"{name} at {harvest:g} h ({zero.sum()})")
            before = total[wells].max() or before
    if not places:
        return data
    return data.without(
        empty[well],
        "Wells that are all zero just after a harvest with many cells are taken as placeholders, "
        f"and left out of the fits: {'; '.join(places)}.",
    )


def copied_wells(data: Dataset) -> Dataset:
    """Keep one copy of each well that was pasted into several conditions' first harvest."""
    keep, seen = np.ones(len(data), dtype=bool), dict[bytes, str]()
    for name in data.conditions:
        rows = data.rows_of(name)
        rows = rows[data["time"][rows] == data["time"][rows].min()]
        for unit in np.unique(data.unit[rows]):
            well = rows[data.unit[rows] == unit]
            key = np.append(data.observed[well], data["time"][well[0]]).tobytes()
            # Whole numbers in one generation can be equal by chance; only time 0 is suspect then.
            telling = data["time"][well[0]] == 0 or (data.observed[well] % 1).any()
            keep[well] = seen.setdefault(key, name) == name or not telling
    if keep.all():
        return data
    copies = len(np.unique(data.unit[~keep]))
    reason = f"{copies} wells are copies of another condition's first harvest, and count once."
    return data.without(~keep, reason)


def _grew(totals: list[float]) -> bool:
    return max(totals) > 1.5 * totals[0]


def division_doubts(fit: Fit) -> list[Doubt]:
    """Say if too few founders divided to time it, or if the last generation hides much."""
    data, doubts = fit.data, list[Doubt]()
    if not (data["status"] == "live").any():
        return doubts
    table = data.assay.table(data)
    first, well = label_rows(table["time"], table["replicate"])
    counts = np.zeros((len(first), table["generation"].max() + 1))
    counts[well, table["generation"]] = np.nan_to_num(table["count"])
    found, time = summarise(counts), table["time"][first]
    # The median well of each harvest, so that one stray well does not pass for a response.
    medians = [
        np.median(np.nan_to_num(found["percent_divided"][time == t])) for t in np.unique(time)
    ]
    lasting = float(np.median(medians[-3:]))
    # A lone generation pools all later ones, so there only growth can show division.
    totals = [np.median(found["total_cells"][time == t]) for t in np.unique(time)]
    lone = counts.shape[1] == 1
    if lasting < _LITTLE and max(medians) < 3 * _LITTLE and not (lone and _grew(totals)):
        dividing = divides(fit.model)
        text = (
            f"There is little or no division: in the last harvests, {lasting:.1f}% of the "
            "surviving founders have divided."
        )
        if not time.any():
            text = "Every well is from time 0, so these data show neither division nor death."
        elif lone:
            text = "Only total cells were counted, and they show little or no division."
        if dividing and time.any():
            text += " Division times cannot be estimated from these data; use the survival model."
        about = processes(fit.model, data) if dividing else {}
        doubts.append(Doubt("no-division", text, [n for n in about if about[n].needs_division]))
    if 0 < time.max() < _TOO_SOON and np.nan_to_num(found["division_index"]).max() > 1.5:
        text = (
            f"Cells have divided repeatedly by the last harvest, at only {time.max():g} h. If the "
            "times are in days, head their column 'time (d)'."
        )
        doubts.append(Doubt("time-unit", text))
    times, means = harvest_means(data)
    with np.errstate(invalid="ignore"):
        pooled = np.nan_to_num(means[:, -1] / np.nansum(means, axis=1))
    if means.shape[1] > 1 and pooled.max(initial=0) > 10 * POOLED_LIMIT:
        text = (
            f"At {times[pooled.argmax()]:g} h, {pooled.max():.0%} of the cells are in the last, "
            "pooled generation, so only total counts inform what happens beyond it."
        )
        doubts.append(Doubt("pooled", text))
    return doubts
