"""The profiles that a report shows. They take refits, so they are traced with the fits."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..errors import Cancelled
from ..sampling import Sampling
from .claims import free_names, shown_fit, unsupported

if TYPE_CHECKING:
    from ..results import Entry, Results

#: With more conditions than this, only the first has its profiles traced.
_MOST_CONDITIONS = 16

_log = logging.getLogger(__name__)


def with_profiles(results: Results) -> Results:
    """Give `profiles` to the fit that is shown for each condition."""
    groups = list(results.by_condition.values()) if results.study.intervals else []
    shown = map(shown_fit, groups if len(groups) <= _MOST_CONDITIONS else groups[:1])
    traced = {entry: _traced(entry, unsupported(entry, results)) for entry in shown}
    return attrs.evolve(results, fits=[traced.get(entry, entry) for entry in results])


def _traced(entry: Entry, hidden: set[str]) -> Entry:
    fit, names = entry.whole, [name for name in free_names(entry.whole) if name not in hidden]
    if not names or fit.sampling is Sampling.POSTERIOR:  # Its intervals are not a profile's.
        return entry
    try:
        profiles = {n: np.array(fit.uncertainty.profile(n, entry.condition)) for n in names}
    except Cancelled:
        raise
    except Exception as error:  # An outside model may raise anything, and the fits still stand.
        _log.warning("The profiles of %s could not be traced: %s", entry.model, error)
        return entry
    return attrs.evolve(entry, profiles=profiles)
