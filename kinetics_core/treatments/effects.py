"""Effect sizes with their verdicts: each treatment against its control, and combinations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import attrs
import numpy as np

from .layout import Layout
from .readings import Quantity, Readings
from .statistics import LEVEL, Contrast, holm


@attrs.frozen
class Effect:
    """One quantity in one comparison. Without a `contrast` there is no verdict; `note` says why.

    `about` holds the columns that name the comparison, and `details` any that follow them.
    """

    about: Mapping[str, Any]
    quantity: Quantity
    contrast: Contrast | None
    details: Mapping[str, Any] = attrs.field(factory=dict)
    note: str = ""
    p_adjusted: float | None = None

    @property
    def p_value(self) -> float | None:
        return self.contrast.p_value if self.contrast else None

    @property
    def verdict(self) -> str:
        if self.contrast is None:
            return "no verdict"
        if self.p_adjusted is None or self.p_adjusted >= LEVEL:
            return "not detected"
        return "higher" if self.contrast.value > 0 else "lower"

    @property
    def size(self) -> tuple[float, ...]:
        """The ratio or difference, with its 95% limits."""
        assert self.contrast
        scaled = (self.contrast.value, *self.contrast.limits)
        return tuple(self.quantity.natural(value) for value in scaled)

    def row(self) -> dict[str, Any]:
        test = self.contrast
        return {
            **self.about,
            **self.quantity.columns,
            **self.details,
            "measure": "ratio" if self.quantity.ratio else "difference",
            **dict(zip(("effect", "low", "high"), self.size if test else [None] * 3)),
            "degrees_of_freedom": test and test.inner.degrees_of_freedom,
            "p_value": self.p_value,
            "p_adjusted": self.p_adjusted,
            "verdict": self.verdict,
            "note": self.note,
        }


class _Tested(Protocol):
    @property
    def quantity(self) -> Quantity: ...

    @property
    def p_value(self) -> float | None: ...


_T = TypeVar("_T", bound=_Tested)


def adjusted(findings: Sequence[_T]) -> list[_T]:
    """Set `p_adjusted` by Holm's method: over all parameters, and apart over derived quantities.

    Derived quantities restate the parameters, so one family would count most questions twice.
    """
    result: list[Any] = list(findings)
    for derived in (False, True):
        tests = {
            i: p_value
            for i, finding in enumerate(findings)
            if finding.quantity.derived == derived and (p_value := finding.p_value) is not None
        }
        for i, p_value in zip(tests, holm(list(tests.values())).tolist()):
            result[i] = attrs.evolve(result[i], p_adjusted=p_value)
    return result


def treatment_effects(readings: Readings, layout: Layout) -> list[Effect]:
    """Compare each condition with its control."""
    effects = []
    for name, control in layout.controls.items():
        about = {"condition": name, "control": control}
        for quantity, contrast, note in _tests(readings, {name: 1.0, control: -1.0}):
            values = {
                "value": readings.shown(name, quantity),
                "control_value": readings.shown(control, quantity),
            }
            effects.append(Effect(about, quantity, contrast, values, note))
    return adjusted(effects)


def protected(effects: Sequence[Effect], overall: Mapping[str, float]) -> list[Effect]:
    """Let no effect be more significant than the `overall` test of its condition."""
    return [
        attrs.evolve(e, p_adjusted=max(e.p_adjusted, overall.get(e.about["condition"], 1.0)))
        if e.p_adjusted is not None
        else e
        for e in effects
    ]


def combination_effects(readings: Readings, layout: Layout) -> tuple[list[Effect], list[str]]:
    """Test each combination against the sum of its drugs' single effects; also return notes.

    Effects are summed on the scale of `Quantity.scaled`, so that ratios multiply.
    """
    effects, notes = [], []
    for name, condition in layout.conditions.items():
        if len(condition.drugs) < 2:
            continue
        singles = {drug: layout.singles(name, drug) for drug in condition.drugs}
        lacking = [layout.dose_text(d, condition.doses[d]) for d in singles if not singles[d]]
        if name not in layout.controls or lacking:
            why = f"{', '.join(lacking)} alone" if name in layout.controls else "it"
            notes.append(
                f"The combination {name!r} is not tested against its single drugs: that needs a "
                f"fitted condition and a control for {why}."
            )
            continue
        summed: dict[str, float] = defaultdict(float)
        for repeats in singles.values():
            for single in repeats:
                summed[single] += 1 / len(repeats)
                summed[layout.controls[single]] -= 1 / len(repeats)
        own = {name: 1.0, layout.controls[name]: -1.0}
        excess = {c: own.get(c, 0.0) - summed.get(c, 0.0) for c in own | summed}
        about = {"condition": name, "singles": "; ".join(s for r in singles.values() for s in r)}
        for quantity, contrast, note in _tests(readings, excess):
            sizes = {
                key: quantity.natural(readings.total(weights, quantity)) if contrast else None
                for key, weights in (("observed", own), ("expected", summed))
            }
            effects.append(Effect(about, quantity, contrast, sizes, note))
    return adjusted(effects), notes


def _tests(
    readings: Readings, weights: Mapping[str, float]
) -> Iterator[tuple[Quantity, Contrast | None, str]]:
    """Yield the weighted sum of conditions for each quantity, or the reason that there is none."""
    for quantity in readings.quantities:
        # A quantity at a time or concentration that only some of them had is no open question.
        present = all if quantity.key[1] else any
        if not present(readings.has(name, quantity) for name in weights):
            continue
        gaps = [f"{why} in {name}" for name in weights if (why := readings.gap(name, quantity))]
        if gaps:
            yield quantity, None, "; ".join(gaps)
            continue
        contrast = readings.contrast(weights, quantity)
        if contrast.inner.error > 0 and np.isfinite(contrast.limits).all():
            notes = ((name, readings.note(name, quantity)) for name in weights)
            yield quantity, contrast, "; ".join(f"{name}: {note}" for name, note in notes if note)
        else:
            yield quantity, None, "its standard error cannot be estimated"
