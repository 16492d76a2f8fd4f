"""The frame of one open page: navigation, undo, progress, and the screen that is turned to."""

import asyncio
import inspect
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from nicegui import background_tasks, ui
from nicegui.events import KeyEventArguments

from kinetics_core import Editor
from kinetics_core.text.wording import listed

from .bench import Bench
from .screens import data, download, explorer, results, start
from .state.arrivals import Uploads, add_uploads, open_uploads
from .state.session import Session
from .views.widgets import box, button, heading, icon_button, muted, named, problem, uploader


class Screen(NamedTuple):
    title: str
    icon: str
    build: Callable[[Bench], Any]


class Shell:
    def __init__(self, session: Session) -> None:
        self.session, self.client = session, ui.context.client
        self.screen, self.bench = "", Bench(session, "", self.go)
        self._shown: tuple[Any, ...] = ()
        self._listed: tuple[Any, ...] = ()
        self._building: set[asyncio.Task[None]] = set()
        with box("k-app"):
            with box("k-side"):
                with box("k-brand"):
                    box("k-logo")
                    ui.label("cell-kinetics")
                self.nav = named(box("k-nav", "nav"), "Screens")
                ui.label("Runs on this computer. Nothing leaves it.").classes("k-local")
            with box("k-main"):
                self._top_bar()
                self.body = box("k-body", "main")
        self.drops = uploader(self._dropped).classes("k-drops")
        ui.keyboard(self._pressed, ignore=["input", "textarea"], repeating=False)
        ui.timer(0.25, self._show_progress)
        session.listeners.append(self._changed)
        self.client.on_delete(self._closed)
        self._changed()

    def _closed(self) -> None:
        self.session.listeners.remove(self._changed)
        self._clear()

    def _top_bar(self) -> None:
        session = self.session
        with box("k-top", "header"):
            self.title = ui.label().classes("k-name")
            with box("k-status").props("role=status") as self.status:
                self.doing = ui.label().classes("k-doing")
                self.bar = ui.linear_progress(show_value=False, size="6px").props("rounded")
                button("Cancel", self._cancel).props("dense flat", remove="outline")
            self.status.visible = False
            self.undo = icon_button("undo", "Undo", lambda: session.move(-1))
            self.redo = icon_button("redo", "Redo", lambda: session.move(1))

    def _show_progress(self) -> None:
        long = [job for job in self.session.jobs if time.monotonic() - job.began > 0.3]
        self.status.visible = bool(long)
        for job in long[:1]:
            self.doing.text = "Stopping…" if job.stop.is_set() else job.label
            self.bar.value = round(job.share or 0, 2)
            self.bar.props.set_bool("indeterminate", not job.share)

    def _cancel(self) -> None:
        for job in self.session.jobs:
            job.stop.set()

    def _pressed(self, event: KeyEventArguments) -> None:
        if event.action.keydown and (event.modifiers.ctrl or event.modifiers.meta):
            key = event.key.name.lower()
            if key in ("z", "y"):
                self.session.move(-1 if key == "z" and not event.modifiers.shift else 1)

    async def _dropped(self, uploads: Uploads) -> None:
        session, adding = self.session, False
        if self.screen != "open" and session.step and not session.is_saved:
            with ui.dialog() as dialog, box("k-card k-col"):
                heading(listed(uploads, 3))
                muted(f"Do these belong with {session.step.title}?")
                with box("k-row"):
                    button("Add to this experiment", lambda: dialog.submit(True), main=True)
                    button("Start a new one", lambda: dialog.submit(False))
            adding = await dialog
            dialog.delete()
        if adding is not None:
            await (add_uploads if adding else open_uploads)(session, uploads)

    def _editors(self, test: Callable[[Editor, Any], bool]) -> dict[str, Editor]:
        passed = {}
        for name, editor in self.session.editors.items() if not self.session.is_saved else ():
            try:
                if test(editor, Bench(self.session, name, self.go)):
                    passed[name] = editor
            except Exception as error:  # An outside editor may raise anything.
                self.session.registry.record(f"The editor {name!r} failed: {error}")
        return passed

    def _screens(self) -> dict[str, Screen]:
        screens = {"open": Screen("Open", "folder_open", partial(start.build, drops=self._drops))}
        if self.session.step:
            screens["data"] = Screen("Data", "table_chart", data.build)
            for name, editor in self._editors(lambda e, bench: e.suits(bench)).items():
                screens[name] = Screen(editor.title, editor.icon, editor.build)
            screens["results"] = Screen("Results", "insights", results.build)
            screens["explore"] = Screen("Explore", "tune", explorer.build)
            screens["download"] = Screen("Download", "download", download.build)
        return screens

    def _drops(self) -> ui.upload:
        return self.drops

    def _first_screen(self) -> str:
        if not self.session.step:
            return "open"
        if self.session.is_saved and self.session.results:
            return "results"
        return next(iter(self._editors(lambda e, b: e.suits(b) and e.leads(b))), "data")

    def go(self, screen: str) -> None:
        self.session.screen = screen
        self._shown = ()
        self._changed()

    def _changed(self) -> None:
        """Follow the session. A screen stays as it is until the new reading is there."""
        session, step = self.session, self.session.step
        self.title.text = step.title if step else ""
        for control, verb, offset in ((self.undo, "Undo", -1), (self.redo, "Redo", 1)):
            concerned = session.workspace.at(offset) and session.workspace.at(max(offset, 0))
            control.enabled = bool(concerned)
            control.props["title"] = f"{verb}: {concerned.label}" if concerned else verb
        self.body.props["aria-busy"] = str(not session.settled).lower()
        with self.client:
            experiment = step and step.experiment
            if not session.settled:
                if self._shown[:1] != (experiment,):
                    self._waiting()
                return
            screens = self._screens()
            if session.screen not in screens:
                session.screen = self._first_screen()
            self.screen = session.screen
            self._navigation(screens)
            place, state = (experiment, self.screen), (id(session.reading), id(session.memory))
            if self._shown[:2] == place and self.bench.update:
                self._run(self.bench.update)
            elif self._shown != (*place, *state):
                self._build(screens[self.screen], anew=self._shown[:2] != place)
            self._shown = (*place, *state)

    def _waiting(self) -> None:
        self._shown = ()
        self._clear()
        with self.body, box("k-empty"):
            ui.spinner(size="36px")
            muted("Reading the files…")

    def _navigation(self, screens: dict[str, Screen]) -> None:
        if self._listed == (listing := (*screens, self.screen)):
            return
        self._listed = listing
        self.nav.clear()
        with self.nav:
            for name, screen in screens.items():
                link = ui.button(screen.title, icon=screen.icon, color=None)
                link.on_click(partial(self.go, name)).props("flat no-caps no-wrap align=left")
                named(link, screen.title)
                if name == self.screen:
                    link.props("aria-current=page")

    def _clear(self) -> None:
        for task in self._building - {asyncio.current_task()}:
            task.cancel()
        self.body.clear()

    def _build(self, screen: Screen, anew: bool) -> None:
        self._clear()
        self.bench = Bench(self.session, self.screen, self.go)
        editors = self.session.editors.items()
        self.bench.editors = {name: e.title for name, e in editors if name in self._listed[:-1]}
        with self.body:
            self._page = box("k-page")
        self._run(partial(screen.build, self.bench))
        if anew and self.client.has_socket_connection:
            ui.run_javascript("document.querySelector('.k-body').scrollTo(0, 0)")

    def _run(self, build: Callable[[], Any]) -> None:
        """Build or update the screen. Whatever goes wrong is said in its place."""
        page = self._page

        async def finish(outcome: Any) -> None:
            with page:
                try:
                    await outcome
                except Exception as error:
                    problem(error)
                self._refocus()

        with page:
            try:
                if inspect.isawaitable(outcome := build()):
                    self._building.add(task := background_tasks.create(finish(outcome)))
                    task.add_done_callback(self._building.discard)
            except Exception as error:
                problem(error)
            self._refocus()

    def _refocus(self) -> None:
        if self.client.has_socket_connection:
            self.client.run_javascript("kinetics.refocus()")
