"""Effect sizes with their verdicts, for any comparison and any source of values."""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from ..errors import FitError, InputError
from ..inference.contrasts import LEVEL, Contrast, StandardError
from ..inference.multiplicity import Test, step_down
from .endpoints import Endpoint, Outcome, Source
from .planning.comparisons import Comparison
from .sources.replicates import by_donor

_log = logging.getLogger(__name__)
#: What a fit or a test may raise on awkward data.
FAILURES = (FitError, InputError, ArithmeticError, np.linalg.LinAlgError)
#: Endpoints, each with the source of its values.
Endpoints = Sequence[tuple[Source, Endpoint]]


@attrs.define(eq=False)
class Effect:
    """One endpoint in one comparison. `p_adjusted` is set once its whole family is known."""

    comparison: Comparison
    endpoint: Endpoint
    outcome: Outcome
    model: str
    p_value: float | None
    p_adjusted: float | None = None
    #: The same test under each model that was heard, the common one first.
    votes: Sequence[Effect] = ()
    #: What gives the size, if the verdict rests on a test of something else.
    sized: Outcome | None = None

    @property
    def verdict(self) -> str:
        if self.outcome.contrast is None or self.p_adjusted is None:
            return "no verdict"
        if self.p_adjusted >= LEVEL:
            return "not detected"
        return "higher" if self.outcome.contrast.value > 0 else "lower"

    @property
    def size(self) -> list[float | None]:
        """The ratio or difference, with its 95% limits; None is an open end."""
        test = (self.sized or self.outcome).contrast
        return self.shown((test.value, *test.limits) if test else [None] * 3)

    def shown(self, scaled: Iterable[float | None]) -> list[float | None]:
        """Put values back on the endpoint's own scale."""
        natural = self.endpoint.natural
        return [None if v is None or math.isinf(v) else natural(v) for v in scaled]

    def row(self, about: dict[str, Any], details: dict[str, Any]) -> dict[str, Any]:
        """Return a row that begins with the columns which name the comparison."""
        test = self.outcome.contrast if self.p_value is not None else None
        return {
            **about,
            **self.endpoint.columns,
            **details,
            "measure": "ratio" if self.endpoint.ratio else "difference",
            **dict(zip(("effect", "low", "high"), self.size if test else [None] * 3)),
            "degrees_of_freedom": test and test.degrees_of_freedom,
            "p_value": self.p_value,
            "p_adjusted": self.p_adjusted,
            "verdict": self.verdict,
            "note": self.outcome.note,
        }


def effects(comparisons: Iterable[Comparison], endpoints: Endpoints) -> list[Effect]:
    """Test each endpoint in each comparison that it applies to."""
    found = []
    for comparison in comparisons:
        weights = comparison.replicated, *comparison.weights.items()
        for source, endpoint in endpoints:
            if _applies(source, comparison, endpoint):
                if not (outcome := source.outcomes.get((weights, endpoint))):
                    outcome = _outcome(source, comparison, endpoint)
                    source.outcomes[weights, endpoint] = outcome
                p_value = outcome.contrast.p_value if outcome.contrast else None
                found.append(Effect(comparison, endpoint, outcome, source.model, p_value))
    return found


def _applies(source: Source, comparison: Comparison, endpoint: Endpoint) -> bool:
    # A quantity at a time or concentration that only some of them had is no open question.
    present = all if endpoint.key[1] or not source.model else any
    return present(
        any(source.has(name, endpoint) for names in members.values() for name in names)
        for _, members in comparison.terms
    )


def _outcome(source: Source, comparison: Comparison, endpoint: Endpoint) -> Outcome:
    try:
        if comparison.replicated:
            return by_donor(source, comparison, endpoint)
        return source.within_experiment(comparison, endpoint)
    except FAILURES:
        _log.debug("The test of %s failed.", endpoint.name, exc_info=True)
        return Outcome(None, "its standard error cannot be estimated")


def adjust(found: Sequence[Effect], family: Callable[[Effect], Hashable]) -> None:
    """Correct the p-values for being many, in each family apart."""
    families: dict[Hashable, dict[Effect, Test]] = defaultdict(dict)
    for e in found:
        if e.p_value is not None and (contrast := e.outcome.contrast):
            if freedom := e.outcome.pooled_freedom:
                spread = StandardError(contrast.inner.error, freedom)
                contrast = Contrast(contrast.value, spread, spread)
            group, direction = (e.comparison, bool(e.model)), e.outcome.direction
            test = Test(contrast.p_value or 0.0, group, direction, contrast.degrees_of_freedom)
            families[family(e)][e] = test
    for tests in families.values():
        for effect, p_value in zip(tests, step_down(list(tests.values())).tolist()):
            effect.p_adjusted = max(p_value, effect.p_value or 0.0)
