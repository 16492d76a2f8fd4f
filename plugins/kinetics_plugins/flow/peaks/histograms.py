"""An experiment's dye histograms, on one set of bins."""

from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core.arrays import Array, label_rows

#: The width of a bin among bright cells, on the natural log scale: about 11 bins to a division.
_STEP = 0.0625
_MOST_BINS = 320


@attrs.frozen(eq=False)
class Bins:
    """Bins of equal width in asinh((x − origin) / knee), the first and last open-ended.

    `unit` is a fiftieth of the experiment's bright cells, and makes fits blind to the gain.
    """

    origin: float
    knee: float
    start: float
    step: float
    size: int
    unit: float

    @classmethod
    def covering(cls, samples: Sequence[Array]) -> "Bins":
        """Choose bins from a sample of each well's values, some of which must be positive."""
        lows, highs, tops = np.array([np.quantile(s, [0.002, 0.98, 0.999]) for s in samples]).T
        pooled = np.concatenate(samples)
        bright = float(np.quantile(highs[highs > 0], 0.7) if (highs > 0).any() else pooled.max())
        # Compensation can put the dimmest cells well below zero, and they need the finest bins.
        negative, origin, noise = pooled[pooled < 0], 0.0, 0.0
        if len(negative) > 0.01 * len(pooled):
            origin = float(np.median(negative))
            noise = float(np.median(np.abs(negative - origin)))
        knee = float(np.clip(4 * noise, bright / 300, bright / 10))
        low = max(lows.min(), np.quantile(pooled, 0.0005), origin - 10 * knee)
        # Events piled up on either limit of the detector fall in the open bins.
        start, stop = np.arcsinh((np.array([low, tops.max()]) - origin) / knee) + np.array(
            [1e-4, -1e-4]
        )
        step = float(np.clip((stop - start) / 24, 0.01, _STEP))
        size = int(np.clip((stop - start) / step, 8, _MOST_BINS))
        return cls(
            origin, knee, float(start), max(float(stop - start) / size, 0.01), size + 2, bright / 50
        )

    @property
    def edges(self) -> Array:
        """The inner edges, on the linear scale."""
        return self.origin + self.knee * np.sinh(self.start + self.step * np.arange(self.size - 1))

    def count(self, ordered: Array) -> Array:
        """Count values that are in rising order."""
        passed = np.searchsorted(ordered, self.edges.astype(ordered.dtype))
        return np.diff(passed, prepend=0, append=len(ordered))


@attrs.frozen(eq=False)
class Histograms:
    """Events by (well, bin), with each well's place in the experiment. `dead` may be absent."""

    bins: Bins
    condition: Array
    time: Array
    replicate: Array
    live: Array
    dead: Array | None = None
    #: Marks the wells that are known to be unstimulated.
    unstimulated: Array = attrs.Factory(
        lambda self: np.zeros(len(self.time), bool), takes_self=True
    )
    #: The median and the standard deviation of unstained cells, on the linear scale.
    background: tuple[float, float] | None = None
    #: By (well, stock), each well's share in every batch of cells that was labelled apart.
    stocks: Array = attrs.Factory(lambda self: np.ones((len(self.time), 1)), takes_self=True)

    @property
    def start(self) -> Array:
        """Marks the wells of time 0 in a course, where no cell has divided."""
        return (self.time == 0) & (np.ptp(self.time) > 0)

    def quantile(self, share: float) -> Array:
        """Return where that share of each well's live cells lies below, in the unit of shapes."""
        passed = np.cumsum(self.live, axis=1)
        return np.array([np.interp(share * own[-1], own[:-1], self.edges) for own in passed])

    @property
    def edges(self) -> Array:
        """The inner edges, in the unit that shapes use."""
        return self.bins.edges / self.bins.unit

    @property
    def harvest(self) -> Array:
        """Each well's number among the pairs of condition and time."""
        return label_rows(self.condition, self.time)[1]
