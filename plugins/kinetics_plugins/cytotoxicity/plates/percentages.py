"""Percentages of cells killed, which come with their scale and need no lysis wells."""

import re

import attrs
import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array

from ..wells import wells_of

#: Most percentages lie within these limits. Corrections for background carry some beyond.
_LEAST, _MOST = -25, 120
_DEATH = re.compile(
    r"dead|death|died|kill|(?<!ana)(?<!glyco)lys[ie]|tox|mortal|letha|inhib|apopto|necro|releas"
    r"|immobil|\b100\s*%?\s*[-−]",
    re.IGNORECASE,
)
_PERCENT = re.compile(r"%|per ?cent|pct|prozent|pourcent", re.IGNORECASE)
_SHARE = re.compile(r"fraction|proportion|mortalit|inhibition", re.IGNORECASE)
#: Without a unit, these are percentages by custom.
_CUSTOMARY = re.compile(r"(?:cytotoxicity|killing|specific[ _](?:lysis|killing))", re.IGNORECASE)


def are_percentages(value: Array) -> bool:
    """Say whether readings keep to the range of percentages, and use some of it."""
    known = value[~np.isnan(value)]
    return bool(np.mean((known > _LEAST) & (known < _MOST)) >= 0.75 and known.max() > 10)


def percent_per_unit(heading: str, value: Array, dose: Array) -> float | None:
    """Return 1 if a column holds percentages killed, 100 if shares killed, and else None."""
    known = ~np.isnan(value + dose)
    if not known.any() or not _DEATH.search(heading):
        return None
    value, dose = value[known], dose[known]
    if _PERCENT.search(heading) or _CUSTOMARY.fullmatch(heading):
        scales = [1.0]
    else:
        scales = [100.0, 1.0] if _SHARE.search(heading) else []
    # A percentage of the controls' release starts from 100.
    start = np.median(value[dose == dose.min()])
    limit = 50 if dose.min() == 0 else 90
    return next((s for s in scales if are_percentages(s * value) and s * start < limit), None)


def as_survivors(data: Dataset, notes: list[str]) -> Dataset:
    """Give percentages alive their ends: none is killed untreated, and at most all are."""
    sets, known = wells_of(data).replicates, ~np.isnan(data.observed)
    mean = np.bincount(sets, np.nan_to_num(data.observed)) / np.bincount(sets, known).clip(1)
    if (beyond := mean < 100 - _MOST).any():
        notes.append(
            f"Wells that average up to {100 - mean.min():.0f}% killed, which cannot be, are "
            "moved to average 100%."
        )
        data = attrs.evolve(data, observed=data.observed - (mean * beyond)[sets])
    return _with_controls(data)


def _with_controls(data: Dataset) -> Dataset:
    """Give each group of percentages alive that lacks untreated wells a control of 100."""
    wells = wells_of(data)
    if not len(first := wells.first[wells.controls == 0]):
        return data
    whole = data.take(np.append(np.arange(len(data)), first))
    added = np.arange(len(whole)) >= len(data)
    columns = {**whole.columns, "concentration": np.where(added, 0.0, whole["concentration"])}
    columns |= {
        name: np.where(added, "", whole[name]) for name in ("replicate", "well") if name in columns
    }
    unit = np.where(added, data.unit.max() + 1 + np.arange(len(whole)), whole.unit)
    return attrs.evolve(
        whole,
        columns=columns,
        observed=np.where(added, 100.0, whole.observed),
        unit=unit,
        meta={**data.meta, "normalised": True},
    )
