"""From treated wells and their controls to a dataset of survival by dose and time."""

import numpy as np

from kinetics_core import Dataset, InputError
from kinetics_core.arrays import Array, label_rows, means_among
from kinetics_core.tables import occurrence
from kinetics_core.tables.problems import some

from ..assay import Cytotoxicity
from ..wells import DESIGN, ERRORS
from .controls import Plate


def survival_dataset(
    plate: Plate, released: bool, dosed: bool, notes: list[str], file: str
) -> Dataset:
    """Give each compound its wells and its controls, with released LDH turned into living cells."""
    dose, role = plate["concentration"], plate.role
    treated = (role == "sample") & (dose > 0) if dosed else np.isin(role, ("sample", "control"))
    which, controls = plate.serving("control")
    # Each row is taken for the sake of an owner, whose compound, time, group and donor it gets.
    rows = owner = source = np.flatnonzero(treated)
    if not len(rows):
        raise InputError(f"{file} has only blank and lysis wells. Add the wells that were tested.")
    names, factors = plate.crossed(rows)
    if dosed:
        first = rows[label_rows(which[rows], names[rows])[0]]
        borrowed = [controls[i] for i in which[first]]
        idle = np.setdiff1d(
            np.flatnonzero((role == "control") & plate["own"]), np.concatenate([rows, *borrowed])
        )
        owner = np.concatenate([rows, idle, np.repeat(first, [len(b) for b in borrowed])])
        rows = np.concatenate([rows, idle, *borrowed])
        source = owner  # Whose time a row has.
        if len(start := _common_start(plate, rows)):
            lenders = first[np.unique(names[first], return_index=True)[1]]
            fits = np.ones((len(lenders), len(start)), dtype=bool)
            strata = [plate[name] for name in ("stratum",) if name in plate.columns]
            for level in (*plate.levels.values(), *strata):
                fits &= (level[start] == level[lenders, None]) | (level[start] == "")
            lender, lent = np.nonzero(fits)
            owner, source = np.append(owner, lenders[lender]), np.append(owner, start[lent])
            rows = np.append(rows, start[lent])
        order = np.argsort(rows, kind="stable")
        rows, owner, source = rows[order], owner[order], source[order]
    columns = {
        "condition": names[owner],
        "time": plate["time"][source] if "time" in plate.columns else np.ones(len(rows)),
        "concentration": np.where(role[rows] == "sample", np.nan_to_num(dose[rows]), 0.0),
    }
    if (groups := plate.groups)[owner].astype(bool).any():
        columns["group"] = groups[source]
    if "donor" in plate.columns:
        columns["donor"] = plate["donor"][source]
    replicate = plate.columns.get("replicate", plate.columns.get("well"))
    if replicate is None:
        numbers = occurrence(*columns.values())
        columns["replicate"] = numbers.astype(f"U{len(str(numbers.max(initial=1)))}")
    else:
        columns["replicate"] = replicate[rows]
    carried = "total", "well", "maximum", "lysis_wells", *ERRORS
    columns |= {name: plate[name][rows] for name in carried if name in plate.columns}
    value = plate.value[rows]
    if released:
        value, columns["maximum"], columns["lysis_wells"] = _living(
            plate, rows, source, notes, file
        )
    known = ~np.isnan(columns["time"]) & (plate.flag[rows] == "")
    data = Dataset(Cytotoxicity(), columns, value, rows, DESIGN, factors=factors)
    return data.take(known & ~np.isnan(columns.get("maximum", columns["time"])))


def _common_start(plate: Plate, taken: Array) -> Array:
    """Return the untreated wells of time 0 that no treatment has: they show how far all grew."""
    if "time" not in plate.columns or plate["time"].max(initial=0) == 0:
        return np.zeros(0, dtype=int)
    return np.setdiff1d(np.flatnonzero((plate.role == "control") & (plate["time"] == 0)), taken)


def _living(
    plate: Plate, rows: Array, owner: Array, notes: list[str], file: str
) -> tuple[Array, Array, Array]:
    """Return the LDH left in living cells, with the lysis mean and count that it came from.

    Over the controls' value, it is 1 − (sample − spontaneous)/(maximum − spontaneous).
    """
    own, own_count = plate.mean(plate.serving("lysis", by_dose=True))
    common, count = (c[owner] for c in plate.mean(plate.serving("lysis")))
    spontaneous = plate.mean(plate.serving("control"))[0][owner]
    untreated = rows != owner
    untreated |= plate.role[rows] == "control"
    own = np.where(untreated, np.where(np.isnan(own[rows]), common, own[rows]), own[owner])
    if np.isnan(own).all():
        raise InputError(
            " ".join(
                [
                    f"{file} has no valid lysis control, so released LDH gives no survival.",
                    *plate.flagged(),
                    "If the readings are LDH inside the cells, add signal=inside to the reader's "
                    "options, as in --reader plate:signal=inside.",
                ]
            )
        )
    if lost := np.isnan(own).sum():
        names = list(dict.fromkeys(plate["condition"][owner][np.isnan(own)].tolist()))
        notes.append(f"{lost} wells have no valid lysis control, and are left out: {some(names)}.")
    # Where treatments have lysis wells of their own, each is put on its controls' scale.
    sets = plate.serving("control")[0][owner]
    with np.errstate(invalid="ignore", divide="ignore"):
        maximum = means_among(sets, own, untreated)[sets]
        maximum = np.where(np.isnan(maximum), own, maximum)
        scale = np.where(np.isclose(own, maximum), 1, (maximum - spontaneous) / (own - spontaneous))
    notes.append("Readings are released LDH: each value is the lysis wells' mean less the reading.")
    wells = np.maximum(np.maximum(count, own_count[owner]), 1).astype(float)
    return (own - plate.value[rows]) * scale, np.where(np.isnan(own), np.nan, maximum), wells
