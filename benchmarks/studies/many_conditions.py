"""How the time that comparisons take grows with the number of conditions.

Run: python -m benchmarks.studies.many_conditions [SIZE...]
"""

import sys
import time

import attrs
import numpy as np

import kinetics_registry as kinetics
from kinetics_core import Dataset, Results
from kinetics_core.factors import Factor
from kinetics_core.treatments.changes import Comparer, change_of
from kinetics_plugins.counts.assay import count_dataset


def screen(size: int) -> Dataset:
    """One harvest of two strains under `size / 2` drugs, in triplicate."""
    drug, strain, replicate, generation = np.indices((size // 2, 2, 3, 5)).reshape(4, -1)
    strains, drugs = np.array(["WT", "KO"])[strain], np.char.add("drug ", drug.astype(str))
    names = np.char.add(np.char.add(strains, ", "), drugs)
    counts = np.random.default_rng(0).lognormal(7, 0.1, len(names))
    data = count_dataset(names, np.full(len(names), 72.0), replicate, generation, counts)
    factors = (
        Factor(heading, dict(zip(names.tolist(), levels.tolist())))
        for heading, levels in (("strain", strains), ("drug", drugs))
    )
    return attrs.evolve(data, factors=tuple(factors))


def main() -> None:
    for size in map(int, sys.argv[1:] or (1000, 10_000)):
        results = Results(kinetics.study(screen(size), control="drug 0"))
        start = time.process_time()
        comparer = Comparer(results)
        changes = list(map(change_of, comparer.tested(comparer.design.comparisons)))
        print(f"{size} conditions: {len(changes)} changes in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
