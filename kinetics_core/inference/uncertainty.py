"""Everything that a fit reports about its own precision."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..findings import Doubt, Estimate

if TYPE_CHECKING:
    from ..fit import Fit


@attrs.frozen(eq=False, slots=False)
class Uncertainty:
    """The estimates of one fit."""

    fit: Fit

    def report(
        self, condition: str, intervals: bool = True
    ) -> tuple[dict[str, Estimate], list[Estimate], list[Doubt]]:
        """Return one condition's parameters, derived figures and doubts."""
        part = self.fit.part(condition)
        parameters = {
            p.name: Estimate(p.name, part.values[p.name], unit=p.unit, fixed=not varied)
            for p, varied in zip(part.model.parameters, part.problem.coordinates.varied)
        }
        derived = [
            Estimate(d.name, float(d.value) if np.isfinite(d.value) else None, unit=d.unit, at=d.at)
            for d in part.model.derived(part.values, part.data)
        ]
        derived = [part.data.assay.qualify(estimate, part) for estimate in derived]
        return parameters, derived, self.fit.doubts(condition)
