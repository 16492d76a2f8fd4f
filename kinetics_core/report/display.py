"""Fits and results on a host's own matplotlib axis, and in a notebook."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import InputError, suggest
from ..fit import Fit
from ..inference.claims import free_names, meaningless, shown_fit, unsupported
from ..results import Entry, Results
from .estimates import estimate_parts, forest_panels, profile_panel
from .panel import Panel, Scale
from .prose.verdict import verdict
from .ranking import ranking_panel, ranking_section, ranking_table
from .sections import Figure, Section, Text

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

Plots = dict[str, Callable[["Axes"], None]]
_SIZE = (7.0, 3.8)
#: A notebook shows this many conditions' estimates, and plots if there are this few.
_SHOWN, _PLOTTED = 12, 4


def draw(
    subject: Fit | Entry | Results,
    ax: Axes | None = None,
    kind: str | None = None,
    condition: str | None = None,
) -> Axes:
    """Draw on an axis, or on a new figure's, and return it. By default, draw data and fit.

    Besides the assay's own kinds there are "observed" and "profile:NAME", and for results
    "ranking" and "forest:NAME". Results draw a condition's best fit; of several, name one.
    """
    plots: Plots = {}
    if isinstance(subject, Results):
        plots["ranking"] = ranking_panel(subject).draw
        plots |= {f"forest:{name}": p.draw for name, p in forest_panels(subject).items()}
        if kind not in plots and (kind or condition or len(subject.by_condition) == 1):
            if condition is None and str(kind).startswith("forest"):
                raise InputError(f"There is no plot of kind {kind!r}. {suggest(str(kind), plots)}")
            entry = shown_fit(subject.by_condition[subject.best(condition).condition])
            plots = _plots(entry.whole, entry.condition, unsupported(entry, subject)) | plots
    elif isinstance(subject, Entry):
        plots = _plots(subject.whole, subject.condition, unsupported(subject))
    else:
        hidden = meaningless(subject.doubts(condition))
        plots = _plots(subject, condition or subject.data.conditions[0], hidden)
    if kind is not None and kind not in plots:
        raise InputError(f"There is no plot of kind {kind!r}. {suggest(kind, plots)}")
    if ax is None:
        from matplotlib.figure import Figure

        ax = Figure(_SIZE, layout="constrained").add_subplot()
    plots[kind or next(iter(plots))](ax)
    return ax


def _plots(fit: Fit, condition: str, hidden: set[str]) -> Plots:
    part = fit.part(condition)
    plots = {
        **part.data.assay.presentation().plots(part),
        "observed": lambda ax: _observed(part).draw(ax),
    }

    def profile(name: str, ax: Axes) -> None:
        profile_panel(fit, name, condition).draw(ax)

    for name in free_names(fit):
        if name not in hidden:
            plots[f"profile:{name}"] = partial(profile, name)
    return plots


def _observed(fit: Fit) -> Panel:
    panel = Panel(fit.model.name, Scale("Fitted"), Scale("Observed"))
    ends = [fit.expected.min(), fit.expected.max()]
    panel.line(ends, ends, dashed=True, width=0.8)
    panel.points(fit.expected, fit.data.assay.on_model_scale(fit.data))
    return panel


def notebook_html(subject: Fit | Entry | Results) -> str:
    """Return a short view for a notebook: the conclusion, the estimates and a plot."""
    from .page import fragment

    parts: list[Any] = []
    results = subject if isinstance(subject, Results) else None
    if isinstance(subject, Results):
        groups = subject.by_condition
        ranking = (
            ranking_table(subject.fits) if len(groups) == 1 else ranking_section(subject).parts[0]
        )
        parts, entries = [*verdict(subject), ranking], [shown_fit(g) for g in groups.values()]
    else:
        entries = [subject] if isinstance(subject, Entry) else _entries(subject)
    for entry in entries[:_SHOWN]:
        # An entry does not record whether intervals were asked for.
        limited = any(p.low is not None or p.high is not None for p in entry.parameters.values())
        intervals = results.study.intervals if results else limited or isinstance(subject, Fit)
        shown: list[Any] = estimate_parts(entry, unsupported(entry, results), intervals)
        shown += [Text(text, "warning") for text in entry.warnings]
        if len(entries) <= _PLOTTED:
            shown.append(Figure("fit", "", partial(_fill, entry), (9.0, 3.6)))
        parts.append(Section(f"{entry.condition}: {entry.model}", shown, len(entries) > 1))
    if len(entries) > _SHOWN:
        parts.append(Text(f"{len(entries) - _SHOWN} more conditions are in the tables and report."))
    return fragment(parts)


def _entries(fit: Fit) -> list[Entry]:
    entries = []
    for name in fit.data.conditions:
        parameters, derived, doubts = fit.uncertainty.report(name)
        entries.append(
            Entry(name, fit.model.name, fit, fit.part(name), parameters, derived, {}, doubts)
        )
    return entries


def _fill(entry: Entry, figure: matplotlib.figure.Figure) -> None:
    draw(entry, figure.add_axes((0.09, 0.13, 0.89, 0.78)))
