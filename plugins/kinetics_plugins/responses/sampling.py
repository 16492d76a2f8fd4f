"""Running a model at many inputs."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Model
from kinetics_core.arrays import Array
from kinetics_core.command import Host
from kinetics_core.dataset import Origin
from kinetics_core.runtime.parallel import map_tasks, worker_count
from kinetics_core.runtime.progress import Flag, Progress, monitored
from kinetics_core.saving.files import is_file
from kinetics_core.surrogate import Runs, long_design

from .assay import check_names, response_dataset
from .designs import Axis, full_grid, scattered
from .system import Function, Harvests, System, described

#: How many failed runs are explained one by one.
_EXPLAINED = 5


def sample(
    host: Host,
    model: Any,
    inputs: Mapping[str, Any] | Sequence[str],
    outputs: Sequence[str],
    *,
    points: int | None = None,
    grid: int | Sequence[float] | None = None,
    rows: Any = None,
    design: str = "auto",
    fix: Mapping[str, float] | None = None,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress | None = None,
    cancel: Flag | None = None,
    **options: Any,
) -> Dataset:
    """Run a model at many inputs. The runs' `notes` warn of flat outputs and of history.

    A run that fails is left out, and the notes say why; if all do, that is an `InputError`.

    Parameters
    ----------
    host
        A `kinetics_registry.Registry`.
    model
        An SBML file (a path, bytes or an open file), a model or its name, or a function that
        takes the inputs by keyword.
    inputs
        Each input's `(low, high)` or `(low, high, design)`; with `rows`, names are enough.
    points, grid, rows
        One of: a number of Sobol points (100 by default); a full grid's number of levels, or the
        levels; a table or array of the inputs to run, in order.
    design
        How runs are spaced: "uniform", "log" or "low-dose". With "auto", grids are uniform, and
        points are low-dose along ranges from 0 and log along those of tenfold or more.
    fix
        Values of further inputs, the same in every run.
    progress, cancel
        As for `compare`.
    **options
        The model's options, such as the `time` by which an SBML model must settle.
    """
    names, outputs, fix = list(inputs), list(outputs), dict(fix or {})
    check_names([*names, *fix], outputs)
    if sum(choice is not None for choice in (points, grid, rows)) > 1:
        raise InputError("Give only one of points, grid and rows.", option="points")
    if seed < 0:
        raise InputError(f"The seed is {seed}; give a whole number, 0 or more.", option="seed")
    workers = worker_count(jobs)
    notes: list[str] = []
    if rows is not None:
        x = _given(rows, names, notes)
    else:
        ranges = inputs if isinstance(inputs, Mapping) else dict.fromkeys(names)
        axes = [Axis(name, span, design, grid is not None) for name, span in ranges.items()]
        rng = np.random.default_rng(seed)
        count = 100 if points is None else points
        x = scattered(axes, count, rng) if grid is None else full_grid(axes, grid)

    every = [*names, *fix]
    full = np.hstack([x, np.tile(list(fix.values()), (len(x), 1))])
    system = _system(host, model, every, outputs, options)
    tasks = np.array_split(full, min(math.ceil(len(x) / 4), 100 if jobs == 1 else 8 * workers))
    with monitored(progress, cancel):
        parts = list(map_tasks(partial(_attempt, system, every, outputs), tasks, "Sampling", jobs))
        y, reasons = np.vstack([y for y, _ in parts]), [r for _, part in parts for r in part]
        kept = np.array([not reason for reason in reasons])
        notes += _failures(names, x, reasons)
        origin = Origin(system.name)
        if isinstance(system, System):
            notes += system.cautions(Runs(every, outputs, full[kept], y[kept]))
            origin = system.origin
    runs = Runs(names, outputs, x[kept], y[kept])
    return attrs.evolve(response_dataset(runs, notes), origin=origin)


def _failures(names: Sequence[str], x: Array, reasons: Sequence[str]) -> list[str]:
    """Report the runs that failed, or raise an error if that leaves none."""
    failed = [i for i, reason in enumerate(reasons) if reason]
    told = [f"At {described(names, x[i])}, {reasons[i]}" for i in failed[:_EXPLAINED]]
    if len(failed) == len(x):
        raise InputError(f"Every run failed. {told[0]}")
    if not failed:
        return []
    rows = ", ".join(str(i + 1) for i in failed[:50]) + ", …" * (len(failed) > 50)
    count = f"{len(failed):,} of {len(x):,} runs failed and are left out (rows {rows})."
    return [f"{count} A surrogate will know nothing of the response there.", *told]


def _given(rows: Any, names: Sequence[str], notes: list[str]) -> Array:
    from .reading import read_inputs

    if not isinstance(rows, np.ndarray | list):
        return np.vstack(list(read_inputs(rows, names, notes)))
    x = np.asarray(rows, dtype=float)
    if x.ndim != 2 or x.shape[1] != len(names) or not x.size or not np.isfinite(x).all():
        raise InputError(
            f"rows must be finite numbers, shaped (runs, {len(names)}).", option="rows"
        )
    return x


def _system(
    host: Host, model: Any, inputs: Sequence[str], outputs: Sequence[str], options: dict[str, Any]
) -> Model:
    if callable(model) and not isinstance(model, type):
        for name in options:
            raise InputError(f"There is no option {name!r} for sampling a function.", option=name)
        return Function(model)
    named = isinstance(model, str) and (
        model in host.names("model")
        or not (os.path.exists(model) or Path(model).suffix or os.sep in model)
    )
    if is_file(model) and not named:
        return host.create("model", "sbml", file=model, **options)
    made = host.create("model", model, **options)
    return made if made.assay == "responses" else Harvests.of(host, made, inputs, outputs)


def _attempt(
    model: Model, inputs: Sequence[str], outputs: Sequence[str], x: Array
) -> tuple[Array, list[str]]:
    """Return the outputs, and why each row failed; the reason is empty if it did not."""
    failures: dict[int, str] = {}
    if isinstance(model, System):
        y, failures = model.attempt(inputs, outputs, x)
    else:
        y = model.predict(model.complete({}), long_design(inputs, outputs, x)).reshape(len(x), -1)
    for i, j in np.argwhere(~np.isfinite(y)).tolist():
        failures.setdefault(i, f"{outputs[j]} is {y[i, j]}. Narrow the inputs' ranges.")
    return y, [failures.get(i, "") for i in range(len(x))]
