"""What each well would read without its target cells, as the protocols of LDH kits prescribe.

Lysis wells lose the volume correction, mixtures their effectors' own release, a substance's wells
its substance control, and all others the blank. Each of those controls holds medium, so the blank
is taken off once.
"""

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables.problems import some

from ..scatter import floored, variance_line
from ..wells import ERRORS
from .controls import Plate

_WORDS = {
    "effector": "the effector cells alone at its ratio",
    "substance": "its substance in medium without cells",
}
#: Cell-free wells matter if they exceed the blank by this share of the plate's range.
_MATTERS = 0.05
#: A substance interferes if it changes the reading of an LDH standard by this share.
_INTERFERES = 0.2


def backgrounds(plate: Plate, ratios: bool, notes: list[str], file: str) -> tuple[Array, Array]:
    """Return each well's background, and its variance where only a few wells share it."""
    blank = _blank(plate, notes)
    background, variance = blank.copy(), np.zeros(len(blank))
    volume, count, scatter = plate.moments(plate.serving("volume"), plate.value)
    if (rows := (plate.role == "lysis") & (count > 0)).any():
        background[rows], variance[rows] = volume[rows], scatter[rows] / count[rows]
        notes.append(
            "The volume correction is subtracted from the lysis wells, in place of the blank."
        )
    for role, words in _WORDS.items():
        if (plate.role == role).any():
            excess, own = _excess(plate, role, blank, ratios, notes, file)
            background, variance = background + excess, variance + own
            notes.append(f"Each treated well is corrected for the reading of {words}.")
    _check_standards(plate, blank, notes)
    return background, variance


def _blank(plate: Plate, notes: list[str]) -> Array:
    blank, count = plate.mean(plate.serving("blank"))
    if count.any():
        notes.append("The mean of the blank wells is subtracted from the others on their plate.")
        return np.nan_to_num(blank)
    # Without blanks, a cell-free control would take the medium off some wells and not others.
    blank, dose = np.zeros(len(blank)), plate["concentration"]
    free = np.isin(plate.role, ("volume", *_WORDS)) & ~np.isnan(plate.value)
    if not free.any():
        return blank
    place = label_rows(plate.groups, np.nan_to_num(plate.columns.get("time", blank)))[1]
    for here in (place == i for i in np.unique(place[free])):
        rows = here & free
        sets = label_rows(plate.role[rows], plate["condition"][rows], np.nan_to_num(dose[rows]))[1]
        least = (np.bincount(sets, plate.value[rows]) / np.bincount(sets)).min()
        if len(set(dose[rows := rows & (dose > 0)].tolist())) > 1:
            least = min(least, max(np.polyfit(dose[rows], plate.value[rows], 1)[1], 0))
        blank[here] = least
    notes.append(
        "There are no blanks, so the medium's reading is inferred from the wells "
        "without target cells."
    )
    return blank


def _excess(
    plate: Plate, role: str, blank: Array, ratios: bool, notes: list[str], file: str
) -> tuple[Array, Array]:
    """Return what a treatment adds to the blank by itself, and the variance of that."""
    dose, above = plate["concentration"], plate.value - blank
    sets = plate.serving(role, by_dose=True)
    mean, count, variance = plate.moments(sets, above)
    treated = plate.role == "sample"
    if role == "effector" and not ratios:  # Beside an antibody's doses, its controls hold them too.
        treated |= (plate.role == "control") & plate["own"]
    vague = treated & (count > 0) & np.isnan(plate.moments(sets, dose)[0])
    if role == "substance" or ratios:
        common = ~plate["own"][plate.role == role].any() and role == "substance"
        kinds = set(dose[vague & (dose > 0)].tolist()) or set(
            plate["condition"][vague & common].tolist()
        )
        span = np.nanmax(plate.value) - np.nanmin(plate.value)
        if len(kinds) > 1 and np.abs(mean[vague]).max() > _MATTERS * span:
            raise InputError(
                f"{file}: the {role} controls read above the blank, but do not say which wells "
                "they match. Label each with its treatment and its dose or ratio, as in "
                "'NK only 10:1' or 'APAP 10 mM no cells'.",
                option="layout",
            )
    if (unmatched := treated & (count == 0) & (dose > 0)).any():
        every = plate.serving(role)
        slope = plate.moments(every, above * dose)[0] / plate.moments(every, dose**2)[0]
        if (scaled := unmatched & ~np.isnan(slope)).any():
            mean[scaled] = (slope * dose)[scaled]
            notes.append(
                f"Doses without {role} controls of their own get the others', in proportion."
            )
    if role == "effector" and (lacking := treated & np.isnan(mean)).any():
        others = plate.moments(plate.serving(role, by_dose=True, by_name=False), above)
        mean, count, variance = (
            np.where(lacking, *pair) for pair in zip(others, (mean, count, variance))
        )
        names = some(list(dict.fromkeys(plate["condition"][lacking].tolist())))
        notes.append(
            f"No wells hold the effectors of {names} alone, so any others of the same "
            "ratio stand in."
        )
    return np.nan_to_num(mean) * treated, variance / np.maximum(count, 1) * treated


