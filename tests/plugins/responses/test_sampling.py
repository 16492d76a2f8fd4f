import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import InputError
from kinetics_core.surrogate import Runs
from kinetics_plugins.responses import sample


def echo(**inputs):
    return sum(inputs.values())


@given(
    st.floats(1e-9, 1e3),
    st.floats(1.5, 1e6),
    st.sampled_from(["auto", "uniform", "log", "low-dose"]),
    st.integers(4, 70),
)
def test_points_differ_and_span_exactly_their_range(host, low, fold, design, points):
    data = sample(host, echo, {"a": (low, low * fold)}, ["y"], points=points, design=design)
    x = Runs.of(data).x[:, 0]
    assert (len(np.unique(x)), x.min(), x.max()) == (points, low, low * fold)


def test_designs_space_their_points_as_named(host):
    inputs = {"even": (0, 1, "uniform"), "wide": (1e-4, 1), "dose": (0, 1)}
    even, wide, dose = Runs.of(sample(host, echo, inputs, ["y"], points=128)).x.T
    assert np.histogram(even, 4)[0] == pytest.approx([32] * 4, abs=2)
    assert np.histogram(np.log10(wide), 4)[0] == pytest.approx([32] * 4, abs=2)
    assert 0.15 < np.mean(dose == 0) < 0.25 and np.median(dose) < 0.1


def test_a_grid_holds_every_combination(host):
    runs = Runs.of(sample(host, echo, {"a": (0, 1), "b": (1, 100, "log")}, ["y"], grid=3))
    assert runs.x == pytest.approx(np.array([(a, b) for a in (0, 0.5, 1) for b in (1, 10, 100)]))


def test_a_registered_model_is_sampled_through_its_parameters(run, host):
    words = ["--input", "founders=100:300", "--output", "time=0", "time=48,generation=1"]
    code, out, _ = run("surrogate", "sample", "birth-death", *words, "--grid", 3)
    table = pd.read_csv(io.StringIO(out))
    direct = host.predict("birth-death", {"founders": 300}, times=[48])
    assert code == 0 and table["time=0"].tolist() == pytest.approx([100, 200, 300])
    assert table["time=48 generation=1"][2] == pytest.approx(direct["count"][1])


def test_the_circuit_settles_and_takes_each_fate(host):
    from kinetics_plugins.responses.models.differentiation import INPUTS, STATES, _rates

    x = np.array([[0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]])
    y = Runs.of(sample(host, "differentiation", INPUTS, STATES, rows=x)).y
    assert y[:, 4:7].argmax(axis=1).tolist() == [0, 1, 2]
    assert max(np.abs(_rates(row, state, 0)).max() for state, row in zip(y, x)) < 1e-5


@pytest.mark.parametrize(
    ("function", "inputs", "options", "message"),
    [
        (echo, {"a": (1, 0)}, {}, "the lower first"),
        (echo, {"a": (0, 1)}, {"design": "log"}, "must start above 0"),
        (echo, dict.fromkeys("abcdefgh", (0, 1)), {"grid": 10}, "1,000,000"),
        (echo, {"a": (0, 1)}, {"grid": []}, "0 runs or levels"),
        (echo, {"y": (0, 1)}, {}, "named twice"),
        (lambda a: 1 / a, {"a": (0, 1)}, {}, "at a=0: ZeroDivisionError"),
        (lambda a: np.nan, {"a": (0, 1)}, {}, "y is nan"),
    ],
)
def test_bad_requests_are_explained(host, function, inputs, options, message):
    with pytest.raises(InputError, match=message):
        sample(host, function, inputs, ["y"], **options)
