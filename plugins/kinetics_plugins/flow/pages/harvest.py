"""A single harvest at a glance: suppression by ratio, and the plate."""

from functools import partial

import numpy as np

from kinetics_core import Answer, Results
from kinetics_core.arrays import Array
from kinetics_core.report import Chart, ColourScale, Panel, PlateGrid, Scale, Section, Table
from kinetics_core.report.charts.colours import HEAT, INK, WHITE, colour

from ..indices import SUPPRESSION, well_readings
from ..wells import AnalysedWells


def ratio_label(ratio: float) -> str:
    return f"1:{1 / ratio:.3g}" if ratio < 1 else f"{ratio:.3g}:1"


def suppression_section(results: Results) -> Section:
    data, found = results.study.data, well_readings(results.study.data)
    answers = [a for a in results.answers if a.quantity == SUPPRESSION.name and a.concentration]
    if not answers:
        return Section("Suppression", [])
    index = found.suppression.measure.replace("_", " ")
    caption = (
        f"Suppression is 100 × (1 − {index} ÷ that of the responders alone). Points are wells, "
        "and bars are 95% intervals of their mean."
    )
    table = {
        "Condition": [a.condition for a in answers],
        "Suppressors : responders": [ratio_label(a.concentration or 0) for a in answers],
        "Suppression (%)": [a.value for a in answers],
        "Low": [a.low for a in answers],
        "High": [a.high for a in answers],
    }
    draw = partial(
        _suppression_panels, AnalysedWells.of(data), found.values["suppression"], answers, results
    )
    chart = Chart("suppression", caption, draw, 1, 2.4, aspect=2)
    return Section(
        "Suppression", [chart, Section("Each condition", [Table(table)], len(answers) > 8)]
    )


def _suppression_panels(
    wells: AnalysedWells, values: Array, answers: list[Answer], results: Results
) -> list[Panel]:
    ticks = {a.concentration: ratio_label(a.concentration) for a in answers if a.concentration}
    across = Scale("Suppressors : responders", log=True, ticks=ticks)
    panel = Panel("", across, Scale("Suppression (%)"), y_rules=[0])
    others = [f for f in results.study.data.factors if f.kind != "dose"]
    series: dict[str, list[Answer]] = {}
    for a in sorted(answers, key=lambda a: a.concentration or 0):
        levels = [f.levels.get(a.condition, "") for f in others]
        when = [f"{a.time:g} h"] if len({b.time for b in answers}) > 1 else []
        series.setdefault(", ".join(filter(None, levels + when)), []).append(a)
    for i, (name, own) in enumerate(series.items()):
        ratios, means, lows, highs = np.array(
            [(a.concentration, a.value, a.low, a.high) for a in own], float
        ).T
        panel.line(ratios, means, colour(i), name * (1 < len(series) <= 12))
        panel.error_bars(ratios, lows, highs, colour(i))
        rows = np.isin(wells.condition, [a.condition for a in own]) & ~np.isnan(values)
        rows &= wells.ratio > 0
        rows &= wells.time == (own[0].time or 0)
        panel.points(wells.ratio[rows], values[rows], colour(i), where=wells.where(rows))
    return [panel]


def plate_section(results: Results, among: Array) -> Section:
    """Lay the wells out as they stood, if each has a place of its own."""
    wells, values = AnalysedWells.of(results.study.data), well_readings(results.study.data).values
    names = ("percent_divided", "mean_divisions", "mean_dye")
    name = min(names, key=lambda name: np.isnan(values[name][among]).sum())
    plates: dict[tuple[str, float], list[int]] = {}
    for i in among[wells.position[among] != ""].tolist():
        plates.setdefault((str(wells.population[i]), float(wells.time[i])), []).append(i)
    plates = {k: own for k, own in plates.items() if len(set(wells.position[own])) == len(own) > 3}
    known = values[name][among][np.isfinite(values[name][among])]
    if not plates or not len(known):
        return Section("Plate", [])
    label = name.replace("_", " ").capitalize()
    shades = ColourScale(label, min(known.min(), 0), max(known.max(), 1), tuple(HEAT))

    def panels() -> list[Panel]:
        return [
            _plate(
                wells,
                np.array(own),
                values[name],
                shades,
                f"{population} {time:g} h".removesuffix(" 0 h") * (len(plates) > 1),
            )
            for (population, time), own in plates.items()
        ]

    caption = f"{label} in each well; ! marks a flagged one."
    return Section("Plate", [Chart("plate", caption, panels, min(len(plates), 2), 2.4, aspect=1.7)])


def _plate(
    wells: AnalysedWells, own: Array, values: Array, shades: ColourScale, title: str
) -> Panel:
    plate = PlateGrid(wells.position[own])
    panel, grid = plate.panel(title.strip()), plate.cells(own, -1)
    panel.colour_scale = shades
    panel.heat_map(*plate.edges, plate.cells(values[own]), where=wells.where(grid))
    for i, x, y in zip(own, plate.x, plate.y):
        number = (
            f"{values[i]:.{0 if shades.high > 20 else 1}f}"
            if plate.width == 12 and values[i] < 1000
            else ""
        )
        if text := number + "!" * bool(wells.flag[i]):
            panel.text(x, y, text, WHITE if values[i] > 0.6 * shades.high else INK, 7)
    return panel
