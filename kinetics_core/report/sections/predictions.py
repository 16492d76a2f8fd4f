"""Predictions drawn over the data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ...arrays import Array, label_rows
from ...dataset import Dataset
from ...errors import InputError
from ...output import csv_text
from ...prediction.dosing import Dosing
from ...prediction.forecast import Forecast, blended_forecast
from ...saving.folder import write_folder
from ...text.wording import capitalised
from ..charts.colours import BLUE, INK, MUTED, ramp
from ..charts.panel import Panel, Scale
from ..document import Chart, Section, Text
from ..renderers.page import page_files

if TYPE_CHECKING:
    from ...results import Results

_POINTS, _DRAWS, _MOST_CHARTS = 40, 120, 24
#: What is drawn of counts and the like, of the quantities that an assay measures in wells.
_MOST_QUANTITIES = 5


def combination_sections(results: Results) -> list[Section]:
    """Return a section with each tested combination over what its single drugs predict."""
    recipes = Dosing.of(results).combinations()
    if not recipes:
        return []
    how = (
        "Each line is what the drugs would do together if each changed the model's parameters "
        "as it does alone. The combination's own wells play no part in it, so where they leave "
        "the band, the drugs interact or the model lacks fit."
    )
    forecasts = [blended_forecast(results, recipe) for recipe in recipes]
    return [
        Section("Combinations, predicted and observed", [Text(how), *_charts(results, forecasts)])
    ]


def save_predictions(
    folder: Path,
    results: Results,
    forecasts: Sequence[Forecast],
    times: Sequence[float],
    table: Mapping[str, Array],
) -> None:
    """Write predictions.csv, and a page that draws the forecasts over the data."""
    if (folder / "results.json").exists():
        raise InputError(f"{folder} holds fitted results; choose another --out.", option="out")
    sections = [Section("Predictions", _charts(results, forecasts, times))]
    files = page_files(results.study.data.origin.name, sections, "Predicted from saved fits")
    write_folder(folder, {"predictions.csv": csv_text(table), **files})


def _charts(
    results: Results, forecasts: Sequence[Forecast], times: Sequence[float] = ()
) -> list[Chart | Text]:
    """Return a chart of each forecast, as far as the last of `times` or of the harvests."""
    parts: list[Chart | Text] = [
        Chart(
            f"predicted-{forecast.name}",
            f"{forecast.name}, predicted by {forecast.entry.model}"
            f"{' from other conditions' * forecast.blended}. Shading is its 95% band.",
            partial(_panels, results, forecast, times),
            columns=3,
            height=1.7,
        )
        for forecast in forecasts[:_MOST_CHARTS]
    ]
    if len(forecasts) > _MOST_CHARTS:
        parts.append(Text(f"The first {_MOST_CHARTS} of {len(forecasts):,} are drawn."))
    return parts


def _panels(results: Results, forecast: Forecast, times: Sequence[float]) -> list[Panel]:
    """An untested treatment has no wells, so the untreated ones are drawn beside it."""
    whole, tested = results.study.data, forecast.name in results.by_condition
    own = forecast.model_and_data(
        whole.select(forecast.name if tested else forecast.entry.condition)
    )
    wells = _Wells(
        own[1], "Wells" if tested else forecast.entry.condition, INK if tested else MUTED
    )
    if "concentration" in wells.data.design and len(np.unique(wells.data["concentration"])) > 1:
        return [_against_dose(forecast, wells, times)]
    grid = np.linspace(0, max(wells.data["time"].max(), *times, 0), _POINTS)
    return _measured(forecast, wells, grid) or _against_time(forecast, wells, grid)


@attrs.frozen
class _Wells:
    data: Dataset
    label: str
    colour: str

    def draw(self, panel: Panel, x: Array, y: Array, rows: Array, colour: str = "") -> None:
        named = [
            n for n in ("condition", "time", "concentration", "replicate") if n in self.data.columns
        ]
        where = {name: self.data[name][rows] for name in named}
        panel.points(x, y, colour or self.colour, "" if colour else self.label, where=where)


def _drawn(forecast: Forecast, planned: Dataset) -> Array:
    """Return the expectations, and under them draws with their errors."""
    expected, errors = forecast.linearised(planned)
    normal = np.random.default_rng(0).standard_normal((_DRAWS, errors.shape[1]))
    draws = np.maximum(expected + normal @ errors.T, 0 if expected.min() >= 0 else -np.inf)
    return np.vstack([expected, draws])


def _curve(
    panel: Panel, x: Array, drawn: Array, colour: str = BLUE, label: str = "Predicted"
) -> None:
    low, high = np.percentile(drawn[1:], (2.5, 97.5), axis=0)
    panel.band(x, low, high, colour)
    panel.line(x, drawn[0], colour, label)


def _measured(forecast: Forecast, wells: _Wells, grid: Array) -> list[Panel]:
    """Draw what the assay measures in wells, measuring each draw as if it were a well."""
    data, planned = wells.data, forecast.planned(time=grid.tolist())
    if not (seen := data.assay.measurements(data)):
        return []
    drawn = _drawn(forecast, planned)
    draw = np.repeat(np.arange(len(drawn)), len(planned))
    copies = planned.take(np.tile(np.arange(len(planned)), len(drawn)))
    copies = attrs.evolve(
        copies,
        columns={**copies.columns, "replicate": draw.astype(str)},
        observed=drawn.ravel(),
        unit=copies.unit * len(drawn) + draw,
    )
    curves: dict[str, Array] = {}
    for found in data.assay.measurements(copies):
        curve = curves.setdefault(found.quantity, np.full((len(drawn), len(grid)), np.nan))
        curve[found.wells % len(drawn), np.searchsorted(grid, found.time or 0.0)] = found.values
    first, _ = label_rows(data.unit)
    panels = []
    for quantity in data.assay.quantities(data):
        if own := [m for m in seen if m.quantity == quantity.name and m.quantity in curves]:
            panel = Panel(capitalised(quantity.label), _time(data), Scale(low=0))
            _curve(panel, grid, curves[quantity.name])
            rows = first[np.searchsorted(data.unit[first], np.hstack([m.wells for m in own]))]
            wells.draw(panel, data["time"][rows], np.hstack([m.values for m in own]), rows)
            panels.append(panel)
    return panels[:_MOST_QUANTITIES]


def _against_time(forecast: Forecast, wells: _Wells, grid: Array) -> list[Panel]:
    """Draw a panel for each combination of the design's other columns."""
    data, planned = wells.data, forecast.planned(time=grid.tolist())
    drawn = _drawn(forecast, planned).reshape(_DRAWS + 1, len(grid), -1)
    others, observed = (
        [n for n in data.design_columns if n != "time"],
        data.assay.on_model_scale(data),
    )
    panels = []
    for i in range(drawn.shape[2]):
        panel = Panel(", ".join(str(planned[name][i]) for name in others), _time(data))
        rows = np.flatnonzero(
            np.all([data[n] == planned[n][i] for n in others] or [True], axis=0)
            & np.isfinite(observed)
        )
        _curve(panel, grid, drawn[..., i])
        wells.draw(panel, data["time"][rows], observed[rows], rows)
        panels.append(panel)
    return panels


