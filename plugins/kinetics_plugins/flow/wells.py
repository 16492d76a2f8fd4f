"""What was found in each well, as plain arrays that results can store."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array

from .acquisition import Acquisition
from .deconvolution import PEAKS, Deconvolution
from .gating import BEAD, LIVE
from .mixture import Peaks
from .review import review
from .sheet import Samples

STATUSES = ("live", "dead")
#: The columns of a dataset that give the share of each generation that falls in a bin.
SOURCES = tuple(f"from_{generation}" for generation in range(PEAKS))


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

    @classmethod
    def of(cls, data: Dataset) -> "AnalysedWells":
        return cls(**data.meta["wells"])

    def plain(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def peaks(self, status: int = 0) -> Peaks:
        return Peaks(self.shapes[status], self.edges, PEAKS)

    def scaled(self, brightness: Array) -> Array:
        """Put values that are in units of `unit` on the scale where all bins are equally wide."""
        return np.arcsinh((brightness * self.unit - self.origin) / self.knee)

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
    samples: Samples, acquired: Acquisition, found: Deconvolution, dye: str, last: int | None
) -> AnalysedWells:
    """Put an experiment's findings together, and review them."""
    data, tally, statuses = acquired.histograms, acquired.tally, found.statuses.values()
    counted, error = petersen(tally[:, LIVE:].sum(axis=1), tally[:, BEAD], samples.beads_added)
    given = ~np.isnan(samples.total)
    total = np.where(given, samples.total, counted)
    live = total * tally[:, LIVE] / tally[:, LIVE:].sum(axis=1)
    verdict = review(found, live, last)
    return AnalysedWells(
        dye=dye,
        file=samples.file,
        condition=samples.condition,
        time=samples.time,
        replicate=samples.replicate,
        tally=tally,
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
        picture=acquired.picture,
    )
