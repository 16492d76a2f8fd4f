"""From described wells to a dataset: of survival by dose and time, or of samples on a plate."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Reader, option
from kinetics_core.arrays import Array, label_rows

from .controls import Plate
from .screens import screen_dataset
from .survival import survival_dataset


@attrs.frozen
class WellReader(Reader):
    """A reader of wells."""

    signal: str | None = option(
        None,
        "Whether readings are LDH inside the cells or released; released if there are lysis wells.",
        choices=("inside", "released"),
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
            data = survival_dataset(plate, released, dosed, notes, file)
        else:
            data = screen_dataset(plate, raw, units.get("time_unit", ""), notes, file)
        meta = {**units, "plates": shown}
        return attrs.evolve(data, meta=meta, notes=tuple(notes), excluded=tuple(plate.flagged()))


def _heat_map(plate: Plate) -> list[dict[str, Any]]:
    """Return each physical plate's readings as plain data, for the report."""
    groups = plate.groups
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
