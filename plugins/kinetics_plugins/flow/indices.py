"""What each well shows with no model: proliferation indices, suppression and stimulation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from kinetics_core import Answer, Dataset, Measurement, Quantity
from kinetics_core.arrays import Array
from kinetics_core.generations.summaries import FORMULAS, summarise
from kinetics_core.inference.contrasts import critical_t, satterthwaite
from kinetics_core.runtime.memo import remembered

from ..counts.indices import COHORT, DIVISION_INDEX, EXPANSION_INDEX, PERCENT_DIVIDED, TOTAL
from .gating.kinds import LIVE
from .samples.controls import matched
from .samples.words import UNSTIMULATED
from .wells import AnalysedWells

if TYPE_CHECKING:
    from .assay import DyeHistograms

INDICES = [name for name in FORMULAS if name not in ("total_cells", "cohort_number")]
#: The indices that suppression may be measured by, best first.
SUPPRESSED = ("division_index", "percent_divided", "percent_cells_divided", "mean_divisions")
SUPPRESSION = Quantity(
    "suppression",
    "suppression",
    "How far the responders' division falls short of that of responders alone, at each ratio of "
    "suppressors to responders.",
    "%",
    ratio=False,
    limits=(-np.inf, 100),
    own_concentration=True,
)
STIMULATION_INDEX = Quantity(
    "stimulation_index",
    "stimulation index",
    "The share of live cells that have divided, over that in the unstimulated wells, which is "
    "taken to be at least 0.1%.",
)
MEAN_DIVISIONS = Quantity(
    "mean_divisions",
    "mean number of divisions",
    "How often the mean dye of live cells has halved. It needs no peaks.",
    ratio=False,
)
MEAN_DYE = Quantity("mean_dye", "mean dye", "The mean brightness of live cells.")
#: An index is withheld if two more divisions of the pooled cells would change it by this share.
_POOLING = 0.1
_LEAST_DIVIDED = 0.1


def well_indices(wells: AnalysedWells) -> dict[str, Array]:
    """Return each index in every well, NaN where pooling or a smear leaves it unknown."""
    found = {name: np.full(len(wells.file), np.nan) for name in (*INDICES, "cohort", "total")}
    found["percent_cells_divided"] = np.full(len(wells.file), np.nan)
    for i in np.flatnonzero(wells.usable & (wells.last > 0)).tolist():
        counts = wells.counts(i)[0]
        least, most = summarise(counts), summarise(np.insert(counts, -1, [0, 0]))
        for name, key in (*zip(INDICES, INDICES), ("cohort", "cohort_number")):
            # Near zero, an index may change by a large share of itself and still be plain.
            slack = {"percent_divided": 1.0, "division_index": 0.02}.get(name, 0.0)
            if abs(most[key] - least[key]) <= max(_POOLING * float(least[key]), slack):
                found[name][i] = least[key]
        found["percent_cells_divided"][i] = 100 * counts[1:].sum() / (counts.sum() or np.nan)
    among_divided = found["percent_cells_divided"] < 1  # Too few to have an index of their own.
    for name in ("proliferation_index", "replication_index"):
        found[name][among_divided] = np.nan
    counted = ~np.isnan(wells.total)
    found["total"], found["cohort"] = (
        np.where(counted, n, np.nan) for n in (wells.cells[0], found["cohort"])
    )
    by_mean = np.isnan(found["expansion_index"])
    found["expansion_index"][by_mean] = wells.dilution[by_mean]
    # A mixture leaves a trace in every generation, and a stray event or two is no division.
    none = found["percent_cells_divided"] * wells.tally[:, LIVE] < 300
    for name in ("percent_divided", "percent_cells_divided", "division_index"):
        found[name][none] = 0.0
    found["expansion_index"][none & ~by_mean] = 1.0
    return found | {
        "mean_divisions": np.log2(wells.dilution).round(3) + 0.0,
        "expansion_by_mean": wells.dilution,
    }


class Suppression(NamedTuple):
    """The index that it is measured by, and for each well of the assay, its responders alone."""

    measure: str
    controls: dict[int, Array]


class Readings(NamedTuple):
    """Each quantity in every well, NaN in those that the dataset no longer holds."""

    values: dict[str, Array]
    suppression: Suppression
    #: For each stimulated well, the unstimulated wells that it is set against.
    resting: dict[int, Array]


@remembered
def well_readings(data: Dataset) -> Readings:
    index = cast("DyeHistograms", data.assay).suppression_of
    wells = AnalysedWells.of(data)
    held = np.isin(np.arange(len(wells.file)), data["sample"])
    found = well_indices(wells) | {"mean_dye": wells.mean_dye}
    values = {name: np.where(held, own, np.nan) for name, own in found.items()}

    def controls(among: Array, marks: Array) -> Iterator[tuple[int, Array]]:
        for i in np.flatnonzero(among & held).tolist():
            same = marks & held & (wells.time == wells.time[i])
            if len(own := matched(wells.condition, data.factors, i, same)):
                yield i, own

    resting, divided = wells.role == UNSTIMULATED, values["percent_cells_divided"]
    values["stimulation_index"] = np.full(len(held), np.nan)
    unstimulated = dict(controls(~resting & ~wells.start, resting & ~np.isnan(divided)))
    for i, own in unstimulated.items():
        values["stimulation_index"][i] = divided[i] / max(divided[own].mean(), _LEAST_DIVIDED)

    tested = held & (wells.ratio >= 0) & ~resting & ~wells.start
    if index == "auto":
        lacking = [np.isnan(values[name][tested]).sum() for name in SUPPRESSED]
        index = SUPPRESSED[int(np.argmin(lacking))]
    alone = tested & (wells.ratio == 0) & ~np.isnan(values[index])
    # Responders that hardly divided leave nothing to suppress.
    least = 2.0 if index in ("percent_divided", "percent_cells_divided") else 0.03
    pairs = ((i, _responding(c, wells, values[index])) for i, c in controls(tested, alone))
    suppression = Suppression(index, {i: c for i, c in pairs if values[index][c].mean() > least})
    values["suppression"] = np.full(len(held), np.nan)
    for i, own in suppression.controls.items():
        values["suppression"][i] = 100 * (1 - values[index][i] / values[index][own].mean())
    # Binary fractions add up exactly, so that the responders alone average 0 and not 1e-15.
    values["suppression"] = np.round(values["suppression"] * 1024) / 1024
    for own in suppression.controls.values():
        values["suppression"][own[0]] -= np.nansum(values["suppression"][own])
    return Readings(values, suppression, unstimulated)


def _responding(controls: Array, wells: AnalysedWells, values: Array) -> Array:
    """Drop a condition that hardly divided beside another: it is a control that was not named."""
    codes = np.unique(wells.condition[controls], return_inverse=True)[1]
    means = np.bincount(codes, values[controls]) / np.bincount(codes)
    return controls[means[codes] >= min(means.max(), 0.25 * means.max())]


def quantities(data: Dataset, found: Readings) -> list[Quantity]:
    """Declare those that some well gives. The dye's mean stands in where peaks fail."""
    values, held = found.values, np.unique(data["sample"])
    wanted = [SUPPRESSION, PERCENT_DIVIDED, DIVISION_INDEX, EXPANSION_INDEX, STIMULATION_INDEX]
    if np.isnan(values["division_index"][held]).any():
        means = [MEAN_DIVISIONS] if np.isfinite(values["mean_divisions"]).any() else [MEAN_DYE]
        wanted = [SUPPRESSION, EXPANSION_INDEX, *means, *wanted[1:3], STIMULATION_INDEX]
    return [q for q in (*wanted, TOTAL, COHORT) if np.isfinite(values[q.name]).any()]


