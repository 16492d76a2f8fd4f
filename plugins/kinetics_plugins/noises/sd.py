"""Weights from the table's own standard deviations."""

from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ScaleNoise, Scatter
from kinetics_core.arrays import Array


@attrs.frozen
class Sd(ScaleNoise):
    """Errors in proportion to the table's own `sd` column."""

    def weights(self, data: Dataset) -> Array:
        if "sd" not in data.columns:
            raise InputError(
                f"{data.origin.name} has no sd column; add one, or use another noise model.",
                file=data.origin.name,
                column="sd",
                option="noise",
            )
        if len(wrong := np.flatnonzero(~(data["sd"] > 0))):
            row = wrong[0]
            place = ", ".join(f"{name} {data[name][row]}" for name in ("condition", *data.design))
            raise InputError(
                f"{data.origin.name}, {place}: sd is {data['sd'][row]:g}, but sd noise needs a "
                "positive sd for every value. Fill it in, or use another noise model.",
                file=data.origin.name,
                column="sd",
            )
        return data["sd"] ** -2.0

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        whole = [source for source in super().scatter(data, expected) if source.whole_unit]
        return [Scatter("stated", np.ones(len(data))), *whole]
