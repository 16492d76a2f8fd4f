"""From an experiment's histograms to its events by generation."""

from collections.abc import Mapping

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array

from . import mixture as m
from .borrowing import PRIOR_SD, pooled_prior, restarts
from .comb import NUMBERED, Combs, find_combs
from .evidence import FASTEST_CYCLE, weigh_candidates
from .fitting import Mixtures, Prior, fit_mixtures
from .histograms import Histograms
from .mixture import HALVING, Peaks
from .numbering import Numbering, anchor_candidates, number_peaks

#: Peaks in a numbered mixture; the last stands for all later generations too.
PEAKS = 12
#: A fit that is worse by less than this deviance is as good.
_NEARLY = 4.0


@attrs.frozen(eq=False)
class Generations:
    """The live or the dead cells of every well: their peaks, and events by (well, generation)."""

    fits: Mixtures
    events: Array

    @property
    def fractions(self) -> Array:
        return self.events / np.maximum(self.events.sum(axis=1, keepdims=True), 1e-300)


@attrs.frozen(eq=False)
class Deconvolution:
    """An experiment's numbered peaks.

    `confidence` is the chance that a well's numbers are right. `located` marks wells that show a
    row of peaks of their own, and `single` those that are one bright peak.
    """

    data: Histograms
    live: Generations
    dead: Generations | None
    confidence: Array
    located: Array
    single: Array
    #: By (well, generation): how far the share of later generations could be off, as a share.
    leeway: Array

    @property
    def statuses(self) -> dict[str, Generations]:
        return {"live": self.live} | ({} if self.dead is None else {"dead": self.dead})

    def peaks(self, status: str = "live") -> Peaks:
        return Peaks(self.statuses[status].fits.shapes, self.data.edges, PEAKS)


def deconvolve(data: Histograms, undivided: Mapping[float, float] | None = None) -> Deconvolution:
    """Fit and number all wells' peaks. `undivided` maps times to that peak's linear position."""
    combs = find_combs(data)
    candidates = weigh_candidates(data, combs)
    given = {}
    for time, brightness in (undivided or {}).items():
        given[time] = float(np.log(brightness / data.bins.unit))
        nearest = np.abs(candidates.position[data.time == time] - given[time]).min(axis=1)
        if nearest.min() > HALVING:
            raise InputError(
                f"The undivided peak is said to be at {brightness:g} at {time:g} h, far from the "
                f"cells, the brightest of which are near {50 * data.bins.unit:.3g}. Give its "
                "position on the scale of the files' own values.",
                option="undivided",
            )
    numbering = number_peaks(data, anchor_candidates(data, candidates, given), combs.error)
    live, prior, allowed = _fit_live(data, combs, numbering)
    dead = None if data.dead is None else _fit_dead(data, data.dead, live.fits, allowed)
    located = combs.error < HALVING / 2
    leeway = _leeway(data, live.fits, prior, allowed)
    return Deconvolution(data, live, dead, numbering.confidence, located, candidates.single, leeway)


def _fit_live(
    data: Histograms, combs: Combs, numbering: Numbering
) -> tuple[Generations, Prior, Array]:
    starts, mean, sd = combs.fits.shapes.copy(), combs.prior.mean.copy(), combs.prior.sd.copy()
    starts[:, m.POSITION] = mean[:, m.POSITION] = numbering.position
    sd[:, m.POSITION] = np.clip(numbering.error, 0.04, 0.1)
    sd[:, NUMBERED] = PRIOR_SD[NUMBERED]
    prior = Prior(mean, sd)
    # Dim events in early wells are unlabelled strays, not cells that divided impossibly fast.
    # Where there are many, the sheet's times are in doubt instead, and the peaks are believed.
    allowed = np.arange(PEAKS) <= data.time[:, None] / FASTEST_CYCLE
    floor = Peaks(starts, data.edges, PEAKS).dye[np.arange(len(starts)), allowed.sum(axis=1) - 1]
    dim = data.edges < (floor / 1.6 + starts[:, m.BACKGROUND])[:, None]
    crowd = (data.live[:, :-1] * dim).sum(axis=1) > 0.25 * data.live.sum(axis=1)
    allowed |= (crowd | (np.ptp(data.time) == 0))[:, None]

    fits = fit_mixtures(data.live, data.edges, starts, prior, allowed, 20, smooth=True)
    for again in (True, False):
        prior, starts = pooled_prior(fits, prior, data), restarts(fits) if again else fits.shapes
        fits = fit_mixtures(data.live, data.edges, starts, prior, allowed, 25, smooth=True)
    return _shared_out(data, data.live, fits), prior, allowed


