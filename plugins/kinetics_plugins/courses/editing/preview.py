"""A time course beside what SBML files predict for it before anything is fitted."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinetics_core import Dataset
from kinetics_core.fitting.levels import levels_in
from kinetics_core.report import Chart, Panel, Scale
from kinetics_core.report.charts.colours import INK, MUTED, colour

from ..assay import outputs_of
from ..sbml import SbmlCourse

_DRAWN = 12


def unfitted(data: Dataset, files: Sequence[Path]) -> Chart:
    """Draw each output's readings, and each file's course for the first condition."""
    outputs, hours = list(outputs_of(data))[:_DRAWN], data.meta.get("hours")
    unit = "Time (h)" if hours else "Time"
    panels = [Panel(name, Scale(unit)) for name in outputs]
    for panel, name in zip(panels, outputs):
        for i, condition in enumerate(data.conditions):
            own = (data["output"] == name) & (data["condition"] == condition)
            label = condition * (1 < len(data.conditions) <= 8)
            panel.points(data["time"][own], data.observed[own], colour(i), label)
    times = np.linspace(0, data["time"].max(), 80)
    for i, file in enumerate(files):
        model = SbmlCourse(file).adapted(data)
        doses = np.array(list(levels_in(data, model.dosed, data.conditions[0]).values()), float)
        for panel, name in zip(panels, outputs):
            try:
                course = model.course(model.dosed, doses, np.full(80, name), times * model.pace)
            except ArithmeticError:
                continue
            panel.line(times, course, (INK, MUTED)[i % 2], file.name, dashed=bool(i))
    caption = "The readings, and the model with the values in its file."
    return Chart("unfitted", caption, panels, 4 if len(panels) > 3 else 3, 1.3)
