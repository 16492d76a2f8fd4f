"""Wells that are plainly outliers, found with no model so that every model sees the same data."""

from collections.abc import Iterator

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array, label_rows
from kinetics_core.runtime.memo import remembered

#: An outlier holds this many times more, or fewer, cells than its harvest should.
_FOLD = 2.5
#: Or this share of its cells would have to change generation to match its replicates.
_MOVED = 0.5
#: Either way, it departs this many times as far as the condition's other wells do.
_APART = 8.0
#: Nearly empty wells differ severalfold by chance: those with under this share of the largest.
_FEW = 0.02


def without_outliers(data: Dataset) -> Dataset:
    """Leave out, and name, wells that their replicates and the harvests around them contradict."""
    outlying, named = _outlying(data)
    if not named:
        return data
    return data.without(
        outlying,
        f"Left out as {'outliers' if len(named) > 1 else 'an outlier'}: {'; '.join(named)}. "
        "--keep-outliers fits every well.",
    )


@remembered
def _outlying(data: Dataset) -> tuple[Array, list[str]]:
    outlying, named = np.zeros(len(data), dtype=bool), []
    for condition in data.conditions:
        rows = data.rows_of(condition)
        rows = rows[data["status"][rows] == "live"]
        live = data if len(rows) == len(data) else data.take(rows)
        for unit, reason in _Wells(live).outliers() if len(rows) else ():
            outlying |= (own := data.unit == unit)
            replicate, time = data["replicate"][own][0], data["time"][own][0]
            named.append(f"replicate {replicate} of {condition} at {time:g} h {reason}")
    return outlying, named


class _Wells:
    """One condition's wells that have a count in every generation."""

    def __init__(self, data: Dataset) -> None:
        first, well = label_rows(data["time"], data.unit)
        counts = np.full((len(first), data["generation"].max() + 1), np.nan)
        counts[well, data["generation"]] = data.observed
        usable = counts.sum(axis=1) > 0
        counts, first = counts[usable], first[usable]
        self.unit = data.unit[first]
        self.harvest = label_rows(data["time"][first])[1]
        ends = np.cumsum(np.bincount(self.harvest)).tolist()
        self.members = list(map(np.arange, [0, *ends], ends))
        total = counts.sum(axis=1)
        self.shares, self.size = counts / total[:, None], np.log(total)
        self.cohort = np.log(counts @ 0.5 ** np.arange(counts.shape[1]))
        self.many = total > max(_FEW * total.max(initial=0), 200)
        self.counted = "relative" not in data.columns or not data["relative"].any()

    def outliers(self) -> Iterator[tuple[int, str]]:
        """Yield at most one well a harvest: with more, nothing says which are the right ones."""
        doubtful = self._doubtful()
        gaps = [self._gaps(wells) for wells in self.members] if doubtful else []
        for harvest in doubtful:
            wells = self.members[harvest]
            others = [g for h, g in enumerate(gaps) if h != harvest and len(self.members[h]) > 1]
            usual = np.median(np.abs(np.hstack(others)), axis=1) if others else None
            if len(wells) > 2:
                yield from self._among_replicates(wells, gaps[harvest], usual)
            elif self.counted and 0 < harvest < len(self.members) - 1:
                yield from self._between_harvests(harvest, 0.0 if usual is None else usual[0])

    def _doubtful(self) -> list[int]:
        """Number the harvests but those whose replicates all lie close together."""
        if not self.members:
            return []
        starts = [wells[0] for wells in self.members]
        figures = np.hstack([self.size[:, None], self.shares])
        spans = np.maximum.reduceat(figures, starts) - np.minimum.reduceat(figures, starts)
        wide = (spans[:, 0] > np.log(_FOLD)) | (spans[:, 1:].sum(axis=1) / 2 > _MOVED)
        return [h for h, wells in enumerate(self.members) if wide[h] or len(wells) < 3]

    def _gaps(self, wells: Array) -> Array:
        """Return each well's distance from the median well: in log cells, and in shares moved."""
        moved = np.abs(self.shares[wells] - np.median(self.shares[wells], axis=0)).sum(axis=1) / 2
        size = self.size[wells] - np.median(self.size[wells])
        return np.array([size * self.counted, moved])

    def _among_replicates(
        self, wells: Array, gaps: Array, usual: Array | None
    ) -> Iterator[tuple[int, str]]:
        for kind, least in enumerate((np.log(_FOLD), _MOVED)):
            *_, second, worst = np.argsort(np.abs(gaps[kind]))
            scatter = abs(gaps[kind, second])
            if usual is not None:
                scatter = max(usual[kind], scatter / 2)
            elif kind:  # A lone harvest's replicates may be animals, of which one did not respond.
                return
            plain = abs(gaps[kind, worst]) > max(least, _APART * scatter)
            if plain and self.many[wells[second]]:
                reason = (
                    f"has {gaps[1, worst]:.0%} of its cells in other generations than"
                    if kind
                    else f"has {np.exp(gaps[0, worst]):.2g} times the cells of"
                )
                yield int(self.unit[wells[worst]]), f"{reason} its replicates"
                return

    def _between_harvests(self, harvest: int, usual: float) -> Iterator[tuple[int, str]]:
        """The cohort number can only fall, so it lies between those of the harvests around it."""
        before, wells, after = self.members[harvest - 1 : harvest + 2]
        low, high = sorted(np.median(self.cohort[around]) for around in (before, after))
        excess = self.cohort[wells] - np.clip(self.cohort[wells], low, high)
        (odd,) = np.nonzero(np.abs(excess) > max(np.log(_FOLD), _APART * usual))
        if len(odd) == 1 and self.many[[*before, *after]].all():
            reason = f"has {np.exp(excess[odd[0]]):.2g} times the founders that the harvests"
            yield int(self.unit[wells[odd[0]]]), f"{reason} around it allow"
