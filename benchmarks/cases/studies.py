"""Start-up, study files, batches and saved results."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import kinetics_registry as kinetics

from ..case import Case

STUDY = """\
models = ["cyton2", "smith-martin", "branching-2"]
control = "dose 0"

[data]
path = "batch.csv"
"""


def cases(folder: Path, scale: int) -> Iterator[Case]:
    if scale == 1:
        yield Case("help", command=["--help"])
        yield Case("help of compare", command=["compare", "--help"])
        yield Case("list", lambda: kinetics.Registry().plugins(), ["list"])
    plan = {"times": [24, 48, 72, 96, 120], "replicates": 3, "dead": False}
    parts = [
        kinetics.simulate("cyton2", {"cycle": 9 + i % 4}, seed=i, **plan).assign(
            condition=f"dose {i}"
        )
        for i in range(4 * scale)
    ]
    data, study, saved = folder / "batch.csv", folder / "batch.toml", folder / "batch.json"
    pd.concat(parts).to_csv(data, index=False)
    study.write_text(STUDY)
    saved.write_text(kinetics.compare(data, "cyton2").to_json())
    yield Case("study file", lambda: kinetics.run(study), ["run", study])
    yield Case("study file, two workers", command=["run", study, "--jobs", 2])
    yield Case("load results", lambda: kinetics.load(saved), ["report", saved])
