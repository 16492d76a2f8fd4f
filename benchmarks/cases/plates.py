"""Effectors' killing and live-cell imaging, each from files to a report."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from kinetics_core.tables.grids import ROWS

from ..analyses import analysis, written
from ..case import Case

_WELLS = [f"{row}{column}" for row in ROWS[:16] for column in range(1, 25)]


def killing(lines: int, rng: np.random.Generator) -> pd.DataFrame:
    """Give each line of effectors five ratios in triplicate, on one plate of 384 wells."""
    means = {"medium only": 0.1, "target spontaneous": 0.3, "target maximum": 1.3}
    for line, half in enumerate(rng.uniform(4, 12, lines)):
        for ratio in (2, 4, 8, 16, 32):
            means[f"NK{line} {ratio}:1"] = 0.3 + 0.02 * ratio + ratio / (ratio + half)
            means[f"NK{line} only {ratio}:1"] = 0.1 + 0.02 * ratio
    od = np.repeat(list(means.values()), 3) + rng.normal(0, 0.02, 3 * len(means))
    return pd.DataFrame({"well": _WELLS[: len(od)], "condition": np.repeat([*means], 3), "od": od})


def imaged(compounds: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the confluence of six doses in triplicate every two hours, and the map."""
    dose, hours = np.tile([0, 0.3, 1, 3, 10, 30], 3 * compounds), np.arange(0, 73, 2)
    middle, wells = rng.uniform(2, 6, compounds).repeat(18), _WELLS[: len(dose)]
    area = rng.uniform(7, 12, len(dose)) * (2 / (1 + dose / middle)) ** (hours[:, None] / 30)
    area *= rng.lognormal(0, 0.02, area.shape)
    names = [f"compound {i // 18}" for i in range(len(dose))]
    layout = pd.DataFrame({"well": wells, "compound": names, "concentration (uM)": dose})
    return pd.DataFrame({"Elapsed": hours, **dict(zip(wells, area.T))}), layout


def cases(folder: Path, scale: int) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    plate = killing(scale, rng)
    export = written(folder / "killing.csv", plate[["well", "od"]])
    layout = written(folder / "killing-map.csv", plate[["well", "condition"]])
    yield analysis(f"killing by {scale} line(s) of effectors", export, folder, layout=layout)

    reads, wells = imaged(2 * scale, rng)
    export, layout = written(folder / "imaged.csv", reads), written(folder / "wells.csv", wells)
    yield analysis(f"live-cell, {2 * scale} compounds at 37 times", export, folder, layout=layout)
