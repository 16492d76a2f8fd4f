"""The report on an experiment's wells: gates, numbered peaks and doubts."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array
from kinetics_core.generations.summaries import FORMULAS, summarise
from kinetics_core.output import as_columns
from kinetics_core.report import Chart, Panel, Section, Table, Text
from kinetics_core.wording import counted

from . import plots
from .counts import counts_table
from .notes import flag_notes
from .wells import STATUSES, AnalysedWells

INDICES = [name for name in FORMULAS if name.endswith(("_index", "_divided"))]
#: With more wells than this, a condition's histograms start folded away.
_OPEN = 24


def indices(data: Dataset) -> dict[str, list[Any]]:
    """Return each well's proliferation indices, from its live cells."""
    wells, rows = AnalysedWells.of(data), []
    for i in np.unique(data["sample"]):
        found = summarise(wells.counts(i)[0])
        row = {name: getattr(wells, name)[i].item() for name in ("condition", "time", "replicate")}
        row |= {name: float(found[name]) if wells.last[i] else np.nan for name in INDICES}
        rows.append(row | {"bound_only": int(found["bound_only"]), "flag": str(wells.flag[i])})
    return as_columns(rows)


def well_tables(data: Dataset) -> dict[str, Mapping[str, Any]]:
    """Return the counts, the proliferation indices, and what was found in each file."""
    wells, among = AnalysedWells.of(data), np.unique(data["sample"])
    found = {name: getattr(wells, name) for name in ("file", "condition", "time", "replicate")}
    found |= zip(("debris_events", "bead_events", "live_events", "dead_events"), wells.tally.T)
    found |= {
        "total": wells.total,
        "total_se": wells.total_error,
        "undivided": wells.peaks().brightness[:, 0] * wells.unit,
        "numbering_confidence": wells.confidence,
        "flag": wells.flag,
    }
    return {
        "generation-counts": counts_table(data),
        "indices": indices(data),
        "wells": {name: column[among] for name, column in found.items()},
    }


def peak_sections(data: Dataset) -> list[Section]:
    """Show the numbering and the flags first, and then every histogram and gate."""
    wells, among, tables = AnalysedWells.of(data), np.unique(data["sample"]), well_tables(data)
    flagged = np.flatnonzero(wells.flag[among] != "").tolist()
    finding = (
        f"{counted(len(among), 'well')} split into generations 0 to {wells.last[among].max()}+ "
        f"on {wells.dye}; {len(flagged) or 'none'} flagged."
    )
    caption = (
        "The undivided peak in every well, less the background; hollow points are flagged wells. "
        "It should fall smoothly. A step toward the dashed line would be a miscount."
    )
    numbering: list[Text | Chart] = [
        Text(finding, "finding"),
        *(Text(text, "warning") for text in flag_notes(wells, among)),
        Chart("undivided", caption, lambda: [plots.undivided_panel(wells, among)], 1, 2.2),
    ]
    conditions = [
        Section(
            name,
            _histograms(wells, among[wells.condition[among] == name]),
            len(among) > _OPEN and i > 0,
        )
        for i, name in enumerate(data.conditions)
    ]
    formulas = "; ".join(f"{name.replace('_', ' ')} = {FORMULAS[name]}" for name in INDICES)
    meaning = f"With N live cells in generation g, and P = N / 2^g: {formulas}."
    one_harvest = len(np.unique(wells.time[wells.time > 0])) <= 1
    return [
        Section("Generations", numbering),
        Section("Proliferation indices", [_table(tables["indices"], meaning)], not one_harvest),
        Section("Histograms", conditions),
        Section("Gates", _gates(wells)),
        Section(
            "Every well", [_table(tables["wells"], "Flagged wells are marked.", flagged)], True
        ),
    ]


def _table(columns: Mapping[str, Any], caption: str, marked: Any = ()) -> Table:
    titled = {name.replace("_", " ").capitalize(): column for name, column in columns.items()}
    return Table(titled, caption, marked=marked)


def _histograms(wells: AnalysedWells, own: Array) -> list[Chart]:
    own, name = own[np.argsort(wells.time[own], kind="stable")], wells.condition[own[0]]

    def panels(status: int) -> list[Panel]:
        seen = own[wells.histograms[status, own].any(axis=1)]
        shares = wells.peaks(status).take(seen).shares
        return [plots.well_panel(wells, i, status, peaks) for i, peaks in zip(seen, shares)]

    replicates = len(own) // len(np.unique(wells.time[own]))
    return [
        Chart(
            f"peaks-{label}-{name}",
            f"{name}: {label} cells by time and replicate, with their numbered components. The "
            "dashed line is the undivided position, and ! marks a flagged well.",
            partial(panels, status),
            3 if replicates == 3 or len(own) <= 3 else 4,
            1.1 if len(own) > 3 else 1.7,
        )
        for status, label in enumerate(STATUSES[: len(wells.histograms)])
        if wells.histograms[status, own].any()
    ]


def _gates(wells: AnalysedWells) -> list[Chart | Text]:
    parts: list[Chart | Text] = []
    if "scatter" in wells.picture:
        caption = "A sample of all wells' events, coloured by gate. Lines are the gates' outlines."
        parts.append(
            Chart("scatter", caption, lambda: [plots.scatter_panel(wells)], 1, 2.8, aspect=1.4)
        )
    else:
        parts.append(Text("The files have no forward and side scatter to find debris or beads on."))
    if "viability" in wells.picture:
        caption = "The cells' viability dye. Dashed lines are the thresholds found at each time."
        parts.append(Chart("viability", caption, lambda: [plots.viability_panel(wells)], 1, 1.7))
    return parts
