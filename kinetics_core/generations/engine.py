"""Expected counts of any `FateModel`, by a damped Fourier series of their Laplace transform.

The series is filtered, so its error falls quickly away from any kink. It is lengthened until a
second, shorter filter agrees with the first.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, Design, WithJacobian
from ..model import Accuracy
from .clock import Columns
from .grid import Grid
from .passage import Passages
from .renewal import BLOCK, aligned, counts_per_founder, damping_for, working

if TYPE_CHECKING:
    from .fates import FateModel

# For each accuracy: the first and the greatest number of frequencies, the agreement asked of the
# two filters as a share of the live total, and the log of the margin against aliasing.
_FIRST = (BLOCK, 2 * BLOCK, 4 * BLOCK)
_MOST = (BLOCK, 8 * BLOCK, 1024 * BLOCK)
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

        endings = [
            (i, dies, (owner, competitor), (fate.after, None))
            for i, fate in enumerate(fates)
            for dies, (owner, competitor) in enumerate(
                [(fate.divide, fate.die), (fate.die, fate.divide)]
            )
            if owner
        ]
        decay = model.decay if self.grid.statuses == 2 else None, None
        # Passages of one kind are worked out together, so they are numbered kind by kind.
        kinds: dict[Hashable, dict[Any, None]] = {}
        for pair in (*(pair for ending in endings for pair in ending[2:]), decay):
            if pair[0]:
                kind = tuple(clock and (clock.family, bool(clock.shift)) for clock in pair)
                kinds.setdefault(kind, {})[pair] = None
        number = {pair: i for i, pair in enumerate(chain(*kinds.values()))}
        terms = [(i, dies, number[own], number.get(wait, -1)) for i, dies, own, wait in endings]
        self.terms, self.decay = np.array(terms, dtype=int).reshape(-1, 4), number.get(decay, -1)
        fertile = {n for _, dies, *numbers in terms if not dies for n in numbers}

        #: Each kind, its passages' numbers, and whether any of them leads to a division.
        self.kinds: list[tuple[Passages, slice, bool]] = []
        for pairs in kinds.values():
            (owners, competitors), first = zip(*pairs), number[next(iter(pairs))]
            rival = Columns(self.names, *competitors) if competitors[0] else None
            run = slice(first, first + len(pairs))
            divides = any(number[pair] in fertile for pair in pairs)
            self.kinds.append((Passages(Columns(self.names, *owners), rival), run, divides))
        # Row 0 is the value, and row 1 + i the slope along parameter i.
        width = 1 + max((passages.columns.shape[1] for passages, *_ in self.kinds), default=0)
        self.rows = np.full((len(number), width), -1)
        self.rows[:, 0] = 0
        for passages, run, _ in self.kinds:
            self.rows[run, 1 : 1 + passages.columns.shape[1]] = 1 + passages.columns
        self.share_rows = np.append(0, 1 + self.share_columns)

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
        nodes = [kind.nodes(values, period, size, accuracy, slopes) for kind, *_ in self.kinds]
        rates = _RATES / period
        discounted = np.zeros((batch, len(self.rows), len(rates)))
        for (kind, run, divides), own in zip(self.kinds, nodes):
            if divides:
                discounted[:, run] = kind.discounted(values, own, rates).reshape(
                    batch, kind.count, -1
                )
        damping = damping_for(discounted, self.terms, shares, rates, period, _MARGIN[accuracy])
        s = damping[:, None] + np.arange(size) * (2j * np.pi / period)

        passage_rows = self.rows if slopes else self.rows[:, :1].copy()
        passages = np.zeros((batch, *passage_rows.shape, size), complex)
        for (kind, run, _), own in zip(self.kinds, nodes):
            found = kind.transform(values, own, s, period, accuracy)[:, :rows]
            passages[:, run, : found.shape[1]] = found.reshape(batch, kind.count, -1, size)

        checked = size < _MOST[accuracy]
        waves = (_kept_waves if size <= 512 else _waves)(times, size, accuracy, checked)
        growth = np.exp(damping[:, None] * ((*times, *times) if checked else times))
        growth[damping * times[-1] > _MARGIN[accuracy] / 2 + _WILDEST] = np.inf
        out = np.zeros((batch, rows, self.grid.statuses, self.grid.last + 1, waves.shape[1]))
        passages = passages.reshape(batch, -1, size)
        counts_per_founder(
            self.terms,
            shares,
            self.share_rows[: shares.shape[1]],
            passages,
            passage_rows,
            self.decay,
            s,
            waves,
            growth,
            np.exp(-_MARGIN[accuracy]) / growth[:, -1],
            working(passages, out),
            out,
        )
        counts = out[..., : len(times)]
        if checked:
            error = np.abs(out[:, 0, ..., len(times) :]).max(axis=(1, 2))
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
    """Return the weights of the frequencies; if `checked`, two filters' differences follow."""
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
    blocks = aligned(size // BLOCK, filtered.shape[2], 2, BLOCK)
    blocks[:] = filtered.reshape(2, len(blocks), BLOCK, -1).transpose(1, 3, 0, 2)
    return blocks.reshape(len(blocks), -1, 2 * BLOCK)


_kept_waves = lru_cache(maxsize=32)(_waves)
