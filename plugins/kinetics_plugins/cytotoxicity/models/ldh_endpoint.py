"""Percent cytotoxicity of one sample."""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs
import numpy as np

from kinetics_core import Dataset, Derived, Model, Parameter
from kinetics_core.arrays import Array, Design, Values

_ROLES = {"sample": "sample", "spontaneous": "control", "maximum": "lysis"}


@attrs.frozen
class LdhEndpoint(Model):
    """Released LDH at one time: 100·(sample − spontaneous)/(maximum − spontaneous).

    The parameters are the mean readings of the sample's wells, the untreated wells and the lysis
    wells, so the percentage's interval carries the uncertainty of all three.
    """

    assay = "cytotoxicity-screen"
    vectorised = True

    #: The size of a reading, and whether there are lysis wells.
    size: float = attrs.field(default=1.0, repr=False)
    lysed: bool = attrs.field(default=True, repr=False)

    @property
    def parameters(self) -> Sequence[Parameter]:
        parameters = [
            Parameter("sample", self.size, description="mean reading of the sample"),
            Parameter("spontaneous", self.size / 2, description="mean reading of untreated wells"),
            Parameter("maximum", 2 * self.size, description="mean reading of lysis wells"),
        ]
        return parameters[: 2 + self.lysed]

    def adapted(self, data: Dataset) -> Self:
        size = float(np.abs(data.observed).max()) / 2 or 1.0
        return attrs.evolve(self, size=size, lysed=bool((data["role"] == "lysis").any()))

    def predict(self, values: Values, design: Design) -> Array:
        means = (values[n] * (design["role"] == role) for n, role in _ROLES.items() if n in values)
        return np.asarray(sum(means))

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        wells = {name: data.observed[data["role"] == role] for name, role in _ROLES.items()}
        return [{name: float(values.mean()) for name, values in wells.items() if len(values)}]

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        excess = np.asarray(values["sample"] - values["spontaneous"])
        with np.errstate(divide="ignore", invalid="ignore"):
            percent = 100 * excess / (values.get("maximum", np.nan) - values["spontaneous"])
        return [
            Derived("percent_cytotoxicity", percent, "%", positive=False, size=100),
            Derived("excess", excess, positive=False, size=self.size),
        ]
