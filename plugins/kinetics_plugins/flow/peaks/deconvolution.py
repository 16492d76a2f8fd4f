"""From an experiment's histograms to its events by generation."""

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
from .mixture import HALVING, PEAKS, Peaks
from .numbering import Numbering, anchor_candidates, number_peaks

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
    #: Marks the wells whose undivided position was given, or follows from their role or time.
    known: Array
    #: By (well, generation): how far the share of later generations could be off, as a share.
    leeway: Array

    @property
    def statuses(self) -> dict[str, Generations]:
        return {"live": self.live} | ({} if self.dead is None else {"dead": self.dead})

    def peaks(self, status: str = "live") -> Peaks:
        return Peaks(self.statuses[status].fits.shapes, self.data.edges, PEAKS)


def deconvolve(data: Histograms, undivided: Array | None = None) -> Deconvolution:
    """Fit and number all wells' peaks. `undivided` gives that peak's linear position, or NaN."""
    combs = find_combs(data)
    candidates, located = weigh_candidates(data, combs), combs.error < HALVING / 2
    given = np.full(len(data.time), np.nan) if undivided is None else undivided / data.bins.unit
    away = np.abs(candidates.position - np.log(given)[:, None]).min(axis=1)
    for time in np.unique(data.time[away > HALVING]):
        if not (away[data.time == time] <= HALVING).any():
            said, unit = np.nanmax(given[data.time == time]), data.bins.unit
            raise InputError(
                f"The undivided peak is said to be at {said * unit:g} at {time:g} h, far from the "
                f"cells, the brightest of which are near {50 * unit:.3g}. Give its position on the "
                "scale of the files' own values.",
                option="undivided",
            )
    resting = data.start | data.unstimulated
    middle = np.where(data.start, data.quantile(0.5), _main_peak(data))
    own = np.maximum(middle - combs.fits.shapes[:, m.BACKGROUND].clip(max=middle / 2), 1e-3)
    known = np.log(np.where(np.isnan(given) & resting, own, given))
    # A broad peak may have been fitted as several narrow ones, none of which is at its middle.
    astray = np.abs(candidates.position - known[:, None]).min(axis=1) > 0.12
    exact = ~np.isnan(known) & (~located | (astray & np.isnan(given)))
    error = np.where(exact, 0.04, combs.error)
    numbering = number_peaks(data, anchor_candidates(candidates, known, exact), error)
    live, prior, allowed = _fit_live(data, combs, numbering)
    dead = None if data.dead is None else _fit_dead(data, data.dead, live.fits, allowed)
    leeway = _leeway(data, live.fits, prior, allowed)
    confidence, single = numbering.confidence, candidates.single | resting
    return Deconvolution(data, live, dead, confidence, located, single, ~np.isnan(known), leeway)


def _main_peak(data: Histograms) -> Array:
    """Return the middle of the brightest of each well's tall peaks, in the unit of shapes."""
    from scipy.ndimage import gaussian_filter1d

    height = gaussian_filter1d(data.live[:, 1:].astype(float), 2.5, axis=1)
    rising = np.diff(height, prepend=0) > 0
    tall = rising & (height > 0.5 * height.max(axis=1, keepdims=True))
    top = tall.shape[1] - 1 - tall[:, ::-1].argmax(axis=1)
    return np.append((data.edges[1:] + data.edges[:-1]) / 2, data.edges[-1])[top]


def _fit_live(
    data: Histograms, combs: Combs, numbering: Numbering
) -> tuple[Generations, Prior, Array]:
    starts, mean, sd = combs.fits.shapes.copy(), combs.prior.mean.copy(), combs.prior.sd.copy()
    starts[:, m.POSITION] = mean[:, m.POSITION] = numbering.position
    sd[:, m.POSITION] = np.clip(numbering.error, 0.04, 0.1)
    sd[data.start | data.unstimulated, m.POSITION] = 0.015
    sd[:, NUMBERED] = PRIOR_SD[NUMBERED]
    prior = Prior(mean, sd)
    # Dim events in early wells are unlabelled strays, not cells that divided impossibly fast.
    # Where there are many, the sheet's times are in doubt instead, and the peaks are believed.
    allowed = np.arange(PEAKS) <= data.time[:, None] / FASTEST_CYCLE
    floor = Peaks(starts, data.edges, PEAKS).dye[np.arange(len(starts)), allowed.sum(axis=1) - 1]
    dim = data.edges < (floor / 1.6 + starts[:, m.BACKGROUND])[:, None]
    crowd = (data.live[:, :-1] * dim).sum(axis=1) > 0.25 * data.live.sum(axis=1)
    allowed |= ((crowd & ~data.start) | (np.ptp(data.time) == 0))[:, None]

    def loosened(prior: Prior) -> Prior:
        """Fresh dye is uneven, so the peak of time 0 need not be as narrow as later ones."""
        prior.sd[data.start, m.WIDTH] = PRIOR_SD[m.WIDTH]
        return prior

    fits = fit_mixtures(data.live, data.edges, starts, loosened(prior), allowed, 20, smooth=True)
    for again in (True, False):
        prior, starts = pooled_prior(fits, prior, data), restarts(fits) if again else fits.shapes
        fits = fit_mixtures(
            data.live, data.edges, starts, loosened(prior), allowed, 25, smooth=True
        )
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
