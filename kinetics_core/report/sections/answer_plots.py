"""Figures for a paper: answers as dot plots, and groups overlaid along time or concentration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...arrays import Array
from ...text.wording import capitalised
from ..charts.colours import BLUE, INK, MUTED, blend, colour
from ..charts.panel import Panel, Scale
from ..digest import Digest, QuantityAt
from ..groups import Cell, Dots, Groups, Series

#: More groups than this are drawn in order of size, without names.
NAMED = 60
#: Up to this many groups stand side by side; more lie one under another.
UPRIGHT = 6
#: More series than this would be hidden by their own points.
_WITH_POINTS = 4
#: More points than this would hide their mean.
_CROWD = 7


def _pale(shade: str) -> str:
    return blend([shade, "#ffffff"], [0.45])[0]


def _offsets(count: int, width: float) -> Array:
    """Spread points evenly, so that equal values stay apart."""
    return np.linspace(-0.5, 0.5, count) * min(width, 0.1 * (count - 1))


def _clusters(groups: Groups) -> bool:
    """Say whether a second factor lets colours stand for the first."""
    return len(groups.overlays) > len(groups.figures) == 1


def is_upright(groups: Groups) -> bool:
    """Say whether the groups' names fit under a dot plot."""
    names = [*groups.overlays] if _clusters(groups) else list(map(groups.name, groups.members))
    return len(groups.members) <= UPRIGHT and len(names) * max(map(len, names)) <= 30


def _places(groups: Groups) -> tuple[dict[Cell, tuple[float, Series]], dict[float, str]]:
    """Give each group a place and a colour, and name the places."""
    places: dict[Cell, tuple[float, Series]] = {}
    ticks, at = {}, 0.0
    clustered = is_upright(groups) and _clusters(groups)
    for title, overlay in groups.overlays.items():
        new = [series for series in overlay if series.cell not in places]
        for i, series in enumerate(new):
            plain = series.colour if len(groups.figures) == 1 or series.colour == INK else BLUE
            places[series.cell] = at + i, series if clustered else Series(series.cell, "", plain)
            if not clustered:
                ticks[at + i] = groups.name(series.cell)
        if clustered:
            ticks[at + (len(new) - 1) / 2] = title
        at += len(new) + 0.5 * (len(new) > 1)
    return places, ticks


class _DotPlot:
    """A panel with groups along one axis, whichever that is."""

    def __init__(self, title: str, unit: str, groups: Groups) -> None:
        self.upright, (self.places, ticks) = is_upright(groups), _places(groups)
        self.crowded = max(map(len, groups.members.values())) > _CROWD
        end = max(place for place, _ in self.places.values()) + 0.6
        if self.upright:
            label = f"{title} ({unit})" if unit else title
            self.values = Scale(label if len(label) < 34 else unit)
            heading = "" if len(label) < 34 else title
            self.panel = Panel(heading, Scale(low=-0.6, high=end, ticks=ticks), self.values)
        else:
            self.values = Scale(unit)
            rows = Scale(low=-end, high=0.6, ticks={-at: name for at, name in ticks.items()})
            self.panel = Panel(title, self.values, rows)

    def _turned(self, at: Any, values: Any) -> tuple[Any, Any]:
        return (at, values) if self.upright else (values, np.negative(at))

    def points(self, at: Any, values: Any, shade: str, label: str = "", **look: Any) -> None:
        self.panel.points(*self._turned(at, values), shade, label, **look)

    def line(self, at: Any, values: Any, shade: str, width: float) -> None:
        self.panel.line(*self._turned(at, values), shade, width=width)

    def limits(self, at: Any, values: Any, side: float, shade: str) -> None:
        marker = ("^v" if self.upright else "><")[bool(side < 0)]
        self.points(at, values, shade, marker=marker, hollow=True, size=5)

    def interval(self, at: float, low: float, high: float, shade: str) -> None:
        at = at if self.upright else -at
        self.panel.error_bars(at, low, high, shade, not self.upright, 1.1, caps=True)


