"""The report on an experiment's wells: gates, numbered peaks and doubts."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array
from kinetics_core.generations.summaries import FORMULAS
from kinetics_core.report import Chart, Panel, Section, Table, Text
from kinetics_core.text.wording import counted

from ..indices import INDICES
from ..notes import flag_notes
from ..wells import STATUSES, AnalysedWells
from . import plots
from .gate_plots import well_gates
from .tables import shown_wells, well_tables

#: With more wells than this, a condition's histograms start folded away.
_OPEN = 24


def peak_sections(data: Dataset) -> list[Section]:
    """Show the numbering and the flags first, and then every histogram and gate."""
    wells, among, tables = AnalysedWells.of(data), shown_wells(data), well_tables(data)
    flagged = np.flatnonzero(wells.flag[among] != "").tolist()
    finding = (
        f"{counted(len(among), 'well')} split into generations 0 to {wells.last[among].max()}+ "
        f"on {wells.dye}; {len(flagged) or 'none'} flagged."
    )
    caption = (
        "The undivided peak in every well, less the background; hollow points are flagged wells. "
        "It should fall smoothly, if at all. A step toward the dashed line would be a miscount."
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
    meaning = (
        f"With N live cells in generation g, and P = N / 2^g: {formulas}. Mean divisions is log2 "
        "of the expansion by the dye's mean. An index that pooling leaves unknown is empty."
    )
    folded = len(np.unique(wells.time[wells.time > 0])) > 1 or len(among) > _OPEN
    return [
        Section("Generations", numbering),
        Section("Proliferation indices", [_table(tables["indices"], meaning)], folded),
        Section("Histograms", conditions),
        Section("Gates", [*_gates(wells), *_each_well(wells, among)]),
        Section(
            "Every well", [_table(tables["wells"], "Flagged wells are marked.", flagged)], True
        ),
    ]


def _table(columns: Mapping[str, Any], caption: str, marked: Any = ()) -> Table:
    columns = {name: own for name, own in columns.items() if name != "time" or np.any(own)}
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


def _each_well(wells: AnalysedWells, among: Array) -> list[Section]:
    """Show every well's own gates, those of flagged wells first."""
    if "wells" not in wells.picture:
        return []
    sections = []
    for title, own in (("Flagged wells", wells.flag != ""), ("Each well", wells.flag == "")):
        charts = []
        for i in among[own[among]]:
            name = ", ".join(filter(None, (wells.file[i], wells.population[i])))
            charts += well_gates(wells.picture, i, name, wells.events[i], wells.dye)
        sections.append(Section(title, charts, len(charts) > 6))
    return sections


def _gates(wells: AnalysedWells) -> list[Chart | Text]:
    parts: list[Chart | Text] = []
    if "scatter" in wells.picture:
        caption = "A sample of all wells' events, coloured by gate."
        parts.append(
            Chart("scatter", caption, lambda: [plots.scatter_panel(wells)], 1, 2.8, aspect=1.4)
        )
    else:
        parts.append(Text("The files have no forward and side scatter to find debris or beads on."))
    if "viability" in wells.picture:
        caption = "The cells' viability dye. Dashed lines are the thresholds found at each time."
        parts.append(Chart("viability", caption, lambda: [plots.viability_panel(wells)], 1, 1.7))
    return parts
