"""The data as they were understood, and all that can be said about how to read them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nicegui import ui

from kinetics_core import Cancelled, Dataset, KineticsError
from kinetics_core.tables.sheet import Sheet
from kinetics_core.tables.source import Source
from kinetics_core.text.wording import capitalised, counted

from ..bench import Bench
from ..state.opening import model_endings
from ..state.options import paths_in
from ..state.reading import stamps
from ..views import design
from ..views.parts import Parts
from ..views.picture import plate_chart, readings_chart
from ..views.sheet import SheetView, problems_in, table_view
from ..views.wells import WellCharts
from ..views.widgets import box, button, choice, heading, message, muted, problem, reworded

_READ, _IN_FILE = "As it was read", "In the file"


async def build(bench: Bench) -> None:
    session, data = bench.session, bench.data
    if only_a_model(bench):
        return
    if (file := _file_shown(bench)) and bench.memory.get("stamps") != stamps([file]):
        sheets = await bench.work("Reading", partial(_sheets, file))
        bench.memory.update(sheets=sheets or [], stamps=stamps([file]))
    with box("k-line"):
        with box("k-grow"):
            heading(
                "Check how your data were read" if bench.study else "These data need your help", 1
            )
            muted(
                _summary(data) if data is not None else "The files could not be read as they are."
            )
        if bench.study:
            button("See the results", partial(bench.go, "results"), "insights", main=True)
    sheets = bench.memory["sheets"] if file else []
    with box("k-split" * (not session.is_saved)):
        with box("k-col"):
            if bench.error:
                _problems(bench, bench.error, sheets)
            if sheets or data is not None:
                _tables(bench, file, sheets)
            if data is not None:
                _pictures(bench, data)
                _notes(bench.study.data if bench.study else data)
        if not session.is_saved:
            with box("k-col"):
                if data is not None:
                    design.design_card(session, data)
                design.files_card(session)
                design.options_card(session, bench.memory)


def _summary(data: Dataset) -> str:
    facts = [capitalised(data.assay.name.replace("-", " "))]
    facts += [counted(len(data.conditions), "condition")]
    facts += [counted(len(np.unique(data.unit)), "well"), counted(len(data), "value")]
    return " · ".join(facts)


def _file_shown(bench: Bench) -> Path | None:
    """Choose the file with the first problem, the one last looked at, or the first."""
    files = paths_in([bench.options["data"], bench.options])
    wanted = bench.memory.get("file"), bench.error and bench.error.file
    if bench.memory.get("error") is not bench.error:
        bench.memory.update(error=bench.error, file=None, sheet=None, table=None)
        wanted = wanted[::-1]
    roles = bench.data.roles if bench.data is not None else ()
    tables = {role.file for role in roles} & {path.name for path in bench.options["data"]}
    names = [*wanted, *sorted(tables)]
    return next((file for name in names for file in files if file.name == name), [*files, None][0])


def _sheets(file: Path) -> list[Sheet]:
    with suppress(KineticsError):  # Not every file is a table.
        return Source(file).sheets
    return []


def _problems(bench: Bench, error: KineticsError, sheets: Sequence[Sheet]) -> None:
    marked = [own for sheet in sheets for own in problems_in(sheet, error)]
    with box("k-card k-col"):
        if len(marked) == len(error.problems):
            words = f"{counted(len(marked), 'problem')}, marked in the table below."
            ui.label(words).classes("k-problem").props("role=alert")
        elif len(lines := message(error).splitlines()) > 4:
            ui.label(lines[0]).classes("k-problem").props("role=alert")
            with ui.expansion("The whole message").classes("k-fold").props("dense"):
                muted("\n".join(lines[1:])).style("white-space: pre-line")
        else:
            problem(error)
        if isinstance(error, Cancelled):
            button("Read again", bench.session.refresh)
            return
        names = {(own.option or "").removeprefix("data.") for own in error.problems}
        if "column" in names:
            muted("Say what the column is, in the list under its heading.")
        elif sheets and not any(names):
            muted(
                "If a column was mistaken, change its role under its heading. If a value is wrong, "
                "correct it in your file and drop that here again."
            )
        elif error.file and not any(names):
            muted("Drop any missing or corrected file here.")
        bench.form(
            *(n for n in names if n != "column" and (bench.data is None or n not in design.OWN))
        )
        if "models" in names and bench.data is None:
            design.models_field(bench.session, None)
        _editor_buttons(bench)


def _editor_buttons(bench: Bench) -> None:
    with box("k-row"):
        for name, title in bench.editors.items():
            button(f"Go to {title}", partial(bench.go, name), main=True)


def only_a_model(bench: Bench) -> bool:
    """If the files hold a model and no data, say so and offer the screens that take one."""
    files, endings = bench.options["data"], model_endings(bench.host)
    if bench.study or not files or any(file.suffix.lower() not in endings for file in files):
        return False
    with box("k-card k-col"):
        heading(f"{files[0].name} is a model, with no data")
        muted("To fit it, drop your measurements here.")
        _editor_buttons(bench)
    return True


def _tables(bench: Bench, file: Path | None, sheets: Sequence[Sheet]) -> None:
    data, memory = bench.data, bench.memory
    views = [_IN_FILE] * bool(sheets) + [_READ] * (data is not None)
    names = {sheet.name: sheet for sheet in sheets}

    def look(key: str, value: Any) -> None:
        memory.update({key: value} | ({} if key == "table" else {"table": _IN_FILE}))
        tabs.value = memory["table"]
        bench.go(bench.name) if key == "file" else show.refresh()

    @ui.refreshable
    def show() -> None:
        if data is not None and (not sheets or memory["table"] == _READ):
            table_view(data.table())
        else:
            SheetView(bench.session, names[memory["sheet"]])

    if memory.get("table") not in views:
        judged = data is None or bench.error or (file and file.name in {r.file for r in data.roles})
        memory["table"] = views[0 if judged else -1]
    if memory.get("sheet") not in names and sheets:
        memory["sheet"] = max(sheets, key=lambda s: len(problems_in(s, bench.error))).name
    with box("k-card k-col").style("gap: 6px; padding-bottom: 8px"):
        with box("k-line"):
            tabs = ui.toggle(
                views, value=memory["table"], on_change=lambda e: look("table", e.value)
            )
            tabs.props("no-caps unelevated dense").classes("k-tabs")
            box("k-grow")
            if len(files := [path.name for path in paths_in(bench.options)]) > 1 and file:
                choice("File", files, file.name, partial(look, "file")).classes("k-pick")
            if len(names) > 1:
                pick = choice("Sheet", list(names), memory["sheet"], partial(look, "sheet"))
                pick.classes("k-pick")
        show()


def _pictures(bench: Bench, data: Dataset) -> None:
    charts, memory = WellCharts(bench.session), bench.memory
    out = charts.wells.left_out if charts.wells else np.zeros(len(data), bool)
    if memory.get("condition") not in data.conditions:
        memory["condition"] = data.conditions[0]

    def look(condition: str) -> None:
        memory["condition"] = condition
        show.refresh()

    @ui.refreshable
    def show() -> None:
        found = readings_chart(data, out, memory["condition"]), plate_chart(data, out)
        Parts(bench, partial(charts.view, crossed=True)).show([chart for chart in found if chart])

    by_condition = readings_chart(data, out, memory["condition"])
    if not (by_condition or plate_chart(data, out) or out.any()):
        return
    with box("k-card").style("padding-bottom: 4px"):
        with box("k-line"):
            heading("The wells").classes("k-grow")
            if len(data.conditions) > 1 and by_condition:
                pick = choice("Condition", list(data.conditions), memory["condition"], look)
                pick.classes("k-pick")
        charts.listing()
        show()


def _notes(data: Dataset) -> None:
    if notes := [*data.notes, *data.excluded]:
        with box("k-card k-col").style("gap: 4px"):
            heading("Notes from reading")
            for note in notes[:40]:
                muted(reworded(note))
            if len(notes) > 40:
                muted(f"The report has {len(notes) - 40:,} more.")
