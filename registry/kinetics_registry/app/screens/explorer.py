"""A model's curves over the data, moved by sliders, and a refit from there."""

from functools import partial
from typing import Any

import numpy as np

from kinetics_core import Fit, KineticsError, Study
from kinetics_core.fitting.tasks import errors_attributed_to
from kinetics_core.report import Chart, Panel, Scale, lay_out
from kinetics_core.text.wording import capitalised, number

from ..bench import Bench
from ..state.exploring import Trial, fitted_alone
from ..state.models import as_options, model_tables
from ..views.chart import InteractiveChart
from ..views.parts import Parts
from ..views.sliders import ParameterRow
from ..views.wells import WellCharts
from ..views.widgets import box, button, choice, heading, message, muted, paint, problem
from .results import unready


def build(bench: Bench) -> object:
    screen = _Screen(bench)
    bench.on_change(screen.update)
    return screen.update()


def _kinds(fit: Fit) -> dict[str, Any]:
    """Return the assay's ways to plot a fit, and one that suits any."""

    def observed() -> Panel:
        panel = Panel("", Scale("Model"), Scale("Observed"))
        values = fit.data.assay.on_model_scale(fit.data)
        ends = [np.nanmin(values), np.nanmax(values)]
        panel.line(ends, ends, dashed=True, width=0.8)
        panel.points(fit.expected, values, size=2.8, where=fit.data.columns)
        return panel

    return {**fit.data.assay.presentation().panels(fit), "observed-against-model": observed}


