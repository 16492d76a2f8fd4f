"""The parts of a document as elements. A folded section is drawn only once it is opened."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby

from nicegui import ui

from kinetics_core.editor import Workbench
from kinetics_core.output import file_stem
from kinetics_core.report import Chart, Figure, Part, Section, Table, Text, image, inline_svg
from kinetics_core.report.renderers.images import FORMATS
from kinetics_core.report.renderers.page import fragment

from .chart import InteractiveChart
from .widgets import box, heading, muted, named, problem


def prepare(parts: Sequence[Part], opened: Sequence[str] = ()) -> None:
    """Make the panels of the charts that will be seen. That can be slow, so use a thread."""
    for part in parts:
        if isinstance(part, Section) and (not part.folded or part.id in opened):
            prepare(part.parts, opened)
        elif isinstance(part, Chart):
            with suppress(Exception):  # Drawing it will say why.
                _ = part.panels


class Parts:
    """Puts parts on the page. `view` makes the element of a chart."""

    def __init__(
        self, bench: Workbench, view: Callable[[Chart], InteractiveChart] = InteractiveChart
    ) -> None:
        self.bench, self.view = bench, view
        self.opened: list[str] = bench.memory.setdefault("opened sections", [])

    def show(self, parts: Sequence[Part], level: int = 2) -> None:
        for written, run in groupby(parts, lambda part: isinstance(part, Text | Table)):
            if written:  # The report's templates escape all text.
                ui.html(fragment(list(run)), sanitize=False)
                continue
            for part in run:
                try:
                    if isinstance(part, Section):
                        self._section(part, level)
                    elif isinstance(part, Chart):
                        self.figure(partial(self.view, part))
                    elif isinstance(part, Figure):
                        with box("k-figure"):
                            ui.html(inline_svg(part), sanitize=False).classes("k-own")
                            self._caption(muted(part.caption), part.name, partial(_itself, part))
                except Exception as error:  # An outside plot may raise anything.
                    problem(error)

    def figure(self, make: Callable[[], InteractiveChart]) -> InteractiveChart:
        """Add a chart with its caption, and buttons that save it as it then stands."""
        with box("k-figure"):
            view = make()
            self._caption(view.caption, view.chart.name, lambda: view.chart)
        return view

    def _caption(self, text: ui.label, name: str, current: Callable[[], Chart | Figure]) -> None:
        async def save(kind: str) -> None:
            chart = current()
            if content := await self.bench.work("Drawing", partial(image, chart, kind)):
                self.bench.download(f"{chart.id or file_stem(chart.name)}.{kind}", content)

        with box("k-caption") as line:
            text.classes("k-grow").move(line)
            with box("k-saves"):
                ui.icon("download", size="16px")
                for kind in FORMATS:
                    save_button = ui.button(kind, on_click=partial(save, kind)).props("flat dense")
                    named(save_button, f"Save {name} as {kind.upper()}")

    def _section(self, section: Section, level: int) -> None:
        key = section.id or section.title
        with box(tag="section"):
            if section.id:
                ui.link_target(section.id)
            if not section.folded:
                heading(section.title, level)
                return self.show(section.parts, level + 1)
            fold = ui.expansion(section.title, value=key in self.opened).classes("k-fold")

        async def toggled() -> None:
            self.opened[:] = [other for other in self.opened if other != key] + [key] * fold.value
            if fold.value and not fold.default_slot.children:
                with fold:
                    content = box()
                await self.bench.work("Drawing", partial(prepare, section.parts, self.opened))
                if not content.is_deleted:
                    with content:
                        self.show(section.parts, level + 1)

        if fold.on_value_change(toggled).props("dense duration=0").value:
            with fold:
                self.show(section.parts, level + 1)
        return None


def _itself(figure: Figure) -> Figure:
    return figure
