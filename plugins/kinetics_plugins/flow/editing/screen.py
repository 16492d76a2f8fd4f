"""The dye, the populations and the list of wells, around the well that is open."""

import asyncio
from functools import partial
from typing import Any

from nicegui import ui

from kinetics_core import InputError
from kinetics_core.editor import Pointer, Workbench
from kinetics_core.text.wording import counted

from ...widgets import FIELD, button, column, keyed, problem, row
from ..events import EventFile
from . import edits
from .canvas import Canvas
from .pictures import STEPS, dye_chart, first_gate, gallery
from .populations import population_counts, population_tree
from .sheet_dialog import edit_sheet
from .survey import Survey, first_file, fluorescence, glimpse, survey

_KEYS = {"ArrowDown": 1, "ArrowUp": -1, "PageDown": 12, "PageUp": -12}
_PAGE = 12
#: Scrolls the list of wells to one of them, and leaves the page where it is.
_REVEAL = """{{
    const item = document.getElementById("{}"), list = item?.parentElement;
    if (!item) return;
    const least = item.offsetTop + item.offsetHeight - list.clientHeight;
    list.scrollTop = Math.max(Math.min(list.scrollTop, item.offsetTop), least);
}}"""
#: The options that are seldom needed.
_MORE = ("log10", "per_decade", "compensate", "spillover", "workspace", "layout", "last_generation")


