"""Expected counts of any `FateModel`, by a damped Fourier series of their Laplace transform.

The series is filtered, so its error falls quickly away from any kink. It is lengthened until a
second, shorter filter agrees with the first.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, Design, WithJacobian
from ..model import Accuracy
from .clock import Clock, Columns
from .grid import Grid
from .passage import Passage
from .renewal import counts_per_founder, damping_for

if TYPE_CHECKING:
    from .fates import FateModel

# For each accuracy: the first and the greatest number of frequencies, the agreement asked of the
# two filters as a share of the live total, and the log of the margin against aliasing.
_FIRST = (48, 96, 192)
_MOST = (48, 384, 49152)
_AGREEMENT = (np.inf, 5e-4, 2e-6)
_MARGIN = (8.0, 12.5, 21.0)
# Past this log of growth, rounding errors would pass for counts.
_WILDEST = 55.0
# Growth rates at which the population is bounded, in units of one per period.
_RATES = np.append(0.0, 2 ** (np.arange(20) / 2))


class Engine:
    """A `FateModel` bound to a design."""

    def __init__(self, model: FateModel, design: Design) -> None:
        self.model, self.grid = model, Grid(design)
        self.names = [p.name for p in model.parameters]
        self.founders = self.names.index("founders")
        self.bands = _bands(self.grid.times)

        read = _Recorder({p.name: np.float64(p.value) for p in model.parameters})
        fates = [*model.founder_fates(read), *model.fates(read, np.array([1]))]
        self.share_columns = np.array(sorted(map(self.names.index, read.seen)), dtype=int)

        pairs: dict[tuple[Clock, Clock | None], int] = {}

        def number(owner: Clock | None, competitor: Clock | None = None) -> int:
            return pairs.setdefault((owner, competitor), len(pairs)) if owner else -1

        terms = [
            (i, dies, number(owner, competitor), number(fate.after))
            for i, fate in enumerate(fates)
            for dies, (owner, competitor) in enumerate(
                [(fate.divide, fate.die), (fate.die, fate.divide)]
            )
            if owner
        ]
        self.terms = np.array(terms, dtype=int).reshape(-1, 4)
        self.fertile = {n for _, dies, *numbers in terms if not dies for n in numbers if n >= 0}
        self.decay = number(model.decay if self.grid.statuses == 2 else None)
        self.passages = [
            Passage(
                Columns(owner, self.names), Columns(competitor, self.names) if competitor else None
            )
            for owner, competitor in pairs
        ]
        # Row 0 is the value, and row 1 + i the slope along parameter i.
        width = 1 + max((len(passage.columns) for passage in self.passages), default=0)
        self.rows = np.full((len(pairs), width), -1)
        for rows, passage in zip(self.rows, self.passages):
            rows[: 1 + len(passage.columns)] = 1 + np.array([-1, *passage.columns])

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        grid, slopes = self.grid, varied is not None
        rows = 1 + len(self.names) * slopes
        counts = np.zeros((len(values), rows, grid.statuses, grid.last + 1, len(grid.times)))
        with np.errstate(all="ignore"):
            shares = self._shares(values, slopes)
            for band in self.bands:
                times = tuple(grid.times[band].tolist())
                counts[..., band] = self._series(
                    values, shares, times, accuracy, rows, _FIRST[accuracy]
                )
                if accuracy == Accuracy.EXACT and not counts[:, 0, 0, -1, band].max() < 1e3:
                    # Errors follow the total, and would swamp the early generations: so count
                    # those again, without the descendants that dwarf them.
                    early = shares[..., : grid.last + 1] * (np.arange(grid.last + 1) < grid.last)
                    found = self._series(values, early, times, accuracy, rows, _FIRST[accuracy])
                    counts[..., :-1, band] = found[..., :-1, :]
            counts[:, 0, 0, 0] += 1
            found = grid.rows(counts)
            each = np.maximum(found[:, 0], 0)
            found *= values[:, self.founders, None, None]
            found[:, 0] = each * values[:, self.founders, None]
        if slopes:
            found[:, 1 + self.founders] += each
        return found

    def _shares(self, values: Array, slopes: bool) -> Array:
        """Return the fates' shares (batch, slopes, fate, generation); slopes are differences."""
        columns = self.share_columns[: None if slopes else 0]
        moved = np.repeat(values[:, None], 1 + len(columns), axis=1)
        steps = 1e-7 * np.maximum(np.abs(values[:, columns]), 0.1)
        moved[:, 1 + np.arange(len(columns)), columns] += steps
        named = dict(zip(self.names, moved.transpose(2, 0, 1)[..., None]))
        last = max(self.grid.last, self.model.steady_from(named))
        first, later = (
            self.model.founder_fates(named),
            self.model.fates(named, np.arange(1, last + 1)),
        )
        shares = np.zeros((len(values), 1 + len(columns), len(first) + len(later), last + 1))
        for i, fate in enumerate(first):
            shares[:, :, i, :1] = fate.share
        for i, fate in enumerate(later, len(first)):
            shares[:, :, i, 1:] = fate.share
        shares[:, 1:] = (shares[:, 1:] - shares[:, :1]) / steps[..., None, None]
        return shares

    def _series(
        self,
        values: Array,
        shares: Array,
        times: tuple[float, ...],
        accuracy: Accuracy,
        rows: int,
        size: int,
    ) -> Array:
        """Return counts per founder, less the founder itself, from at least `size` frequencies."""
        period, slopes, batch = 2 * times[-1], rows > 1, len(values)
        nodes = [passage.nodes(values, period, size, accuracy, slopes) for passage in self.passages]
        rates = _RATES / period
        discounted = np.zeros((len(nodes), batch, len(rates)))
        for i in self.fertile:
            discounted[i] = self.passages[i].discounted(values, nodes[i], rates)
        damping = damping_for(discounted, self.terms, shares, rates, period, _MARGIN[accuracy])
        s = damping[:, None] + np.arange(size) * (2j * np.pi / period)

        passage_rows = self.rows if slopes else np.zeros((len(nodes), 1), dtype=int)
        passages = np.zeros((batch, *passage_rows.shape, 2, size))
        for i, passage in enumerate(self.passages):
            found = passage.transform(values, nodes[i], s, period, accuracy)[:, :rows]
            passages[:, i, : found.shape[1], 0] = found.real
            passages[:, i, : found.shape[1], 1] = found.imag

        checked = size < _MOST[accuracy]
        waves = (_kept_waves if size <= 512 else _waves)(times, size, accuracy, checked)
        growth = np.exp(damping[:, None] * times)
        growth[damping * times[-1] > _MARGIN[accuracy] / 2 + _WILDEST] = np.inf
        out = np.empty((batch, rows, self.grid.statuses, self.grid.last + 1, len(waves)))
        counts_per_founder(
            self.terms,
            shares,
            np.append(0, 1 + self.share_columns)[: shares.shape[1]],
            passages.reshape(batch, -1, 2, size),
            passage_rows,
            self.decay,
            s,
            waves,
            np.exp(-_MARGIN[accuracy]) / growth[:, -1],
            out,
        )
        counts = out[..., : len(times)] * growth[:, None, None, None]
        if checked:
            error = np.abs(out[:, 0, ..., len(times) :]).max(axis=(1, 2)) * growth
            total = np.maximum(1 + counts[:, 0, 0].sum(axis=1), 1e-3)
            if (rough := (error > _AGREEMENT[accuracy] * total).any(axis=1)).any():
                counts[rough] = self._series(
                    values[rough], shares[rough], times, accuracy, rows, 2 * size
                )
        return counts


