"""The assay of killing by effector cells."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from kinetics_core import Dataset, Fit, Presentation, option
from kinetics_core.answers import Answer, Measurement, Quantity
from kinetics_core.arrays import Array

from ..assay import Cytotoxicity
from ..plates.layouts import EFFECTOR_UNITS
from ..wells import ERRORS, wells_of
from . import lysis

if TYPE_CHECKING:
    from kinetics_core import Results


def as_ratio(quantity: Quantity) -> Quantity:
    """Word a concentration as a number of effector cells."""
    definition = quantity.definition.replace("concentration", "ratio").replace(
        "compound's", "effectors'"
    )
    what = "number of effectors" if quantity.unit == EFFECTOR_UNITS[1] else "ratio"
    label = f"{what} that kills half" if quantity.name == "lc50" else quantity.label
    return attrs.evolve(quantity, label=label, definition=definition)


@attrs.frozen
class EffectorKilling(Cytotoxicity):
    """Target cells killed by effector cells (CAR-T, NK), by their ratio."""

    targets: float = option(
        10_000.0, "The number of target cells to which lytic units refer.", minimum=1, metavar="N"
    )

    def prepared(self, data: Dataset) -> Dataset:
        data = super().prepared(data)
        effects = list(dict.fromkeys([*data.meta.get("effects", ()), lysis.UNIT_LYSIS]))
        return attrs.evolve(data, meta={**data.meta, "effects": effects})

    def defaults(self, data: Dataset) -> Mapping[str, Any]:
        # Percentages that were worked out beforehand start from exactly 0.
        exact = {"noise": "constant"} if data.meta.get("normalised") else {}
        return {**super().defaults(data), **exact}

    def covariance(self, fit: Fit) -> Array | None:
        """The wells without target cells show the scatter too, and the blank's error is shared."""
        data, wells = fit.data, wells_of(fit.data)
        if ERRORS[0] not in data.columns:
            return None
        own, *shared = (data[name] / wells.reference[wells.group] for name in ERRORS)
        together = wells.group[:, None] == wells.group
        return np.diag(own**2) + together * sum(np.outer(error, error) for error in shared)

    def quantities(self, data: Dataset) -> Sequence[Quantity]:
        asked = self.effect if isinstance(self.effect, tuple) else (self.effect,)
        unasked = [
            kind + str(lysis.UNIT_LYSIS) for kind in ("lc", "ec") if lysis.UNIT_LYSIS not in asked
        ]
        ratios = [as_ratio(q) for q in super().quantities(data) if q.name not in unasked]
        return [*ratios[:1], lysis.PERCENT, lysis.LYTIC_UNITS, *ratios[1:]]

    def measurements(self, data: Dataset) -> Sequence[Measurement]:
        return list(lysis.percent_measurements(data))

    def further_answers(self, results: Results) -> Sequence[Answer]:
        counted = results.study.data.meta.get("concentration_unit") == EFFECTOR_UNITS[1]
        percentages = lysis.percent_answers(results.study.data)
        return [
            *super().further_answers(results),
            *percentages,
            *lysis.lytic_units(results, 1.0 if counted else self.targets),
        ]

    def table(self, data: Dataset) -> Mapping[str, Array]:
        return {**super().table(data), lysis.PERCENT.name: lysis.percent_of(data)}

    def presentation(self) -> Presentation:
        from .presentation import KillingPresentation

        return KillingPresentation()
