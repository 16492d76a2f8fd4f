"""The study at hand: its steps, and the reading and fitting that follow from each."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from kinetics_core import Cancelled, Editor, Entry, InputError, KineticsError, Results
from kinetics_core.output import write_files
from kinetics_core.saving.files import File

from .fitting import Fits
from .jobs import Job, explained
from .options import Options, changed, from_file, paths_in, to_text
from .reading import Library, Reading, stamps
from .workspace import Step, Workspace

if TYPE_CHECKING:
    from ...registry import Registry

T = TypeVar("T")


class Session:
    """All that the open pages share. Its methods belong to the event loop's thread.

    `reading` follows `options` as soon as the files are read, and `settled` says that it has.
    Nothing is fitted until a screen asks for `fit`.
    """

    def __init__(self, registry: Registry, workspace: Workspace) -> None:
        self.registry, self.workspace = registry, workspace
        self.library, self.fits = Library(registry), Fits()
        self.options: Options = {"data": []}
        self.reading, self.settled = Reading(), True
        self.results: Results | None = None
        #: Why fitting ended without results, and the fits that have ended so far.
        self.failure: KineticsError | None = None
        self.finished: list[Entry] = []
        self.jobs: list[Job] = []
        self.listeners: list[Callable[[], object]] = []
        #: The screen last turned to, and each screen's memory.
        self.screen = ""
        self.memory: dict[str, dict[str, Any]] = {}
        self._experiment = ""
        self._tasks: dict[str, asyncio.Task[None]] = {}

    @property
    def step(self) -> Step | None:
        return self.workspace.step

    @property
    def folder(self) -> Path:
        return self.workspace.path(self._current.folder)

    @property
    def _current(self) -> Step:
        if self.step is None:
            raise InputError("Open some data first.")
        return self.step

    @property
    def is_saved(self) -> bool:
        """Whether it shows saved results, whose files are not at hand."""
        return bool(self.step and self.step.results)

    @property
    def files(self) -> list[Path]:
        copies = sorted(p for p in self.folder.rglob("[!.]*") if p.is_file()) if self.step else []
        return list(dict.fromkeys([*paths_in(self.options), *copies]))

    @cached_property
    def editors(self) -> dict[str, Editor]:
        found = {}
        for name in self.registry.names("editor"):
            try:
                found[name] = self.registry.create("editor", name)
            except KineticsError as error:
                self.registry.record(str(error))
        return found

    def begin(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        """Start a task, in place of any of that name."""
        self.end(name)
        self._tasks[name] = asyncio.create_task(work)

    def end(self, *names: str) -> None:
        for name in names:
            if task := self._tasks.pop(name, None):
                task.cancel()

    def stop(self) -> None:
        self.end(*self._tasks)

    async def work(self, label: str, function: Callable[[], T]) -> T:
        """Call a function in the background, where the pages show it and can cancel it."""
        self.jobs.append(job := Job(label))
        try:
            return await job.run(function)
        finally:
            self.jobs.remove(job)

    def change(self, label: str, /, **changes: Any) -> None:
        self.edit(label, changes, {})

    def edit(self, label: str, changes: Options, kept: Mapping[str, Any]) -> None:
        """Take one step, unless nothing would change. Options of the wrong type are refused."""
        step = self._current
        if step.results:
            raise InputError(
                "These are saved results, which cannot be changed. Open their study file or their "
                "data to fit again."
            )
        text = to_text(self.registry, changed(self.options, changes), self.folder)
        new = attrs.evolve(step, study=text, kept={**step.kept, **kept})
        if new != step:
            self.push(attrs.evolve(new, label=label))

    def push(self, step: Step) -> None:
        self._options_of(step)
        self.workspace.push(step)
        self.refresh()

    def move(self, offset: int) -> None:
        """Undo or redo."""
        if self.workspace.at(offset):
            self.workspace.move(offset)
            self.refresh()

    def forget(self) -> None:
        self.workspace.forget()
        self.library, self.fits = Library(self.registry), Fits()
        self.refresh()

    def refresh(self) -> None:
        """Drop what followed from the last step, and read the present one."""
        self.end("read", "fit", "save")
        self.results, self.failure, self.finished = None, None, []
        step = self.step
        if (experiment := step.experiment if step else "") != self._experiment:
            self._experiment, self.reading, self.memory = experiment, Reading(), {}
        self.options, self.settled = {"data": []}, step is None
        if step:
            try:
                self.options = self._options_of(step)
                self.begin("read", self._read(step))
            except KineticsError as error:  # It may name a plugin that is no longer installed.
                self.reading, self.settled = Reading(error=error), True
        self.notify()

    def notify(self) -> None:
        for listener in list(self.listeners):
            listener()

    def _options_of(self, step: Step) -> Options:
        if step.results:
            return {"data": []}
        path = self.workspace.path(step.folder) / "study.toml"
        return from_file(self.registry, File("The study", step.study.encode(), path))

    async def _read(self, step: Step) -> None:
        options, path = self.options, self.folder / step.results
        try:
            if step.results:
                self.results = await self.work("Opening", lambda: self.registry.load_results(path))
                self.reading = Reading(self.results.study.data, self.results.study)
            else:
                self.reading = await self.work("Reading", lambda: self.library.reading(options))
        except KineticsError as error:
            self.reading = Reading(error=error)
        self.settled = True
        self.notify()

    def fit(self) -> None:
        """Start fitting, unless that has already been done for this step."""
        due = "fit" not in self._tasks and self.results is None
        if due and self.settled and self.reading.study:
            self.end("warm")
            self.begin("fit", self._fit())

    async def _fit(self) -> None:
        study, finished = self.reading.study, self.finished
        assert study
        inputs = stamps([*study.data.origin.paths, *paths_in(self.options)])
        asked = repr([self._current.study, inputs, sorted(set(study.providers.values()))])
        key = hashlib.sha256(asked.encode()).hexdigest()[:24]
        stored = self.workspace.root / "results" / f"{key}.json"

        def found(entry: Entry) -> None:
            finished.append(entry)
            self.registry.call_hook("fit_finished", entry=entry)

        def results() -> Results:
            if stored.exists():
                with suppress(KineticsError):
                    return self.registry.load_results(stored)
            return self.fits.run(study, found)

        try:
            self.results = await self.work("Fitting", results)
            self.begin("save", self._save(self.results, stored))
        except KineticsError as error:
            self.failure = error
        self.notify()

    async def _save(self, results: Results, path: Path) -> None:
        """Keep the last few results, so that a restart need not fit again."""

        def save() -> None:
            older = sorted(path.parent.glob("*.json"), key=lambda file: file.stat().st_mtime)[:-7]
            if not path.exists():
                write_files({**dict.fromkeys(older), path: results.to_json()})

        await asyncio.sleep(1)  # The page comes first.
        with suppress(KineticsError):
            await Job("Saving").run(save)

    def fail(self, error: BaseException) -> None:
        """Show why nothing could be opened."""
        if not isinstance(error, Cancelled):
            self.memory["open"] = {"error": explained(error)}
        self.screen, self.settled = "open", True
        self.notify()