def _against_dose(forecast: Forecast, wells: _Wells, times: Sequence[float]) -> Panel:
    data = wells.data
    tested, observed = data["concentration"] > 0, data.assay.on_model_scale(data)
    doses = data["concentration"][tested]
    grid = np.geomspace(doses.min(), doses.max(), _POINTS)
    shown = np.unique([*times, *data["time"]])
    planned = forecast.planned(concentration=grid.tolist(), time=shown.tolist())
    drawn = _drawn(forecast, planned).reshape(_DRAWS + 1, len(shown), -1)
    unit = data.meta.get("concentration_unit")
    panel = Panel(
        forecast.name, Scale(f"Concentration ({unit})" if unit else "Concentration", True)
    )
    for i, (time, colour) in enumerate(zip(shown, ramp(len(shown)))):
        label = f"{time:g} {data.meta.get('time_unit', '')}".strip() if len(shown) > 1 else ""
        _curve(panel, grid, drawn[:, i], colour, label)
        rows = np.flatnonzero(tested & (data["time"] == time))
        wells.draw(panel, data["concentration"][rows], observed[rows], rows, colour)
    return panel


def _time(data: Dataset) -> Scale:
    unit = data.meta.get("time_unit", "h")
    return Scale(f"Time ({unit})" if unit else "Time")
