"""Tests of a restricted fit against a fuller one: conditions, sharing, models, special cases."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import permutations
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ..fit import Fit, predict_together
from ..fitting.shortlist import is_large
from ..fitting.stack import lowest_each
from ..inference.claims import NO_DIVISION, doubt, free_names
from ..inference.contrasts import LEVEL, holm
from ..inference.nested import nested_test
from ..inference.special_cases import Restrictable, SpecialCase
from ..inference.uncertainty import Uncertainty
from ..model import Accuracy
from ..runtime.parallel import map_tasks
from ..runtime.streams import stream
from .effects import FAILURES

if TYPE_CHECKING:
    from ..results import Entry, Results
    from ..study import Study

#: So many pairs of conditions are refitted at once.
_TOGETHER = 300


def overall_rows(
    study: Study, entries: Mapping[str, Entry], pairs: Iterable[tuple[str, str]]
) -> list[dict[str, Any]]:
    """Test whether each condition differs from its control at all, in any mix of parameters.

    Parameters that trade off can leave each one's change in doubt when the curves plainly differ.
    """
    fitted = [(entries[b], entries[a]) for a, b in pairs if a in entries and b in entries]
    count = _TOGETHER if study.data.assay.together > 1 else 1
    parts = (fitted[i : i + count] for i in range(0, len(fitted), count))
    return _judged([row for part in parts for row in _overall(study, part)], "differs")


def _overall(study: Study, pairs: Sequence[tuple[Entry, Entry]]) -> list[dict[str, Any]]:
    """Test some pairs of a control and a condition. One whose test fails has no row."""
    try:
        rows = []
        for (control, entry), *fits in zip(pairs, *_alike_and_apart(study, pairs)):
            about = {"condition": entry.condition, "control": control.condition}
            rows.append(about | _test(fits[0], fits[1], 0))
            for (
                fit
            ) in fits:  # It refers back to the fit, which would else be freed only much later.
                del vars(fit)["uncertainty"]
        return rows
    except FAILURES:
        half = len(pairs) // 2
        return _overall(study, pairs[:half]) + _overall(study, pairs[half:]) if half else []


def _alike_and_apart(
    study: Study, pairs: Sequence[tuple[Entry, Entry]]
) -> tuple[list[Fit], list[Fit]]:
    """Refit each pair together: with every parameter shared, and as the study shares them."""
    candidate = next(c for c in study.candidates if c.label == pairs[0][0].model)
    apart, starts, trials = [], [], []
    for pair in pairs:
        problem = study.problem(candidate, study.data.select([entry.condition for entry in pair]))
        values = np.array(
            [[e.values.get(p.name, p.value) for p in problem.parameters] for e in pair]
        )
        apart.append(problem)
        starts.append(problem.point(values))
        problem = attrs.evolve(problem, shared=problem.names)
        ends = problem.coordinates.encode(values)
        trials.append((problem, np.array([(ends[0] + ends[1]) / 2, *ends])))
    refit = study.estimator.refit_each
    rngs = [stream(study.seed, "overall", entry.condition) for _, entry in pairs]
    restricted = refit(
        [problem for problem, _ in trials], lowest_each(trials, Accuracy.SEARCH), rngs
    )
    full = refit(apart, starts, rngs)
    predict_together(restricted + full)
    Uncertainty.prepare_slopes([fit.uncertainty for fit in restricted])
    full[0].uncertainty.prepare([fit.uncertainty for fit in full], profiled=False)
    return restricted, full


def sharing_rows(entry: Entry, seed: int) -> list[dict[str, Any]]:
    """Test a joint fit against one that shares nothing, and each shared parameter on its own."""
    joint, rng = entry.whole, stream(seed, entry.model, "sharing")
    problem = joint.problem
    shared = [name for name in problem.shared if name in free_names(joint)]
    if not shared or len(joint.data.conditions) < 2:
        return []
    rows = []
    for freed in [shared, *([name] for name in shared if len(shared) > 1)]:
        wider = attrs.evolve(problem, shared=[name for name in shared if name not in freed])
        # Starting at the joint optimum keeps the wider fit at least as good.
        fits = [joint.estimator.refit(wider, wider.point(joint.matrix), rng)]
        if not wider.shared:
            fits.append(joint.estimator.fit(wider, rng))
        full = min(fits, key=lambda fit: fit.objective)
        rows.append({"model": entry.model, "shared": ", ".join(freed)} | _test(joint, full, 0))
    return _judged(rows[:1], "differs") + _judged(rows[1:], "differs")


def nested_rows(results: Results) -> list[dict[str, Any]]:
    """Test each model against any special case of it that was fitted too, as `Model.nests` says.

    A study that takes shortcuts tests only the conditions that were fitted with every model.
    """
    rows: dict[tuple[str, str], list[dict[str, Any]]] = {}
    seen, shortlisted = set(), is_large(results.study)
    for condition, entries in results.by_condition.items():
        if doubt(entries, NO_DIVISION):  # A few stray cells would decide between ways of dividing.
            continue
        if shortlisted and len(entries) < len(results.study.candidates):
            continue
        for small, large in permutations(entries, 2):
            if (large.whole, small.whole) in seen or (bounds := _bounds(small, large)) is None:
                continue
            seen.add((large.whole, small.whole))
            about = {
                "condition": "all, jointly" if large.joint else condition,
                "model": large.model,
                "nested_model": small.model,
                "on_bound": bounds,
            }
            with suppress(*FAILURES):
                row = about | _test(small.whole, large.whole, bounds)
                rows.setdefault((large.model, small.model), []).append(row)
    return [row for pair in rows.values() for row in _judged(pair, "fits better")]


def _bounds(small: Entry, large: Entry) -> int | None:
    """Count the restrictions that lie on a bound, or return None if the fits are not nested."""
    on_bound = large.whole.model.nests.get(small.whole.model.name)
    if on_bound is None or large.whole.n_free <= small.whole.n_free:
        return None
    inner, outer = small.whole.problem, large.whole.problem
    # Another lifetime family, or other fixed values, would make it no special case.
    options, others = inner.model.options(), outer.model.options()
    if any(others.get(name, value) != value for name, value in options.items()):
        return None
    limits = [
        {n: (s.fixed, s.lower, s.upper) for n, s in p.settings.items()} for p in (inner, outer)
    ]
    if limits[0] != limits[1]:
        return None
    count = len(outer.data.conditions)
    return sum(1 if name in outer.shared else count for name in on_bound if name in outer.names)


def special_case_rows(results: Results, jobs: int = 1) -> list[dict[str, Any]]:
    """Test the special cases of each condition's best model that has any."""
    chosen = [next(filter(_special_cases, fits), None) for fits in results.by_condition.values()]
    if not (entries := [entry for entry in chosen if entry]):
        return []
    tables = map_tasks(_special_case_table, entries, "Testing special cases", jobs)
    return [row for table in tables for row in table]


