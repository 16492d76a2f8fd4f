"""A workspace's tree of populations, with a box to tick for each."""

from collections.abc import Mapping
from functools import partial

from nicegui import ui

from kinetics_core import InputError
from kinetics_core.editor import Workbench
from kinetics_core.report import Table, Text

from ...widgets import button, column, problem, row
from ..workspace.counting import count_populations
from . import edits
from .survey import Viewer, populations


def population_tree(bench: Workbench) -> None:
    def apply() -> None:
        chosen = {path: found[path].name for path, box in boxes.items() if box.value}
        bench.change("Choose populations", **edits.for_populations(bench.options, found, chosen))

    try:
        found = populations(bench.options["workspace"])
    except InputError as error:
        problem(str(error))
        return
    named, boxes = Viewer.of(bench.options).population, {}
    with row():
        ui.label("Which populations are to be analysed?").classes("k-h col")
        ui.label("Events in FlowJo").classes("k-muted")
    with column(5).style("max-height: 440px; overflow-y: auto; padding: 2px"):
        for path, own in found.items():
            with row(wrap=False).style(f"padding-left: {20 * own.depth}px"):
                ticked = any(f"/{path}".endswith(f"/{name}") for name in named)
                boxes[path] = ui.checkbox(own.title, value=ticked).props("dense").classes("col")
                ui.label(f"{own.events:,}" * bool(own.events)).classes("k-muted")
    with row():
        button("Analyse these", apply, look="unelevated")
        ui.label("Several are compared with one another.").classes("k-muted")


def population_counts(bench: Workbench) -> None:
    """Count them only when asked to, since every file must be read for it."""

    async def count() -> None:
        work = partial(count_populations, bench.options["workspace"], bench.options["data"])
        if fold.value and (found := await bench.work("Counting", work)):
            titles = ("File", "Population", "Events", "Events in FlowJo")
            table: Mapping[str, object] = dict(zip(titles, found[0].values()))
            with fold.clear():
                bench.show([*(Text(note, "warning") for note in found[1]), Table(table)])

    fold = ui.expansion("Every population's count, beside FlowJo's", on_value_change=count)
    fold.classes("k-card k-fold q-py-xs")
