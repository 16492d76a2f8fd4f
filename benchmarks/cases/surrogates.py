"""Sampling a model, training on its runs, and predicting."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kinetics_registry
from kinetics_core.output import csv_text
from kinetics_plugins.responses import choose, export, sample

from ..case import Case

INPUTS = ["ifng", "il12", "il6", "tgfb"]
OUTPUTS = ["tbet", "rorgt", "foxp3", "ifng_made", "il17_made"]


def cases(folder: Path, scale: int) -> Iterator[Case]:
    host, points = kinetics_registry.Registry(), 100 * scale
    table, saved, asked = (folder / name for name in ("runs.csv", "small.json", "inputs.csv"))

    def sampled(count: int = points):
        return sample(host, "differentiation", dict.fromkeys(INPUTS, (0, 1)), OUTPUTS, points=count)

    ranges = [f"{name}=0:1" for name in INPUTS]
    words = ["differentiation", "--input", *ranges, "--output", *OUTPUTS, "--points", points]
    yield Case("surrogate sample", sampled, ["surrogate", "sample", *words])

    data = sampled()
    table.write_text(csv_text(data.assay.table(data)))
    words = [table, "--inputs", ",".join(INPUTS), "--outputs", ",".join(OUTPUTS)]
    words += ["--out", folder / "best.json"]
    yield Case("surrogate train", lambda: choose(host, data), ["surrogate", "train", *words])

    usual = export(choose(host, sampled(100)))
    ranking = choose(host, sampled(100), ["gaussian-process", "linear"])
    yield Case("surrogate: a winning Gaussian process as networks", lambda: export(ranking))
    yield Case("surrogate distillation", lambda: export(ranking, distil=True))

    imitated, small, whole = (export(ranking, distil=distil) for distil in (None, True, False))
    small.save(saved)
    x = np.random.default_rng(0).random((100_000 * scale, len(INPUTS)))
    asked.write_text(csv_text(dict(zip(INPUTS, x.T))))
    command = ["surrogate", "predict", saved, asked]
    yield Case("surrogate predict, distilled", lambda: small.predict(x), command)
    yield Case("surrogate predict, by default", lambda: usual.predict(x))
    yield Case("surrogate predict, Gaussian process", lambda: whole.predict(x))
    yield Case("surrogate predict, its networks", lambda: imitated.predict(x))
    yield Case("surrogate predict, row by row", lambda: [small(row) for row in x[: len(x) // 10]])
