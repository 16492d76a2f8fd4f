"""What counts from few harvests, or without generations or totals, can and cannot tell."""

import numpy as np

from kinetics_core import Dataset, Doubt, Fit, Model
from kinetics_core.arrays import Array, label_rows
from kinetics_core.generations import divides
from kinetics_core.generations.summaries import POOLED_LIMIT
from kinetics_core.text.wording import counted

from .indices import has_generations, relative_rows

#: Harvests after time 0 that it takes to tell a delay from a rate, and both from an end.
_ENOUGH = 3
#: Totals that rise by more than this factor show division.
_GROWTH = 1.25


def harvests(data: Dataset) -> int:
    """Count the harvests after time 0, in the condition that has most."""
    first = label_rows(data["condition"], data["time"])[0]
    condition = label_rows(data["condition"][first])[1]
    untimed = not data.meta.get("timed", True)
    return int(untimed) or int(np.bincount(condition, data["time"][first] > 0).max(initial=0))


def is_sparse(data: Dataset) -> bool:
    """Say whether what needs no model should come before what does."""
    return harvests(data) <= _ENOUGH or not has_generations(data)


def unsupported(data: Dataset, model: Model) -> str | None:
    """Say why ranking a model on these data would mean nothing, if it would."""
    count = harvests(data)
    if count < _ENOUGH:
        return (
            f"kinetics take at least {_ENOUGH} harvests after time 0, and these data have {count}"
        )
    if not has_generations(data):
        if _totals_grow(data):
            return "totals that grow cannot tell faster division from slower death"
        return "totals cannot time division" if divides(model) else None
    if relative_rows(data).all() and (data["status"] == "live").all() and not divides(model):
        return "proportions cannot time death"
    if count == _ENOUGH and 2 * len(model.parameters) > _distinct_values(data):
        return f"{count} harvests give too few values for so many parameters"
    return None


def _distinct_values(data: Dataset) -> int:
    """Count what a condition's wells measure, in the one that has most. Shares lack their sum."""
    first = label_rows(*(data[n] for n in ("condition", "time", "generation", "status")))[0]
    free = ~(relative_rows(data) & data["pooled"])[first]
    return int(np.bincount(label_rows(data["condition"][first])[1], free).max())


def _totals_grow(data: Dataset) -> bool:
    live = data.take(data["status"] == "live")
    first, harvest = label_rows(live["condition"], live["time"])
    mean: Array = np.bincount(harvest, live.observed) / np.bincount(harvest)
    condition = label_rows(live["condition"][first])[1]
    order = np.lexsort((live["time"][first], condition))
    start = mean[order[np.unique(condition[order], return_index=True)[1]]]
    return bool((mean > _GROWTH * start[condition]).any())


def caveats(data: Dataset) -> list[str]:
    """Say what the way that these cells were sampled leaves unknown."""
    count, said = harvests(data), []
    if not has_generations(data):
        said.append(
            "Only totals were counted, so division and death cannot be told apart. Survival is "
            "read from them only by assuming that no cell divides."
        )
    elif count < _ENOUGH:
        said.append(
            f"{('Time 0 alone shows', 'One harvest shows', 'Two harvests show')[count]} how far "
            "cells have divided, not how fast: a late start and a slow cycle give the same "
            f"profile. Timing them takes at least {_ENOUGH} harvests after time 0."
        )
    elif count == _ENOUGH:
        said.append(
            "Three harvests can hardly check a model, so times of division and death rest on its "
            "assumptions. The indices do not."
        )
    if has_generations(data) and count <= _ENOUGH and (pooled := _pooled(data)) > POOLED_LIMIT:
        said.append(
            f"Up to {pooled:.0%} of a well's cells are in the last generation, which pools later "
            "ones, so the division and expansion indices may be too low."
        )
    if relative_rows(data).all():
        said.append(
            "The wells give proportions only, so these data say nothing about cell numbers, or "
            "about death that strikes all generations alike."
        )
    return said


def _pooled(data: Dataset) -> float:
    """Return the largest share of a well's cells that its last generation holds."""
    well = label_rows(data.unit)[1]
    last = np.bincount(well, data.observed * (data["pooled"] & (data["generation"] > 0)))
    return float((last / np.maximum(np.bincount(well, data.observed), 1e-300)).max())


def sampling_doubts(fit: Fit) -> list[Doubt]:
    """Warn of a fit to one condition that has too few harvests."""
    count = harvests(fit.data)
    if not 0 < count < _ENOUGH:
        return []
    text = (
        f"With {counted(count, 'time')} after 0 h, the estimates rest on the model's assumptions, "
        "which these data cannot check."
    )
    return [Doubt("few-harvests", text)]
