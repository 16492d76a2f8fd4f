"""From the wells of a plate with no concentrations to a dataset of samples."""

import numpy as np

from kinetics_core import Dataset, InputError
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables.problems import some

from ..scatter import floored, variance_line
from ..screen.assay import CytotoxicityScreen
from .controls import Plate


def screen_dataset(
    plate: Plate, raw: Array, net: Array, time_unit: str, notes: list[str], file: str
) -> Dataset:
    """Give each sample its wells, and a copy of the untreated and lysis wells that serve them.

    `raw` holds the readings as they were, and `net` the same less their backgrounds.
    """
    role, value = plate.role, plate.value
    if not (role == "sample").any() or not (role == "control").any():
        lacking = "untreated controls" if (role == "sample").any() else "samples"
        raise InputError(
            f"{file}: there are no concentrations, and no {lacking}. Label the wells of "
            "spontaneous release control or untreated, and the lysed ones lysis, or give each well "
            "a role."
        )
    names, factors = plate.crossed(np.flatnonzero(np.isin(role, ("sample", "control"))))
    if "time" in plate.columns and len(np.unique(plate["time"][role == "sample"])) > 1:
        factors = ()
        names = np.array(
            [f"{n} at {t:g} {time_unit}".strip() for n, t in zip(names, plate["time"])]
        )
    controls, lysis = plate.serving("control"), plate.serving("lysis", by_dose=True)
    (low, _), (high, _) = plate.mean(controls), plate.mean(lysis)
    with np.errstate(invalid="ignore"):
        percent = 100 * (net - low) / (high - low)
    sample, groups = role == "sample", plate.groups
    if np.isnan(high[sample]).all():
        notes.append("There is no valid lysis control, so there is no percent cytotoxicity.")
    elif (lost := sample & np.isnan(high - low)).any():
        places = some(list(dict.fromkeys(np.where(groups == "", names, groups)[lost].tolist())))
        notes.append(f"No valid lysis or untreated control serves {places}: no percentage there.")

    observed, usable = [], ~np.isnan(value) & np.isin(role, ("sample", "control", "lysis"))
    sets = label_rows(names[usable], role[usable], groups[usable])[1]
    signal = (np.bincount(sets, raw[usable]) / np.bincount(sets))[sets]
    a, b = variance_line(sets, value[usable], signal, floor=1e-2) or (0.0, 1.0)
    sd = np.ones(len(role))
    sd[usable] = np.sqrt(floored(a * signal**2 + b, 1e-2))

    taken, owners, roles, sds = [], [], [], []
    # The untreated wells come last as a condition too, so that they can be named as the control.
    untreated = (role == "control") & (names != "") & ~np.isin(names, names[sample])
    for name in dict.fromkeys([*names[sample].tolist(), *names[untreated].tolist()]):
        own = np.flatnonzero((sample | untreated) & (names == name))
        first = own[np.unique(label_rows(controls[0][own], lysis[0][own])[1], return_index=True)[1]]
        scaled = not np.isnan((high - low)[first]).all()
        valid = first[~np.isnan((high - low if scaled else low)[first])]
        for row in first:
            wells = own[(controls[0][own] == controls[0][row]) & (lysis[0][own] == lysis[0][row])]
            rows = np.concatenate([wells, controls[1][controls[0][row]], lysis[1][lysis[0][row]]])
            # Plates are pooled by moving each one's controls onto their mean over the plates.
            scale = (high - low)[valid].mean() / (high - low)[row] if scaled else 1.0
            shift = low[valid].mean() - scale * low[row] if row in valid else np.nan
            taken.append(rows)
            roles += ["sample"] * len(wells) + role[rows[len(wells) :]].tolist()
            owners.append(np.full(len(rows), name))
            observed.append(value[rows] * scale + shift)
            sds.append(sd[rows] * np.nan_to_num(scale, nan=1.0))
    rows = np.concatenate(taken)
    columns = {"condition": np.concatenate(owners), "role": np.array(roles), "label": names[rows]}
    columns |= {"group": groups[rows], "sd": np.concatenate(sds), "reading": net[rows]}
    columns |= {"percent": percent[rows], "flag": plate.flag[rows].astype(str)}
    columns["well"] = plate["well"][rows] if "well" in plate.columns else (rows + 1).astype(str)
    values = np.concatenate(observed)
    return Dataset(CytotoxicityScreen(), columns, values, rows, ("role",), factors=factors)
