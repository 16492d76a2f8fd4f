"""What a study will need compiled once its first model is."""

from contextlib import suppress

import numpy as np

from ..study import Study
from .descent import descend


def rehearse(study: Study) -> None:
    """Take one step of descent, and evaluate each model that is worked out unlike the first."""
    data = next(iter(study.groups()))
    point, gram = np.zeros((1, 1)), np.eye(2)[None]
    descend(lambda *_: gram, point, point[0] - 1, point[0] + 1, iterations=0, tolerance=1.0)
    first = type(study.problem(study.candidates[0], data).blocks[0].evaluate)
    for candidate in study.candidates:
        with suppress(Exception):  # The run itself reports it.
            problem = study.problem(candidate, data)
            if type(problem.blocks[0].evaluate) is not first:
                problem.gram(problem.guesses())