def dot_panel(digest: Digest, groups: Groups, endpoint: QuantityAt) -> Panel:
    """Plot an endpoint in each group: its wells or donors, its mean and the 95% interval."""
    if len(groups.members) > NAMED:
        return _ranked(digest, endpoint)
    plot = _DotPlot(capitalised(digest.name(endpoint)), digest.unit(endpoint.quantity), groups)
    found, answers = groups.dots_of(digest, endpoint), digest.answers[endpoint]
    ratio, spots = digest.quantity(endpoint.quantity).ratio, {}
    for cell, (at, series) in plot.places.items():
        if dots := found.get(cell):
            spots[cell] = x = at + _offsets(len(dots.values), 0.55)
            _units(plot, x, dots, series, endpoint, groups.by_donor)
            mean, low, high = dots.interval(ratio and groups.by_donor)
            if not groups.by_donor:  # The table's interval, whatever the assay made of the wells.
                answer = answers.get(dots.conditions[0])
                low, high = np.array([answer and answer.low, answer and answer.high], dtype=float)
            plot.line([at - 0.3, at + 0.3], mean, INK, 1.6)
            plot.interval(at, low, high, INK)
        elif not groups.by_donor and (answer := answers.get(groups.name(cell))):
            value, side = digest.point(answer)
            if side:
                plot.limits(at, value, side, series.colour)
            elif np.isfinite(value):
                low, high = np.array([answer.low, answer.high], dtype=float)
                plot.interval(at, low, high, series.colour)
                where = {"condition": answer.condition}
                plot.points(at, value, series.colour, series.label, size=5, where=where)
    if groups.by_donor:
        _pairs(plot, groups, found, spots)
    _choose_scale(plot.values, [m.y if plot.upright else m.x for m in plot.panel.marks], ratio)
    return plot.panel


def _units(
    plot: _DotPlot, x: Array, dots: Dots, series: Series, endpoint: QuantityAt, donors: bool
) -> None:
    exact = dots.sides == 0
    where: dict[str, Any] = {"condition": np.array(dots.conditions)[exact]}
    if not donors:
        where |= endpoint.place
        where |= {"replicate": np.array(dots.names)[exact]} if all(dots.names) else {}
    shade = MUTED if series.colour == INK else series.colour
    shade, size = (_pale(shade), 3.0) if plot.crowded else (shade, 4.0)
    plot.points(x[exact], dots.values[exact], shade, series.label, size=size, where=where)
    for side in (1, -1):
        if (own := dots.sides == side).any():
            plot.limits(x[own], dots.values[own], side, shade)


def _pairs(
    plot: _DotPlot, groups: Groups, found: Mapping[Cell, Dots], spots: Mapping[Cell, Array]
) -> None:
    """Join each donor's points in neighbouring groups."""
    for overlay in groups.overlays.values():
        cells = [series.cell for series in overlay if series.cell in found]
        for pair in pairwise(cells) if plot.upright else ():
            a, b = (dict(zip(found[c].names, zip(spots[c], found[c].values))) for c in pair)
            for donor in (name for name in a if name in b):
                at, values = zip(a[donor], b[donor])
                plot.line(at, values, _pale(MUTED), 0.5)


def _choose_scale(scale: Scale, values: Sequence[Array], ratio: bool) -> None:
    shown = np.concatenate([[], *values])
    shown = shown[np.isfinite(shown)]
    scale.log = bool(ratio and len(shown) and 0 < 20 * shown.min() < shown.max())


def _ranked(digest: Digest, endpoint: QuantityAt) -> Panel:
    """Plot very many conditions in order of their values."""
    answers = [a for a in digest.answers[endpoint].values() if digest.is_determined(a)]
    answers.sort(key=lambda answer: answer.value or 0.0)
    value, low, high = np.array([[a.value, a.low, a.high] for a in answers], float).reshape(-1, 3).T
    y = Scale(digest.unit(endpoint.quantity))
    _choose_scale(y, [value], digest.quantity(endpoint.quantity).ratio)
    panel = Panel(capitalised(digest.name(endpoint)), Scale("Conditions, in order"), y)
    rank, names = np.arange(1, len(value) + 1), np.array([a.condition for a in answers])
    panel.band(rank, low, high)
    panel.points(rank, value, BLUE, size=2.4, where={"condition": names})
    return panel


