"""Charts on which a click leaves a well out, or puts it back."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
from nicegui import ui

from kinetics_core.editor import Pointer
from kinetics_core.report import Chart, Panel, Selection
from kinetics_core.report.charts.colours import RED
from kinetics_core.report.charts.marks import where_at
from kinetics_core.tables.exclusion import Rule
from kinetics_core.text.wording import counted

from ..state.session import Session
from ..state.wells import Wells
from .chart import InteractiveChart
from .widgets import box, icon_button, muted

#: Where a step keeps the places at which left-out wells were last drawn.
_KEPT = "left-out marks"


def add_crosses(panel: Panel, x: Any, y: Any, where: Mapping[str, Any]) -> None:
    panel.points(x, y, RED, "Left out", "x", size=5, where=where)


class WellCharts:
    """The charts of one screen. A fit knows nothing of left-out wells, so they are added here."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.views: list[InteractiveChart] = []
        self._wells: Wells | None = None

    @property
    def wells(self) -> Wells | None:
        data, rules = self.session.reading.data, list(self.session.options.get("exclude", ()))
        if data is None or self.session.is_saved:
            return None
        if not self._wells or self._wells.data is not data or self._wells.rules != rules:
            self._wells = Wells(data, rules)
        return self._wells

    def view(
        self, chart: Chart, crossed: bool = False, width: float | None = None
    ) -> InteractiveChart:
        """Put a chart on the page. One that is `crossed` shows the left-out wells itself."""
        marks = (mark for panel in chart.panels for mark in [*panel.marks, panel.cells])
        if not (self.wells and any(mark and mark.where for mark in marks)):
            return InteractiveChart(chart, width=width)
        chart = chart if crossed else self.marked(chart)
        view = InteractiveChart(chart, self._clicked, describe=self._describe, width=width)
        self.views = [*(other for other in self.views if not other.frame.is_deleted), view]
        return view

    def marked(self, chart: Chart) -> Chart:
        """Add a cross wherever a well stood when it was left out."""
        own = [mark for mark in self._marks() if mark["chart"] == chart.name]
        if not own:
            return chart
        panels = [attrs.evolve(panel, marks=list(panel.marks)) for panel in chart.panels]
        for panel in panels:
            for mark in (mark for mark in own if mark["panel"] == _name(panel)):
                add_crosses(panel, mark["x"], mark["y"], mark["where"])
        return attrs.evolve(chart, panels=panels)

    def _marks(self) -> list[Mapping[str, Any]]:
        step, rules = self.session.step, self.session.options.get("exclude", ())
        return [
            mark for mark in (step.kept.get(_KEPT, ()) if step else ()) if mark["rule"] in rules
        ]

    def _describe(self, selection: Selection) -> str:
        if not (wells := self.wells):
            return ""
        if rules := wells.covering(selection):
            return f"{wells.words(rules[0])}\nLeft out. Click to put back"
        if not (rule := wells.rule_for(selection)):
            return ""
        return f"{wells.words(rule)}\nClick to leave out {counted(wells.count(rule), 'well')}"

    def _clicked(self, pointer: Pointer) -> None:
        if not ((wells := self.wells) and pointer.selection):
            return
        if rules := wells.covering(pointer.selection):
            self._put_back(wells, rules)
        elif rule := wells.rule_for(pointer.selection):
            views = [view for view in self.views if not view.frame.is_deleted]
            marks = [mark for view in views for mark in _places(view.chart, rule)]
            self.session.edit(
                f"Leave out {wells.words(rule)}",
                {"exclude": [*wells.rules, rule]},
                {_KEPT: [*self._marks(), *marks]},
            )

    def _put_back(self, wells: Wells, rules: Sequence[Rule]) -> None:
        rest = [rule for rule in wells.rules if rule not in rules]
        self.session.change(f"Put back {wells.words(rules[0])}", exclude=rest)

    def listing(self) -> None:
        """List what is left out, each with a way to put it back."""
        if (wells := self.wells) and wells.rules:
            with box("k-row k-chips"):
                muted("Left out:")
                for rule in wells.rules:
                    with box("k-chip"):
                        ui.label(words := wells.words(rule))
                        back = partial(self._put_back, wells, [rule])
                        icon_button("close", f"Put back {words}", back)


def _name(panel: Panel) -> list[str]:
    return [panel.title, panel.x.label, panel.y.label]


def _places(chart: Chart, rule: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the points of a chart that show only the wells of a rule."""
    for panel in chart.panels:
        for mark in panel.marks:
            if mark.where and rule.keys() <= mark.where.keys():
                own = np.isfinite(mark.x + mark.y)
                for name, value in rule.items():
                    own &= np.asarray(mark.where[name]) == value
                for i in np.flatnonzero(own):
                    place = {"x": float(mark.x[i]), "y": float(mark.y[i]), "rule": rule}
                    where = where_at(mark.where, i)
                    yield {"chart": chart.name, "panel": _name(panel), "where": where, **place}
