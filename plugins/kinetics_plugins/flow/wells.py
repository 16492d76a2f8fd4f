"""What was found in each well, as plain arrays that results can store."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array

from .gating.kinds import DEAD, LIVE, NAMES, OUTSIDE, UNLABELLED
from .peaks.mixture import BACKGROUND, PEAKS, Peaks
from .peaks.review import review
from .samples.controls import matched
from .samples.words import word

if TYPE_CHECKING:
    from .gating.acquisition import Acquisition
    from .peaks.deconvolution import Deconvolution
    from .samples.wells import Samples

_QUICKEST_DOUBLING = 9.0
STATUSES = ("live", "dead")
#: The columns of a dataset that give the share of each generation that falls in a bin.
SOURCES = tuple(f"from_{generation}" for generation in range(PEAKS))


def _each(value: Any, *shape: int) -> Any:
    """Return the default of a field with an entry for each well."""
    return attrs.Factory(lambda self: np.full((len(self.file), *shape), value), takes_self=True)


@attrs.frozen(eq=False)
class AnalysedWells:
    """An experiment's wells. Arrays run over wells, after an axis of `STATUSES` where noted."""

    dye: str
    file: Array
    condition: Array
    time: Array
    replicate: Array
    #: Events that are debris, beads, live cells and dead cells.
    tally: Array
    #: Live and dead cells in the well, and that number's standard error; NaN where unknown.
    total: Array
    total_error: Array
    #: The bins' inner edges in units of `unit`, and their scale: see `Bins`.
    edges: Array
    unit: float
    origin: float
    knee: float
    #: By status: events by bin, the mixture's shape and weights, and cells' shares by generation.
    histograms: Array
    shapes: Array
    weights: Array
    fractions: Array
    #: The generation that pools all later ones, and whether the well's counts can be given at all.
    last: Array
    usable: Array
    confidence: Array
    flag: Array
    #: What the report draws the gates from.
    picture: Mapping[str, Any]
    #: Events of each further kind in `gating.kinds`.
    aside: Array = attrs.field(default=_each(0, len(NAMES) - DEAD - 1))
    #: What `Samples` says of the well, and its population in a workspace.
    role: Array = attrs.field(default=_each(""))
    ratio: Array = attrs.field(default=_each(np.nan))
    position: Array = attrs.field(default=_each(""))
    population: Array = attrs.field(default=_each(""))
    mean_dye: Array = attrs.field(default=_each(np.nan))
    #: How many times less dye the mean live cell has than an undivided one; NaN if none is known.
    dilution: Array = attrs.field(default=_each(np.nan))
    #: Marks the wells whose `dilution` goes by time 0, and so includes dye that was simply lost.
    from_start: Array = attrs.field(default=_each(False))

    @classmethod
    def of(cls, data: Dataset) -> AnalysedWells:
        return cls(**data.meta["wells"])

    def plain(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def peaks(self, status: int = 0) -> Peaks:
        return Peaks(self.shapes[status], self.edges, PEAKS)

    def scaled(self, brightness: Array) -> Array:
        """Put values that are in units of `unit` on the scale where all bins are equally wide."""
        return np.arcsinh((brightness * self.unit - self.origin) / self.knee)

    def where(self, wells: Array) -> dict[str, Array]:
        """Name some wells by the dataset's columns, for the marks that stand for them."""
        return {name: getattr(self, name)[wells] for name in ("condition", "time", "replicate")}

    @property
    def start(self) -> Array:
        return (self.time == 0) & (np.ptp(self.time) > 0)

    @property
    def events(self) -> Array:
        """Events by (well, kind), for all of `gating.kinds`."""
        return np.hstack([self.tally, self.aside])

    @property
    def cells(self) -> Array:
        """Cells by (status, well): in the well if its total is known, and otherwise as seen."""
        seen = self.tally[:, LIVE:].T[: len(self.histograms)]
        return seen * np.where(np.isnan(self.total), 1.0, self.total / seen.sum(axis=0))

    def counts(self, well: int) -> Array:
        """Return cells by (status, generation), with the last generation pooling later ones."""
        starts = np.arange(self.last[well] + 1)
        shares = np.add.reduceat(self.fractions[:, well], starts, axis=1)
        return shares * self.cells[:, well, None] * (1 if self.usable[well] else np.nan)

    def table(self, wells: Array, statuses: int = 2) -> dict[str, Array]:
        """Return the counts table of some wells."""
        well = np.repeat(wells, self.last[wells] + 1)
        table = {name: getattr(self, name)[well] for name in ("condition", "time", "replicate")}
        table["generation"] = np.concatenate([np.arange(self.last[i] + 1) for i in wells])
        table |= zip(("count", "dead")[:statuses], np.hstack([self.counts(i) for i in wells]))
        if np.isnan(self.total[wells]).any():
            table["relative"] = np.isnan(self.total[well]).astype(int)
        if not np.isnan(self.total_error[wells]).all():
            table["total_se"] = self.total_error[well]
        return table | {"flag": self.flag[well]}


def petersen(cells: Array, beads: Array, added: Array) -> tuple[Array, Array]:
    """Return the cells in each well, and the standard error of sampling cells and beads alike."""
    with np.errstate(divide="ignore", invalid="ignore"):
        total = cells * added / beads
        return total, total * np.sqrt(np.maximum(1 - beads / added, 0) * (1 / cells + 1 / beads))


def describe_wells(
    everything: Samples, acquired: Acquisition, found: Deconvolution, dye: str, last: int | None
) -> AnalysedWells:
    """Put an experiment's findings together, and review them. Unstained wells are left out."""
    used = np.flatnonzero(~everything.unstained)
    samples, tally = everything.take(used), acquired.tally[used]
    data, statuses, cells = found.data, found.statuses.values(), tally[:, [LIVE, DEAD]].sum(axis=1)
    counted, error = petersen(cells, acquired.beads[used], samples.beads_added)
    given = ~np.isnan(samples.total)
    # A total is of all cells in the well, of which those that are analysed may be only a part.
    share = cells / (cells + tally[:, [OUTSIDE, UNLABELLED]].sum(axis=1))
    total = np.where(given, samples.total * share, counted)
    flags = {name: raised[used] for name, raised in acquired.flags.items()}
    verdict = review(found, total * tally[:, LIVE] / cells, last, flags)
    means = np.array([acquired.dyes[i][0].mean for i in used.tolist()])
    dilution, from_start = _dilution(samples, found, means, verdict.smear)
    pictures = [acquired.picture["wells"][i] for i in used]
    return AnalysedWells(
        dye=dye,
        file=samples.file,
        condition=samples.condition,
        time=samples.time,
        replicate=samples.replicate,
        tally=tally[:, : DEAD + 1],
        total=total,
        total_error=np.where(given, np.nan, error),
        edges=data.edges,
        unit=data.bins.unit,
        origin=data.bins.origin,
        knee=data.bins.knee,
        histograms=np.array([data.live, data.dead][: len(statuses)]).astype(int),
        shapes=np.array([status.fits.shapes for status in statuses]),
        weights=np.array([status.fits.weights for status in statuses]),
        fractions=np.array([status.fractions for status in statuses]),
        last=verdict.last,
        usable=verdict.usable,
        confidence=found.confidence,
        flag=verdict.flag,
        picture=acquired.picture | {"wells": pictures},
        aside=tally[:, DEAD + 1 :],
        role=samples.role,
        ratio=samples.ratio,
        position=samples.position,
        population=np.array([well.population for well in samples.wells], dtype=str),
        mean_dye=means,
        dilution=dilution,
        from_start=from_start,
    )


def _dilution(
    samples: Samples, found: Deconvolution, mean: Array, smear: Array
) -> tuple[Array, Array]:
    """Division shares dye out and makes none, so the fall in its mean is the rise in cell number.

    Undivided cells are those of the same harvest if there are any, and else those of time 0.
    """
    data, peaks = found.data, found.peaks()
    fitted = np.where(smear, 0.0, peaks.shapes[:, BACKGROUND] * data.bins.unit)
    dye = mean - (data.background[0] if data.background else fitted)
    dye[~(dye > 0.1 * abs(mean))] = np.nan
    controls = np.array([bool(word("control|ctrl|parent[a-z]*").search(c)) for c in data.condition])
    brightest = np.array(
        [not (dye[data.time == t] > 1.3 * d).any() for t, d in zip(data.time, dye)]
    )
    lone = found.single & (found.live.fractions[:, 0] > 0.8) & ~(smear & data.start.any())
    unnamed = (lone | (controls & ~data.start.any())) & brightest
    own = peaks.dye[:, 0] * data.bins.unit * np.exp(peaks.width[:, 0] ** 2 / 2)
    placed = (found.known | ~smear) & ~samples.undivided
    undivided, from_start = np.full(len(dye), np.nan), np.zeros(len(dye), dtype=bool)
    for i, time in enumerate(data.time):
        harvest = (data.time == time) & ~np.isnan(dye)
        for rank, marks in enumerate((samples.undivided & harvest, unnamed & harvest, data.start)):
            if placed[i] and (rank == 2 or found.known[i]):
                break
            wells = matched(samples.condition, samples.factors, i, marks)
            if len(wells) and (rank != 1 or len(set(data.condition[harvest])) > 1):
                undivided[i], from_start[i] = dye[wells].mean(), rank == 2 and time > 0
                break
    dilution = np.where(np.isnan(undivided) & placed, own, undivided) / dye
    # Dye that falls faster than any culture grows is being lost, and then time 0 is no guide.
    if (dilution[from_start] > 1.2 * 2 ** (data.time[from_start] / _QUICKEST_DOUBLING)).any():
        dilution[from_start] = np.nan
    return dilution, from_start
