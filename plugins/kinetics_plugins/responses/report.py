"""What a report says about surrogates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import Entry, Fit, Results
from kinetics_core.arrays import Array
from kinetics_core.output import as_columns
from kinetics_core.predictor import Predictor
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.report import Chart, Panel, Scale, Section, Table, Text
from kinetics_core.report.charts.colours import MUTED, colour
from kinetics_core.surrogate import Runs, Surrogate

from .exporting import export
from .system import described
from .training import recorded

#: The most outputs, inputs and runs that are drawn.
_OUTPUTS, _INPUTS, _RUNS = 12, 8, 1000


def _held_out(entry: Entry) -> Array:
    return np.asarray(recorded(entry.fit))


def _errors(entry: Entry) -> Array:
    runs = Runs.of(entry.fit.data)
    return np.nanmean(np.abs(_held_out(entry) - runs.y), axis=0) / runs.spans


def _worst(entry: Entry) -> dict[str, Any]:
    """Return each output's largest miss among the held-out runs, and where it lies."""
    runs, held_out = Runs.of(entry.fit.data), _held_out(entry)
    misses = np.nan_to_num(np.abs(held_out - runs.y)) / runs.spans
    at = misses.argmax(axis=0), np.arange(len(runs.outputs))
    return {
        "output": list(runs.outputs),
        "worst_error": misses[at],
        "95th_percentile": np.quantile(misses, 0.95, axis=0),
        "true": runs.y[at],
        "predicted": held_out[at],
        "inputs": [described(runs.inputs, row) for row in runs.x[at[0]]],
    }


def _worst_text(entry: Entry) -> str:
    worst = _worst(entry)
    j = int(worst["worst_error"].argmax())
    text = (
        f"Its worst miss was {worst['worst_error'][j]:.1%} of the range of {worst['output'][j]}: "
        f"{worst['predicted'][j]:.3g} for {worst['true'][j]:.3g}, at {worst['inputs'][j]}."
    )
    switch = " Misses this large are usual beside a switch; sample more runs there."
    return text + switch * bool(worst["worst_error"][j] > 0.25)


def _validated(results: Results) -> list[Entry]:
    return [entry for entry in results if "held_out" in entry.fit.diagnostics]


def tables(results: Results) -> dict[str, Mapping[str, Any]]:
    """Return each surrogate's error by output, and the settings that were searched."""
    outputs = Runs.of(results.study.data).outputs
    errors = [
        {"model": entry.model, "output": name, "error": error}
        for entry in _validated(results)
        for name, error in zip(outputs, _errors(entry).tolist())
    ]
    searched = [
        {"model": entry.model, "settings": settings(row), "error": row["error"]}
        for entry in results
        for row in entry.fit.diagnostics.get("searched", ())
    ]
    found = {"errors": errors, "searches": searched}
    worst = {"worst_errors": _worst(entries[0])} if (entries := _validated(results)) else {}
    return {**{name: as_columns(rows) for name, rows in found.items() if rows}, **worst}


def settings(options: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{k}={v}" for k, v in options.items() if k not in ("error", "search", "steps")
    )


def accuracy(results: Results) -> list[Text | Table | Chart]:
    """Say how well the surrogates predicted the runs that were left out."""
    entries = _validated(results)
    best, runs = entries[0], Runs.of(results.study.data)
    errors = {entry.model: _errors(entry) for entry in entries}
    return [
        Text(
            f"On runs that it had not seen, {best.model} missed by {errors[best.model].mean():.2%} "
            f"of each output's range on average. It was trained on {len(runs.x):,} runs.",
            "finding",
        ),
        Text(_worst_text(best), "finding"),
        against_truth(runs, {best.model: _held_out(best)}, "left out in turn"),
        *errors_by_output(runs.outputs, errors),
        Table(
            {name.replace("_", " ").capitalize(): column for name, column in _worst(best).items()},
            f"The worst errors of {best.model} on held-out runs, as shares of each output's range.",
        ),
    ]


def sections(results: Results) -> list[Section]:
    if not (entries := _validated(results)):
        return []
    best, runs, parts = entries[0], Runs.of(results.study.data), accuracy(results)
    if isinstance(best.fit.model, Surrogate) and best.fit.model.formula:
        parts.append(slices(export(best), runs))
    if searched := tables(results).get("searches"):
        parts.append(Table(searched, "The settings that were searched, and their errors."))
    return [Section("Surrogates", parts)]


def against_truth(runs: Runs, predicted: Mapping[str, Array], which: str) -> Chart:
    """Plot some methods' predictions of the runs against the model's own outputs."""

    def panels() -> list[Panel]:
        drawn, step = [], len(runs.x) // _RUNS + 1
        for j, name in enumerate(runs.outputs[:_OUTPUTS]):
            panel, true = Panel(name, Scale("True"), Scale("Predicted")), runs.y[::step, j]
            panel.line([true.min(), true.max()], [true.min(), true.max()], MUTED, width=0.8)
            for i, (label, values) in reversed(list(enumerate(predicted.items()))):
                panel.points(true, values[::step, j], colour(i), label, size=2.8)
            drawn.append(panel)
        return drawn

    return Chart("predicted-against-true", f"Predicted against true, for runs {which}.", panels, 5)


