"""Sliders on a surrogate's inputs, with its outputs along one of them."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from nicegui import ui

from kinetics_core.arrays import Array
from kinetics_core.editor import Drag, Workbench
from kinetics_core.predictor import Predictor
from kinetics_core.report import Chart, Panel, Scale
from kinetics_core.report.charts.colours import INK, colour
from kinetics_core.text.wording import number

from ...widgets import FIELD, button, column, row
from ..designs import Axis
from .recipe import solved

_DRAWN, _STEPS = 12, 200


def axis_of(predictor: Predictor, name: str) -> Axis:
    """Space an input as its runs were, so that a slider gives low doses their share."""
    return Axis(name, predictor.ranges[name], "auto", False)


@lru_cache(4)
def overview(predictor: Predictor) -> tuple[Array, Array, str]:
    """Return each output's lowest and highest value, and the input that moves them most."""
    shares = np.random.default_rng(0).uniform(-0.2, 1.2, (len(predictor.inputs), 300)).clip(0, 1)
    x = {name: axis_of(predictor, name).at(own) for name, own in zip(predictor.inputs, shares)}
    y = predictor(x)
    spans = np.maximum(np.ptp(y, axis=0), 1e-300)
    moves = {name: (abs(predictor(x | {name: x[name][::-1]}) - y) / spans).mean() for name in x}
    varied = [name for name, (low, high) in predictor.ranges.items() if low < high]
    return y.min(axis=0), y.max(axis=0), max(varied, key=moves.__getitem__)


def response_chart(
    predictor: Predictor, at: Mapping[str, float], along: str, truth: Array | None = None
) -> Chart:
    """Draw each output along one input, with the others held where they are."""
    axis = axis_of(predictor, along)
    x = axis.at(np.linspace(0, 1, 70))
    rows = {**at, along: x}
    y, (low, high), here = predictor(rows), predictor.band(rows), predictor(list(at.values()))
    knee = axis.high / 100 if axis.spacing == "low-dose" else None
    panels, (least, most, _) = [], overview(predictor)
    for j, name in enumerate(predictor.outputs[:_DRAWN]):
        across = Scale(along, axis.spacing == "log", axis.low, axis.high, knee=knee)
        panels.append(panel := Panel(name, across, x_rules=[at[along]]))
        # The scale holds still while the sliders move.
        bottom, top = min(least[j], y[:, j].min()), max(most[j], y[:, j].max())
        room = 0.05 * (top - bottom or abs(top) or 1)
        panel.y.low, panel.y.high = bottom - room, top + room
        panel.band(x, low[:, j], high[:, j], colour(j))
        panel.line(x, y[:, j], colour(j), width=1.8)
        panel.points(at[along], here[j], colour(j), size=6)
        if truth is not None:
            panel.points(at[along], truth[j], INK, marker="x", size=7)
    caption = "The surrogate's outputs along one input, with 95% bands. × marks the equations' own."
    return Chart(
        "responses",
        caption,
        panels,
        3 if len(panels) > 4 else 2,
        3.4 if len(panels) < 3 else 1.9 if len(panels) < 7 else 1.2,
    )


class Explorer:
    def __init__(self, bench: Workbench, predictor: Predictor, file: Path) -> None:
        self.bench, self.predictor, self.file = bench, predictor, file
        before = bench.memory.get("at", {})
        self.at = bench.memory["at"] = {
            name: float(
                np.clip(before.get(name, axis_of(predictor, name).at(np.array(0.5))), *ends)
            )
            for name, ends in predictor.ranges.items()
        }
        self.varied = [name for name, (low, high) in predictor.ranges.items() if low < high]
        self.controls: dict[str, tuple[ui.slider, ui.number]] = {}
        with ui.element("div").classes("k-split"):
            with column().classes("k-card"):
                with row():
                    ui.label("Responses").classes("k-h col")
                    self.along = ui.select(self.varied, label="Along", value=overview(predictor)[2])
                    self.along.props(FIELD).style("width: 180px").on_value_change(
                        lambda: self.draw()
                    )
                self.view = bench.chart(
                    response_chart(predictor, self.at, self.along.value),
                    lambda at: self.set(self.along.value, at.x),
                    self._drag,
                )
            with column(2).classes("k-card"):
                ui.label("Inputs").classes("k-h")
                for name in self.varied:
                    self._slider(name)
                ui.label("Outputs").classes("k-h q-mt-sm")
                self.values = ui.table(rows=[], row_key="Output").props("dense flat hide-bottom")
                button("Check against the equations", self._check, look="outline").classes(
                    "q-mt-sm"
                )
        self.draw()

    def _slider(self, name: str) -> None:
        axis = axis_of(self.predictor, name)
        with row(wrap=False):
            ui.label(name).classes("col ellipsis")
            typed = ui.number(format="%.4g").props(f"{FIELD} hide-bottom-space").classes("k-number")
        slider = ui.slider(min=0, max=_STEPS).props("dense").classes("q-px-xs")
        slider.props["aria-label"], typed.props["aria-label"] = name, f"Value of {name}"
        self.controls[name] = slider, typed
        self._place(name)
        slider.on(
            "update:model-value",
            lambda event: self.set(name, float(axis.at(np.array(event.args / _STEPS))), False),
            throttle=0.04,
        )
        for event in ("keydown.enter", "blur"):
            typed.on(event, lambda: self.set(name, typed.value), [])

    def _place(self, name: str, slide: bool = True) -> None:
        slider, typed = self.controls[name]
        typed.value = self.at[name]
        if slide:
            values = axis_of(self.predictor, name).at(np.linspace(0, 1, _STEPS + 1))
            slider.value = int(abs(values - self.at[name]).argmin())

    def _drag(self, drag: Drag) -> None:
        self.set(self.along.value, drag.end.x)

    def set(self, name: str, value: float | None, slide: bool = True) -> None:
        """An input is held within the range that the surrogate was trained on."""
        before = self.at[name]
        if value is not None:
            self.at[name] = float(np.clip(float(f"{value:.4g}"), *self.predictor.ranges[name]))
        self._place(name, slide)
        if self.at[name] != before:
            self.draw()

    def draw(self, truth: Array | None = None) -> None:
        predictor, at = self.predictor, list(self.at.values())
        self.view.show(response_chart(predictor, self.at, self.along.value, truth))
        y, (low, high) = predictor(at), predictor.band(at)
        columns = {"Output": predictor.outputs, "Value": list(map(number, y))}
        if truth is None:
            columns["±"] = [number(half, 2) for half in (high - low) / 2]
        else:
            columns["Equations"] = list(map(number, truth))
        self.values.columns = [
            {"name": key, "field": key, "label": key, "align": "right" if i else "left"}
            for i, key in enumerate(columns)
        ]
        self.values.rows = [dict(zip(columns, cells)) for cells in zip(*columns.values())]

    async def _check(self) -> None:
        at = dict(self.at)
        work = partial(solved, self.bench.host, self.file, at, self.predictor.outputs)
        if (truth := await self.bench.work("Solving", work)) and at == self.at:
            self.draw(np.array(truth))
