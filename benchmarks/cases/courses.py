"""An SBML model's rates, fitted to time courses."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ..analyses import analysis, written
from ..case import Case
from ..studies.courses import MODEL, TRUTH, course

_NOISE = {"S": (0.1, 0.05), "P": (0.1, 0.05)}


def cases(folder: Path, scale: int) -> Iterator[Case]:
    rng, model = np.random.default_rng(0), folder / "enzyme.xml"
    model.write_bytes(MODEL)
    options = {"models": [str(model)], "estimate": list(TRUTH)}
    path = written(folder / "course.csv", course(3 * scale, _NOISE, 0, rng))
    yield analysis(f"time course, {3 * scale} replicates", path, folder, **options)
    each = [course(3, _NOISE, 0, rng).assign(condition=f"c{i}") for i in range(2 * scale)]
    path = written(folder / "courses.csv", pd.concat(each))
    yield analysis(f"time courses, {len(each)} conditions", path, folder, **options)
