"""How far the peaks can be trusted: where to pool generations, and which wells to flag."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kinetics_core.arrays import Array

from . import mixture as m
from .mixture import PEAKS

if TYPE_CHECKING:
    from .deconvolution import Deconvolution

FLAGS = {
    "unresolvable": "the dye forms a smear and not peaks, so generations cannot be told apart",
    "numbering": "the peaks could be numbered otherwise; add an unstimulated well or a time 0, or "
    "say where the undivided peak is",
    "cohort": "by these numbers there are far more founders than at the first harvest, so "
    "the numbering or the totals are wrong",
    "control": "over a tenth of an unstimulated well seems to have divided, so dead or unlabelled "
    "cells may pass for divided ones in every well",
    "diluted": "most cells have too little dye left for their divisions to be counted",
    "crowded": "dim peaks overlap so much that many of their cells could belong to a neighbour",
    "in-step": "a single peak that keeps dimming, as in a cell line, so its generation cannot be "
    "counted; the dye's mean gives the expansion",
    "unlabelled": "dim cells may be unlabelled, or may have divided very often; add an "
    "unstained well, or a gate on a marker of either",
    "off-scale": "labelled cells pile up at the top of the dye's detector, so the first "
    "generations may be miscounted",
    "workspace": "the population's count differs from the one that FlowJo stored",
    "misfit": "evenly spaced peaks do not describe the histogram",
    "strays": "over a tenth of the events belong to no peak, and are shared out like the rest",
    "few-events": "fewer than 100 live cells were seen",
}
#: Neighbours closer than this, in standard deviations, are pooled.
_POOLED = 1.0
#: Bright peaks closer than this show no valley between them.
_SMEARED = 2.2
#: The least chance of a right numbering that passes, with and without undivided cells to go by.
_CONFIDENT, _CONFIDENT_UNANCHORED = 0.95, 0.98
#: With more than this share of a well beyond a peak, the next peak must be plain to see.
_CROWD = 0.3
#: Generations are pooled, or a small well flagged, if this share could belong to another.
_LEEWAY = 0.08


class WellReview(NamedTuple):
    last: Array
    usable: Array
    #: Marks the wells whose generations cannot be told apart.
    smear: Array
    flag: Array


def review(
    found: Deconvolution,
    live_total: Array,
    last: int | None = None,
    earlier: Mapping[str, Array] | None = None,
) -> WellReview:
    """Judge every well, and add `earlier` flags. `last` overrides where cells are pooled."""
    data, peaks, shares = found.data, found.peaks(), found.live.fractions
    events = data.live.sum(axis=1)
    onward = np.cumsum(shares[:, ::-1], axis=1)[:, ::-1]

    # Among dim cells the background blurs any peaks, and pooling is the answer to that.
    bright = shares[:, :5] + 1e-9
    spacing = (bright * peaks.separation[:, :5]).sum(axis=1) / bright.sum(axis=1)
    blurred = (spacing < _SMEARED) | (~found.located & (events > 2000))
    # Division sharpens no peak, so beside a broad undivided one, narrow peaks are an illusion.
    resting = found.single & ~data.start & (shares[:, 0] > 0.8) & (events >= 500)
    for time in np.unique(data.time[resting]):
        if peaks.separation[resting & (data.time == time), 0].max() < _SMEARED:
            blurred |= data.time == time
    timed, in_step = ~data.start, _in_step(found)
    smear = timed & ((blurred & (onward[:, 5] < 0.7)) | (peaks.separation[:, 0] < 1.5))
    smear |= in_step

    ends = np.full(len(events), _last(found, onward, ~smear) if last is None else last)
    usable = ~smear
    for name in np.unique(data.condition[smear]):
        own = data.condition == name
        # A few smears are left out. If they are the rule, all that can be told apart is kept:
        # undivided cells from the rest, provided that some well shows where they stand.
        if smear[own].sum() >= 0.5 * (own & timed & (smear | (shares[:, 0] < 0.8))).sum():
            split = found.single.any() and np.median(peaks.separation[own, 0]) > 1.5
            split &= not in_step[own].any()
            ends[own], usable[own] = (int(split) if last is None else last), True

    model = (found.live.fits.weights[:, None] @ m.with_strays(peaks.shares))[:, 0] * events[:, None]
    chance = 0.8 * np.sqrt(model).sum(axis=1)
    needed = _CONFIDENT if found.single.any() else _CONFIDENT_UNANCHORED
    raised = {
        **(earlier or {}),
        "unresolvable": smear & ~in_step,
        "in-step": in_step,
        "numbering": ((found.confidence < needed) & timed)
        | (data.unstimulated & (shares[:, 0] < 0.5) & ~smear),
        "cohort": _gained_founders(found, live_total) & ~smear,
        "control": data.unstimulated & (shares[:, 0] < 0.9) & ~smear & (events >= 100),
        "diluted": (onward[np.arange(len(ends)), ends] > 0.5) & ~smear & (ends > 1),
        "crowded": ((found.leeway > _LEEWAY) & (np.arange(PEAKS) < ends[:, None])).any(axis=1)
        & ~smear,
        "misfit": np.abs(data.live - model).sum(axis=1) - 1.5 * chance > 0.15 * events,
        "strays": (found.live.fits.weights[:, -1] > 0.1) & (events >= 100),
        "few-events": events < 100,
    }
    flag = [
        "; ".join(code for code in FLAGS if code in raised and raised[code][i])
        for i in range(len(events))
    ]
    return WellReview(ends, usable, smear, np.array(flag, dtype=str))


def _in_step(found: Deconvolution) -> Array:
    """Mark the single peaks that are too dim to be undivided, and have no row to be counted in.

    They lie half a division below their harvest's controls or, once the first loss of dye is
    over, below their own condition's previous harvest. Where a lone harvest is all single peaks,
    the brightest is the control.
    """
    data, shares = found.data, found.live.fractions
    position = found.live.fits.shapes[:, m.POSITION] - m.HALVING * shares.argmax(axis=1)
    lone = (found.single & (shares.max(axis=1) > 0.7)) | (shares[:, 1:5].max(axis=1) > 0.9)
    lone &= ~found.known
    marked = np.zeros(len(lone), dtype=bool)
    for i in np.flatnonzero(lone):
        beside = (data.time == data.time[i]) & (data.stocks @ data.stocks[i] > 0)
        if (above := data.unstimulated & beside).any():
            # Beside its control, one narrow peak in a later generation is numbered like any other.
            marked[i] = shares[i, 0] > 0.7 and position[i] < position[above].min() - 0.45
            continue
        if not np.ptp(data.time) and lone[beside].all():
            marked[i] = shares[i, 0] > 0.7 and position[i] < position[beside].max() - 0.45
        before = (data.condition == data.condition[i]) & (data.time < data.time[i])
        if (before := before & (data.time >= 16)).any():
            previous = data.time[before].max()
            lost = np.median(position[before & (data.time == previous)]) - position[i]
            marked[i] = lost > max(0.45, 0.35 * (data.time[i] - previous) / 24)
    return lone & np.isin(data.condition, data.condition[marked])


def _last(found: Deconvolution, onward: Array, clear: Array) -> int:
    """Return the first generation that cannot be told from the next, or that no cell has passed."""
    separation, events = found.peaks().separation, found.data.live.sum(axis=1)
    for generation in range(1, PEAKS - 2):
        reached = onward[:, generation] * clear
        if not ((reached > 0.005) & (reached * events > 5)).any():
            return generation
        order = np.argsort(separation[:, generation])
        middle = order[np.searchsorted(np.cumsum(reached[order]), reached.sum() / 2)]
        many = (onward[:, generation + 1] > _CROWD) | (onward[:, generation] > 2 * _CROWD)
        crowded = clear & many & (events >= 200)
        if (
            separation[middle, generation] < _POOLED
            or (separation[crowded, generation] < _SMEARED).any()
        ):
            return generation
        if (found.leeway[clear & (events >= 1000), generation] > _LEEWAY).any():
            return generation
    return PEAKS - 2


def _gained_founders(found: Deconvolution, live_total: Array) -> Array:
    """Mark harvests whose cohort number, which division cannot raise, has nearly doubled."""
    data, gained = found.data, np.zeros(len(live_total), dtype=bool)
    cohort = live_total * (found.live.fractions @ 0.5 ** np.arange(PEAKS))
    known, start = ~np.isnan(cohort), dict[str, float]()
    for harvest in np.unique(data.harvest[known]):
        wells = data.harvest == harvest
        typical = float(np.median(cohort[wells & known]))
        gained[wells] = typical > 1.8 * start.setdefault(data.condition[wells][0], typical)
    return gained
