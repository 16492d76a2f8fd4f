"""Coverage and time of an SBML model's rates, fitted to noisy time courses.

    python -m benchmarks.studies.courses [--runs 200]

An enzyme turns S into P, which decays. SciPy solves the truth, and the file's values are 3 to 20
times off it. Times are CPU seconds for reading, fitting and intervals, after a first fit.
"""

import argparse
from time import process_time

import numpy as np
import pandas as pd
from scipy.integrate import odeint

import kinetics_registry as kinetics

TRUTH = {"vmax": 2.0, "km": 4.0, "loss": 0.15}
MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML">{}</math>'
RATE = (
    "<apply><divide/><apply><times/><ci>vmax</ci><ci>S</ci></apply>"
    "<apply><plus/><ci>km</ci><ci>S</ci></apply></apply>"
)
MODEL = f"""<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model id="m">
<listOfCompartments><compartment id="c" size="1"/></listOfCompartments>
<listOfSpecies><species id="S" compartment="c" initialConcentration="10"/>
<species id="P" compartment="c" initialConcentration="0"/></listOfSpecies>
<listOfParameters><parameter id="vmax" value="0.1"/><parameter id="km" value="12"/>
<parameter id="loss" value="1"/></listOfParameters>
<listOfReactions><reaction id="made">
<listOfReactants><speciesReference species="S"/></listOfReactants>
<listOfProducts><speciesReference species="P"/></listOfProducts>
<kineticLaw>{MATH.format(RATE)}</kineticLaw></reaction>
<reaction id="lost"><listOfReactants><speciesReference species="P"/></listOfReactants>
<kineticLaw>{MATH.format("<apply><times/><ci>loss</ci><ci>P</ci></apply>")}</kineticLaw>
</reaction></listOfReactions></model></sbml>""".encode()
TIMES = {"S": [0, 1, 2, 3, 4, 6, 8, 10, 12], "P": [1, 2, 4, 6, 8, 12, 16, 20, 24]}
#: Replicates, each output's constant and proportional noise, and the noise of a whole sample.
DESIGNS = {
    "constant noise": (3, {"S": (0.3, 0), "P": (0.3, 0)}, 0),
    "proportional noise": (3, {"S": (0, 0.1), "P": (0, 0.1)}, 0),
    "one precise output, one rough": (3, {"S": (0.05, 0), "P": (0.05, 0.2)}, 0),
    "no replicates": (1, {"S": (0.2, 0), "P": (0, 0.05)}, 0),
    "noise shared by a sample": (3, {"S": (0.1, 0), "P": (0.1, 0)}, 0.08),
}


def solved(output: str) -> np.ndarray:
    def rates(state: np.ndarray, _: float) -> list[float]:
        made = TRUTH["vmax"] * state[0] / (TRUTH["km"] + state[0])
        return [-made, made - TRUTH["loss"] * state[1]]

    return odeint(rates, [10, 0], [0, *TIMES[output]], rtol=1e-10)[1:, "SP".index(output)]


def course(replicates: int, noises: dict, shared: float, rng: np.random.Generator) -> pd.DataFrame:
    rows, loaded = [], 1 + shared * rng.standard_normal((25, replicates))
    for output, (constant, share) in noises.items():
        for time, true in zip(TIMES[output], solved(output)):
            for replicate in range(replicates):
                value = true * loaded[time, replicate] + rng.normal(
                    0, np.hypot(constant, share * true)
                )
                rows.append((time, output, replicate + 1, value))
    return pd.DataFrame(rows, columns=["time", "output", "replicate", "value"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    print(f"{'':32}{''.join(f'{name:>8}' for name in TRUTH)}{'all':>8}{'seconds':>9}")
    for label, design in DESIGNS.items():
        covered, seconds = [], []
        for _ in range(runs):
            table, start = course(*design, rng), process_time()
            found = kinetics.fit(table, MODEL, estimate=list(TRUTH)).estimates
            seconds.append(process_time() - start)
            limits = [
                (found[k].low or 0, true, found[k].high or np.inf) for k, true in TRUTH.items()
            ]
            covered.append([low <= true <= high for low, true, high in limits])
        shares = "".join(f"{x:8.1%}" for x in (*np.mean(covered, axis=0), np.mean(covered)))
        print(f"{label:32}{shares}{np.median(seconds):9.2f}", flush=True)


if __name__ == "__main__":
    main()
