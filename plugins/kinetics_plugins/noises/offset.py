"""Scales that need an offset to be finite at zero."""

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ScaleNoise, option


@attrs.frozen
class OffsetScale(ScaleNoise):
    """A scale for values that cannot be negative."""

    offset: float = option(
        0.01, "What is added to each value, as a share of the median well's total.", above=0
    )

    def offset_for(self, data: Dataset) -> float:
        values = data.assay.on_model_scale(data)
        totals = np.sort(np.bincount(data.unit - data.unit.min(), values))
        totals = totals[totals > 0]
        offset = self.offset * totals[len(totals) // 2] if len(totals) else 1.0
        if values.min() <= -offset:
            raise InputError(
                f"{data.origin.name} has a value of {values.min():g}, but {self.name} noise needs "
                "values that are not negative; use another noise model, such as constant.",
                option="noise",
            )
        return offset
