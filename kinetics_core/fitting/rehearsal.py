"""What a study will need compiled once its first model is."""

from collections import Counter
from contextlib import suppress

import numpy as np

from ..generations.clock import clocks_of
from ..study import Study
from .descent import descend


def rehearse(study: Study) -> None:
    """Take a step of descent, then evaluate the clocks, then the models: the least usual first."""
    data = next(iter(study.groups()))
    point, gram = np.zeros((1, 1)), np.eye(2)[None]
    descend(lambda *_: gram, point, point[0] - 1, point[0] + 1, iterations=0, tolerance=1.0)
    for candidate in study.candidates:
        with suppress(Exception):
            typical = {parameter.name: parameter.value for parameter in candidate.model.parameters}
            for clock in clocks_of(candidate.model):
                clock.pdf(np.ones(1), typical)
    ways = {c.label: getattr(type(c.model), "bind", None) for c in study.candidates}
    uses = Counter(ways.values())
    for candidate in sorted(study.candidates, key=lambda c: uses[ways[c.label]]):
        with suppress(Exception):  # The run itself reports it.
            problem = study.problem(candidate, data)
            problem.gram(problem.guesses())