class _Recorder(dict[str, Any]):
    """Values that remember which of them were read."""

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__(values)
        self.seen: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.seen.add(name)
        return super().__getitem__(name)


def _bands(times: Array) -> list[slice]:
    """Split the positive times into runs that one period serves well."""
    bands, stop = [], len(times)
    while stop and times[stop - 1] > 0:
        start = max(int(np.searchsorted(times, times[stop - 1] / 9)), stop - 64)
        bands.append(slice(start, stop))
        stop = start
    return bands


def _waves(times: tuple[float, ...], size: int, accuracy: Accuracy, checked: bool) -> Array:
    """Return weights (time, 2, frequency); if `checked`, two filters' differences follow."""
    share, period = np.arange(size)[:, None] / size, 2 * times[-1]
    phase = np.arange(size)[:, None] * (2 * np.pi / period) * times
    waves = np.stack([np.cos(phase), -np.sin(phase)]) * (2 / period)
    waves[:, 0] /= 2
    strength, power = (9.0, 6) if accuracy == Accuracy.SEARCH else (1.5 * _MARGIN[accuracy], 8)
    full, short = (np.exp(-strength * (share / cutoff) ** power) for cutoff in (1.0, 0.75))
    filters = [full, full - short] if checked else [full]
    if accuracy == Accuracy.EXACT and not checked:
        # Only a time on a kink gets this far. Its error falls as 1 / size, so extrapolate.
        filters = [4 * full - 3 * short]
    filtered = np.concatenate([waves * weights for weights in filters], axis=2)
    return np.ascontiguousarray(filtered.transpose(2, 0, 1))


_kept_waves = lru_cache(maxsize=32)(_waves)
