"""Each quantity against the dose of a single drug."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from ..factors import condition_name
from ..inference.contrasts import LEVEL, holm
from ..text.wording import number
from .effects import FAILURES
from .endpoints import Endpoint
from .hill import LEVELS, HillCurve, fit_hill
from .planning.comparisons import Comparison, Design
from .planning.layout import Layout
from .sources.fitted import Readings


@attrs.frozen(eq=False)
class Series:
    """The conditions that had one drug alone, and their control, with each one's dose."""

    drug: str
    #: What tells it from the drug's other series, if there are any.
    where: str
    unit: str
    doses: Mapping[str, float]

    @property
    def label(self) -> str:
        return f"{self.drug} ({self.where})" if self.where else self.drug


@attrs.frozen(eq=False)
class DoseResponse:
    """One quantity along one series, with the doses at which it is determined."""

    series: Series
    endpoint: Endpoint
    readings: Readings
    doses: Mapping[str, float]
    curve: HillCurve | None
    p_adjusted: float | None = None

    @property
    def p_value(self) -> float | None:
        """The test that the quantity is the same at every dose."""
        return self.curve.p_flat if self.curve else None

    @property
    def obstacle(self) -> str:
        """Why these doses give no half-effect dose; empty if they give one."""
        curve, given = self.curve, {dose for dose in self.doses.values() if dose}
        if curve is None:
            tested = len(set(self.series.doses.values()))
            lack = f"only {tested} were tested" if tested < LEVELS else "it is determined at fewer"
            return f"a curve needs {LEVELS} doses, counting the control, and {lack}"
        if self.p_adjusted is None or self.p_adjusted >= LEVEL:
            return "no dependence on dose was detected"
        if curve.p_shape < 0.001:
            return "it changes with dose, but not along a saturating curve"
        if curve.half > max(given) or (curve.high is None and curve.low is not None):
            return f"the effect has not clearly levelled off by {self._dose(max(given))}"
        if curve.low is None and curve.high is None:
            return "it changes with dose, but too little to place the curve"
        if curve.half < min(given) or curve.low is None:
            return f"most of the effect may be reached by the lowest dose, {self._dose(min(given))}"
        return ""

    def _dose(self, dose: float) -> str:
        return f"{number(dose)} {self.series.unit}".strip()

    def row(self) -> dict[str, Any]:
        curve = None if self.obstacle else self.curve
        return {
            "series": self.series.label,
            "drug": self.series.drug,
            **self.endpoint.columns,
            "half_effect_dose": curve and curve.half,
            "low": curve and curve.low,
            "high": curve and curve.high,
            "dose_unit": self.series.unit,
            "untreated_value": curve and curve.base,
            "plateau": curve and curve.base + curve.span,
            "hill_slope": curve and curve.slope,
            "doses": len(set(self.doses.values())),
            "depends_on_dose": self.p_adjusted is not None and self.p_adjusted < LEVEL,
            "p_value": self.p_value,
            "p_adjusted": self.p_adjusted,
            "note": self.obstacle,
        }


def dose_series(layout: Layout) -> list[Series]:
    """Gather the doses of each drug that share a control, or else a donor and group."""
    members: dict[tuple[str, str | None, str], dict[str, float]] = defaultdict(dict)
    for name, c in layout.conditions.items():
        control = layout.controls.get(name)
        # A drug on top of a treated control, such as a second drug, is a series of its own.
        behind = layout.conditions[control] if control else None
        added = [d for d in c.drugs if not behind or behind.doses.get(d) != c.doses[d]]
        if len(added) == 1 and (not behind or set(behind.drugs) <= set(c.drugs)):
            (drug,) = added
            doses = members[drug, control, control or c.donor or c.group or ""]
            doses[name] = c.doses[drug]
            if behind:
                doses[behind.condition] = behind.doses.get(drug, 0.0)
    kept = {key: doses for key, doses in members.items() if len(set(doses.values())) > 1}
    repeats = Counter(drug for drug, _, _ in kept)
    return [
        Series(
            drug,
            where * (repeats[drug] > 1),
            layout.units.get(drug, ""),
            dict(sorted(doses.items(), key=lambda item: item[1])),
        )
        for (drug, _, where), doses in kept.items()
    ]


