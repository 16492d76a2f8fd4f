"""Ticking the quantities to estimate."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from nicegui import ui

from kinetics_core import InputError
from kinetics_core.editor import Workbench

from ...sbml.document import Symbol
from ...sbml.picker import Picker
from ...widgets import button, column, problem, row
from ..assay import TimeCourse
from .preview import unfitted


class EstimateScreen:
    def __init__(
        self, bench: Workbench, files: Sequence[Path], symbols: Sequence[Mapping[str, Symbol]]
    ) -> None:
        self.bench, self.files = bench, files
        # An estimate's name may stand in a formula.
        every = (pair for own in symbols for pair in own.items())
        free = {key if key.isidentifier() else s.id: s for key, s in every if s.input}
        self.keys = {symbol.id: key for key, symbol in free.items()}
        rates_first = sorted(free.items(), key=lambda item: "parameter" not in item[1].kind)
        with row():
            ui.label("What to estimate").classes("k-title col")
            self.onward = button("Fit", lambda: bench.go("results"), "play_arrow", "unelevated")
        with ui.element("div").classes("k-split"):
            with column().classes("k-card"):
                self.picker = Picker("quantities", dict(rates_first), self._choose)
            self.chosen = column().classes("k-card").props("role=status")
        self.plot = column().classes("k-card")
        self.update()
        bench.on_change(self.update)

    def _choose(self, keys: Sequence[str]) -> None:
        self.bench.change("Choose what to estimate", estimate=list(keys))

    def update(self) -> None:
        bench, chosen = self.bench, self.bench.options.get("estimate", ())
        self.picker.tick(self.keys.get(name, name) for name in chosen)
        self.onward.enabled = bool(chosen) and bench.study is not None
        with self.chosen.clear():
            ui.label("Estimated").classes("k-h")
            with row(2):
                for name in chosen:
                    rest = [other for other in chosen if other != name]
                    chip = ui.chip(name, removable=True, color="blue-1")
                    chip.on("remove", lambda rest=rest: self._choose(rest), [])
            ui.label(
                "Tick the rates and initial values that the data should decide. All else keeps the "
                "value in the file. Bounds and starting values are set under Explore."
            ).classes("k-muted")
            if bench.error and (chosen or bench.error.option != "estimate"):
                problem(str(bench.error))
        data = bench.data
        self.plot.visible = data is not None and isinstance(data.assay, TimeCourse)
        with self.plot.clear():
            try:
                if data is not None and self.plot.visible:
                    bench.chart(unfitted(data, self.files))
            except InputError as error:
                problem(str(error))