class _Screen:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.memory, self.charts = bench, bench.memory, WellCharts(bench.session)
        self.content = box("k-col")
        self.views: list[InteractiveChart] = []
        self.rows: list[ParameterRow] = []
        self._shown: tuple[Any, ...] = ()
        self._tops: dict[int, float] = {}

    async def update(self) -> None:
        bench, memory, study = self.bench, self.memory, self.bench.study
        if not (study and study.candidates and study.noise):
            return self._nothing()
        if memory.get("condition") not in study.data.conditions:
            memory["condition"] = study.data.conditions[0]
        condition, labels = memory["condition"], [c.label for c in study.candidates]
        entries = bench.results.by_condition.get(condition, []) if bench.results else []
        if memory.get("model") not in labels:
            if len(labels) > 1 and not (bench.results or bench.session.failure):
                bench.session.fit()
                return self._waiting(study)
            memory["model"] = entries[0].model if entries else labels[0]
        if (wanted := (study, condition, memory["model"])) == self._shown:
            return None
        if memory.get("tried") != wanted:
            self.content.classes("k-stale")
            known = [(entry.fit, None) for entry in entries if entry.model == wanted[2]]
            alone = partial(fitted_alone, study, wanted[2], condition)
            found = known[0] if known else await bench.work(f"Fitting {wanted[2]}", alone)
            if wanted != (bench.study, memory["condition"], memory["model"]):
                return None
            if not found:
                return self._waiting(study, "Choose another model, or the same to try again.")
            memory.update(tried=wanted, trial=Trial(found[0], wanted[2]), failure=found[1])
        self._clear()
        self._shown = wanted
        with self.content:
            self._show(study)
        return None

    def _clear(self) -> None:
        self._shown, self.views, self._tops = (), [], {}
        self.content.classes(remove="k-stale").clear()

    def _nothing(self) -> None:
        self._clear()
        with self.content:
            if not unready(self.bench):
                with box("k-card k-col"):
                    heading("No model has parameters to explore")
                    muted("Name a model beside the data to fit it all the same.")

    def _waiting(self, study: Study, words: str = "Finding the best model. Or choose one.") -> None:
        self._clear()
        self.memory["model"] = None
        with self.content:
            self._choices(study)
            muted(words)

    def _choices(self, study: Study) -> None:
        async def look(key: str, value: str) -> None:
            self.memory[key] = value
            await self.update()

        with box("k-line"):
            heading("Explore a model", 1).classes("k-grow")
            lists = {
                "condition": study.data.conditions,
                "model": [c.label for c in study.candidates],
            }
            for key, names in lists.items():
                if key == "condition" and len(names) == 1:
                    continue
                pick = choice(
                    capitalised(key), list(names), self.memory.get(key), partial(look, key)
                )
                pick.classes("k-pick")

    def _show(self, study: Study) -> None:
        trial: Trial = self.memory["trial"]
        self._choices(study)
        if self.memory["failure"]:
            problem(self.memory["failure"])
        with box("k-split k-explorer"):
            self.plots = box("k-card k-plots")
            with box("k-card k-col").style("gap: 0"):
                self._actions(study, trial)
                self.rows = [ParameterRow(trial, name, self._moved) for name in trial.parameters]
                if len(study.data.conditions) > 1:
                    muted("Locks and bounds hold for this model in every condition.")
        self._draw()

    def _actions(self, study: Study, trial: Trial) -> None:
        def settle(label: str, parameters: Any) -> None:
            tables = model_tables(self.bench.options, study)
            tables[trial.label] = {"model": tables[trial.label]["model"]}
            tables[trial.label] |= {"parameters": parameters} if parameters else {}
            self.bench.change(f"{label} {trial.label}", **as_options(tables))

        def refit() -> None:
            settle("Refit", trial.asked(len(study.data.conditions) == 1))

        def reset() -> None:
            if not trial.is_changed and trial.fit.problem.settings:
                settle("Reset", None)
            self.memory["trial"], self._shown = Trial(trial.fit, trial.label), ()
            self._clear()
            with self.content:
                self._show(study)

        with box("k-line").style("margin-bottom: 8px"):
            if not self.bench.session.is_saved:
                button("Refit from here", refit, main=True)
            button("Reset", reset).props["title"] = "Back to the fit; then, free of all settings"
            self.score = box("k-muted k-grow k-score").props("role=status")

    def _draw(self) -> None:
        """Draw two plots, by default the first and the first that is made of other marks."""
        fit, memory = self.memory["trial"].current(), self.memory
        kinds = _kinds(fit)
        if not set(memory.get("kinds", [""])) <= kinds.keys():
            first, *others = kinds
            size = len(kinds[first]().marks)
            unlike = (kind for kind in others if len(kinds[kind]().marks) != size)
            memory["kinds"] = list(dict.fromkeys([first, next(unlike, first)]))

        def look(place: int, kind: str) -> None:
            memory["kinds"][place] = kind
            self._draw()

        self.views, self._tops = [], {}
        self.plots.clear()
        with self.plots:
            titles = {kind: capitalised(kind.replace("-", " ")) for kind in kinds}
            for place, kind in enumerate(memory["kinds"]):
                pick = choice(f"Plot {place + 1}", titles, kind, partial(look, place))
                pick.classes("k-plot")
                view = partial(self.charts.view, self._chart(kinds, place), width=500)
                self.views.append(Parts(self.bench).figure(view))
            self.charts.listing()
        self._show_score(fit)

    def _chart(self, kinds: dict[str, Any], place: int) -> Chart:
        memory = self.memory
        kind = memory["kinds"][place]
        with errors_attributed_to(memory["model"]):
            panel = kinds[kind]()
        chart = Chart(f"{kind}-{memory['condition']}", "", [panel], 1, 1.75 if place else 2.7)
        if panel.y.high is None and panel.y.low == 0:  # Hold the scale while a slider moves.
            if place not in self._tops:
                self._tops[place] = 1.1 * float(lay_out(chart).panels[0].y.value_at(1))
            panel.y.high = self._tops[place]
        return chart

    def _moved(self) -> None:
        trial = self.memory["trial"]
        try:
            fit = trial.current()
            with errors_attributed_to(trial.label):
                kinds = _kinds(fit)
                for place, view in enumerate(self.views):
                    view.show(self.charts.marked(self._chart(kinds, place)))
                self._show_score(fit)
        except KineticsError as error:
            paint(self.score, textContent=message(error))
            return
        for row in (row for row in self.rows if trial.settings[row.name].expr):
            row.write(fit.values[row.name])

    def _show_score(self, fit: Fit) -> None:
        trial = self.memory["trial"]
        words = "A first guess" if self.memory["failure"] else "At the best fit"
        if trial.is_changed:
            now, best = (float(np.square(own.residuals).sum()) for own in (fit, trial.fit))
            words = f"Misfit ×{number(now / best)}" if best else "Not refitted"
        paint(self.score, textContent=words)