def _check_standards(plate: Plate, blank: Array, notes: list[str]) -> None:
    """Compare an LDH standard with and without each substance (Roche's substance control II)."""
    spiked, alone, net = plate.role == "spiked", plate.role == "positive", plate.value - blank
    for label in dict.fromkeys(plate["label"][spiked].tolist() if spiked.any() else ()):
        if not alone.any():
            notes.append(f"{label!r} is not judged, as no well holds the LDH standard alone.")
            continue
        share = np.nanmean(net[plate["label"] == label]) / np.nanmean(net[alone])
        verdict = (
            "the substance interferes with the assay"
            if abs(share - 1) > _INTERFERES
            else "no interference"
        )
        notes.append(f"{label!r} reads {share:.0%} of the LDH standard alone: {verdict}.")


def errors(plate: Plate, background: Array, variance: Array) -> dict[str, Array]:
    """Return the `ERRORS` of released LDH, from how all the raw readings scatter; none if unknown.

    Effector wells hold medium, so the blank cancels from a mixture but not from its controls.
    """
    known, lysis = ~np.isnan(plate.value), plate.serving("lysis")
    blank, blanks = plate.mean(plate.serving("blank"))
    sets = label_rows(plate.replicates[known])[1]
    level = np.zeros(len(known))
    level[known] = (np.bincount(sets, plate.value[known]) / np.bincount(sets))[sets]
    if not blanks.all() or not (line := variance_line(sets, plate.value[known], level[known])):
        return {}
    own, medium = floored(line[0] * np.array([level, blank]) ** 2 + line[1], 1e-4)
    blanked = np.isclose(background, blank) * 1.0
    lysed, wells, _ = plate.moments(lysis, own)
    found = (
        np.sqrt(own + variance * np.bincount(plate.replicates, known)[plate.replicates]),
        np.sqrt(lysed / np.maximum(wells, 1) + plate.moments(lysis, variance)[0]),
        (blanked - plate.moments(lysis, blanked)[0]) * np.sqrt(medium / blanks),
    )
    return dict(zip(ERRORS, np.nan_to_num(found)))


def spread(plate: Plate, variance: Array) -> Array:
    """Move replicates away from their mean until its error includes their background's.

    Replicates that share a correction also share its error, which their scatter does not show.
    """
    rows = np.flatnonzero((variance > 0) & ~np.isnan(plate.value))
    value = plate.value.copy()
    if len(rows):
        sets = plate.replicates[rows]
        sets = np.unique(sets, return_inverse=True)[1]
        count = np.bincount(sets)
        mean = (np.bincount(sets, value[rows]) / count)[sets]
        squares = np.bincount(sets, (value[rows] - mean) ** 2)[sets]
        added = (count * (count - 1))[sets] * variance[rows]
        varied = squares > 1e-20 * mean**2
        value[rows] = mean + (value[rows] - mean) * np.sqrt(
            1 + varied * added / np.where(varied, squares, 1)
        )
    return value
