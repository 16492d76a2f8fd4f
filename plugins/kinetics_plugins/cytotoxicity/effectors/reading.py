"""Telling what the values of a ratio series are."""

import attrs
import numpy as np

from kinetics_core import Dataset

from ..wells import wells_of
from .assay import EffectorKilling

#: Percentages of killed cells lie within these limits, and the highest is above the middle one.
_PERCENT = (-25, 10, 120)


def as_killing(data: Dataset, told: bool, notes: list[str]) -> Dataset:
    """Return the data as those of killing, if they say how many target cells are alive.

    Values that rise with the ratio measure death. Without lysis wells they have a scale only if
    they are percentages already, which is not assumed if the user has `told` what they are.
    """
    dose, value = data["concentration"], data.observed
    known = ~np.isnan(value) & (dose > 0)
    if not known.any():
        return data
    low, high = (value[known & (dose == end(dose[known]))].mean() for end in (np.min, np.max))
    if "maximum" in data.columns or not high - low > 0.1 * np.abs(value[known]).mean():
        if wells_of(data).counted or not wells_of(data).uncontrolled.any():
            return attrs.evolve(data, assay=EffectorKilling())
        notes.append("Without wells of target cells alone, there is no specific lysis.")
        return data
    least, middle, most = _PERCENT
    if told or np.nanmin(value) < least or not middle < np.nanmax(value) < most:
        notes.append(
            "The signal rises with the ratio, and no lysis wells say how far it can: "
            "there is no specific lysis."
        )
        return data
    notes.append(
        "The values rise with the ratio, and are read as percentages of targets "
        "killed; --signal inside says otherwise."
    )
    data = attrs.evolve(data, assay=EffectorKilling(), observed=100 - value)
    if (dose == 0).any():
        return data
    # Nothing is killed without effectors, so each group gets that as its control.
    first = wells_of(data).first
    whole = data.take(np.append(np.arange(len(data)), first))
    added = np.arange(len(whole)) >= len(data)
    columns = {**whole.columns, "concentration": np.where(added, 0.0, whole["concentration"])}
    columns |= {
        name: np.where(added, "", whole[name]) for name in ("replicate", "well") if name in columns
    }
    unit = np.where(added, data.unit.max() + 1 + np.arange(len(whole)), whole.unit)
    return attrs.evolve(
        whole,
        columns=columns,
        observed=np.where(added, 100.0, whole.observed),
        unit=unit,
        meta={"normalised": True},
    )
