import runpy
from pathlib import Path

import numpy as np

from kinetics_core.surrogate import Runs
from kinetics_plugins.responses import choose, export, sample


def test_a_population_on_a_surrogate_follows_the_one_on_the_equations(host):
    example = runpy.run_path(Path(__file__).parents[3] / "examples/surrogate_population.py")
    (inputs, outputs), model = example["CIRCUIT"], host.create("model", "differentiation")
    runs = sample(host, model, dict.fromkeys(inputs, (0, 1)), outputs)
    surrogate, full = export(choose(host, runs, "gaussian-process")), Runs.of(runs).y.max(axis=0)
    real, quick = (
        example["simulate"](respond, full, 80, 3)
        for respond in (lambda x: model.respond(inputs, outputs, x), surrogate)
    )
    assert real.shares.min() > 0.1 and real.cells > 80
    assert np.abs(real.shares - quick.shares).max() < 0.05
    assert np.abs(real.ifng - quick.ifng).max() < 0.1 * real.ifng.max()
