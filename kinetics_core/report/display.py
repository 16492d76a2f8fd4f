"""Fits and results on a host's own matplotlib axis, and in a notebook."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..errors import InputError, suggest
from ..inference.claims import estimates, free_names, meaningless, shown_fit, unsupported
from .charts.panel import Panel, Scale
from .digest import Digest
from .document import Chart, Figure, Part, Section, Table, Text
from .groups import Groups
from .prose.conclusion import conclusion
from .sections.answer_plots import course, course_panel, dot_panel
from .sections.answers import summary_columns
from .sections.estimates import estimate_table, forest_panels, profile_panel
from .sections.ranking import ranking_panel, ranking_section, ranking_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..findings import Doubt
    from ..fit import Fit
    from ..results import Entry, Results

#: Ways to draw on an axis, by kind; the first is the default.
Plots = dict[str, Callable[["Axes"], None]]
_SIZE = (7.0, 3.8)
#: A notebook shows this many conditions' estimates, and plots if there are this few.
_SHOWN, _PLOTTED = 12, 4


def draw_fit(fit: Fit, ax: Axes | None, kind: str | None, condition: str | None) -> Axes:
    """Draw one of the assay's kinds of plot, "observed" or "profile:NAME"."""
    hidden = meaningless(fit.doubts(condition))
    return _draw(_plots(fit, condition or fit.data.conditions[0], hidden), ax, kind)


def draw_entry(entry: Entry, ax: Axes | None, kind: str | None) -> Axes:
    return _draw(_plots(entry.whole, entry.condition, unsupported(entry), entry), ax, kind)


def draw_results(
    results: Results, ax: Axes | None, kind: str | None, condition: str | None
) -> Axes:
    """Draw "ranking", "forest:NAME", "dots:NAME", "course:NAME", or a plot of a best fit."""
    answers = _answer_plots(results)
    if not (results.fits or answers):
        raise InputError("These results hold no fits, so there is nothing to draw.")
    if kind in answers or not results.fits:
        return _draw(answers, ax, kind)
    plots: Plots = {"ranking": ranking_panel(results).draw}
    plots |= {f"forest:{name}": panel.draw for name, panel in forest_panels(results).items()}
    wanted = kind not in plots and (condition or not str(kind).startswith("forest"))
    if wanted and (kind or condition or len(results.by_condition) == 1):
        entry = shown_fit(results.fits_to(condition))
        plots = _plots(entry.whole, entry.condition, unsupported(entry, results), entry) | plots
    return _draw(plots | answers, ax, kind)


def _answer_plots(results: Results) -> Plots:
    digest, groups = Digest(results), Groups(results)
    panels = {
        f"dots:{name}": partial(dot_panel, digest, groups, groups.headline(digest, name))
        for name in digest.endpoints
    }
    panels |= {
        f"course:{name}": partial(course_panel, digest, groups, name)
        for name in digest.endpoints
        if len(course(digest, name)[1]) > 1
    }
    return {kind: partial(_draw_panel, make) for kind, make in panels.items()}


def _draw(plots: Plots, ax: Axes | None, kind: str | None) -> Axes:
    if kind is not None and kind not in plots:
        text = f"There is no plot of kind {kind!r}. {suggest(kind, plots)}"
        raise InputError(text, option="kind")
    if ax is None:
        from matplotlib.figure import Figure

        ax = Figure(_SIZE, layout="constrained").add_subplot()
    plots[kind or next(iter(plots))](ax)
    return ax


def _plots(fit: Fit, condition: str, hidden: set[str], entry: Entry | None = None) -> Plots:
    part = fit.part(condition)
    presentation = part.data.assay.presentation()
    panels = dict(presentation.panels(part, entry))
    panels["observed"] = partial(_observed, part)
    for name in free_names(fit):
        if name not in hidden:
            panels[f"profile:{name}"] = partial(profile_panel, fit, name, condition, entry)
    own = dict(presentation.plots(part))
    return own | {k: partial(_draw_panel, make) for k, make in panels.items() if k not in own}


def _draw_panel(make: Callable[[], Panel], ax: Axes) -> None:
    make().draw(ax)


def _observed(fit: Fit) -> Panel:
    panel = Panel(fit.model.name, Scale("Fitted"), Scale("Observed"))
    ends = [fit.expected.min(), fit.expected.max()]
    panel.line(ends, ends, dashed=True, width=0.8)
    panel.points(fit.expected, fit.data.assay.on_model_scale(fit.data))
    return panel


def fit_html(fit: Fit) -> str:
    """Return a notebook's view of a fit: each condition's estimates, warnings and plot."""

    def parts(name: str) -> list[Part]:
        parameters, derived, doubts = fit.findings(name)
        found, hidden = [*parameters.values(), *derived], meaningless(doubts)
        table = estimate_table(fit.part(name), fit.model.name, found, hidden, True)
        return [*table, *_warnings_and_plot(fit.part(name), doubts, len(names))]

    names = fit.data.conditions
    return _html([], [(f"{name}: {fit.model.name}", partial(parts, name)) for name in names])


def entry_html(entry: Entry) -> str:
    # An entry does not record whether intervals were asked for.
    intervals = any(p.low is not None or p.high is not None for p in entry.parameters.values())
    return _html([], [_entry_view(entry, unsupported(entry), intervals, 1)])


def results_html(results: Results) -> str:
    """Return the conclusion and the ranking, and then the view of each condition's best fit."""
    digest = Digest(results)
    opening: list[Part] = list(conclusion(digest))
    opening += [Table(summary_columns(digest, Groups(results), n, _SHOWN)) for n in digest.headed]
    if not results.fits:
        return _html([*opening, Text("No model was fitted."), *map(Text, results.notes)], [])
    groups, intervals = results.by_condition, results.study.intervals
    ranking = ranking_table(results.fits) if len(groups) == 1 else ranking_section(results).parts[0]
    entries = map(shown_fit, groups.values())
    views = [_entry_view(e, unsupported(e, results), intervals, len(groups)) for e in entries]
    return _html([*opening, ranking], views)


_View = tuple[str, Callable[[], list[Part]]]


def _entry_view(entry: Entry, hidden: set[str], intervals: bool, conditions: int) -> _View:
    return f"{entry.condition}: {entry.model}", lambda: [
        *estimate_table(entry.fit, entry.model, estimates(entry), hidden, intervals),
        *_warnings_and_plot(entry.fit, entry.doubts, conditions),
    ]


def _warnings_and_plot(fit: Fit, doubts: Sequence[Doubt], conditions: int) -> list[Part]:
    parts: list[Part] = [Text(doubt.text, "warning") for doubt in doubts]
    if conditions > _PLOTTED:
        return parts
    presentation = fit.data.assay.presentation()
    if draw := next(iter(presentation.plots(fit).values()), None):
        return [*parts, Figure("fit", "", lambda f: draw(f.add_axes((0.09, 0.15, 0.89, 0.76))))]
    make = next(iter(presentation.panels(fit).values()), partial(_observed, fit))
    return [*parts, Chart("fit", "", lambda: [make()], 1, 2.6)]


def _html(opening: list[Part], views: Sequence[_View]) -> str:
    from .renderers.page import fragment

    parts = opening + [Section(title, make(), len(views) > 1) for title, make in views[:_SHOWN]]
    if len(views) > _SHOWN:
        parts.append(Text(f"{len(views) - _SHOWN} more conditions are in the tables and report."))
    return fragment(parts)
