"""The plate, the selection on it, and what becomes of each stroke."""

from pathlib import Path
from typing import Any

from nicegui import events, ui

from kinetics_core import InputError
from kinetics_core.editor import Drag, Pointer, Workbench
from kinetics_core.report import Chart
from kinetics_core.saving.files import File
from kinetics_core.tables.grids import position
from kinetics_core.tables.source import Source
from kinetics_core.text.wording import counted, listed, number

from ...widgets import ARROWS, FIELD, button, column, explained, keyed, problem, row, toggle
from . import picture
from .brushes import Brushes, Stroke
from .painted import CONTENTS, ROLE, Painted, current, load
from .plates import ShownPlate, exports
from .series import Place, block, parse_wells, wells_text

_NAME, _LARGEST_MAP = "plate-map.csv", 10_000_000
_KINETIC = {"slope": "Slope", "last": "Last reading", "course": "Live-cell course"}


class PlateScreen:
    """Every stroke saves the map as a new file, which the option `layout` then names."""

    def __init__(self, bench: Workbench) -> None:
        self.bench, self.memory = bench, bench.memory
        self.selected: set[str] = self.memory.setdefault("selected", set())
        self.anchor: Place = (0, 0)
        self.cursor: Place = (0, 0)
        self._load()
        self.brushes = Brushes(
            self.memory.setdefault("brushes", {}), self.paint, lambda: self.selected, []
        )
        with row():
            ui.label("Plate map").classes("k-title")
            ui.space()
            upload = ui.upload(on_upload=self._open, auto_upload=True, max_file_size=_LARGEST_MAP)
            upload.classes("hidden").on_rejected(lambda: ui.notify("A map may be up to 10 MB."))
            button("Load a map", None, "upload_file", "flat").on(
                "click", js_handler=f"() => getElement({upload.id}).$refs.qRef.pickFiles()"
            )
            button("Save the map", self._save, "download", "flat")
            self.onward = button("See results", lambda: bench.go("results"), look="unelevated")
        with ui.element("div").classes("k-split"):
            with column().classes("k-card"):
                self.choices = row()
                keys = [*ARROWS, "Delete", "Backspace", "Escape"]
                with keyed("Plate. Arrows select, with Shift a block.", keys, self._key):
                    self.view = bench.chart(self._chart(), self._click, self._drag)
                self.status = column(2).props("role=status")
            with column(10).classes("k-card"):
                with row(4, wrap=False):
                    self.typed = ui.input(
                        "Selected wells", placeholder="A1:C4, H12", value=wells_text(self.selected)
                    )
                    self.typed.props(FIELD).classes("col")
                    self.typed.on("keydown.enter", self._type).on("blur", self._type)
                    button("Clear", self._clear, look="flat dense")
                self.held = ui.label().classes("k-muted ellipsis").props("aria-live=polite")
                self.brushes.build(self.painted)
        self.update()
        bench.on_change(self.update)

    def _load(self) -> None:
        self.exports, self.unread = exports(self.bench.options), ""
        try:
            names = list(dict.fromkeys(plate.name for plate in self.exports.plates))
            self.painted = current(self.bench.options, lambda: self.plate.shape, names)
        except InputError as error:
            self.painted, self.unread = Painted(), str(error)

    @property
    def plate(self) -> ShownPlate:
        return self.exports.plates[min(self.memory.get("plate", 0), len(self.exports.plates) - 1)]

    @property
    def shared(self) -> bool:
        return self.painted.shared and not self.memory.get("apart")

    @property
    def by(self) -> str:
        by = self.memory.get("by", picture.CONTENTS)
        return by if by in (picture.READINGS, *self.painted.factors) else picture.CONTENTS

    def _chart(self) -> Chart:
        wells = self.painted.on(self.plate.name)
        return picture.plate_chart(self.plate, wells, self.painted.unit, self.by, self.selected)

    def update(self) -> None:
        self._load()
        self._show()
        self.onward.enabled = self.bench.study is not None
        with self.status.clear():
            self._status()

    def _show(self) -> None:
        with self.choices.clear():
            self._choices()
        self._draw()

    def _status(self) -> None:
        bench, roles = self.bench, {own.get(ROLE) for own in self.painted.wells.values()}
        if self.unread:
            problem(self.unread)
        elif self._unchosen():
            problem("Choose above the plate which of its readings to use.")
        elif not roles & {"sample"}:
            ui.label("Paint the treated wells, and the untreated ones.").classes("k-note")
        elif bench.error:
            problem(str(bench.error))
            if bench.error.option == "signal":
                bench.form("signal")
        elif data := bench.data:
            found = f"{counted(len(data.conditions), 'condition')}: {listed(data.conditions, 4)}"
            ui.label(f"Ready, with {found}.").classes("text-positive text-weight-medium")
            for note in (*data.excluded, *data.notes):
                ui.label(str(note)).classes("k-muted")

    def _unchosen(self) -> bool:
        error = self.bench.error
        return bool(error and error.option in {"channel", "kinetic"} - set(self.bench.options))

    def _choices(self) -> None:
        def look(**values: Any) -> None:
            self.memory.update(values)
            self._show()

        def option(name: str, label: str, choices: Any) -> None:
            value = self.bench.options.get(name)
            made = ui.select(choices, label=label, value=value if value in choices else None)
            made.props(f"{FIELD} clearable").style("min-width: 130px").on_value_change(
                lambda event: self.bench.change(f"Choose the {name}", **{name: event.value})
            )

        views = {picture.CONTENTS: "Contents", picture.READINGS: "Readings"}
        views |= {name: name for name in self.painted.factors}
        toggle("Colour by", views, self.by, lambda by: look(by=by))
        ui.space()
        if len(self.exports.channels) > 1:
            option("channel", "Read", self.exports.channels)
            option("reference", "Subtract", self.exports.channels)
        if self.exports.kinetic:
            option("kinetic", "Kinetic read", _KINETIC)
        if len(plates := self.exports.plates) > 1:
            titles = dict(enumerate(plate.title for plate in plates))
            made = ui.select(titles, label="Plate", value=plates.index(self.plate))
            made.props(FIELD).on_value_change(lambda event: look(plate=event.value))
            if len({plate.name for plate in plates}) > 1 and all(plate.name for plate in plates):
                ui.checkbox("One map for all", value=self.shared, on_change=self._share).props(
                    "dense"
                )

    def select(self, wells: set[str]) -> None:
        self.selected.clear()
        self.selected.update(wells)
        self.typed.value = wells_text(wells)
        self._draw()

    def _draw(self) -> None:
        self.view.show(self._chart())
        wells = self.selected
        painted = self.painted.on(self.plate.name)
        ordered = sorted(wells, key=position)
        held = dict.fromkeys(
            picture.describe(painted.get(w, {}), self.painted.unit) for w in ordered
        )
        if not wells:
            self.held.text = "Drag across wells, or click a row or column."
        elif len(wells) == 1 and ordered[0] in self.plate.values:
            reading = number(self.plate.values[ordered[0]])
            self.held.text = f"{ordered[0]} reads {reading}: {next(iter(held))}"
        else:
            what = next(iter(held)) + ", …" * (len(held) > 1)
            self.held.text = f"{counted(len(wells), 'well')}: {what}"
        for preview in self.brushes.previews:
            preview()

    def _click(self, at: Pointer) -> None:
        self._drag(Drag([at], True))

    def _drag(self, drag: Drag) -> None:
        first, last = (picture.place_at(at.x, at.y) for at in (drag.start, drag.end))
        self.anchor, self.cursor = picture.spanned(first, last, self.plate.shape)
        if not drag.done:
            self.view.outline(0, *picture.frame(self.anchor, self.cursor))
            return
        self.view.outline(0)
        wells = block(self.anchor, self.cursor)
        if drag.start.shift:
            wells = self.selected - wells if wells <= self.selected else self.selected | wells
        self.select(wells)

    def _key(self, key: str, shift: bool) -> None:
        if key in ARROWS:
            across, down = ARROWS[key] if self.selected else (0, 0)
            moved = self.cursor[0] + down, self.cursor[1] + across
            self.cursor = picture.spanned(self.cursor, moved, self.plate.shape)[1]
            self.anchor = self.anchor if shift else self.cursor
            self.select(block(self.anchor, self.cursor))
        elif key == "Escape":
            self.select(set())
        else:
            self._clear()

    def _type(self) -> None:
        with explained():
            if (wells := parse_wells(self.typed.value, self.plate.shape)) != self.selected:
                self.select(wells)

    def _clear(self) -> None:
        self.paint("Clear wells", Painted.cleared)

    def paint(self, label: str, stroke: Stroke) -> None:
        with explained():
            if not (wells := parse_wells(self.typed.value, self.plate.shape)):
                raise InputError("Select some wells first: drag across them on the plate.")
            before, name = self.painted, "" if self.shared else self.plate.name
            if name and before.shared:
                before = before.apart(plate.name for plate in self.exports.plates)
            after = stroke(before, name, wells)
            changed = [
                heading
                for well in wells
                for heading, text in after.wells.get((name, well), {}).items()
                if before.wells.get((name, well), {}).get(heading) != text
            ]
            if changed and self.by != picture.READINGS:
                self.memory["by"] = picture.CONTENTS if changed[0] in CONTENTS else changed[0]
            self._keep(label, after)

    def _keep(self, label: str, painted: Painted) -> None:
        if painted != self.painted:
            self.painted = painted
            layout = self.bench.store(_NAME, painted.to_csv()) if painted.wells else None
            self.bench.change(label, layout=layout, role=None)
        self._show()

    def _share(self, event: events.ValueChangeEventArguments[Any]) -> None:
        self.memory["apart"] = not event.value
        if event.value:
            self._keep("Use one map for all plates", self.painted.together(self.plate.name))

    def _save(self) -> None:
        with explained():
            if not self.painted.wells:
                raise InputError("Nothing is painted yet.")
            self.bench.download(_NAME, self.painted.to_csv())

    async def _open(self, event: events.UploadEventArguments) -> None:
        name, content = Path(event.file.name).name, await event.file.read()
        event.sender.run_method("reset")
        with explained():
            load(Source(File(name, content)), lambda: self.plate.shape)
            self.bench.change("Load a map", layout=self.bench.store(name, content), role=None)
