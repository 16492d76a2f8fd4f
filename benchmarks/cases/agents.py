"""Simulating cells, recovery studies and fitting by simulation."""

import numpy as np

import kinetics_registry as kinetics
from benchmarks.case import Case
from kinetics_core import Plan
from kinetics_plugins.reproductions.miao_scenarios import LAST_GENERATION, TIMES, scenario
from kinetics_plugins.simulators.agents import Agents

HARVESTS = [0, 24, 48, 72, 96, 120]
WORDS = ["--times", ",".join(map(str, HARVESTS))]


def cases(folder, scale):
    model, values = scenario(1)
    values["founders"] *= scale
    layout = kinetics.create("assay", model.assay).planned(Plan(TIMES, LAST_GENERATION))
    yield Case(
        "simulate Miao's scenario 1, a million founders",
        lambda: Agents().simulate(model, values, layout.design, np.random.default_rng(0)),
        ["reproduce", "miao", "--counts", "--founders", values["founders"]],
    )
    measured = {"replicates": 3 * scale, "well_noise": 0.07, "events": 5000}
    yield Case(
        "simulate 18 measured wells",
        lambda: kinetics.simulate("branching-3", times=HARVESTS, **measured),
        [
            *("simulate", "branching-3", *WORDS, "--replicates", 3 * scale),
            *("--simulator", "agents:well_noise=0.07,events=5000"),
        ],
    )
    few = {"founders": 1000 * scale}
    yield Case(
        "family trees of 1,000 founders",
        lambda: kinetics.simulate("branching-3", few, times=HARVESTS, trees=True),
        [
            *("simulate", "branching-3", *WORDS, "--set", f"founders={1000 * scale}"),
            *("--trees", folder / "trees.csv"),
        ],
    )
    yield Case(
        "recover cyton2, 10 data sets with intervals",
        lambda: kinetics.recover("cyton2", times=HARVESTS, datasets=10 * scale),
        ["recover", "cyton2", *WORDS, "--datasets", 10 * scale],
    )
    table = kinetics.simulate("survival", times=HARVESTS, last_generation=0, **measured)
    table.to_csv(folder / "survival.csv", index=False)
    yield Case(
        "fit survival by ABC-SMC",
        lambda: kinetics.fit(table, "survival", estimator="abc-smc"),
        ["fit", folder / "survival.csv", "--model", "survival", "--estimator", "abc-smc"],
    )