def _leeway(data: Histograms, fits: Mixtures, prior: Prior, allowed: Array) -> Array:
    """See how many dim cells change generation under another background that fits nearly as well.

    The fit's curvature would not show this: dim peaks can stand in for their neighbours.
    """

    def later(weights: Array) -> Array:
        return 1 - np.cumsum(weights[:, :-1], axis=1) / weights[:, :-1].sum(axis=1, keepdims=True)

    shapes, leeway = fits.shapes, np.zeros((len(fits.shapes), PEAKS))
    dim = Peaks(shapes, data.edges, PEAKS).dye < 3 * np.exp(shapes[:, m.KNEE, None])
    wells = np.flatnonzero((fits.weights[:, :-1] * dim).sum(axis=1) > 0.1)
    if not len(wells):
        return leeway
    noise = np.exp(shapes[wells, m.KNEE] + shapes[wells, m.WIDTH])
    for step in (-1.0, -0.4, 0.4, 1.0, None):
        starts, mean, sd = shapes[wells], prior.mean[wells], prior.sd[wells]
        if step is None:
            starts = restarts(fits)[-1, wells]
        else:
            starts[:, m.BACKGROUND] += step * noise
            mean[:, m.BACKGROUND], sd[:, m.BACKGROUND] = starts[:, m.BACKGROUND], 0.01 * noise
        moved = fit_mixtures(
            data.live[wells], data.edges, starts, Prior(mean, sd), allowed[wells], 10, smooth=True
        )
        change = np.abs(later(moved.weights) - later(fits.weights[wells]))
        close = moved.cost < fits.cost[wells] + _NEARLY
        leeway[wells] = np.maximum(leeway[wells], change * close[:, None])
    return leeway


def _fit_dead(data: Histograms, counts: Array, live: Mixtures, allowed: Array) -> Generations:
    """Dead cells' peaks are the live ones', moved and widened by amounts that wells share."""
    offset, sd = np.zeros(m.SHAPE), np.array([0.15, 0.3, 0.5, 0.4, 0.05, 0.03, 0.1, 0.003, 0.2])
    for _ in range(3):
        prior = Prior(live.shapes + offset, np.tile(sd, (len(counts), 1)))
        fits = fit_mixtures(counts, data.edges, prior.mean, prior, allowed, 15, smooth=True)
        weight = 1 / (1 / fits.information + sd**2) * (counts.sum(axis=1, keepdims=True) > 0)
        moved = (fits.shapes - prior.mean) * np.minimum(1 + sd**-2 / fits.information, 4)
        offset = offset + (weight * moved).sum(axis=0) / (weight.sum(axis=0) + sd**-2)
        sd = sd * np.array([0.5, 0.5, 0.6, 0.6, 1, 1, 1, 1, 1])
    return _shared_out(data, counts, fits)


def _shared_out(data: Histograms, counts: Array, fits: Mixtures) -> Generations:
    """Give each bin's events to the peaks in proportion to their heights there."""
    shares = m.with_strays(Peaks(fits.shapes, data.edges, PEAKS).shares) * fits.weights[..., None]
    events = (shares @ (counts / shares.sum(axis=1))[..., None])[:, :-1, 0]
    return Generations(fits, events)
