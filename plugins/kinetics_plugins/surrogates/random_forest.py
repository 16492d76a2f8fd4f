"""The random forests of Lu et al. (2015)."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, InputError, option
from kinetics_core.predictor.formulas import Forest
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.runtime.progress import check_cancelled
from kinetics_core.surrogate import Runs, Surrogate

#: Runs times outputs times trees, which is about the number of nodes.
MAX_NODES = 30_000_000


@attrs.frozen
class RandomForest(Surrogate):
    """One random forest for each output, as in Lu et al. (2015), scored out of bag."""

    trees: int = option(1000, "How many trees each output has.", minimum=1, maximum=100_000)
    inputs_per_split: int | None = option(
        None, "How many inputs each split considers; by default, all.", minimum=1, maximum=1000
    )
    search: bool = option(False, "Try every number of inputs per split, with 100 to 1000 trees.")

    def searching(self) -> Self:
        return attrs.evolve(self, search=True)

    def alternatives(self, data: Dataset) -> Sequence[Self]:
        if not self.search:
            return [self]
        return [
            attrs.evolve(self, trees=trees, inputs_per_split=inputs, search=False)
            for inputs in range(len(Runs.of(data).inputs), 0, -1)
            for trees in (1000, 300, 100)
        ]

    def draft(self) -> Self | None:
        return attrs.evolve(self, trees=30, search=False) if self.trees > 100 else None

    def unsuited(self, data: Dataset) -> str | None:
        if len(data) * self.trees > MAX_NODES:
            return f"it would have over {MAX_NODES:,} nodes; give it fewer trees"
        return None

    def trained(self, data: Dataset, rng: Generator) -> Self:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        runs = Runs.of(data)
        if (self.inputs_per_split or 0) > len(runs.inputs):
            raise InputError(
                f"inputs_per_split is {self.inputs_per_split}; give at most all inputs.",
                option="inputs_per_split",
            )
        before, z = Scaling.even(runs.x), runs.output_scaling(runs.y)
        u, size = np.ascontiguousarray(before(runs.x), dtype=np.float32), len(z)
        # On small tables, RandomForestRegressor spends most of its time copying and seeding trees.
        grower = DecisionTreeRegressor(
            max_features=self.inputs_per_split,
            random_state=np.random.RandomState(rng.integers(2**31)),
        )
        nodes, sums, votes = [], np.zeros_like(z), np.zeros_like(z)
        with config_context(skip_parameter_validation=True, assume_finite=True):
            for j in np.repeat(np.arange(z.shape[1]), self.trees):
                check_cancelled()
                bag = rng.integers(size, size=size)
                tree = grower.fit(u[bag], z[bag, j], check_input=False).tree_
                unseen = np.bincount(bag, minlength=size) == 0
                sums[:, j] += unseen * tree.predict(u).ravel()
                votes[:, j] += unseen
                leaf, right = tree.children_left < 0, tree.children_right
                numbers = np.where(leaf, tree.value.ravel(), tree.threshold)
                nodes.append(
                    (tree.feature * ~leaf, numbers, (right - np.arange(len(leaf))) * ~leaf)
                )
        features, numbers, jumps = map(np.concatenate, zip(*nodes))
        roots = np.cumsum([0, *(len(tree[0]) for tree in nodes[:-1])]).reshape(-1, self.trees)
        forest = Forest(roots, features.astype(np.int32), numbers, jumps.astype(np.int32))
        if not votes.all():  # With few trees, some run is in every bag.
            return self.holding(runs, before, forest)
        return self.holding(runs, before, forest, out_of_bag=runs.output_scaling.undo(sums / votes))