def _factor_series(design: Design) -> list[Series]:
    """Gather each factor of doses within the other factors' levels, donor by donor."""
    found = []
    for factor, within, cells in design.dose_series():
        replicated = design.donor and any(len(members) > 1 for members in cells.values())
        by_donor: dict[str, dict[str, float]] = defaultdict(dict)
        for dose, members in cells.items():
            for donor, names in members.items():
                by_donor[donor if replicated else ""] |= dict.fromkeys(names, dose)
        for donor, doses in by_donor.items():
            where = condition_name([within, donor])
            if len(set(doses.values())) > 1:
                found.append(Series(factor.heading, where, factor.unit, doses))
    return found


def dose_responses(
    fitted: Sequence[tuple[Readings, Endpoint]], design: Design
) -> list[DoseResponse]:
    """Fit a curve to each endpoint along each series, on the endpoint's own scale."""
    series = dose_series(design.layout) or _factor_series(design)
    found = [_respond(readings, s, endpoint) for s in series for readings, endpoint in fitted]
    for derived in (False, True):
        tests = {
            i: r.curve.p_flat
            for i, r in enumerate(found)
            if r.curve and r.endpoint.derived == derived
        }
        for i, p_value in zip(tests, holm(list(tests.values())).tolist()):
            found[i] = attrs.evolve(found[i], p_adjusted=p_value)
    return found


def _respond(readings: Readings, series: Series, endpoint: Endpoint) -> DoseResponse:
    values = {name: readings.value(name, endpoint) for name in series.doses}
    doses = {name: series.doses[name] for name, v in values.items() if v and not v.open}
    if len(set(doses.values())) < LEVELS:
        return DoseResponse(series, endpoint, readings, doses, None)
    best = np.array([readings.estimate(name, endpoint).value for name in doses])
    curve = None
    with suppress(*FAILURES):
        covariance, freedoms = readings.covariance(list(doses), endpoint)
        if endpoint.ratio:
            covariance = covariance * np.outer(best, best)
        curve = fit_hill(np.array(list(doses.values())), best, covariance, freedoms)
    return DoseResponse(series, endpoint, readings, doses, curve)


def dose_rows(responses: Sequence[DoseResponse]) -> list[dict[str, Any]]:
    """List each determined value beside its dose."""
    return [
        {"series": r.series.label, "drug": r.series.drug, "dose": dose, "dose_unit": r.series.unit}
        | {"condition": name, **r.endpoint.columns}
        | {"value": estimate.value, "low": estimate.low, "high": estimate.high}
        for r in responses
        for name, dose in r.doses.items()
        for estimate in [r.readings.estimate(name, r.endpoint)]
    ]


def trends(design: Design) -> list[Comparison]:
    """Return each drug's slope on the logarithm of its dose, over donors if there are any."""
    found = {(factor.heading, within): cells for factor, within, cells in design.dose_series()}
    donors = design.donor.levels if design.donor else {}
    for series in dose_series(design.layout):
        for name, dose in series.doses.items():
            within = design.within(name) if donors else series.where
            members: Any = found.setdefault((series.drug, within), {}).setdefault(dose, {})
            members.setdefault(donors.get(name, ""), []).append(name)
    return [
        Comparison(
            drug, "each doubling", "", within, list(zip(weights, map(cells.__getitem__, doses)))
        )
        for (drug, within), cells in found.items()
        if len(doses := sorted(cells)) > 2
        for weights in [_slope_weights(doses)]
    ]


def _slope_weights(doses: Sequence[float]) -> list[float]:
    """A dose of 0 is placed one average step below the lowest."""
    places = [math.log2(dose) for dose in doses if dose > 0]
    below = places[0] - (places[-1] - places[0]) / (len(places) - 1)
    centred = np.array([below] * (len(doses) - len(places)) + places)
    centred -= centred.mean()
    return (centred / (centred @ centred)).tolist()
