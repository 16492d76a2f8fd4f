"""Writing reports of fits that are already made, and the demo."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import kinetics_registry as kinetics
from benchmarks.case import Case
from kinetics_plugins.counts.demo import CONTROL, simulated_counts


def cases(folder: Path, scale: int) -> Iterator[Case]:
    """Time a report of every model on few conditions, and of one model on many."""
    for count, models in ((scale, None), (15 * scale, ["cyton2"])):
        truth = {f"donor {i + 1}": CONTROL | {"cycle": 8.0 + i % 5} for i in range(count)}
        results = kinetics.compare(pd.DataFrame(simulated_counts(truth)), models)
        name = "one model, many conditions" if models else "every model"
        yield Case(f"report: {name}", partial(results.save, folder / f"report-{count}"))
    yield Case("notebook view", results[0]._repr_html_)
    if scale == 1:
        yield Case("demo", command=["demo", "--out", folder / "demo"])
