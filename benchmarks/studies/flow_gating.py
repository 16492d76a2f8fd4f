"""Are ungated files counted rightly, with doublets, unlabelled cells and debris?

    python -m benchmarks.studies.flow_gating [EXPERIMENTS] [SEED]

Each experiment draws its own faults, dye and profile, and is read with default settings.
"""

import sys

import numpy as np

import kinetics_registry as kinetics
from kinetics_core.saving.files import File
from kinetics_plugins.flow.files.fcs import fcs_bytes
from kinetics_plugins.flow.wells import AnalysedWells
from kinetics_plugins.simulators.flow_events import CHANNELS, FlowEvents

# Each well's name, time and mean generation; whether only some wells hold unlabelled cells; and
# whether the files record the pulse's height.
PAIR = [("unstim", 72, 0), ("stim", 72, 1)]
DESIGNS = {
    "A named control and a sample": (PAIR, False, True),
    "A control that is not named": ([("left", 72, 0), ("right", 72, 1)], False, True),
    "A control and a sample, no pulse height": (PAIR, False, False),
    "Daily from 0 h": ([("B", 24 * d, max(d - 1, 0) / 3) for d in range(5)], False, True),
    "Suppressors in some wells": (
        [("unstim", 96, 0), ("alone", 96, 1), ("1to4", 96, 0.7), ("1to1", 96, 0.3)],
        True,
        True,
    ),
}


def well(rng, cytometer, cells, time, height):
    """Return a file in which half the debris is fragments of cells, with some of their dye."""
    events = cytometer.events(cells, cells[:0], time, rng)
    size = round(cytometer.debris * cells.sum() / (1 - cytometer.unlabelled))
    part = np.minimum(0.06 + rng.exponential(0.12, size), 0.7)
    source = rng.integers(len(events[CHANNELS[0]]), size=size)
    fragments = {channel: values[source] * part for channel, values in events.items()}
    fragments[CHANNELS[2]] *= part
    events = {c: np.append(v, fragments[c]).clip(max=262_143) for c, v in events.items()}
    kept = [channel for channel in events if height or channel.name != "FSC-H"]
    return fcs_bytes({channel: events[channel] for channel in kept})


def experiment(rng, wells, some, height):
    """Return, for each well: misnumbered, flagged, and the total variation from the truth."""
    debris, unlabelled = rng.uniform(0, 0.4), rng.choice([0, *rng.uniform(0, 0.5, 3)])
    options = {
        "beads_added": 0,
        "spillover": 0,
        "doublets": rng.uniform(0.001, 0.15) / 0.85,
        "debris": debris / (1 - debris) / 2,
        "first_day_loss": rng.choice([0.0, 0.27, 0.5]),
        "dye_cv": rng.uniform(0.09, 0.2),
        "background": 10 ** rng.uniform(1.3, 2.2),
        "noise": 10 ** rng.uniform(1.3, 2),
    }
    reach, responding = rng.uniform(1.5, 5), rng.uniform(0.6, 1)
    events, files, truth, position = int(10 ** rng.uniform(3.3, 4.2)), [], [], []
    for name, time, progress in wells:
        share = np.exp(-((np.arange(12) - reach * progress) ** 2) / (2 * 1.2**2)) * (progress > 0)
        share[0] += share.sum() * (1 - responding) + (progress == 0)
        cells = rng.multinomial(events, share / share.sum())
        cytometer = FlowEvents(**options, unlabelled=unlabelled * (not some or "to" in name))
        files.append(File(f"{name}_{time}h.fcs", well(rng, cytometer, cells, time, height)))
        truth.append(cells / events)
        kept = (1 - cytometer.first_day_loss) ** (np.log1p(time / 12) / np.log(3))
        position.append(cytometer.brightness * kept)
    found = AnalysedWells.of(kinetics.read(files, dye="CTV"))
    wrong = np.abs(np.log2(found.peaks().dye[:, 0] * found.unit / position)) > 0.5
    distance = [
        np.abs(np.add.reduceat(found.fractions[0, i] - truth[i], np.arange(last + 1))).sum() / 2
        for i, last in enumerate(found.last)
    ]
    return np.array([wrong, found.flag != "", distance])


def main(experiments=20, seed=0):
    print("| Design | Wells | Flagged | Misnumbered | Of those, unflagged ", end="")
    print("| Distance: median, 95% | Over 0.04, unflagged |\n" + "|---" * 7 + "|")
    for number, (name, design) in enumerate(DESIGNS.items()):
        streams = (np.random.default_rng([seed, number, i]) for i in range(experiments))
        wrong, flagged, far = np.hstack([experiment(rng, *design) for rng in streams])
        counts = (len(wrong), flagged.sum(), wrong.sum(), (wrong > flagged).sum())
        middle, high = np.quantile(far, [0.5, 0.95])
        cells = " | ".join(f"{n:.0f}" for n in counts)
        print(f"| {name} | {cells} | {middle:.3f}, {high:.3f} | {((far > 0.04) > flagged).sum()} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
