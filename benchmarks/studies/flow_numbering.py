"""How often are peaks misnumbered, over simulated experiments of many shapes?

    python -m benchmarks.studies.flow_numbering [EXPERIMENTS] [SEED]

Each experiment draws its own dye, cytometer, harvests and kinetics. Gating is left out.
"""

import sys

import numpy as np

from kinetics_core import Plan
from kinetics_plugins.counts.assay import GenerationCounts
from kinetics_plugins.flow.peaks.deconvolution import deconvolve
from kinetics_plugins.flow.peaks.histograms import Bins, Histograms
from kinetics_plugins.flow.peaks.review import review
from kinetics_plugins.models.activation import Activation
from kinetics_plugins.models.cyton2 import Cyton2
from kinetics_plugins.simulators.flow_events import CHANNELS, FlowEvents

# Harvest times, and whether there are unstimulated wells too.
DESIGNS = {
    "daily from 0 h": ((0, 24, 48, 72, 96, 120), False),
    "daily, with unstimulated wells": ((24, 48, 72, 96), True),
    "0 h, then from 72 h": ((0, 72, 96, 120), False),
    "from 48 h, no control": ((48, 72, 96, 120), False),
    "one harvest and its control": ((72,), True),
}


def experiment(rng, times, control):
    """Return histograms, each well's true shares by generation, and its true undivided position."""
    cytometer = FlowEvents(
        beads_added=0,
        debris=0,
        spillover=0,
        first_day_loss=rng.choice([0.0, 0.15, 0.27, 0.35, 0.5, 0.8]),
        dye_cv=rng.uniform(0.09, 0.22),
        division_cv=rng.uniform(0, 0.05),
        background=10 ** rng.uniform(1, 2.3),
        noise=10 ** rng.uniform(1, 2.2),
    )
    cycle, first = rng.uniform(8, 16), rng.uniform(28, 48)
    if rng.random() < 0.5:  # Every founder divides, so the undivided peak vanishes.
        model = Cyton2()
        values = {"first_division_mean": first, "first_division_sd": first / rng.uniform(3, 6)}
        values |= {"cycle": cycle, "destiny_mean": first + cycle * rng.uniform(2, 5)}
    else:
        model = Activation()
        values = {"activation_mean": first - cycle, "division_mean": cycle, "p_first_die": 0.2}
        values |= {"p_activate": rng.uniform(0.3, 0.79), "p_divide": rng.uniform(0.6, 0.8)}
    design = GenerationCounts().planned(Plan(times, 14)).design
    shares = model.predict(model.complete(values), design).reshape(len(times), -1)
    shares = {"stimulated": shares / shares.sum(axis=1, keepdims=True)}
    if control:
        shares["unstimulated"] = np.eye(15)[[0] * len(times)]
    events, replicates = int(10 ** rng.uniform(3, 4.3)), rng.integers(1, 3)
    # Compensation shifts the zero, the gain drifts from day to day, and some events are doublets.
    shift, gain = rng.choice([0, 0, -200]), rng.lognormal(0, 0.04, len(times))
    doublets, rows = rng.choice([0, 0, 0.02]), []
    for condition, table in shares.items():
        for time, share, drift in zip(times, table, gain):
            kept = (1 - cytometer.first_day_loss) ** (np.log1p(time / 12) / np.log(3))
            for replicate in range(replicates):
                cells = rng.multinomial(events, share)
                dye = cytometer.events(cells, cells[:0], time, rng)[CHANNELS[2]]
                dye += rng.permutation(dye) * (rng.random(events) < doublets)
                position = cytometer.brightness * kept * drift
                rows.append((condition, time, str(replicate), dye * drift + shift, cells, position))
    condition, time, replicate, dye, cells, position = map(np.array, zip(*rows))
    bins = Bins.covering(list(dye))
    counts = np.array([bins.count(np.sort(values)) for values in dye], dtype=float)
    return Histograms(bins, condition, time * 1.0, replicate, counts), cells / events, position


def judge(data, truth, position):
    """Return, for each divided well: misnumbered, flagged, and the largest error of a fraction."""
    found = deconvolve(data)
    verdict = review(found, np.full(len(truth), np.nan))
    wrong = np.abs(np.log2(found.peaks().dye[:, 0] * data.bins.unit / position)) > 0.5
    error = [
        np.abs(np.add.reduceat(found.live.fractions[i] - truth[i, :12], np.arange(last + 1))).max()
        for i, last in enumerate(verdict.last)
    ]
    flagged = ["numbering" in flag or "unresolvable" in flag for flag in verdict.flag]
    return np.array([wrong, flagged, error])[:, truth[:, 0] < 0.95]


def main(experiments=20, seed=0):
    print("| Design | Wells | Flagged | Misnumbered | Of those, unflagged | Error: median, 95% |")
    print("|---|---|---|---|---|---|")
    for number, (name, design) in enumerate(DESIGNS.items()):
        streams = (np.random.default_rng([seed, number, i]) for i in range(experiments))
        wrong, flagged, error = np.hstack([judge(*experiment(rng, *design)) for rng in streams])
        middle, high = np.quantile(error[wrong == 0], [0.5, 0.95])
        counts = (len(wrong), flagged.sum(), wrong.sum(), (wrong > flagged).sum())
        print(f"| {name} | {' | '.join(f'{n:.0f}' for n in counts)} | {middle:.3f}, {high:.3f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
