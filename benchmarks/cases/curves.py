"""Screens of dose–response curves, each of about 27 wells."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import kinetics_registry as kinetics
from kinetics_core.output import as_columns, csv_text

from ..case import Case

KINDS = {
    "alike": "falling curves of one layout",
    "mixed": "curves of every shape and layout, with lost wells",
    "plates": "curves on plates with shared controls",
}


def screen(count: int, kind: str, seed: int = 0) -> dict[str, list[object]]:
    """Simulate a screen. Unless they are `alike`, some curves are flat, rising or partial."""
    rng, rows = np.random.default_rng(seed), list[dict[str, object]]()
    for i in range(count):
        doses = 100 / 3.0 ** np.arange(8)
        if kind == "mixed":
            doses = 10 ** rng.uniform(0, 3) / rng.uniform(2, 4) ** np.arange(rng.integers(6, 11))
        ec50 = np.exp(rng.uniform(*np.log(doses[[-2, 1 if kind == "alike" else 0]])))
        end = 0.05 if kind == "alike" else rng.choice([0.05, 0.05, 0.05, 0.5, 1, 4])
        dose = np.repeat(doses if kind == "plates" else [0, *doses], 3)
        dose = dose[rng.random(len(dose)) >= 0.05 * (kind == "mixed")]
        signal = 100 * (end + (1 - end) / (1 + (dose / ec50) ** rng.uniform(0.7, 2.5)))
        wells = [(f"compound {i}", *well) for well in zip(dose, signal)]
        if kind == "plates" and i % 15 == 0:
            wells += [("DMSO", 0.0, 100.0)] * 24
        place = {"plate": f"P{i // 15}"} if kind == "plates" else {}
        rows += [
            {"compound": name, "concentration": c, "value": round(rng.normal(y, 5), 2), **place}
            for name, c, y in wells
        ]
    return as_columns(rows)


def cases(folder: Path, scale: int) -> Iterator[Case]:
    count = 300 * scale
    for kind, about in KINDS.items():
        path = folder / f"curves-{kind}.csv"
        path.write_text(csv_text(screen(count, kind)), encoding="utf-8")
        for control in (None, "compound 0")[: 1 + (kind != "plates")]:
            yield Case(
                f"compare {count:,} {about}{', against a control' * bool(control)}",
                partial(kinetics.compare, path, control=control),
                [
                    "compare",
                    path,
                    "--out",
                    folder / "curves",
                    *["--control", control] * bool(control),
                ],
            )
