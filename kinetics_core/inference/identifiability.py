"""Naming what the data cannot determine."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..findings import Doubt, Estimate
from ..text.wording import listed


def undetermined(estimates: Sequence[Estimate], covariance: Array) -> list[Doubt]:
    """Describe the free parameters that lack a limit; `covariance` is that of their coordinates."""
    doubts = []
    if names := [e.name for e in estimates if e.low is None and e.high is None]:
        text = f"These data do not determine {listed(names, len(names))}: other values fit as well."
        doubts.append(Doubt("undetermined", text, names))
    bounded = [
        f"{e.name} is at most {e.high:.3g}"
        if e.low is None
        else f"{e.name} is at least {e.low:.3g}"
        for e in estimates
        if (e.low is None) != (e.high is None)
    ]
    if bounded:
        doubts.append(
            Doubt("undetermined", f"These data say only that {listed(bounded, len(bounded))}.")
        )

    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    correlation = covariance / spread / spread[:, None]
    left = [i for i, e in enumerate(estimates) if not e.determined]
    while left:
        group = [i for i in left if i == left[0] or abs(correlation[left[0], i]) > 0.98]
        left = [i for i in left if i not in group]
        if len(group) > 1:
            kind = "a combination"
            if len(group) == 2 and 0.8 < spread[group[0]] / spread[group[1]] < 1.25:
                kind = "roughly the " + ("ratio" if correlation[*group] > 0 else "product")
            names = [estimates[i].name for i in group]
            text = (
                f"{listed(names, len(names))} trade off: these data constrain only {kind} of them."
            )
            doubts.append(Doubt("undetermined", text))
    return doubts
