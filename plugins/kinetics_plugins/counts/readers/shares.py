"""Telling numbers of cells from percentages and fixed numbers of events."""

import attrs
import numpy as np

from kinetics_core import Dataset, InputError
from kinetics_core.arrays import Array
from kinetics_core.tables import Table
from kinetics_core.tables.columns import codes_of
from kinetics_core.tables.problems import some

from .wells import amounts

_YES, _NO = ["1", "1.0", "true", "yes"], ["0", "0.0", "false", "no", ""]
#: Wells whose totals all lie this close together were not counted, but stopped at a number.
_FIXED, _NEARLY_FIXED = 0.002, 0.04
#: Hours before which few lymphocytes have divided.
_EARLY = 26.0


def marked_relative(table: Table) -> Array | None:
    """Read the column that says which wells' totals are unknown."""
    if "relative" not in table:
        return None
    answers = np.char.lower(table.text("relative", missing=True))
    table.reject(~np.isin(answers, _YES + _NO), "relative", "write 1 or 0")
    return np.isin(answers, _YES)


def shares_to_counts(table: Table, values: Array, well: Array, stated: bool) -> Array | None:
    """Return the factor that turns each row's values into counts by the `total` column, if any.

    `values` holds each row's sum, and `well` numbers the wells. Shares are `stated` by a heading
    or a % sign, or shown by wells that all add up to 100, or to 1.
    """
    sums = np.bincount(well, np.nan_to_num(values))
    if not (sums > 0).any():
        return None
    typical, title = float(np.median(sums[sums > 0])), table.sheet.title
    whole = 1.0 if typical <= 1.05 else 100.0
    total = amounts(table, "total", "total") if "total" in table else None
    if total is not None and not stated:
        agree = np.isclose(sums[well], total, rtol=0.2) | np.isnan(total)
        if typical > 1.05 * whole or (agree.all() and not np.allclose(sums, whole, rtol=0.02)):
            if rows := [table.sheet.spot(table.rows[i]) for i in np.flatnonzero(~agree)]:
                table.problems.note(
                    title,
                    f"the generations are read as counts, far from the total on {some(rows)}.",
                )
            return None
        if typical < 0.8 * whole:
            table.problems.add(
                title,
                f"the generations add up to about {typical:.3g}, which is neither 100 nor the "
                "total. Put % in their headings, or remove the total if they are counts.",
            )
    elif not stated:
        return None
    first = np.unique(well, return_index=True)[1]
    table.problems.add_each(
        first[sums > 1.05 * whole],
        lambda i: (table.place(i), f"the percentages add up to {sums[well[i]]:.4g}. Correct them."),
    )
    if total is None:
        return None
    table.reject(np.isnan(total) & (values > 0), "total", "percentages need their sample's total")
    table.problems.note(title, f"the generations are read as parts in {whole:g} of the total.")
    return total / whole


def with_scale(data: Dataset, relative: bool, settled: bool = False) -> Dataset:
    """Mark the wells as proportions if they are said to be, or if their totals show it.

    Totals are not judged where the table has `settled` what they mean.
    """
    if not relative and not settled and (why := _why_relative(data)):
        note = f"{why}, so only each well's proportions are used. If these are all the cells of "
        data = attrs.evolve(
            data, notes=(*data.notes, f"{note}each well, add a column 'relative' of 0s.")
        )
        relative = True
    if relative and not data["generation"].any():
        raise InputError(
            "These are totals, with no generations, so proportions would say nothing. Drop "
            "--relative.",
            option="relative",
        )
    marks = {"relative": np.ones(len(data), dtype=bool)} if relative else {}
    return attrs.evolve(data, columns={**data.columns, **marks}) if marks else data


def _unsure(why: str) -> InputError:
    return InputError(
        f"{why}. Give --relative to use proportions alone; or, if these are all the cells of each "
        "well, add a column 'relative' of 0s.",
        option="relative",
    )


def _why_relative(data: Dataset) -> str:
    live = data["status"] == "live"
    well, count = codes_of(data.unit[live]), np.nan_to_num(data.observed[live])
    sums = np.bincount(well, count)
    whole = (sums > 0) & (np.bincount(well, np.isnan(data.observed[live])) == 0)
    if not whole.any() or not ((count > 0.1 * sums[well]) & (count < 0.9 * sums[well])).any():
        return ""
    totals, typical = sums[whole], float(np.median(sums[whole]))
    few, fractional = len(totals) < 3, bool((count % 1).any())
    for full in (1, 100):
        if totals.max() > 1.03 * full or (few and not (fractional and totals.min() > 0.97 * full)):
            continue
        if typical >= 0.85 * full and np.quantile(totals, 0.1) >= 0.75 * full:
            return f"Every well adds up to about {full}, as percentages or shares do"
        if fractional and typical >= 0.5 * full and np.quantile(totals, 0.1) >= 0.4 * full:
            raise _unsure(
                f"No well adds up to more than {full}, as with percentages of a wider gate"
            )
    if few:
        return ""
    apart = np.abs(totals / typical - 1)
    divisions = np.bincount(well, count * data["generation"][live])[whole] / totals
    rounded = abs(float(f"{typical:.2g}") / typical - 1) < _FIXED
    if np.quantile(apart, 0.8) < _FIXED and (np.ptp(divisions) > 0.5 or rounded):
        return f"The wells add up to {typical:,.0f}, as when a fixed number of events is collected"
    harvests = len(np.unique(data["time"]))
    if apart.max() < _NEARLY_FIXED and np.ptp(divisions) > 2 and harvests > 2:
        raise _unsure(
            f"Every well adds up to about {typical:,.0f} although the cells divide, as when a "
            "fixed number of events is collected"
        )
    return ""


def _undivided_peak(data: Dataset) -> tuple[int, str]:
    """Find the undivided peak, and say why if it is or may be the one headed generation 1.

    Cell lines do divide once within a day. But they move on, whereas cells that never respond stay
    in the undivided peak to the end.
    """
    generation, time = data["generation"], data["time"]
    early, late = (
        np.bincount(generation[rows], np.nan_to_num(data.observed[rows]), 3)
        for rows in ((time == end) & (data["status"] == "live") for end in (time.min(), time.max()))
    )
    if not data.meta.get("timed", True) or time.min() >= _EARLY or early[1] <= 0.7 * early.sum():
        return 0, ""
    seen = f"At {time.min():g} h, {early[1] / early.sum():.0%} of the cells are in generation 1"
    if late.argmax() > 2 and late[1] > max(2 * late[0], late[2] / 2, 0.005 * late.sum()):
        return 1, (
            f"{seen} already, and cells linger there to the last harvest. So it is read as the "
            "undivided peak, with generation 0 added to it. --undivided 0 reads it as headed."
        )
    return 0, f"{seen} already. If that is the undivided peak, give --undivided 1."


def with_undivided_at(data: Dataset, peak: int | None) -> Dataset:
    """Add the cells that are brighter than the undivided peak to it. None leaves it to be found."""
    generation = data["generation"]
    if peak is None and len(data):
        peak, note = _undivided_peak(data)
        data = attrs.evolve(data, notes=(*data.notes, note)) if note else data
    if not peak:
        return data
    if (generation[data["pooled"]] <= peak).any():
        raise InputError("No generation follows the undivided peak.", option="undivided")
    series = codes_of(data.unit, data["status"])
    brighter = np.bincount(series, np.where(generation < peak, np.nan_to_num(data.observed), 0))
    observed = data.observed + (generation == peak) * brighter[series]
    columns = {**data.columns, "generation": generation - peak}
    return attrs.evolve(data, columns=columns, observed=observed).take(generation >= peak)
