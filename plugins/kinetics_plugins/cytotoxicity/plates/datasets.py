"""From described wells to a dataset: of survival by dose and time, or of samples on a plate."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Reader
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import occurrence
from kinetics_core.tables.problems import some

from ...assays.cytotoxicity import Cytotoxicity
from ...assays.cytotoxicity_screen import CytotoxicityScreen
from ..scatter import floored, variance_line
from ..wells import DESIGN
from .controls import Plate


@attrs.frozen
class WellReader(Reader):
    """A reader of wells. `signal` says whether readings are LDH "inside" cells or "released".

    By default they are released LDH if there are lysis wells.
    """

    signal: str | None = attrs.field(
        default=None, validator=attrs.validators.in_((None, "inside", "released"))
    )

    def dataset(
        self, columns: Mapping[str, Array], units: Mapping[str, Any], notes: list[str], file: str
    ) -> Dataset:
        """Check the controls, subtract the blanks and lay the wells out for their assay."""
        plate = Plate(columns)
        if not len(plate.role):
            raise InputError(f"{file}: every well is empty. Name the wells' conditions.")
        lysis, dosed = (plate.role == "lysis").any(), bool((plate["concentration"] > 0).any())
        times = np.unique(plate.columns.get("time", np.ones(1)))
        compared = {"sample", "control", "lysis"} <= set(plate.role.tolist())
        course = (~np.isnan(times)).sum() > 1 and not compared
        if dosed and (name := plate.share_lone_control()):
            notes.append(f"{name} has concentration 0 only, and serves as the others' control.")
        released = self.signal == "released" or (self.signal is None and lysis)
        if "well" in columns or lysis:
            plate.reject_failed(released)
        shown = _heat_map(plate) if "well" in columns else []
        blank, blanks = plate.mean(plate.serving("blank"))
        raw, plate.value = plate.value, plate.value - np.nan_to_num(blank)
        if blanks.any():
            notes.append(
                "The mean of the blank wells is subtracted from the others on their plate."
            )
        if dosed or course:
            data = _survival(plate, released, dosed, notes, file)
        else:
            data = _screen(plate, raw, units.get("time_unit", ""), notes, file)
        meta = {**units, "plates": shown}
        return attrs.evolve(data, meta=meta, notes=tuple(notes), excluded=tuple(plate.flagged()))


def _heat_map(plate: Plate) -> list[dict[str, Any]]:
    """Return each physical plate's readings as plain data, for the report."""
    groups = _groups(plate)
    if "plate" in plate.columns:
        groups = plate["plate"]
    if "time" in plate.columns and len(label_rows(groups, plate["well"])[0]) < len(groups):
        groups = groups + " time " + plate["time"].astype(str)
    return [
        {
            "name": name,
            "wells": plate["well"][rows],
            "values": plate.value[rows],
            "roles": plate.role[rows],
        }
        for name in dict.fromkeys(groups.tolist())
        for rows in [groups == name]
    ]


def _groups(plate: Plate) -> Array:
    names = [plate[name] for name in ("plate", "group") if name in plate.columns]
    if len(names) == 2:
        return np.char.strip(names[0] + " " + names[1])
    return names[0] if names else np.full(len(plate.role), "")


