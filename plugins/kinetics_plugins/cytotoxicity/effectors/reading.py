"""Telling what the values of a ratio series are."""

import attrs
import numpy as np

from kinetics_core import Dataset

from ..plates.percentages import are_percentages, as_survivors
from ..wells import wells_of
from .assay import EffectorKilling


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
    if told or not are_percentages(value):
        notes.append(
            "The signal rises with the ratio, and no lysis wells say how far it can: there is no "
            "specific lysis. If the values are percentages killed, give --signal killed."
        )
        return data
    notes.append(
        "The values rise with the ratio, and are read as percentages of targets "
        "killed; --signal inside says otherwise."
    )
    return as_survivors(attrs.evolve(data, assay=EffectorKilling(), observed=100 - value), notes)
