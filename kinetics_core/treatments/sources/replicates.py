"""Tests that take one value from each unit of replication: a donor, a mouse or a well."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import attrs
import numpy as np

from ...inference.contrasts import OPEN, Contrast, StandardError, satterthwaite
from ..endpoints import Endpoint, Outcome, Source, Value
from ..planning.comparisons import Comparison, Members
from .donors import across_donors, between_donors

Sample = Mapping[str, float]
#: Groups have a like spread if their standard deviations are within this factor.
_ALIKE = 3.0


def across_units(
    weights: Sequence[float], samples: Sequence[Sample], units: Sequence[Iterable[str]], noun: str
) -> Outcome:
    """Test a weighted sum of the samples' means, pairing the units that several of them have.

    `units` lists each sample's possible units, so that directions line up between tests.
    """
    means = [fmean(sample.values()) for sample in samples]
    total = sum(weight * mean for weight, mean in zip(weights, means))
    if min(map(len, samples)) < 2:
        return Outcome(Contrast(total, OPEN, OPEN), "there are no replicates", means, samples)
    pulls = dict.fromkeys((unit for listed in units for unit in listed), 0.0)
    for weight, sample, mean in zip(weights, samples, means):
        for unit, value in sample.items():
            pulls[unit] += weight * (value - mean) / len(sample)
    parts = _independent(weights, samples)
    contrast = between_donors(*samples) if list(weights) == [1, -1] else _summed(parts)
    if contrast is None:
        return Outcome(None, "too few donors are in every condition", means, samples)
    if not contrast.below.error > 1e-9 * max(map(abs, means)):
        return Outcome(Contrast(total, OPEN, OPEN), "the replicates do not vary", means, samples)
    distinct = len({name for sample in samples for name in sample})
    test = "Welch's t test" if distinct == sum(map(len, samples)) else "partly paired t test"
    test = "paired t test" if distinct == min(map(len, samples)) else test
    direction = np.fromiter(pulls.values(), float)
    return Outcome(contrast, "", means, samples, direction, f"{test} on {noun}", _pooled(parts))


def _independent(weights: Sequence[float], samples: Sequence[Sample]) -> list[Contrast]:
    """Split a sum into parts that share no unit; there are none if one lacks complete units."""
    blocks: list[list[int]] = []
    for i, sample in enumerate(samples):
        linked = [b for b in blocks if any(not sample.keys().isdisjoint(samples[j]) for j in b)]
        blocks = [b for b in blocks if b not in linked] + [[i, *(j for b in linked for j in b)]]
    parts = []
    for block in blocks:
        whole = [unit for unit in samples[block[0]] if all(unit in samples[i] for i in block)]
        if len(whole) < 2:
            return []
        parts.append(across_donors(sum(weights[i] * samples[i][u] for i in block) for u in whole))
    return parts


def _pooled(parts: Sequence[Contrast]) -> float | None:
    if len(parts) < 2:
        return None
    errors, freedoms = zip(*(part.below for part in parts))
    alike = len(set(freedoms)) == 1 and max(errors) <= _ALIKE * min(errors)
    return sum(freedoms) if alike else None


def _summed(parts: Sequence[Contrast]) -> Contrast | None:
    """Add independent estimates by Welch's rule."""
    if not parts:
        return None
    variances = [part.below.error**2 for part in parts]
    freedom = satterthwaite(variances, [part.below.degrees_of_freedom for part in parts])
    spread = StandardError(math.sqrt(sum(variances)), freedom)
    return Contrast(sum(part.value for part in parts), spread, spread)


def by_donor(source: Source, comparison: Comparison, endpoint: Endpoint) -> Outcome:
    """Test a comparison on one value a donor, which is the mean of that donor's series.

    A donor with an open end stays in, as no more extreme than its limit or the most extreme donor
    that was determined. That understates the effect.
    """
    weights, groups = zip(*comparison.terms)
    found = [_values(source, members, endpoint) for members in groups]
    every = [value for group in found for values in group.values() for value in values]
    sure = [v.value for v in every if not v.open]
    extreme = {1: max(sure, default=-math.inf), -1: min(sure, default=math.inf)}

    def kept(v: Value) -> float:
        return sorted([v.value, extreme[v.open], v.best])[1] if v.open else v.value

    samples = [{d: fmean(map(kept, values)) for d, values in group.items()} for group in found]
    means = [fmean(sample.values()) if sample else None for sample in samples]
    if min(map(len, groups)) < 2:
        return Outcome(None, "a group needs at least two donors", means, samples)
    # Values are undetermined when they are extreme, so the remaining few would mislead.
    if any(len(sample) < max(2, len(whole) / 2) for sample, whole in zip(samples, groups)):
        return Outcome(None, "determined in too few donors", means, samples)
    # A sum of limits can err either way, so it is a limit only if they are most of a group.
    ways = {
        way * math.copysign(1, weight)
        for weight, group in zip(weights, found)
        for way in (-1, 1)
        if sum(any(v.open == way for v in values) for values in group.values()) > len(group) / 2
    }
    if len(ways) > 1:
        return Outcome(None, "most donors on both sides have only a limit", means, samples)
    outcome = across_units(weights, samples, groups, "donors")
    lost, limits = sum(map(len, groups)) - sum(map(len, samples)), len(every) - len(sure)
    notes = [outcome.note, f"{lost} donor value(s) left out as undetermined" * bool(lost)]
    notes.append(f"{limits} open-ended value(s) kept at a limit" * bool(limits))
    contrast = outcome.contrast and outcome.contrast.opened(ways)
    return attrs.evolve(outcome, contrast=contrast, note="; ".join(filter(None, notes)))


def _values(source: Source, members: Members, endpoint: Endpoint) -> dict[str, list[Value]]:
    values = {
        donor: [value for name in names if (value := source.value(name, endpoint))]
        for donor, names in members.items()
    }
    return {donor: found for donor, found in values.items() if found}
