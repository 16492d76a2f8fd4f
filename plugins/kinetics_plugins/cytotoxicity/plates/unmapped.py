"""Wells that no plate map has described yet."""

from collections.abc import Mapping

import attrs
import numpy as np

from kinetics_core import Assay, Dataset, InputError
from kinetics_core.arrays import Array


@attrs.frozen
class PlateReadings(Assay):
    """The wells of a plate export or of a plate map, which can be fitted only together."""

    def table(self, data: Dataset) -> Mapping[str, Array]:
        return {
            name: column
            for name, column in data.columns.items()
            if name != "condition"
            and (~np.isnan(column) if column.dtype.kind == "f" else column != "").any()
        }

    def prepared(self, data: Dataset) -> Dataset:
        name = data.origin.name
        if "value" not in data.columns:
            raise InputError(
                f"{name} is a plate map. Name the export, and add --layout {name}.",
                file=name,
                option="layout",
            )
        raise InputError(
            f"{name} has readings, but does not say what is in each well. Give a plate map with "
            "--layout; the map, not the instrument, says which wells are controls.",
            file=name,
            option="layout",
        )
