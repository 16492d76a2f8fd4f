"""What a report may present as a finding, and which fits it features."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ..findings import Doubt, Estimate
from ..text.wording import DASH, cell, number

if TYPE_CHECKING:
    from ..fit import Fit
    from ..results import Entry, Results

NO_DIVISION = "no-division"


def doubt(entries: Iterable[Entry], code: str) -> Doubt | None:
    """Return the first doubt of one kind among some fits."""
    return next((d for entry in entries for d in entry.doubts if d.code == code), None)


def estimates(entry: Entry) -> list[Estimate]:
    """Return a fit's parameters, and then its derived quantities."""
    return [*entry.parameters.values(), *entry.derived]


def free_names(fit: Fit) -> list[str]:
    """Name the parameters that are neither fixed nor tied to others."""
    free = sorted(fit.problem.coordinates.free) if fit.n_free else []
    return [fit.problem.names[i] for i in free]


def withheld(entry: Entry, results: Results | None = None) -> set[str]:
    """Name the parameters and derived quantities of a fit that are not findings."""
    return unsupported(entry, results) | {name for d in entry.doubts for name in d.withheld}


def unsupported(entry: Entry, results: Results | None = None) -> set[str]:
    """Name the withheld quantities that have no meaning here. The others can be shown as open.

    A lack of division is a fact about the condition. If only other fits noticed it, this one keeps
    just the quantities that they keep.
    """
    names = meaningless(entry.doubts)
    entries = results.by_condition.get(entry.condition, []) if results else []
    warned = [other for other in entries if doubt([other], NO_DIVISION)]
    if warned and not doubt([entry], NO_DIVISION):
        kept = {e.name for other in warned for e in estimates(other)}
        kept -= {name for other in warned for name in meaningless(other.doubts)}
        names |= {e.name for e in estimates(entry)} - kept
    return names


def meaningless(doubts: Iterable[Doubt]) -> set[str]:
    """Name what doubts withhold for any reason but an interval that is open at both ends."""
    return {name for d in doubts if d.code != "undetermined" for name in d.withheld}


def shown_fit(entries: Sequence[Entry]) -> Entry:
    """Return a condition's best fit; where cells did not divide, the best without division."""
    # Only a model without division has nothing to withhold for the lack of it.
    simple = (e for e in entries if (d := doubt([e], NO_DIVISION)) and not d.withheld)
    return next(simple, entries[0])


def standings(results: Results) -> dict[str, float | None]:
    """Order the models by their scores summed over conditions, less the best such sum.

    That is None for a model that was not scored in every condition.
    """
    criterion, groups = results.study.criteria[0].name, results.by_condition
    gaps: dict[str, list[float]] = {entry.model: [] for entry in results.fits}
    for entry in results.fits:
        if criterion in entry.differences:
            gaps[entry.model].append(entry.differences[criterion])
    # Each condition of a joint fit already carries the whole fit's score.
    copies = len(groups) if results.fits[0].joint else 1
    order = sorted(gaps, key=lambda model: (-len(gaps[model]), sum(gaps[model])))
    behind = {model: (sum(gaps[model]) - sum(gaps[order[0]])) / copies for model in order}
    return {m: gap if len(gaps[m]) == len(groups) else None for m, gap in behind.items()}


def overall_best_fits(results: Results) -> list[Entry]:
    """Return the fits of the model that does best over all conditions."""
    model = next(iter(standings(results)))
    return [entry for entry in results.fits if entry.model == model]


def label(estimate: Estimate) -> str:
    """Name a quantity, with where it applies."""
    where = ", ".join(f"{name} {cell(value)}" for name, value in estimate.at.items())
    return f"{estimate.name} at {where}" if where else estimate.name


def stated(estimate: Estimate, intervals: bool = True) -> tuple[str, str]:
    """Word an estimate and its interval. One with an open end gets a limit, never a best value."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if estimate.fixed or not intervals:
        return cell(value), "fixed" if estimate.fixed else DASH
    if low is not None and high is not None:
        # Enough digits to tell the limits apart.
        digits = next((d for d in (3, 4, 5) if high - low > 10.0 ** (1 - d) * abs(high)), 5)
        best = DASH if value is None else number(value, digits)
        return best, f"{number(low, digits)} to {number(high, digits)}"
    if low is not None:
        return f"≥ {number(low)}", f"{number(low)} to open"
    if high is not None:
        return f"≤ {number(high)}", f"open to {number(high)}"
    return (DASH, DASH) if value is None else ("not determined", "open")
