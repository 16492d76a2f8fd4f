"""One well's two plots, and the gestures on them."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from nicegui import ui

from kinetics_core import InputError
from kinetics_core.editor import Drag, Pointer, Workbench
from kinetics_core.report import Chart, Panel
from kinetics_core.text.wording import capitalised

from ...widgets import ARROWS, FIELD, button, column, explained, keyed, problem, row, toggle
from ..gating.gates import OPEN, parse_gate
from ..peaks.review import FLAGS
from . import edits
from .pictures import (
    STEPS,
    GateView,
    generations,
    peaks_panel,
    set_aside,
    undivided,
    usual_channels,
)
from .shapes import REACH, Shape
from .survey import Survey

_TOOLS = {"move": "Move", "rectangle": "Rectangle", "polygon": "Polygon", "freehand": "Freehand"}
_HINTS = {
    "move": "Drag the gate, a side or a corner; Shift pulls a new corner from a side.",
    "rectangle": "Drag out a rectangle. A side at the plot's edge takes in all beyond it.",
    "polygon": "Click each corner, and then the first again.",
    "freehand": "Drag a loop around the events.",
}
_KEYS = "Arrows move it, Space picks a corner, Enter applies and Escape cancels."


class Canvas:
    """It is built once, so that the focus stays where it is while wells and gates change."""

    survey: Survey
    well: int
    gated: GateView

    def __init__(self, bench: Workbench) -> None:
        self.bench, self.memory = bench, bench.memory
        self.shape: Shape | None = None
        self.corner: int | None = None
        self.clicked: list[Any] = []
        self._asked = 0
        self.unread = problem("")
        with column(6) as self.parts:
            self._build()
        self.unread.visible = self.parts.visible = False

    def _build(self) -> None:
        bench = self.bench
        with row(wrap=False):
            self.title = ui.label().classes("k-h ellipsis col")
            with row(wrap=False).style("width: auto") as self.reach:
                ui.label("Changes apply to").classes("k-muted")
                scopes = {False: "This well", True: "All wells"}
                toggle("Changes apply to", scopes, self.memory.get("all", False), self._scope)
        with ui.tabs().props("dense no-caps align=left active-color=primary") as tabs:
            self.tabs = {name: ui.tab(name, step.title) for name, step in STEPS.items()}
        tabs.set_value(self.name)
        tabs.on_value_change(lambda event: self._turn_to(event.value))
        with row(6):
            self.tools = toggle("Tool", _TOOLS, "move", lambda _: self._hint())
            with button("Limits", None, look="flat dense"):
                self.limits = ui.menu().on("before-show", self._limits)
            button("No gate", lambda: self.set_gate(STEPS[self.name].off), look="flat dense")
            self.reset = button("Reset gate", lambda: self.set_gate(None), look="flat dense")
            self.copy = button("Copy to all wells", self._copy, look="flat dense")
        self.hint = ui.label().classes("k-muted ellipsis")
        with keyed(f"Gate. {_KEYS}", [*ARROWS, " ", "Enter", "Escape"], self._key):
            self.view = bench.chart(
                Chart("gate-and-peaks", "", [Panel()], 1, 3.2), self._click, self._drag
            )
        self.doubts = column(4)
        with row(wrap=False):
            self.axes = [ui.select([], label=label) for label in ("Across", "Up")]
            for axis in self.axes:
                axis.props(FIELD).style("width: 24%").on_value_change(self._axes)
            with row(4, wrap=False).style("width: auto; margin-left: auto") as self.numbering:
                self.place = ui.number("Undivided peak", format="%.5g").props(FIELD)
                self.place.style("width: 130px").on("keydown.enter", self._typed_place)
                for text, factor in (("÷ 2", 0.5), ("× 2", 2.0)):
                    made = button(text, partial(self._step, factor), look="flat dense")
                    made.tooltip(f"One division {'brighter' if factor > 1 else 'dimmer'}")
                button("Reset peak", lambda: self.set_undivided(None), look="flat dense")
        self.table = column()

    @property
    def name(self) -> str:
        return str(self.memory.get("gate", "debris"))

    @property
    def everywhere(self) -> bool:
        return bool(self.memory.get("all")) or len(self.survey.keys) == 1

    @property
    def gate(self) -> Any:
        return self.survey.gates[self.well].get(self.name)

    def _scope(self, everywhere: bool) -> None:
        self.memory["all"] = everywhere
        self._hint()

    async def _turn_to(self, name: str) -> None:
        self.memory["gate"] = name
        await self.show(self.survey, self.well)

    async def _axes(self) -> None:
        channels = tuple(axis.value for axis in self.axes)
        if channels != self.gated.plane.channels and None not in channels:
            turned = self.gated.plane.channels[::-1]
            self.memory.setdefault("planes", {})[self.name] = (
                channels if channels[0] != channels[1] else turned
            )
            await self.show(self.survey, self.well)

    async def show(self, survey: Survey, well: int) -> None:
        self._asked = asked = self._asked + 1
        self.survey, self.well = survey, well
        try:
            channels = self.memory.get("planes", {}).get(self.name)
            channels = channels or usual_channels(survey, well, self.name)
            gated = await asyncio.to_thread(GateView.of, survey, well, self.name, channels)
        except InputError as error:
            self.memory.pop("planes", None)
            known = str(error) == str(self.bench.error)
            self.unread.text = "This well's events cannot be shown yet." if known else str(error)
            self.unread.visible, self.parts.visible = True, False
            return
        if asked == self._asked:
            self.gated, self.unread.visible, self.parts.visible = gated, False, True
            self._describe()
            self._cancel()
            self.tools.value = "move" if self.shape else "rectangle"

    def _describe(self) -> None:
        survey, well = self.survey, self.well
        self.title.text = survey.title(well) or survey.keys[well]
        self.reach.visible = len(survey.keys) > 1
        with self.doubts.clear():
            if doubts := [f"{capitalised(FLAGS[flag])}." for flag in survey.flags(well)]:
                ui.label(" ".join(doubts)).classes("k-note q-py-xs")
        lost = set_aside(survey, well)
        for name, tab in self.tabs.items():
            tab.props["label"] = STEPS[name].title + (f" −{lost[name]:.1%}" if name in lost else "")
        file, shown = survey.samples.wells[well].file, self.gated.plane.channels
        names = {file.find(name): name for name in shown}
        listed = {names.get(i, c.name): str(c) for i, c in enumerate(file.channels) if c.name}
        for axis in self.axes:
            axis.set_options(listed, value=None)
        for axis, name in zip(self.axes, shown):
            axis.value = name
        self.numbering.visible = bool(survey.analysed)
        with self.table.clear():
            if survey.analysed:
                self.place.value = edits.on_files_scale(survey, undivided(survey, well))
                if survey.analysed.usable[survey.rows[well]]:
                    self.bench.show([generations(survey, well)])

    def _hint(self) -> None:
        own = self.name in edits.own_options(self.bench.options, self.survey, self.well)
        shared = self.bench.options.get(self.name, "auto") != "auto"
        source = (
            "This well's own gate." if own else "Your gate." if shared else "Found automatically."
        )
        source = source if isinstance(self.gate, Mapping) else "No gate yet."
        self.hint.text = f"{source} {STEPS[self.name].does} {_HINTS[self.tools.value]}"
        self.reset.enabled = own or (self.everywhere and shared)
        self.copy.visible = len(self.survey.keys) > 1 and isinstance(self.gate, Mapping)
        self.clicked = []
        self._outline(None)

    def _draw(self) -> None:
        gated, survey = self.gated, self.survey
        title = (
            f"{STEPS[self.name].title}: {gated.passed.sum() / max(len(gated.x), 1):.0%} are kept"
        )
        panels = [gated.panel(title, self.shape, self.corner)]
        caption = f"{survey.keys[self.well]}. Grey events are set aside by this gate."
        if survey.analysed:
            cells = survey.analysed.histograms[0, survey.rows[self.well]].sum()
            panels.append(peaks_panel(survey, self.well, f"Generations of {cells:,} live cells"))
            caption += " Drag ◆ to the undivided peak."
        height = 3.0 if len(survey.order) > 1 else 2.5  # Alone, it has the page's whole width.
        self.view.show(Chart("gate-and-peaks", caption, panels, 2, height, aspect=1.5))

    def _cancel(self) -> None:
        self.shape, self.corner = self.gated.plane.shape(self.gate), None
        self._draw()
        self._hint()

    def _outline(self, corners: Any, closed: bool = True) -> None:
        if corners is None:
            self.view.outline(0)
        else:
            self.view.outline(0, *self.gated.plane.values(np.asarray(corners)), closed)

    def _drag(self, drag: Drag) -> None:
        if drag.start.panel == 1:
            self.view.outline(1, [drag.end.x] * 2, [0, 1e300], False)
            if drag.done:
                self.set_undivided(drag.end.x)
            return
        path = self.gated.plane.place([at.x for at in drag.path], [at.y for at in drag.path])
        if (tool := self.tools.value) == "rectangle":
            shape: Shape | None = Shape.rectangle(path[0], path[-1])
        elif tool == "move":
            shape = self.shape and self.shape.dragged(path[0], path[-1], drag.start.shift)
        elif tool == "freehand":
            shape = Shape.traced(path) if drag.done else Shape(path)
        else:
            return self._click(drag.end) if drag.done else None
        self._outline(shape and shape.corners)
        if shape and drag.done:
            self._apply(shape, keeps=tool == "move")

    def _click(self, at: Pointer) -> None:
        if at.panel or self.tools.value != "polygon":
            return
        place = self.gated.plane.place(at.x, at.y)
        ends = self.clicked[:: max(len(self.clicked) - 1, 1)]
        if len(self.clicked) > 2 and any(np.hypot(*(place - end)) < REACH for end in ends):
            self._apply(Shape(np.array(self.clicked)))
        else:
            self.clicked.append(place)
            mark = self.clicked[0] + 0.012 * np.array([[0, 1], [1, 0], [0, -1], [-1, 0], [0, 1]])
            self._outline([*mark, *self.clicked], closed=False)

    def _key(self, key: str, shift: bool) -> None:
        if key == "Escape":
            return self._cancel()
        if key == "Enter" and self.clicked:
            return self._apply(Shape(np.array(self.clicked)))
        shape = self.shape or Shape.rectangle((0.3, 0.3), (0.7, 0.7))
        if key == "Enter":
            return self._apply(shape, keeps=True) if self.shape else None
        if key == " ":
            following = 0 if self.corner is None else self.corner + 1
            self.corner = following if following < len(shape.corners) else None
        else:
            held = list(range(len(shape.corners))) if self.corner is None else [self.corner]
            shape = shape.moved(held, np.multiply(ARROWS[key], (1, -1)) * (0.05 if shift else 0.01))
        self.shape = shape
        self.hint.text = _KEYS
        self._draw()

    def _apply(self, shape: Shape, keeps: bool = False) -> None:
        self.clicked = []
        self._outline(None)
        with explained():
            self.set_gate(self.gated.plane.gate(shape, self.gate if keeps else None))
            self.shape = shape
            self._draw()

    def _limits(self) -> None:
        def apply() -> None:
            given = {
                name: [
                    -OPEN if low.value is None else low.value,
                    OPEN if high.value is None else high.value,
                ]
                for name, (low, high) in fields.items()
                if (low.value, high.value) != (None, None)
            }
            with explained():
                if not given or any(low >= high for low, high in given.values()):
                    raise InputError("Give a limit, and put the lower of two first.")
                self.limits.close()
                self.set_gate(parse_gate(given, self.name).spec())  # type: ignore[union-attr]

        fields, gate = {}, self.gate if isinstance(self.gate, Mapping) else {}
        with self.limits.clear(), column().classes("q-pa-md").style("width: 340px"):
            ui.label("A rectangle by its limits. An empty one is open.").classes("k-muted")
            for name in self.gated.plane.channels:
                ends = [end if abs(end) < OPEN else None for end in gate.get(name, (OPEN, OPEN))]
                with row(wrap=False):
                    fields[name] = [
                        ui.number(f"{name} {word}", value=end).props(FIELD).classes("col")
                        for word, end in zip(("from", "to"), ends)
                    ]
            for field in (field for pair in fields.values() for field in pair):
                field.on("keydown.enter", apply)
            button("Set the gate", apply, look="unelevated")

    def _copy(self) -> None:
        changes = edits.for_all(self.bench.options, self.name, self.gate)
        self.bench.change(f"Copy the {self.name} gate to all wells", **changes)

    def set_gate(self, gate: Any) -> None:
        options, name = self.bench.options, self.name
        if self.everywhere:
            changes = edits.for_all(options, name, gate)
        else:
            changes = edits.for_well(options, self.survey, self.well, name, gate)
        self.bench.change(f"{'Reset' if gate is None else 'Change'} the {name} gate", **changes)

    def _step(self, factor: float) -> None:
        self.set_undivided(factor * undivided(self.survey, self.well))

    def _typed_place(self) -> None:
        self._number(self.place.value)

    def set_undivided(self, brightness: float | None) -> None:
        with explained():
            if brightness is not None and brightness <= 0:
                raise InputError("The undivided peak is the brightest, and lies above 0.")
            self._number(brightness and edits.on_files_scale(self.survey, brightness))

    def _number(self, place: float | None) -> None:
        if self.everywhere:
            changes = edits.for_harvest(self.bench.options, self.survey, self.well, place)
            if place and np.ptp(times := self.survey.samples.time):
                ui.notify(
                    f"Set for the wells of {times[self.well]:g} h, since dye fades with time."
                )
        else:
            changes = edits.for_well(self.bench.options, self.survey, self.well, "undivided", place)
        self.bench.change("Move the undivided peak", **changes)
