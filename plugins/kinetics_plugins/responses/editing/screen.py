"""Choosing inputs and outputs, training, and what comes of it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import attrs
from nicegui import ui

from kinetics_core import InputError
from kinetics_core.editor import Workbench
from kinetics_core.predictor import Predictor
from kinetics_core.report import Table
from kinetics_core.text.wording import counted

from ...sbml.document import Symbol
from ...sbml.picker import Picker
from ...widgets import FIELD, button, column, explained, problem, row
from .explorer import Explorer
from .recipe import Recipe, usual_range


class SurrogateScreen:
    """The recipe is kept with the study, and so are the names of the files that training made."""

    def __init__(self, bench: Workbench, file: Path, symbols: Mapping[str, Symbol]) -> None:
        self.bench, self.file, self.symbols = bench, file, symbols
        self._explored: Any = ()
        self._ranged: Any = None
        self.training = False
        with row(wrap=False):
            ui.label(f"A surrogate of {file.name}").classes("k-title col ellipsis")
            self.saves = row(wrap=False).style("width: auto")
        self.result = column(14)
        self.setup = ui.expansion("Inputs and outputs").classes("k-card k-fold q-py-xs")
        with self.setup, row(24, wrap=False).style("align-items: flex-start"):
            self._pickers()
        with row(12).classes("k-card"):
            self._settings()
        self.update()
        bench.on_change(self.update)

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.bench.kept.get("recipe", {}))

    def _change(self, label: str, **changes: Any) -> None:
        self.bench.keep(label, recipe=attrs.evolve(self.recipe, **changes).plain())

    def _pickers(self) -> None:
        def likely_input(item: tuple[str, Symbol]) -> tuple[bool, ...]:
            return item[1].changes, not item[1].is_species, bool(item[1].value)

        def inputs(keys: list[str]) -> None:
            known = self.recipe.inputs
            ranges = {key: known.get(key) or usual_range(self.symbols[key]) for key in keys}
            self._change("Choose inputs", inputs=ranges)

        free = sorted(((k, s) for k, s in self.symbols.items() if s.input), key=likely_input)
        moving = sorted(self.symbols.items(), key=lambda i: (not i[1].changes, not i[1].is_species))
        with column().classes("col"):
            ui.label("Tick what to vary, and give each a range.").classes("k-muted")
            self.inputs = Picker("inputs", dict(free), inputs)
            self.ranges = column(6)
        with column().classes("col"):
            ui.label("Tick what to predict.").classes("k-muted")
            self.outputs = Picker(
                "outputs", dict(moving), lambda keys: self._change("Choose outputs", outputs=keys)
            )
            self.chips = row(2)

    def _settings(self) -> None:
        def settle() -> None:
            points = int(self.points.value or self.recipe.points)
            self._change("Change the training", points=points, time=self.time.value)

        self.points = ui.number("Runs of the model", precision=0).style("width: 150px")
        self.time = ui.number("Read outputs at time", placeholder="once settled", min=0)
        for field in (self.points, self.time.style("width: 180px")):
            field.props(f"{FIELD} stack-label").on("blur", settle, []).on(
                "keydown.enter", settle, []
            )
        self.distil = ui.checkbox("Smallest and fastest").props("dense")
        self.distil.on_value_change(lambda e: self._change("Change the training", distil=e.value))
        self.state = ui.label().classes("k-muted col text-right").props("role=status")
        self.start = button("Train", self._train, "play_arrow", "unelevated")

    def update(self) -> None:
        recipe, trained = self.recipe, self.bench.kept.get("trained")
        self.inputs.tick(recipe.inputs)
        self.outputs.tick(recipe.outputs)
        self.points.value, self.time.value = recipe.points, recipe.time
        self.distil.value = recipe.distil
        if self._ranged != list(recipe.inputs):
            self._ranged = list(recipe.inputs)
            with self.ranges.clear():
                self.ends = {name: self._range(name) for name in recipe.inputs}
        for name, fields in self.ends.items():
            for field, end in zip(fields, recipe.inputs[name]):
                if field.props.get("data-kept") != end:  # Another may be half typed.
                    field.value = field.props["data-kept"] = end
        with self.chips.clear():
            for name in recipe.outputs:
                rest = [other for other in recipe.outputs if other != name]
                chip = ui.chip(name, removable=True, color="blue-1")
                chip.on("remove", partial(self._change, "Choose outputs", outputs=rest), [])
        self.start.enabled = bool(recipe.inputs and recipe.outputs) and not self.training
        self.state.text = (
            "Training…"
            if self.training
            else "Tick at least one input and one output."
            if not self.start.enabled
            else "The surrogate above was trained before these changes."
            if trained and trained["recipe"] != recipe.plain()
            else f"{counted(len(recipe.inputs), 'input')}, {counted(len(recipe.outputs), 'output')}"
        )
        if trained != self._explored:
            self._explored, self.setup.value, self.result.visible = (
                trained,
                not trained,
                bool(trained),
            )
            self.saves.clear()
            with self.result.clear():
                try:
                    self._trained(trained) if trained else None
                except InputError as error:
                    problem(str(error))

    def _range(self, name: str) -> list[ui.number]:
        def settle() -> None:
            ends = [field.value for field in fields]
            if None not in ends and name in self.recipe.inputs:
                self._change(
                    f"Change the range of {name}", inputs={**self.recipe.inputs, name: ends}
                )

        with row(wrap=False):
            ui.label(name).classes("col ellipsis text-weight-medium")
            fields = []
            for word in ("from", "to"):
                ui.label(word).classes("k-muted")
                fields.append(field := ui.number().props(FIELD).classes("k-number"))
                field.on("blur", settle, []).on("keydown.enter", settle, [])
                field.props["aria-label"] = f"{name} {word}"
        return fields

    async def _train(self) -> None:
        bench, recipe = self.bench, self.recipe
        self.training = True
        self.update()
        try:
            outcome = await bench.work("Training", partial(recipe.trained, bench.host, self.file))
        finally:
            self.training = False
        if outcome and self.file in bench.files:
            files = {"surrogate.json": outcome.surrogate, "runs.csv": outcome.runs}
            names = {name: bench.store(name, text).name for name, text in files.items()}
            bench.memory[names["surrogate.json"]] = outcome.parts
            bench.keep("Train a surrogate", trained={"recipe": recipe.plain(), "files": names})
        elif not self.start.is_deleted:
            self.update()

    def _stored(self, name: str) -> Path:
        stored = self._explored["files"][name]
        if path := next((path for path in self.bench.files if path.name == stored), None):
            return path
        raise InputError(f"{name} is no longer at hand. Train again.")

    def _save(self, name: str) -> None:
        with explained():
            self.bench.download(name, self._stored(name).read_bytes())

    def _trained(self, trained: Mapping[str, Any]) -> None:
        predictor = Predictor.load(self._stored("surrogate.json"))
        with self.saves:
            button("Save the runs", partial(self._save, "runs.csv"), "download", "flat")
            button(
                "Save the surrogate",
                partial(self._save, "surrogate.json"),
                "download",
                "unelevated",
            )
        for note in predictor.about.get("notes", ()):
            ui.label(note).classes("k-note")
        Explorer(self.bench, predictor, self.file)
        with column().classes("k-card"):
            ui.label("How far to trust it").classes("k-h")
            errors = {
                "Output": predictor.outputs,
                "Mean error when left out": list(predictor.errors.values()),
            }
            self.bench.show(
                self.bench.memory.get(trained["files"]["surrogate.json"]) or [Table(errors)]
            )
            ui.label("These commands make the same surrogate:").classes("k-muted")
            commands = ui.label(Recipe(**trained["recipe"]).commands(self.file))
            commands.classes("bg-grey-2 q-pa-sm rounded-borders text-caption")
            commands.style("font-family: monospace; white-space: pre-wrap; overflow-wrap: anywhere")
