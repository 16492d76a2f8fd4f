"""What a user should hear about an experiment's wells."""

import numpy as np

from kinetics_core import Dataset
from kinetics_core.text.wording import counted, listed

from ..counts import sampling
from .counts import as_counts
from .gating import kinds as k
from .indices import Readings
from .peaks.review import FLAGS
from .wells import AnalysedWells

_ASIDE = {
    k.DEBRIS: "as debris",
    k.DOUBLET: "as doublets",
    k.SATURATED: "as off scale",
    k.BEAD: "as beads",
    k.CLUMP: "as clumps of beads",
    k.UNLABELLED: "as cells that were never labelled",
    k.OUTSIDE: "as cells of other populations",
}


def caveats(data: Dataset, found: Readings) -> list[str]:
    """Say what the indices count, and what the design leaves unknown."""
    wells, among, values, said = AnalysedWells.of(data), np.unique(data["sample"]), found.values, []
    if np.isfinite(values["percent_divided"]).any():
        said.append(
            "Percent divided counts founders, not cells: it is lower than the share of cells "
            "beyond the first peak, which indices.csv gives too."
        )
    by_mean = among[np.isnan(values["division_index"][among])]
    if len(by_mean) and np.isfinite(wells.dilution[by_mean]).any():
        lost = " It is measured from time 0, so dye that was lost without division adds to it."
        said.append(
            f"In {counted(len(by_mean), 'well')} generations are smeared or pooled, so expansion "
            f"comes from the dye's mean, and indices that need peaks are left out."
            + lost
            * bool(wells.from_start[by_mean].any())
        )
    elif len(by_mean):
        said.append("With no peaks and no undivided well, expansion cannot be worked out.")
    if lone := [i for i in among if wells.ratio[i] > 0 and i not in found.suppression.controls]:
        names = listed(dict.fromkeys(wells.condition[lone].tolist()), 4)
        said.append(f"No responders alone divided beside {names}, so its suppression is unknown.")
    if wells.time.any() and wells.last[among].any():
        said += sampling.caveats(as_counts(data))
    return said


def flag_notes(wells: AnalysedWells, among: np.ndarray) -> list[str]:
    """Return a sentence for each kind of flag that some wells carry."""
    notes = []
    for code, meaning in FLAGS.items():
        if flagged := [i for i in among if code in str(wells.flag[i]).split("; ")]:
            files = listed(dict.fromkeys(wells.file[flagged].tolist()), 4)
            notes.append(f"{counted(len(flagged), 'well')} flagged {code} ({files}): {meaning}.")
    return notes


def reading_notes(wells: AnalysedWells, anchored: bool) -> list[str]:
    """Say what gating removed, where generations are pooled, and what is in doubt."""
    notes, shares = [], wells.events.sum(axis=0) / wells.events.sum()
    if aside := [f"{shares[n]:.1%} {what}" for n, what in _ASIDE.items() if shares[n] >= 5e-4]:
        notes.append(f"Of the events, gating set aside {listed(aside, 9)}.")
    channel = wells.picture.get("viability", {}).get("channel")
    if len(wells.histograms) == 2:
        dead = shares[k.DEAD] / shares[[k.LIVE, k.DEAD]].sum()
        notes.append(f"{dead:.1%} of the cells are dead by {channel}.")
    elif len(wells.picture.get("thresholds", ())):
        notes.append(f"The gate leaves out most dead cells ({channel}), so none is counted.")
    elif channel:
        notes.append(f"{channel} shows no separate dead cells, so all cells count as live.")
    else:
        notes.append("No viability channel was named or recognised, so all cells count as live.")
    for last in np.unique(wells.last)[::-1].tolist():
        names = dict.fromkeys(wells.condition[wells.last == last].tolist())
        where = "" if (wells.last == last).all() else f"In {listed(names)}: "
        notes.append(
            f"{where}Generation {last} pools all later ones."
            if last
            else f"{where}No generations are told apart: generation 0 stands for all cells."
        )
    if not anchored:
        notes.append(
            "No well holds undivided cells alone, so the brightest peak is taken to be undivided. "
            "If all cells had divided by the first harvest, give the undivided position."
        )
    if not wells.usable.all():
        notes.append(f"Counts are left empty for {counted((~wells.usable).sum(), 'smeared well')}.")
    if unknown := int(np.isnan(wells.total).sum()):
        notes.append(
            f"No total or beads_added is given for {counted(unknown, 'well')}. Counts there "
            "are events seen, marked as relative, and fits use only their proportions."
        )
    return notes + flag_notes(wells, np.arange(len(wells.flag)))
