"""The app as one screen sees it: the `Workbench` of editors, and a little more for its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from nicegui import ui

from kinetics_core import Dataset, KineticsError, Results, Study
from kinetics_core.editor import Drag, Pointer
from kinetics_core.output import write_files

from .state.options import Options
from .state.session import Session
from .state.workspace import free_path
from .views.chart import InteractiveChart
from .views.forms import form
from .views.parts import Parts
from .views.widgets import tell

if TYPE_CHECKING:
    from kinetics_core.report import Chart, Part

T = TypeVar("T")


class Bench:
    """See `kinetics_core.editor.Workbench` for what each member means."""

    def __init__(self, session: Session, name: str, go: Callable[[str], None]) -> None:
        self.session, self.name, self._go = session, name, go
        self.host: Any = session.registry
        self.update: Callable[[], object] | None = None
        #: The titles of the editors that suit these files, by name.
        self.editors: dict[str, str] = {}
        self._client = ui.context.client

    @property
    def options(self) -> Options:
        return self.session.options

    @property
    def files(self) -> Sequence[Path]:
        return self.session.files

    @property
    def data(self) -> Dataset | None:
        return self.session.reading.data

    @property
    def study(self) -> Study | None:
        return self.session.reading.study

    @property
    def results(self) -> Results | None:
        return self.session.results

    @property
    def error(self) -> KineticsError | None:
        return self.session.reading.error

    @property
    def kept(self) -> Mapping[str, Any]:
        return self.session.step.kept if self.session.step else {}

    @property
    def memory(self) -> dict[str, Any]:
        return self.session.memory.setdefault(self.name, {})

    def change(self, label: str, /, **options: Any) -> None:
        self.session.edit(label, options, {})

    def keep(self, label: str, /, **values: Any) -> None:
        self.session.edit(label, {}, values)

    def on_change(self, update: Callable[[], object]) -> None:
        self.update = update

    def store(self, name: str, content: str | bytes) -> Path:
        write_files({(path := free_path(self.session.folder, name)): content})
        return path

    async def work(self, label: str, function: Callable[[], T]) -> T | None:
        try:
            return await self.session.work(label, function)
        except KineticsError as error:
            with self._client:
                tell(error)
            return None

    def chart(
        self,
        chart: Chart,
        on_click: Callable[[Pointer], object] | None = None,
        on_drag: Callable[[Drag], object] | None = None,
    ) -> InteractiveChart:
        return Parts(self).figure(lambda: InteractiveChart(chart, on_click, on_drag))

    def show(self, parts: Sequence[Part]) -> None:
        Parts(self).show(parts)

    def form(self, *names: str) -> None:
        form(self.session, names)

    def download(self, name: str, content: str | bytes) -> None:
        with self._client:
            ui.download.content(content, name)

    def go(self, screen: str) -> None:
        self._go(screen)
