"""Ranking surrogates, without spending time on hopeless ones."""

from typing import Any

from kinetics_core import Dataset, InputError, Results
from kinetics_core.command import Host

from .training import Training


def choose(
    host: Host, data: Dataset, models: Any = None, *, search: bool = False, seed: int = 0
) -> Results:
    """Train surrogates on runs, and rank them by cross-validation, best first.

    It is `host.compare`, with each candidate dropped once it is plainly behind the best so far.

    Parameters
    ----------
    host
        A `kinetics_registry.Registry`, which knows the installed surrogates.
    models
        Names or objects, all of which must train; by default, every one that suits the runs.
    search
        Search the settings of those that offer it.
    """
    training = Training(search=search, drop_hopeless=True)
    results = host.compare(data, models or None, estimator=training, seed=seed)
    if models and results.failures:
        raise InputError(results.failures[0].reason)
    return results