def measurements(data: Dataset, found: Readings) -> Iterator[Measurement]:
    """Yield each quantity at each harvest."""
    wells = AnalysedWells.of(data)
    unit = np.zeros(len(wells.file), dtype=int)
    unit[data["sample"]] = data.unit
    for quantity in quantities(data, found):
        values = found.values[quantity.name]
        for time in np.unique(wells.time[np.isfinite(values)]).tolist():
            own = np.isfinite(values) & (wells.time == time)
            when = time if wells.time.any() else None
            yield Measurement(quantity.name, wells.condition[own], unit[own], values[own], when)


def answers_against_controls(data: Dataset, found: Readings) -> Iterator[Answer]:
    """Give suppression and stimulation, with intervals that take in the controls' scatter too."""
    wells, measure = AnalysedWells.of(data), found.values[found.suppression.measure]
    for (condition, time), ratio, treated, alone in _sets(
        wells, measure, found.suppression.controls
    ):
        left, low, high = float(treated.mean() / alone.mean()), None, None
        if ratio and (reach := _half_width(treated, alone, alone.mean())) is not None:
            low, high = 100 * (1 - left - reach), min(100 * (1 - left + reach), 100)
        yield Answer(condition, SUPPRESSION.name, time, ratio, 100 * (1 - left), low, high, "%")
    divided = found.values["percent_cells_divided"]
    for (condition, time), _, treated, resting in _sets(wells, divided, found.resting):
        background = max(float(resting.mean()), _LEAST_DIVIDED)
        index, low, high = float(treated.mean()) / background, None, None
        if (reach := _half_width(treated, resting, background)) is not None:
            spread = np.exp(reach / index) if index else 1.0
            low, high = float(index / spread), float(index * spread)
        if floored := background == _LEAST_DIVIDED:
            high = None
        note = "only a lower limit: the unstimulated cells hardly divided" * floored
        yield Answer(condition, STIMULATION_INDEX.name, time, None, index, low, high, note=note)


def _sets(
    wells: AnalysedWells, values: Array, controls: dict[int, Array]
) -> Iterator[tuple[tuple[str, float | None], float, Array, Array]]:
    """Yield each set of replicates: its condition and time, ratio, values and controls' values."""
    groups: dict[tuple[str, float, float], list[int]] = {}
    for i in controls:
        if not np.isnan(values[i]):
            ratio = float(np.nan_to_num(wells.ratio[i]))
            groups.setdefault((str(wells.condition[i]), float(wells.time[i]), ratio), []).append(i)
    for (condition, time, ratio), own in groups.items():
        when = time if wells.time.any() else None
        yield (condition, when), ratio, values[own], values[controls[own[0]]]


def _half_width(treated: Array, controls: Array, level: float) -> float | None:
    """Return the 95% half-width of the treated wells' mean over the controls' `level`."""
    if min(len(treated), len(controls)) < 2:
        return None
    samples = treated, controls * treated.mean() / level
    errors = [float(v.var(ddof=1) / len(v) / level**2) for v in samples]
    freedom = satterthwaite(errors, [len(v) - 1 for v in samples]) if sum(errors) else 1
    return float(critical_t(freedom) * sum(errors) ** 0.5)
