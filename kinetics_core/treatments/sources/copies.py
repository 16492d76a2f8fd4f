"""Wells that were pasted into several conditions, which tie their separate fits together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from ...arrays import Array
from ...dataset import Dataset
from ...fit import Fit


class Copies:
    """The covariance between separate fits that use the same wells.

    Such a well's noise moves both fits alike and cancels in their difference. Treating the fits as
    independent would count it twice. `Assay.joined` says which wells are copies.
    """

    def __init__(self, data: Dataset, fits: Mapping[str, Fit]) -> None:
        self.data, self.fits = data, fits
        self._loadings: dict[str, dict[bytes, Array]] = {}

    def covariance(self, first: str, second: str) -> Array | None:
        """Return the covariance of two fits' points, or None if they share no well."""
        if self.fits[first] is self.fits[second] or not self._copied:
            return None
        ours, theirs = self._loaded(first), self._loaded(second)
        products = [ours[well] @ theirs[well].T for well in ours if well in theirs]
        return np.sum(products, axis=0) if products else None

    @cached_property
    def _copied(self) -> set[bytes]:
        dropped = ~np.isin(self.data.unit, self.data.assay.without_copies(self.data).unit)
        return {well for well, rows in _wells(self.data.take(dropped)) if len(rows)}

    def _loaded(self, condition: str) -> dict[bytes, Array]:
        """For each copied well, how far a standard draw of each of its errors moves the fit."""
        if condition not in self._loadings:
            fit = self.fits[condition]
            sources = fit.uncertainty.sources()
            own, common = (
                np.sqrt(sum(s.scale**2 * (s.whole_unit == whole) for s in sources))
                for whole in (False, True)
            )
            self._loadings[condition] = {
                well: np.column_stack([moves * own[rows], moves @ common[rows]])
                for well, rows in _wells(fit.data)
                if well in self._copied
                for moves in [fit.uncertainty.influence[:, rows]]
            }
        return self._loadings[condition]


def _wells(data: Dataset) -> Iterator[tuple[bytes, Array]]:
    """Yield each unit's rows, with what identifies it across conditions: its time and values."""
    order = np.argsort(data.unit, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(data.unit[order])) + 1):
        time = data["time"][rows] if "time" in data.columns else np.zeros(0)
        yield np.append(data.observed[rows], time).tobytes(), rows