def _special_cases(entry: Entry) -> Sequence[SpecialCase]:
    """There are none to test in a joint fit, or where no parameter can be estimated."""
    model = entry.fit.model
    withheld = {name for doubt in entry.doubts for name in doubt.withheld}
    if entry.joint or not isinstance(model, Restrictable) or withheld >= set(entry.values):
        return ()
    return model.special_cases(entry.fit.problem.settings.keys())


def _special_case_table(entry: Entry) -> list[dict[str, Any]]:
    """List the full model, then each special case; one that cannot be fitted has no test."""

    def sized(name: str, fit: Fit | None) -> dict[str, Any]:
        about = {"condition": entry.condition, "model": entry.model, "restriction": name}
        return about | ({"parameters": fit.problem.size, "rss": fit.rss} if fit else {})

    rows, failed, rng = [], [], np.random.default_rng(0)
    for case in _special_cases(entry):
        try:
            restricted = case.fit(entry.fit, rng)
            test = _test(restricted, entry.fit, case.boundary)
            rows.append(sized(case.name, restricted) | {"boundary": case.boundary} | test)
        except FAILURES:
            failed.append(sized(case.name, None) | {"p_f": None, "verdict": "not fitted"})
    return [sized("none", entry.fit), *_judged(rows, "fits worse"), *failed]


def _test(restricted: Fit, full: Fit, boundary: int) -> dict[str, Any]:
    return nested_test(restricted, full, boundary)._asdict()


def _judged(rows: Sequence[dict[str, Any]], finding: str) -> list[dict[str, Any]]:
    """Give verdicts by the F test, which allows for the noise being estimated."""
    return [
        row | {"p_adjusted": p, "verdict": finding if p < LEVEL else "not detected"}
        for row, p in zip(rows, holm([row["p_f"] for row in rows]).tolist())
    ]
