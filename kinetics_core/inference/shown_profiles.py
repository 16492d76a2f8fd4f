"""The profiles that a report shows. They take refits, so they are traced with the fits."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..errors import Cancelled
from ..findings import Sampling
from ..runtime.parallel import map_quietly
from .claims import free_names, shown_fit, unsupported

if TYPE_CHECKING:
    from ..arrays import Array
    from ..fit import Fit
    from ..results import Results

#: With more conditions than this, only the first has its profiles traced.
_MOST_CONDITIONS = 16

_log = logging.getLogger(__name__)


def with_profiles(results: Results, jobs: int = 1) -> Results:
    """Give `profiles` to the fit that is shown for each condition."""
    groups = list(results.by_condition.values()) if results.study.intervals else []
    shown = list(map(shown_fit, groups if len(groups) <= _MOST_CONDITIONS else groups[:1]))
    names = {
        entry: [name for name in free_names(entry.whole) if name not in hidden]
        for entry in shown
        for hidden in [unsupported(entry, results)]
    }
    # A posterior's intervals are not a profile's.
    due = [e for e in shown if names[e] and e.whole.sampling is not Sampling.POSTERIOR]
    tasks, traced = [(entry.whole, entry.condition, names[entry]) for entry in due], {}
    for entry, found in zip(due, map_quietly(_traced, tasks, jobs)):
        if isinstance(found, str):
            _log.warning("The profiles of %s could not be traced: %s", entry.model, found)
        else:
            traced[entry] = attrs.evolve(entry, profiles=found)
    return attrs.evolve(results, fits=[traced.get(entry, entry) for entry in results])


@np.errstate(all="ignore")
def _traced(task: tuple[Fit, str, list[str]]) -> dict[str, Array] | str:
    """Return some parameters' profiles, or why there are none."""
    fit, condition, names = task
    try:
        return {name: np.array(fit.uncertainty.profile(name, condition)) for name in names}
    except Cancelled:
        raise
    except Exception as error:  # An outside model may raise anything, and the fits still stand.
        return str(error)
