"""Coverage of the default LC50 interval, and size of the equal-intercept test, with 10% well noise.

Usage: python -m benchmarks.studies.lc50_calibration [RUNS]
"""

import sys
from collections import Counter

from kinetics_core.comparison import stream
from kinetics_plugins.reproductions.renner_trials import noise_trials


def main(runs: int = 1000) -> None:
    totals: Counter[tuple[str, str]] = Counter()
    for number in range(runs):
        for key, value in noise_trials(stream(0, "noise", str(number)), [0.1], ["default"]):
            totals[key[:2]] += bool(value)
    for (what, design), total in totals.items():
        measure = "LC50 covered" if what == "lc50" else "equal intercepts rejected"
        print(f"design {design}: {measure} in {total / runs:.1%} of {runs} runs")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
