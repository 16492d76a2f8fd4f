"""The report, with fits shown as they finish."""

import asyncio
from collections.abc import Sequence
from functools import partial

from nicegui import ui

from kinetics_core import Cancelled, Entry, Results, Study
from kinetics_core.report import Chart, Document, Part, Table, build_document
from kinetics_core.text.wording import counted, criterion_title

from ...running import hook_sections
from ..bench import Bench
from ..views.parts import Parts, prepare
from ..views.wells import WellCharts
from ..views.widgets import box, button, heading, muted, named, problem
from .data import only_a_model

_LATEST = 12


def build(bench: Bench) -> object:
    screen = _Screen(bench)
    bench.on_change(screen.update)
    return screen.update()


def unready(bench: Bench) -> bool:
    """If there is no study or fitting has ended without results, say so and offer a way on."""
    if only_a_model(bench):
        return True
    if not (error := bench.error or bench.session.failure):
        return False
    with box("k-card k-col"):
        if isinstance(error, Cancelled):
            heading("Stopped")
            muted("The fits that had finished are kept.")
        else:
            heading("No model could be fitted" if bench.study else "The data need your help first")
            problem(error)
        with box("k-row"):
            if isinstance(error, Cancelled):
                button("Go on" if bench.study else "Read again", bench.session.refresh)
            button("Back to the data", partial(bench.go, "data"), main=True)
    return True


class _Screen:
    """The last report stays in view, dimmed, until the next is ready to take its place."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.charts = bench, WellCharts(bench.session)
        self.parts = Parts(bench, self.charts.view)
        self.content = box("k-col")
        self.shown: Results | None = None
        self._live: ui.element | None = None
        self._count = 0
        ui.timer(0.5, self._show_finished, immediate=False)

    async def update(self) -> None:
        bench, session = self.bench, self.bench.session
        session.fit()
        if bench.error or session.failure:
            self._clear()
            with self.content:
                unready(bench)
        elif (results := bench.results) is None:
            self.content.classes("k-stale" * bool(self.shown))
            if not self.shown:
                self._start_live()
        elif results is not self.shown:
            document = await bench.work("Drawing", partial(self._document, results))
            if bench.results is results and results is not self.shown:
                self._clear()
                with self.content:
                    if document:
                        self.shown = results
                        self._show(document)
                    else:
                        button("Draw the results", self.update, main=True)

    def _clear(self) -> None:
        self.shown = self._live = None
        self.content.classes(remove="k-stale").clear()

    def _document(self, results: Results) -> Document:
        memory = self.bench.memory
        if memory.get("results") is not results:
            document = build_document(results, hook_sections(self.bench.host, results))
            memory.update(results=results, document=document)
        prepare(memory["document"].sections, self.parts.opened)
        return memory["document"]

    def _show(self, document: Document) -> None:
        with box("k-report"):
            with box("k-card k-document"):
                self.parts.show(document.sections)
            with named(box("k-contents", "nav"), "Contents"):
                for section in document.sections:
                    ui.link(section.title, f"#{section.id}")
                with box("k-col").style("margin-top: 14px; gap: 6px"):
                    if not self.bench.session.is_saved:
                        muted("Click a well in a chart to leave it out.")
                    self.charts.listing()

    def _start_live(self) -> None:
        self._clear()
        with self.content, box("k-card"):
            heading("Fitting…", 1)
            self._live, self._count = box(), 0
            with self._live:
                muted("Each fit appears here as it ends. The first run also compiles, once.")

    async def _show_finished(self) -> None:
        finished, study = list(self.bench.session.finished), self.bench.study
        if self.shown and self.bench.results is None and self.bench.session.jobs:
            self._count += 1
            if self._count > 5 and finished:  # The old report would mislead for too long.
                self._start_live()
        elif self.shown:
            self._count = 0
        elif (live := self._live) and study and len(finished) > self._count:
            self._count, parts = len(finished), _so_far(study, finished)
            await asyncio.to_thread(prepare, parts)
            if live is self._live:
                live.clear()
                with live:
                    muted(f"{counted(len(finished), 'fit')} so far. The conclusion waits for all.")
                    Parts(self.bench).show(parts)


def _so_far(study: Study, finished: Sequence[Entry]) -> list[Part]:
    """Show the best fit so far to the conditions last worked on."""
    criterion, groups = study.criteria[0].name, dict[str, list[Entry]]()
    for entry in reversed(finished):
        groups.setdefault(entry.condition, []).append(entry)

    def score(entry: Entry) -> float:
        return float("inf") if (own := entry.criteria.get(criterion)) is None else own

    best = [min(entries, key=score) for entries in list(groups.values())[:_LATEST]]
    columns = {
        "Condition": [entry.condition for entry in best],
        "Models fitted": [len(groups[entry.condition]) for entry in best],
        "Best so far": [entry.model for entry in best],
        criterion_title(criterion): [entry.criteria.get(criterion) for entry in best],
    }
    kinds = study.data.assay.presentation().panels(best[0].fit, best[0]) if study.noise else {}
    caption = f"{best[0].model} on {best[0].condition}."
    if not (panel := next(iter(kinds.values()), None)):
        return [Table(columns)]
    return [Chart("so-far", caption, lambda: [panel()], 1, 1.9), Table(columns)]
