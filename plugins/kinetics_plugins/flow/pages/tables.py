"""The tables of an experiment's wells."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array
from kinetics_core.generations.summaries import summarise

from ..gating.kinds import NAMES
from ..indices import INDICES, well_readings
from ..wells import AnalysedWells


def shown_wells(data: Dataset) -> Array:
    """Return the dataset's wells, and the smeared ones that a fit left out of its conditions."""
    wells = AnalysedWells.of(data)
    smeared = ~wells.usable & np.isin(wells.condition, data.conditions)
    return np.union1d(data["sample"], np.flatnonzero(smeared))


def index_table(data: Dataset) -> dict[str, Array]:
    """Return each well's indices, from its live cells."""
    wells, among, values = (
        AnalysedWells.of(data),
        np.unique(data["sample"]),
        well_readings(data).values,
    )
    names = [*INDICES, "percent_cells_divided", "mean_divisions", "expansion_by_mean"]
    names += [n for n in ("suppression", "stimulation_index") if np.isfinite(values[n]).any()]
    table = {name: getattr(wells, name)[among] for name in ("condition", "time", "replicate")}
    table |= {name: values[name][among] for name in names}
    table["bound_only"] = np.array(
        [int(summarise(wells.counts(i)[0])["bound_only"]) for i in among]
    )
    return table | {"flag": wells.flag[among]}


def well_tables(data: Dataset) -> dict[str, Mapping[str, Any]]:
    """Return the counts, the indices, what was found in each file, and any inferred sheet."""
    wells, among = AnalysedWells.of(data), shown_wells(data)
    found = {name: getattr(wells, name) for name in ("file", "condition", "time", "replicate")}
    found |= {f"{name}_events": events for name, events in zip(NAMES, wells.events.T)}
    found |= {
        "total": wells.total,
        "total_se": wells.total_error,
        "undivided": wells.peaks().brightness[:, 0] * wells.unit,
        "numbering_confidence": wells.confidence,
        "flag": wells.flag,
    }
    further = {"well": wells.position, "population": wells.population, "role": wells.role}
    found |= {name: column for name, column in further.items() if (column != "").any()}
    return {
        "generation-counts": data.table(),
        "indices": index_table(data),
        "wells": {name: column[among] for name, column in found.items()},
        **({"samples": data.meta["sheet"]} if "sheet" in data.meta else {}),
    }