def _survival(plate: Plate, released: bool, dosed: bool, notes: list[str], file: str) -> Dataset:
    """Give each compound its wells and its controls, with released LDH turned into living cells."""
    dose, role = plate["concentration"], plate.role
    treated = (role == "sample") & (dose > 0) if dosed else np.isin(role, ("sample", "control"))
    if dosed and (undosed := (role == "sample") & np.isnan(dose)).any():
        names = list(dict.fromkeys(plate["condition"][undosed].tolist()))
        notes.append(
            f"{undosed.sum()} wells have no concentration, and are left out: {some(names)}."
        )
    which, controls = plate.serving("control")
    # Each row is taken for the sake of an owner, whose compound, time, group and donor it gets.
    rows = owner = np.flatnonzero(treated)
    if dosed:
        first = rows[np.unique(which[rows], return_index=True)[1]]
        borrowed = [controls[i] for i in which[first]]
        idle = np.setdiff1d(
            np.flatnonzero((role == "control") & plate["own"]), np.concatenate([rows, *borrowed])
        )
        owner = np.concatenate([rows, idle, np.repeat(first, [len(b) for b in borrowed])])
        rows = np.concatenate([rows, idle, *borrowed])
        order = np.argsort(rows, kind="stable")
        rows, owner = rows[order], owner[order]
    if not len(rows):
        raise InputError(f"{file} has only blank and lysis wells. Add the wells that were tested.")
    columns = {
        "condition": plate["condition"][owner],
        "time": plate["time"][owner] if "time" in plate.columns else np.ones(len(rows)),
        "concentration": np.where(role[rows] == "sample", np.nan_to_num(dose[rows]), 0.0),
    }
    if "time" not in plate.columns:
        notes.append("No time is given, so the exposure counts as 1, and is the unit of time.")
    if (groups := _groups(plate))[owner].astype(bool).any():
        columns["group"] = groups[owner]
    if "donor" in plate.columns:
        columns["donor"] = plate["donor"][owner]
    replicate = plate.columns.get("replicate", plate.columns.get("well"))
    columns["replicate"] = (
        occurrence(*columns.values()).astype(str) if replicate is None else replicate[rows]
    )
    columns |= {n: plate[n][rows] for n in ("well", "maximum", "lysis_wells") if n in plate.columns}
    value = plate.value[rows]
    if released:
        value, columns["maximum"], columns["lysis_wells"] = _living(plate, rows, owner, notes, file)
    known = ~np.isnan(columns["time"]) & (plate.flag[rows] == "")
    data = Dataset(Cytotoxicity(), columns, value, rows, DESIGN)
    return data.take(known & ~np.isnan(columns.get("maximum", columns["time"])))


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
    usable = untreated & ~np.isnan(own)
    with np.errstate(invalid="ignore", divide="ignore"):
        maximum = (np.bincount(sets, np.where(usable, own, 0)) / np.bincount(sets, usable))[sets]
        maximum = np.where(np.isnan(maximum), own, maximum)
        scale = np.where(np.isclose(own, maximum), 1, (maximum - spontaneous) / (own - spontaneous))
    notes.append("Readings are released LDH: each value is the lysis wells' mean less the reading.")
    wells = np.maximum(np.maximum(count, own_count[owner]), 1).astype(float)
    return (own - plate.value[rows]) * scale, np.where(np.isnan(own), np.nan, maximum), wells


def _screen(plate: Plate, raw: Array, time_unit: str, notes: list[str], file: str) -> Dataset:
    """Give each sample its wells, and a copy of the untreated and lysis wells that serve them."""
    role, names, value = plate.role, plate["condition"], plate.value
    if not (role == "sample").any() or not (role == "control").any():
        lacking = "untreated controls" if (role == "sample").any() else "samples"
        raise InputError(
            f"{file}: there are no concentrations, and no {lacking}. Label the wells of "
            "spontaneous release control or untreated, and the lysed ones lysis, or give each well "
            "a role."
        )
    if "time" in plate.columns and len(np.unique(plate["time"][role == "sample"])) > 1:
        names = np.array(
            [f"{n} at {t:g} {time_unit}".strip() for n, t in zip(names, plate["time"])]
        )
    controls, lysis = plate.serving("control"), plate.serving("lysis", by_dose=True)
    (low, _), (high, _) = plate.mean(controls), plate.mean(lysis)
    with np.errstate(invalid="ignore"):
        percent = 100 * (value - low) / (high - low)
    sample, groups = role == "sample", _groups(plate)
    if np.isnan(high[sample]).all():
        notes.append("There is no valid lysis control, so there is no percent cytotoxicity.")
    elif (lost := sample & np.isnan(high - low)).any():
        places = some(list(dict.fromkeys(np.where(groups == "", names, groups)[lost].tolist())))
        notes.append(f"No valid lysis or untreated control serves {places}: no percentage there.")

    observed, usable = [], ~np.isnan(value) & (role != "blank")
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
    columns |= {"group": groups[rows], "sd": np.concatenate(sds), "reading": value[rows]}
    columns |= {"percent": percent[rows], "flag": plate.flag[rows].astype(str)}
    columns["well"] = plate["well"][rows] if "well" in plate.columns else (rows + 1).astype(str)
    return Dataset(CytotoxicityScreen(), columns, np.concatenate(observed), rows, ("role",))