def panels(fit: Fit, entry: Entry | None = None) -> dict[str, Callable[[], Panel]]:
    """Return the plot of one fit: its held-out predictions, or else its fitted ones."""
    runs, held_out = Runs.of(fit.data), recorded(fit)
    predicted = fit.expected.reshape(runs.y.shape) if held_out is None else held_out
    label = "Fitted" if held_out is None else "Predicted when left out"
    panel = Panel("", Scale("True, as a share of range"), Scale(label))
    panel.line([0, 1], [0, 1], MUTED, width=0.8)
    scaled = (runs.output_scaling(y).T for y in (runs.y, predicted))
    for j, (name, true, found) in enumerate(zip(runs.outputs, *scaled)):
        panel.points(true, found, colour(j), name)
    return {"fit": lambda: panel}


def errors_by_output(outputs: Sequence[str], errors: Mapping[str, Array]) -> list[Chart | Table]:
    """Plot and list each method's mean absolute error, as a share of each output's range."""

    def panels() -> list[Panel]:
        ticks = {float(j): name for j, name in enumerate(outputs[:_OUTPUTS])}
        across = Scale(low=-0.5, high=len(ticks) - 0.5, ticks=ticks)
        panel = Panel("", across, Scale("Error / range", log=True))
        for i, (label, values) in enumerate(errors.items()):
            places = np.arange(len(ticks)) + 0.4 * ((i + 0.5) / len(errors) - 0.5)
            panel.points(places, values[:_OUTPUTS], colour(i), label, size=6)
        return [panel]

    caption = "Mean absolute error by output, as a share of its range."
    return [
        Chart("error-by-output", caption, panels, 1, 2.0),
        Table({"Output": list(outputs), **errors}, caption),
    ]


def slice_rows(predictor: Predictor, runs: Runs, i: int, points: int = 80) -> Array:
    """Return inputs that move along one input's range, with the others at their medians."""
    scaling = Scaling.even(runs.x)
    along = scaling.undo(np.tile(np.linspace(0, 1, points)[:, None], len(runs.inputs)))
    x = np.tile(np.median(runs.x, axis=0), (points, 1))
    x[:, i] = along[:, i].clip(*predictor.ranges[runs.inputs[i]])
    return x


def slices(predictor: Predictor, runs: Runs, truth: Sequence[Runs] = ()) -> Chart:
    """Plot every output along each input, with its band and any true runs along that slice."""

    def panels() -> list[Panel]:
        drawn = []
        for i, name in enumerate(runs.inputs[:_INPUTS]):
            x = slice_rows(predictor, runs, i)
            y, low, high = map(runs.output_scaling, (predictor(x), *predictor.band(x)))
            wide = bool(0 < 9 * x[0, i] < x[-1, i])
            panel = Panel("", Scale(name, log=wide), Scale("Share of range"))
            for j, output in enumerate(runs.outputs[:8]):
                panel.band(x[:, i], low[:, j], high[:, j], colour(j))
                panel.line(x[:, i], y[:, j], colour(j), output)
                if truth:
                    panel.points(truth[i].x[:, i], runs.output_scaling(truth[i].y)[:, j], colour(j))
            drawn.append(panel)
        return drawn

    caption = "Responses to each input with the others at their medians, and 95% bands."
    caption += " Points are the equations' own answers." if truth else ""
    return Chart("response-slices", caption, panels, 4, 1.8, share_y=True)


def summary(results: Results, predictor: Predictor) -> str:
    """Give the ranking and the saved predictor's errors, for a terminal."""
    width = max(len(entry.model) for entry in results)
    lines = ["Cross-validated mean absolute error, as a share of each output's range:"]
    for entry in results:
        found = entry.fit.diagnostics
        remark = settings(entry.fit.model.options()) if "searched" in found else ""
        remark = "dropped early" if found["dropped"] else remark
        lines.append(f"  {entry.model:<{width}}  {found['error']:<9.3g} {remark}".rstrip())
    lines += [
        f"  {failure.model} is not compared: {failure.reason}" for failure in results.failures
    ]
    form = ", distilled into small networks" if "distillation_gap" in predictor.about else ""
    lines.append(f"Saved {results.best().model}{form}. Its errors, in the outputs' own units:")
    width = max(map(len, predictor.outputs))
    lines += [f"  {name:<{width}}  {error:.3g}" for name, error in predictor.errors.items()]
    return "\n".join([*lines, _worst_text(results.best())])
