"""The sample sheet in a grid that can be typed into."""

from functools import partial
from typing import Any

from nicegui import ui

from kinetics_core.editor import Workbench
from kinetics_core.tables import name_key

from ...widgets import FIELD, button, column, row
from .sheets import sheet_of, with_sheet

_ROLES = ["", "sample", "unstimulated", "unstained", "ignore"]
_HELP = (
    "Click a cell and type; Enter moves down. Time is in hours, unless its heading has a unit. "
    "Mark unstimulated wells by their role, and give total or beads_added for numbers of cells."
)


async def edit_sheet(bench: Workbench) -> None:
    if not (found := await bench.work("Reading", partial(sheet_of, bench.options))):
        return
    columns, events = found
    headings = list(columns)

    def definitions() -> list[dict[str, object]]:
        choice = {"cellEditor": "agSelectCellEditor", "cellEditorParams": {"values": _ROLES}}
        own: dict[str, Any] = {
            "file": {"editable": False, "flex": 2, "minWidth": 190},
            "role": choice,
        }
        return [
            {"field": f"c{i}", "headerName": heading, **own.get(name_key(heading), {})}
            for i, heading in enumerate(headings)
        ]

    async def typed() -> dict[str, list[str]]:
        await grid.run_grid_method("stopEditing")
        rows = await grid.get_client_data(timeout=10)
        return {h: [(r.get(f"c{i}") or "").strip() for r in rows] for i, h in enumerate(headings)}

    def rows(columns: dict[str, list[str]]) -> list[dict[str, str]]:
        return [{f"c{i}": cell for i, cell in enumerate(own)} for own in zip(*columns.values())]

    async def add() -> None:
        if name_key(factor.value) and name_key(factor.value) not in map(name_key, headings):
            grid.options["rowData"] = rows(await typed())
            headings.append(factor.value.strip())
            grid.options["columnDefs"], factor.value = definitions(), ""

    async def use() -> None:
        changes = with_sheet(await typed(), events, partial(bench.store, "samples.csv"))
        dialog.close()
        bench.change("Correct the sample sheet", **changes)

    with ui.context.client.content, ui.dialog(value=True).props("persistent") as dialog:
        dialog.on("hide", dialog.delete)
        with column(10).classes("k-card").style("width: 1000px; max-width: 94vw"):
            ui.label("Sample sheet").classes("k-h")
            ui.label(_HELP).classes("k-muted")
            options = {
                "columnDefs": definitions(),
                "rowData": rows(columns),
                "defaultColDef": {"editable": True, "sortable": False, "flex": 1, "minWidth": 100}
                | {"cellDataType": "text", "suppressMovable": True},
                "rowHeight": 30,
                "enterNavigatesVerticallyAfterEdit": True,
                "stopEditingWhenCellsLoseFocus": True,
            }
            height = min(30 * len(columns["file"]) + 110, 520)
            grid = ui.aggrid(options, auto_size_columns=False).style(f"height: {height}px")
            with row():
                factor = ui.input("New factor", placeholder="genotype, donor, ratio…").props(FIELD)
                factor.on("keydown.enter", add)
                button("Add column", add, look="flat")
                ui.space()
                button("Cancel", dialog.close, look="flat")
                button("Use this sheet", use, look="unelevated")
