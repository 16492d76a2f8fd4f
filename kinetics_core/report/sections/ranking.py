"""Which model the data favour."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...inference.claims import standings
from ...text.wording import criterion_title, summary
from ..charts.colours import BLUE, MUTED
from ..charts.panel import Panel, Scale
from ..document import Chart, Part, Section, Table

if TYPE_CHECKING:
    from ...results import Entry, Results

_READING = (
    "Δ is the distance from the best score: models within 2 fit about equally well, and those "
    "beyond 10 have almost no support. A weight is a model's share of that support among these "
    "candidates only, and is spread more widely where even the best misses the data. "
    "RSS is the plain residual sum of squares."
)


def ranking_section(results: Results) -> Section:
    """Rank one condition's models in full, or several conditions' side by side."""
    groups, criterion = results.by_condition, results.study.criteria[0]
    models, title = standings(results), criterion_title(criterion.name)
    if len(models) == 1:
        scores = {"Condition": list(groups), **_scores(results.fits, compared=False)}
        table = Table(scores, "RSS is the plain residual sum of squares.")
        return Section("Scores", [table], len(groups) > 12, "model-ranking")
    parts: list[Part]
    if len(groups) == 1:
        parts = [ranking_table(results.fits, explained=criterion.has_weights)]
    else:
        wins = Counter(rivals[0].model for rivals in groups.values() if rivals[0].rank)
        overall = {
            "Model": list(models),
            f"Δ{title}, all conditions": [
                _gap(gap, criterion.has_weights) for gap in models.values()
            ],
            "Conditions won": [wins[model] for model in models],
        }
        gaps = {(e.condition, e.model): e.differences.get(criterion.name) for e in results.fits}
        each = {
            model: [_gap(gaps.get((name, model)), criterion.has_weights) for name in groups]
            for model in models
        }
        winners = {
            "Condition": list(groups),
            "Best model": [g[0].model if g[0].rank else None for g in groups.values()],
        }
        caption = f"Δ{title} is the distance from each condition's best model; smaller is better."
        summed = f"Distance from the best {title}, summed over conditions; smaller is better."
        summed += " A dash marks a model not scored in all of them." * (None in models.values())
        parts = [
            Table(overall, summed, [0] * (next(iter(models.values())) is not None)),
            Section("Every model in every condition", [Table(winners | each, caption)], True),
        ]
    caption = f"Each model's distance from the best {title}; shorter is better."
    plot = Chart("ranking", caption, lambda: [ranking_panel(results)], height=0.19 * len(models))
    about = {entry.model: summary(entry.fit.model.unwrapped) for entry in results.fits}
    described = Table({"Model": list(models), "Assumes": [about[model] for model in models]})
    if any(gap is not None for gap in models.values()):
        parts.append(Section("The ranking as a chart", [plot], True))
    parts.append(Section("What each model assumes", [described], True))
    return Section("Model ranking", parts)


def ranking_table(rivals: Sequence[Entry], explained: bool = False) -> Table:
    """Tabulate one condition's models, best first."""
    names = {"Rank": [e.rank for e in rivals], "Model": [e.model for e in rivals]}
    return Table(
        names | _scores(rivals, compared=True),
        _READING * explained,
        marked=[0] if rivals[0].rank else [],
    )


def ranking_panel(results: Results) -> Panel:
    """Plot each model's distance from the best."""
    gaps = {model: gap for model, gap in standings(results).items() if gap is not None}
    title = criterion_title(results.study.criteria[0].name)
    rows = Scale(low=0.4 - len(gaps), high=0.6, ticks={-i: m for i, m in enumerate(gaps)})
    panel = Panel(x=Scale(f"Δ{title}"), y=rows)
    for i, gap in enumerate(gaps.values()):
        panel.line([0, gap], -i, MUTED if i else BLUE)
        panel.points(gap, -i, MUTED if i else BLUE, size=6)
    return panel


def _scores(entries: Sequence[Entry], compared: bool) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    if any(entry.parameters for entry in entries):
        columns["Parameters"] = [e.whole.problem.size if e.parameters else None for e in entries]
    columns["RSS"] = [entry.rss for entry in entries]
    for i, name in enumerate(entries[0].criteria):
        title, weighted = criterion_title(name), any(name in e.weights for e in entries)
        if i == 0 or not compared:
            columns[title] = [_gap(e.criteria[name], weighted) for e in entries]
        if compared:
            columns[f"Δ{title}"] = [_gap(e.differences.get(name), weighted) for e in entries]
        if compared and weighted and i == 0:
            columns["Weight"] = [_weight(e.weights.get(name)) for e in entries]
    return columns


def _gap(score: float | None, likelihood: bool) -> str | float | None:
    """On the scale of a likelihood, one decimal matters whatever the size."""
    return f"{score:,.1f}".replace("-", "−") if likelihood and score is not None else score


def _weight(weight: float | None) -> str | None:
    if weight is None:
        return None
    return "< 0.001" if weight < 0.001 else "> 0.999" if weight > 0.999 else f"{weight:.3f}"
