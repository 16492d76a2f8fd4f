"""Everything that can be taken away."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import PurePath

from nicegui import ui

from kinetics_core import Results
from kinetics_core.output import csv_text, file_stem
from kinetics_core.report import report_files

from ...running import hook_sections
from ..bench import Bench
from ..state.export import write_archive
from ..views.widgets import box, button, heading, muted, named
from .results import unready


def build(bench: Bench) -> None:
    heading("Download", 1)
    content = box("k-col")

    def update() -> None:
        bench.session.fit()
        content.clear()
        with content:
            if not unready(bench) and bench.results is None:
                ui.label("The fits are still running.").classes("k-note")
            if bench.study:
                _offers(bench, bench.results)

    bench.on_change(update)
    update()


def _offers(bench: Bench, results: Results | None) -> None:
    study, session = bench.study, bench.session
    assert study
    stem = file_stem(PurePath(study.data.origin.name).stem)

    def saving(name: str, make: Callable[[Results], str | bytes]) -> Callable[[], Awaitable[None]]:
        async def save() -> None:
            if results is not None and (made := await bench.work("Writing", lambda: make(results))):
                bench.download(f"{stem}-{name}", made)

        return save

    def report(results: Results) -> str:
        return report_files(results, hook_sections(bench.host, results))["report.html"]

    async def folder() -> None:
        target = session.workspace.scratch() / f"{stem}-study.zip"
        write = partial(write_archive, bench.host, bench.options, study, results, target)
        if await bench.work("Packing", lambda: write() or target):
            with content.client:
                ui.download.file(target, target.name)

    def table(name: str, results: Results) -> str:
        return csv_text(results.tables[name])

    ready = results is not None
    with box("k-grid") as content:
        about = "One page with every figure and the methods. It opens in any browser, and prints."
        _tile("article", "Report", about, saving("report.html", report), ready)
        about = "Answers and changes for Excel, with sheets that paste straight into Prism."
        _tile("grid_on", "Workbook", about, saving("results.xlsx", Results.to_xlsx), ready)
        if not session.is_saved:
            about = "Your data and settings, with all results and figures. Drop it here to go on, "
            about += "or run its study.toml to get the same numbers."
            _tile("folder_zip", "Study folder", about, folder, True)
        about = "Every fit, to open here again without fitting, or to predict from."
        _tile("data_object", "Saved results", about, saving("results.json", Results.to_json), ready)
    with box("k-card k-col"):
        heading("Figures")
        muted("Every chart has SVG, PNG and PDF buttons under it. Text in an SVG can be edited.")
        with box("k-row"):
            button("Go to the figures", partial(bench.go, "results"))
    if results is not None:
        with box("k-card k-col"):
            heading("Tables")
            with box("k-row"):
                for name in results.tables:
                    button(f"{name}.csv", saving(f"{name}.csv", partial(table, name)))


def _tile(icon: str, title: str, about: str, save: Callable[[], object], ready: bool) -> None:
    with named(box("k-card k-tile", "button"), title).on("click", save, args=[]) as tile:
        tile.props.set_bool("disabled", not ready)
        ui.icon(icon, size="30px", color="primary")
        heading(title)
        muted(about)
