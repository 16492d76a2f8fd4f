"""Cytotoxicity: reading wells and plates, fitting compounds, and a plate of samples."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kinetics_registry as kinetics
from kinetics_core.output import csv_text
from kinetics_core.tables.grids import ROWS
from kinetics_plugins.cytotoxicity.demo import PROPOFOL, simulated_wells

from ..case import Case


def _screen(folder: Path, plates: int) -> tuple[Path, Path]:
    """Write plates of 30 samples in triplicate with their controls, and the map."""
    rng, wells = np.random.default_rng(0), [f"{r}{c}" for r in ROWS[:8] for c in range(1, 13)]
    places = {"plate": np.repeat(range(1, plates + 1), 96), "well": wells * plates}
    names, release = [], []
    for plate in range(plates):
        names += ["untreated", "lysis", *(f"strain {plate}-{i}" for i in range(30))]
        release += [0.3, 1.8, *rng.uniform(0.3, 1.8, 30)]
    readings = np.repeat(release, 3) * rng.lognormal(0, 0.08, 96 * plates)
    export, layout = folder / "screen.csv", folder / "screen-map.csv"
    export.write_text(csv_text(places | {"A490": readings.round(4)}), encoding="utf-8")
    layout.write_text(csv_text(places | {"sample": np.repeat(names, 3)}), encoding="utf-8")
    return export, layout


def cases(folder: Path, scale: int) -> Iterator[Case]:
    truth = {
        f"compound {i}": PROPOFOL | {name: PROPOFOL[name] * potency for name in ("a1", "d1")}
        for i, potency in enumerate(np.geomspace(0.5, 4, 3 * scale))
    }
    path = folder / "compounds.csv"
    path.write_text(csv_text(simulated_wells(truth)), encoding="utf-8")
    data, (export, layout) = kinetics.read(path), _screen(folder, scale)
    one, size = data.select("compound 0"), f"{len(truth)} compounds"
    yield Case(
        f"read {len(data):,} cytotoxicity wells", lambda: kinetics.read(path), ["read", path]
    )
    yield Case(
        "fit ldh-dose to one compound, with intervals",
        lambda: kinetics.fit(one, "ldh-dose").estimates,
        ["fit", path, "--model", "ldh-dose", "--condition", "compound 0"],
    )
    yield Case(f"compare every model on {size}", lambda: kinetics.compare(data), ["compare", path])
    yield Case(
        f"the same on {size}, with the report", None, ["compare", path, "--out", folder / "ldh"]
    )
    yield Case(
        f"percent cytotoxicity of {30 * scale} samples",
        lambda: kinetics.compare(kinetics.read(export, layout=layout)),
        ["compare", export, "--layout", layout],
    )
