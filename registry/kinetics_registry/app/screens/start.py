"""The first screen: files, demos and recent work."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from kinetics_core.text.wording import capitalised

from ..bench import Bench
from ..state.arrivals import open_demo, reopen
from ..state.workspace import UPLOAD_LIMIT
from ..views.widgets import box, button, heading, muted, named, picks_for, problem


def build(bench: Bench, drops: Callable[[], ui.upload]) -> None:
    session = bench.session
    with box("k-welcome k-col"):
        with box():
            heading("How fast do your cells divide and die?", 1)
            muted("Bring your files as they are. You will see how they were read before any fit.")
        if error := bench.memory.pop("error", None):
            problem(error)
        with box("k-card k-col k-drop"):
            ui.icon("upload_file", size="44px", color="primary")
            heading("Drop files or a folder anywhere")
            muted(
                "Cell counts, dose tables and Prism files · plate reader exports and maps · "
                "FCS files and workspaces · SBML models · saved studies and results"
            ).style("max-width: 520px")
            picks_for(button("Choose files", main=True), drops())
            muted(f"{UPLOAD_LIMIT} Your own files are never changed.")
        heading("Or try a demo on simulated data")
        with box("k-grid"):
            for name, plugin in zip(bench.host.names("demo"), bench.host.plugins("demo")):
                tile = named(box("k-card k-tile", "button"), f"Demo: {name}")
                with tile.on("click", partial(open_demo, session, name), args=[]):
                    heading(capitalised(name), 3)
                    muted(plugin.summary)
        if recent := list(session.workspace.recent.values())[::-1]:
            with box("k-line"):
                heading("Recent work").classes("k-grow")
                button("Forget all", partial(_forget, bench)).props("flat dense", remove="outline")
            with box("k-row"):
                for step in recent:
                    button(step.title, partial(reopen, session, step), "history")


async def _forget(bench: Bench) -> None:
    with ui.dialog() as dialog, box("k-card k-col"):
        heading("Forget all work?")
        muted("This deletes the app's copies, settings and results. It cannot be undone.")
        with box("k-row"):
            button("Keep it", dialog.close, main=True)
            button("Forget it", lambda: dialog.submit(True)).props("color=negative")
    if await dialog:
        bench.session.forget()