def course(digest: Digest, name: str) -> tuple[str, dict[float, QuantityAt]]:
    """Return the axis along which a quantity varies, and its endpoints there."""
    last, endpoints = digest.headline(name), digest.endpoints[name]
    doses = {e.concentration: e for e in endpoints if e.time == last.time}
    times = {e.time: e for e in endpoints if e.concentration == last.concentration}
    axis, along = ("concentration", doses) if len(doses) > 1 else ("time", times)
    return axis, {x: endpoint for x, endpoint in along.items() if x is not None}


def course_panel(digest: Digest, groups: Groups, name: str) -> Panel:
    """Overlay every group on one panel."""
    every = [Series(cell, groups.name(cell), colour(i)) for i, cell in enumerate(groups.members)]
    overlays = groups.overlays if len(groups.overlays) == 1 else {"": every}
    return course_panels(digest, groups, name, overlays)[0]


def course_panels(
    digest: Digest, groups: Groups, name: str, overlays: Mapping[str, list[Series]]
) -> list[Panel]:
    """Overlay the groups' means along time or concentration, in a panel for each set of them."""
    axis, endpoints = course(digest, name)
    distinct = set(groups.distinct(digest, endpoints.values()))
    endpoints = {x: endpoint for x, endpoint in endpoints.items() if endpoint in distinct}
    found = {x: groups.dots_of(digest, endpoint) for x, endpoint in endpoints.items()}
    places, panels = np.array(list(endpoints)), []
    for title, overlay in overlays.items():
        x = Scale(digest.axis_title(axis))
        _choose_scale(x, [places], axis == "concentration")
        panel = Panel(title * (len(overlays) > 1), x, Scale(digest.title(QuantityAt(name))))
        for series in overlay:
            if any(found.values()):
                dots = {at: own[series.cell] for at, own in found.items() if series.cell in own}
                add_means(panel, series, dots, len(overlay) <= _WITH_POINTS, axis)
            else:
                _add_answers(panel, series, digest, groups.name(series.cell), endpoints)
        panels.append(panel)
    values = [mark.y for panel in panels for mark in panel.marks]
    for panel in panels:
        if name not in digest.measured:
            _choose_scale(panel.y, values, digest.quantity(name).ratio)
        elif not any((own < 0).any() for own in values):
            panel.y.low = 0
    return panels


def add_means(
    panel: Panel, series: Series, dots: Mapping[Any, Dots], points: bool, axis: str
) -> None:
    """Join a group's means along the column `axis`, with their standard errors and its points."""
    if not dots:
        return
    x = np.array(list(dots), dtype=float)
    mean, error = np.array([(own.mean, own.standard_error) for own in dots.values()]).T
    if points:
        at = x.repeat([len(own.exact) for own in dots.values()])
        names = np.concatenate([np.array(d.conditions)[d.sides == 0] for d in dots.values()])
        values = np.concatenate([own.exact for own in dots.values()])
        where = {"condition": names, axis: at}
        panel.points(at, values, _pale(series.colour), size=2.6, where=where)
    panel.line(x, mean, series.colour, series.label, width=1.3)
    panel.error_bars(x, mean - error, mean + error, series.colour, caps=True)
    panel.points(x, mean, series.colour, size=4)


def _add_answers(
    panel: Panel, series: Series, digest: Digest, name: str, endpoints: Mapping[float, QuantityAt]
) -> None:
    answers = ((x, digest.answers[endpoint].get(name)) for x, endpoint in endpoints.items())
    rows = [(x, a.value, a.low, a.high) for x, a in answers if a and digest.is_determined(a)]
    x, value, low, high = np.array(rows, dtype=float).reshape(-1, 4).T
    panel.line(x, value, series.colour, series.label, width=1.3)
    panel.error_bars(x, low, high, series.colour, caps=True)
    panel.points(x, value, series.colour, size=4, where={"condition": name})