class GatesScreen:
    survey: Survey

    def __init__(self, bench: Workbench) -> None:
        self.bench, self.memory = bench, bench.memory
        self.canvas: Canvas | None = None
        self.items: dict[int, ui.element] = {}
        self.marks: dict[int, ui.label] = {}
        self._listed: tuple[Any, ...] = ()
        self._asked = 0
        self.header, self.errors, self.body = row(wrap=False), column(), column(14)
        bench.on_change(self.update)

    async def update(self) -> None:
        bench, self._asked = self.bench, self._asked + 1
        asked, options = self._asked, bench.options
        choosing = not options.get("dye") and not bench.kept.get("no_dye")
        found: Any = None
        error = None if choosing else bench.error
        try:
            find = partial(glimpse, options) if choosing else partial(survey, options, bench.data)
            found = await asyncio.to_thread(find)
        except InputError as failure:
            error = failure
        if asked != self._asked:
            return
        first = first_file(options["data"])
        if isinstance(found, Survey):
            first = found.samples.wells[0].file
            # With no dye there is no study, and that is no news.
            error = error if options.get("dye") else None
        with self.header.clear():
            self._header(first)
        with self.errors.clear():
            self._explain(error)
        if isinstance(found, Survey):
            self.survey = found
            await self._wells()
            return
        self.canvas = None
        with self.body.clear():
            if found and first:
                self._choose_dye(first, found)
            elif error and error.option == "population" and options.get("workspace"):
                with column().classes("k-card").style("max-width: 560px"):
                    population_tree(bench)
            if options.get("workspace"):
                population_counts(bench)

    def _explain(self, error: Any) -> None:
        asks = error and error.option == "population" and not self.bench.options.get("population")
        self.errors.visible = bool(error) and not asks
        if self.errors.visible:
            problem(str(error))
            if error.option in ("ignore_voltages", *_MORE):
                self.bench.form(error.option)

    def _header(self, first: EventFile | None) -> None:
        bench, options = self.bench, self.bench.options

        def field(name: str, label: str, choices: dict[str, str], unset: str | None) -> None:
            value = options.get(name, unset)
            choices = choices if value is None else {value: value} | choices
            made = ui.select(choices, label=label, value=value).props(FIELD).style("width: 175px")
            made.on_value_change(
                lambda e: bench.change(f"Choose the {label.lower()}", **{name: e.value})
            )

        ui.label("Gates and peaks").classes("k-title text-no-wrap")
        ui.space()
        button("Sample sheet", partial(edit_sheet, bench), look="flat dense")
        if options.get("workspace"):
            tree = button("Populations", None, look="flat dense")
            with tree, ui.menu(), column().classes("q-pa-md").style("width: 440px"):
                population_tree(bench)
        channels = {c.name: str(c) for c in fluorescence(first.channels)} if first else {}
        field("dye", "Division dye", channels, None)
        field(
            "viability", "Viability dye", {"auto": "Automatic", "none": "None"} | channels, "auto"
        )
        more = button("", None, "tune", "flat dense aria-label='How the files are read'")
        with more, ui.menu(), column().classes("q-pa-md").style("width: 380px"):
            bench.form(*_MORE)
        onward = button("See results", lambda: bench.go("results"), look="unelevated")
        onward.enabled = bench.study is not None

    def _choose_dye(self, first: EventFile, wells: Any) -> None:
        def choose(at: Pointer) -> None:
            self.bench.change("Choose the division dye", dye=channels[at.panel].name)

        channels = [
            c for c in fluorescence(first.channels) if any(c.name in w for w in wells.values())
        ]
        with column().classes("k-card"):
            with row():
                ui.label("Which channel is the division dye?").classes("k-h col")
                skip = partial(self.bench.keep, "Go on without a dye", no_dye=True)
                button("None: just show the gates", skip, look="flat dense")
            ui.label(
                "Click it. It is bright in undivided cells, and halves with each division."
            ).classes("k-muted")
            with column().classes("cursor-pointer"):
                self.bench.chart(dye_chart(wells, channels), choose)

    async def _wells(self) -> None:
        found = self.survey
        if self.canvas is None:
            with self.body.clear():
                with row(14, wrap=False).style("align-items: flex-start"):
                    with column(6).classes("k-card q-px-sm").style("flex: 0 0 206px") as self.side:
                        self.count = ui.label().classes("k-h q-px-sm")
                        self.list = keyed("Wells", list(_KEYS), self._key).props("role=listbox")
                        self.list.style("max-height: 580px; overflow-y: auto; position: relative")
                    with column(6).classes("k-card col q-py-sm"):
                        at_fault = self.bench.error and self.bench.error.option
                        gate = at_fault if at_fault in STEPS else first_gate(found)
                        self.memory.setdefault("gate", gate)
                        self.canvas = Canvas(self.bench)
                self.others = column().classes("k-card")
                if self.bench.options.get("workspace"):
                    population_counts(self.bench)
        doubtful = sum(bool(found.flags(well)) for well in found.order)
        self.count.text = counted(len(found.order), "well") + f", {doubtful} doubtful" * bool(
            doubtful
        )
        self._list_wells()
        self.side.visible = len(found.order) > 1
        self.others.visible = bool(found.analysed) and len(found.order) > 1
        self.page: list[int] = []
        keys = {found.keys[well]: well for well in found.order}
        await self.open(keys.get(self.memory.get("well", ""), found.order[0]))

    def _list_wells(self) -> None:
        """Rebuild the list only if its wells changed, or a click made meanwhile would be lost."""
        found = self.survey
        listed = [(w, found.keys[w], found.title(w)) for w in found.order]
        if self._listed != (self.list.id, listed):
            self._listed = self.list.id, listed
            with self.list.clear():
                self.items = {well: self._item(well) for well in found.order}
        for well in found.order:
            edited = ["edited"] * bool(edits.own_options(self.bench.options, found, well))
            marks, label = [*found.flags(well), *edited], self.marks[well]
            shade = "text-deep-orange-9" if found.flags(well) else "text-primary"
            label.classes(replace=f"text-caption ellipsis {shade}")
            label.text, label.visible = ", ".join(marks), bool(marks)

    def _item(self, well: int) -> ui.element:
        item = ui.element("div").classes("q-px-sm q-py-xs rounded-borders cursor-pointer")
        with item.props("role=option").on("click", partial(self.open, well), []):
            ui.label(self.survey.title(well) or self.survey.keys[well]).classes("ellipsis")
            self.marks[well] = ui.label()
        return item

    async def _key(self, key: str, _: bool) -> None:
        order = self.survey.order
        at = order.index(self.survey.keys.index(self.memory["well"])) + _KEYS[key]
        await self.open(order[min(max(at, 0), len(order) - 1)])

    async def open(self, well: int) -> None:
        found = self.survey
        self.memory["well"] = found.keys[well]
        for other, item in self.items.items():
            if (other == well) != (item.props.get("aria-selected") == "true"):
                item.props["aria-selected"] = str(other == well).lower()
                item.classes(toggle="bg-blue-1 text-weight-medium")
        self.list.props["aria-activedescendant"] = name = self.items[well].html_id
        if self.list.client.has_socket_connection:
            self.list.client.run_javascript(_REVEAL.format(name))
        assert self.canvas
        await self.canvas.show(found, well)
        start = found.order.index(well) // _PAGE * _PAGE
        if self.others.visible and self.page != (page := found.order[start : start + _PAGE]):
            self.page = page
            with self.others.clear():
                with row():
                    text = f"Wells {start + 1} to {start + len(page)} of {len(found.order)}"
                    ui.label(text).classes("k-h col")
                    for word, at in (("Previous", start - _PAGE), ("Next", start + _PAGE)):
                        if 0 <= at < len(found.order):
                            button(word, partial(self.open, found.order[at]), look="flat dense")
                with column().classes("cursor-pointer"):
                    self.bench.chart(gallery(found, page), self._pick)

    async def _pick(self, at: Pointer) -> None:
        ui.run_javascript(f"getHtmlElement({self.header.id}).scrollIntoView({{block: 'end'}})")
        await self.open(self.page[at.panel])
