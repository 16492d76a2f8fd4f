"""A tissue of T cells, each of which reads its cytokines and asks a model for its state.

The same population is run twice, on the real equations and on a surrogate of them, and then many
more cells are run on the surrogate alone:

    python examples/surrogate_population.py [--sbml BIOMD0000000451.xml] [--large 1000000]

Cells wander over a lattice between a source of IL-12 on the left and of IL-6 on the right, in
TGFβ that rises towards the top. They secrete IFNγ, which diffuses and decays, and Th17 cells
divide faster. Each step is long enough for a cell to settle, and a cell has no memory.
"""

import argparse
from collections.abc import Callable
from time import process_time
from typing import NamedTuple

import numpy as np

import kinetics_registry
from kinetics_core.surrogate import Runs
from kinetics_plugins.responses import choose, export, sample

SIDE = 16
FATES = ("Th1", "Th17", "Treg")
#: Inputs are IFNγ, IL-12, IL-6 and TGFβ; outputs are T-bet, RORγt, FOXP3 and secreted IFNγ.
CIRCUIT = ["ifng", "il12", "il6", "tgfb"], ["tbet", "rorgt", "foxp3", "ifng_made"]
CARBO = ["IFNg_pool", "IL12_pool", "IL6_pool", "TGFb_pool"], ["s27", "s50", "s40", "s68"]


class Outcome(NamedTuple):
    """Each step's share of cells with each fate, and the last step's IFNγ field."""

    shares: np.ndarray
    ifng: np.ndarray
    cells: int
    seconds: float


def simulate(
    respond: Callable[[np.ndarray], np.ndarray], full: np.ndarray, cells: int, steps: int
) -> Outcome:
    """Run the tissue. `respond` maps each cell's cytokines to its outputs, at most about `full`."""
    start = process_time()
    across, up = np.meshgrid(*[np.linspace(0, 1, SIDE)] * 2, indexing="ij")
    fields = np.stack([0 * up, np.exp(-6 * across), np.exp(-6 * (1 - across)), up**3], axis=-1)
    places, shares = np.outer(np.arange(cells), [0.7548776662, 0.569840291]) % 1, []  # Evenly.
    # A cell's luck follows its lineage, so one different division does not change every other cell.
    luck = np.random.default_rng(1).random((cells, 3))
    for _ in range(steps):
        luck = (luck * 997 + 0.1) % 1
        places = 1 - np.abs(1 - np.abs(places + 0.2 * (luck[:, :2] - 0.5)))
        sites = np.ravel_multi_index((places * (SIDE - 1e-9)).astype(int).T, (SIDE, SIDE))
        state = respond(fields.reshape(-1, 4)[sites]).clip(0) / full
        shares.append(np.bincount(state[:, :3].argmax(axis=1), minlength=3) / len(state))

        made = np.bincount(sites, state[:, 3], SIDE**2).reshape(SIDE, SIDE) * SIDE**2 / cells
        edged = np.pad(0.5 * fields[..., 0] + 0.1 * made, 1, mode="edge")
        spread = (edged[2:, 1:-1] + edged[:-2, 1:-1] + edged[1:-1, 2:] + edged[1:-1, :-2]) / 4
        fields[..., 0] = spread.clip(0, 1)

        dividing = luck[:, 2] < 0.02 + 0.1 * state[:, 1]
        places = np.vstack([places, places[dividing]])
        luck = np.vstack([luck, (luck[dividing] + 0.37) % 1])
    return Outcome(np.array(shares), fields[..., 0], len(places), process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sbml", help="BIOMD0000000451; by default, the built-in circuit is used")
    parser.add_argument("--cells", type=int, default=200, help="founders in the comparison")
    parser.add_argument("--large", type=int, default=1_000_000, help="founders in the large run")
    parser.add_argument("--steps", type=int, default=6)
    options = parser.parse_args()

    host = kinetics_registry.Registry()
    if options.sbml:
        model, (inputs, outputs) = host.create("model", "sbml", file=options.sbml), CARBO
    else:
        model, (inputs, outputs) = host.create("model", "differentiation"), CIRCUIT
    runs = sample(host, model, dict.fromkeys(inputs, (0, 1)), outputs)
    surrogate = export(choose(host, runs), distil=True)
    full = Runs.of(runs).y.max(axis=0)

    real = simulate(lambda x: model.respond(inputs, outputs, x), full, options.cells, options.steps)
    quick = simulate(surrogate.predict, full, options.cells, options.steps)
    large = simulate(surrogate.predict, full, options.large, options.steps)

    print(f"{'':10}{'cells':>10}", *(f"{fate:>6}" for fate in FATES), "  IFNγ  seconds")
    for name, run in (("equations", real), ("surrogate", quick), ("surrogate", large)):
        shares = (f"{share:6.1%}" for share in run.shares[-1])
        print(f"{name:10}{run.cells:10,}", *shares, f"{run.ifng.mean():6.3f} {run.seconds:8.3f}")
    gap = np.abs(real.shares - quick.shares).max()
    print(f"At no step do the two small runs' shares differ by more than {gap:.1%}.")


if __name__ == "__main__":
    main()
