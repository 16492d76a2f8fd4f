"""How often one model outranks another on real series."""

import argparse
from pathlib import Path

import numpy as np

import kinetics_registry as kinetics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="tables of generation counts")
    parser.add_argument("--model", default="family")
    parser.add_argument("--against", default="branching")
    given = parser.parse_args()
    leads = {}
    for path in given.files:
        results = kinetics.compare(path, [given.model, given.against], intervals=False)
        aicc = {(entry.condition, entry.model): entry.criteria["aicc"] for entry in results}
        leads[path.stem] = [
            aicc[name, given.against] - aicc[name, given.model] for name in results.by_condition
        ]
    for name, lead in (leads | {"All": np.concatenate(list(leads.values())).tolist()}).items():
        wins = sum(each > 0 for each in lead)
        print(f"{name}: ahead in {wins} of {len(lead)}; median lead {np.median(lead):.0f} in AICc")


if __name__ == "__main__":
    main()
