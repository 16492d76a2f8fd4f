"""The figure and tables of an assay that describes none of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Array, label_rows
from ...text.wording import capitalised, cell
from ..charts.colours import INK, colour
from ..charts.panel import Panel, Scale
from ..curves import stacked
from ..document import Chart, Part, Section, Table, Text

if TYPE_CHECKING:
    from ...dataset import Dataset
    from ...fit import Fit
    from ...results import Entry, Results

#: The most conditions, panels of each, rival models and rows of a table that a report shows.
_CONDITIONS, _PANELS, _RIVALS, _ROWS = 24, 24, 3, 300


class _Series:
    """Some rows of one condition, which differ only along the `axis`, if there is one."""

    def __init__(self, data: Dataset, axis: str | None, rows: Array) -> None:
        self.data, self.axis, self.rows = data, axis, rows
        self.held = {n: c[rows][0] for n, c in data.design.items() if axis and n != axis}
        self.title = ", ".join(
            value if isinstance(value, str) else f"{name} {cell(value.item())}"
            for name, value in self.held.items()
        )
        self.x = data[axis][rows] if axis else np.flatnonzero(rows) + 1
        # Doses tend to be spaced by factors, and times seldom are.
        self.log = axis != "time" and 0 < 50 * self.x.min() < self.x.max() and axis is not None

    def design(self) -> tuple[Array, dict[str, Array]]:
        """Return places along the axis at which to draw a curve, and the design there."""
        if self.axis is None:
            return self.x, dict(self.data.design)
        x = np.unique(self.x)
        if x.dtype.kind == "f":
            x = np.union1d(x, (np.geomspace if self.log else np.linspace)(x[0], x[-1], 120))
        held = {name: np.full(len(x), value) for name, value in self.held.items()}
        return x, {**held, self.axis: x}

    def panel(self, fits: Sequence[tuple[str, Fit]], banded: Fit | None) -> Panel:
        """Plot the data, the curves of some fits to this condition, and one whole fit's band."""
        data, (x, design) = self.data, self.design()
        label, unit = data.assay.presentation().axis(data, self.axis or "row")
        across = Scale(capitalised(label) + f" ({unit})" * bool(unit), self.log)
        own_unit = data.meta.get("units", {}).get(self.title)
        panel = Panel(self.title, across, Scale(own_unit or "Value"))
        if banded is not None and banded.n_free:
            panel.band(x, *banded.uncertainty.band(design, data.conditions[0]), colour(0))
        for i, (name, fit) in enumerate(fits):
            panel.line(x, fit.predict(design), colour(i), name, dashed=i > 0)
        where = {name: column[self.rows] for name, column in data.columns.items()}
        panel.points(self.x, data.assay.on_model_scale(data)[self.rows], INK, size=2.8, where=where)
        return panel


def _series(data: Dataset) -> Iterator[_Series]:
    """Plot along the numeric column with the most values, apart for each value of the others."""
    sizes = {n: len(np.unique(c)) for n, c in data.design.items() if c.dtype.kind in "fiu"}
    axis = max(
        sizes, key=lambda name: (name == "time" and sizes[name] > 2, sizes[name]), default=None
    )
    others = [column for name, column in data.design.items() if axis and name != axis]
    first, label = label_rows(np.zeros(len(data)), *others)
    return (_Series(data, axis, label == i) for i in np.argsort(first))


def panels(fit: Fit, entry: Entry | None = None) -> dict[str, Callable[[], Panel]]:
    """Return a plot of each series: `fit` is the first, and `fit:TITLE` any of several."""
    named = [(entry.model if entry else fit.model.name, fit)]
    found = {
        f"fit:{series.title}": partial(series.panel, named, entry.whole if entry else fit)
        for series in _series(fit.data)
    }
    return {"fit": next(iter(found.values())), **(found if len(found) > 1 else {})}


def fitted(entries: Sequence[Entry]) -> dict[str, Array]:
    """Return each observation beside its fitted value."""
    return stacked(
        {"condition": entry.condition, "model": entry.model, **data.columns}
        | {"observed": observed, "fitted": entry.fit.expected}
        | {"residual": observed - entry.fit.expected}
        for entry in entries
        for data in [entry.fit.data]
        for observed in [data.assay.on_model_scale(data)]
    )


def curves(results: Results) -> Mapping[str, Any]:
    parts = []
    for entry in (entry for entry in results.fits if entry.whole.n_free):
        for series in _series(entry.fit.data):
            design = series.design()[1]
            low, high = entry.whole.uncertainty.band(design, entry.condition)
            curve = {"fitted": entry.fit.predict(design), "low": low, "high": high}
            parts.append({"condition": entry.condition, "model": entry.model, **design, **curve})
    return stacked(parts)


def sections(results: Results) -> list[Section]:
    data, parts = results.study.data, list[Part]()
    for condition in data.conditions[:_CONDITIONS]:
        entries = results.by_condition.get(condition, ())[: 1 + _RIVALS]
        series = list(_series(data.select(condition)))[:_PANELS]
        fits = [(entry.model, entry.fit) for entry in entries]
        banded = entries[0].whole if entries and results.study.intervals else None
        caption = f"{condition}: " * (len(data.conditions) > 1) + "Points are readings."
        caption += f" The solid line is {fits[0][0]}" if fits else ""
        caption += ", with its 95% band." if banded else "." * bool(fits)
        draw = partial(_drawn, series, fits, banded)
        parts.append(Chart(f"fit-{condition}", caption, draw, min(len(series), 3), 1.9, aspect=2))
    if (more := len(data.conditions) - _CONDITIONS) > 0:
        parts.append(Text(f"{more} more conditions are in the tables."))
    if best := [entries[0] for entries in results.by_condition.values() if entries]:
        columns = {name: column[:_ROWS] for name, column in fitted(best).items()}
        table = Table(columns, f"The best fit, for up to {_ROWS} rows; fitted.csv has them all.")
        parts.append(Section("Fitted values", [table], folded=True))
    return [Section("Data and fit" if results.fits else "Data", parts)]


def _drawn(
    series: Sequence[_Series], fits: Sequence[tuple[str, Fit]], banded: Fit | None
) -> list[Panel]:
    return [one.panel(fits, banded) for one in series]
