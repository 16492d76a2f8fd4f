"""What a user should hear about an experiment's wells."""

import numpy as np

from kinetics_core.wording import counted, listed

from .gating import BEAD, DEAD, DEBRIS
from .review import FLAGS
from .wells import AnalysedWells


def flag_notes(wells: AnalysedWells, among: np.ndarray) -> list[str]:
    """Return a sentence for each kind of flag that some wells carry."""
    notes = []
    for code, meaning in FLAGS.items():
        if flagged := [i for i in among if code in str(wells.flag[i]).split("; ")]:
            files = listed((str(wells.file[i]) for i in flagged), 4)
            notes.append(f"{counted(len(flagged), 'well')} flagged {code} ({files}): {meaning}.")
    return notes


def reading_notes(wells: AnalysedWells, anchored: bool) -> list[str]:
    """Say what gating removed, where generations are pooled, and what is in doubt."""
    notes, shares = [], wells.tally.sum(axis=0) / wells.tally.sum()
    if shares[DEBRIS] or shares[BEAD]:
        notes.append(
            f"Gating set aside {shares[DEBRIS]:.1%} of the events as debris and "
            f"{shares[BEAD]:.1%} as beads."
        )
    channel = wells.picture.get("viability", {}).get("channel")
    if len(wells.histograms) == 2:
        notes.append(
            f"{shares[DEAD] / shares[BEAD + 1 :].sum():.1%} of the cells are dead by {channel}."
        )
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
            f"The sheet gives no total or beads_added for {counted(unknown, 'well')}. Counts there "
            "are events seen, marked as relative, and fits use only their proportions."
        )
    return notes + flag_notes(wells, np.arange(len(wells.flag)))
