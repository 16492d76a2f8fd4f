"""How often ABC-SMC's 95% intervals hold a known mother–daughter correlation.

Run as `python -m benchmarks.studies.abc_coverage [DATASETS]`.
"""

import sys

import kinetics_registry as kinetics

TRUE = {"founders": 20_000, "division_sd": 4}
FREE = ("founders", "p_divide", "division_mean")


def main(datasets=10):
    known = kinetics.create("model", "branching-2").complete(TRUE)
    fixed = {name: value for name, value in known.items() if name not in FREE}
    estimator = {"use": "abc-smc", "infer": "mother_lifetimes", "particles": 120}
    plan = {"times": [0, 30, 45, 60, 75], "replicates": 3, "dead": False}
    held = 0
    for seed in range(datasets):
        truth = known | {"mother_lifetimes": (0.0, 0.6)[seed % 2]}
        options = {
            "mother_lifetimes": truth["mother_lifetimes"],
            "well_noise": 0.07,
            "events": 5000,
        }
        table = kinetics.simulate("branching-2", TRUE, seed=seed, **plan, **options)
        fit = kinetics.fit(table, "branching-2", fix=fixed, estimator=estimator)
        found = [e for e in fit.uncertainty.report()[0].values() if not e.fixed]
        held += sum(e.low <= truth[e.name] <= e.high for e in found)
        shown = (f"{e.name} {e.value:.3g} ({e.low:.3g} to {e.high:.3g})" for e in found)
        print(f"true {truth['mother_lifetimes']}:", "; ".join(shown), flush=True)
    print(f"{held} of {datasets * len(found)} intervals hold the truth.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
