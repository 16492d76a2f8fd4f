"""Plugins' numeric options share one set of checks."""

import numpy as np
import pytest

from kinetics_core import InputError


@pytest.mark.parametrize(
    ("kind", "name", "option", "value", "wanted"),
    [
        ("simulator", "agents", "sister_fates", 1.5, "a number from 0 to 1"),
        ("simulator", "agents", "well_noise", None, "a number from 0 to 2"),
        ("simulator", "ldh-wells", "cells", 2.5, "a whole number"),
        ("simulator", "flow-events", "debris", np.inf, "a number from 0 up"),
        ("surrogate", "svm", "gamma", 0, "a number above 0"),
        ("surrogate", "ann", "hidden", True, "a whole number"),
        ("estimator", "abc-smc", "reach", "far", "a number above 0, up to 20"),
    ],
)
def test_a_wrong_number_is_named_with_its_range(registry, kind, name, option, value, wanted):
    with pytest.raises(InputError, match=f"{option} is {value!r}; give {wanted}"):
        registry.create(kind, name, **{option: value})


def test_a_whole_number_may_be_written_with_an_exponent(registry):
    assert repr(registry.create("surrogate", "random-forest", trees=1e2).trees) == "100"
