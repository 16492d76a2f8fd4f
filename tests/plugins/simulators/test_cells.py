"""Single cells, their relatives, and how they are counted."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kinetics_core import InputError, Plan
from kinetics_plugins.simulators.agents import Agents
from kinetics_registry import Registry

REGISTRY = Registry()


def trees(model="branching-2", values=(), **options):
    """Return cells of generations 1 and 2, which have long since met their fates."""
    quick = {"founders": 4000, "p_divide": 0.4, "death_mean": 20, "death_sd": 5, **dict(values)}
    cells = REGISTRY.simulate(model, quick, times=[400], trees=True, **options)
    return cells.assign(life=cells.ended - cells.born).set_index("cell")


def sisters(cells, column):
    return np.array(cells[cells.generation == 1].sort_values("mother")[column]).reshape(-1, 2).T


@given(seed=st.integers(0, 2**32), model=st.sampled_from(["branching-3", "cyton", "smith-martin"]))
def test_every_founder_is_accounted_for(seed, model):
    table = REGISTRY.simulate(
        model, {"founders": 50}, times=[0, 30, 70], last_generation=40, seed=seed
    )
    behind = (table["count"] + table["dead"]) / 2.0 ** table["generation"]
    assert behind.groupby(table["time"]).sum().tolist() == [50, 50, 50]


def test_the_same_seed_gives_the_same_cells():
    first, again, other = (trees(seed=seed, sister_fates=0.5) for seed in (3, 3, 4))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("separate", [False, True])
@pytest.mark.parametrize("model", ["activation", "cyton2-loss"])
def test_trees_hold_the_very_cells_that_are_counted(model, separate):
    values = {"founders": 80} | ({"disintegration_mean": 15} if model == "activation" else {})
    plan = {"times": [0, 45, 80], "replicates": 2, "last_generation": 3, "separate": separate}
    table, cells = (REGISTRY.simulate(model, values, trees=t, **plan) for t in (False, True))
    for row in table.to_dict("records"):
        time = row["time"]
        own = cells[
            (cells.replicate == row["replicate"])
            & (cells.harvest == (time if separate else 80))
            & (cells.generation.clip(upper=3) == row["generation"])
        ]
        assert row["count"] == ((own.born <= time) & ~(own.ended <= time)).sum()
        dead = (own.fate == "died") & (own.ended <= time) & ~(own.disintegrated <= time)
        assert row.get("dead", dead.sum()) == dead.sum()
    daughters = cells[cells.mother > 0]
    assert (cells.set_index("cell").ended[daughters.mother].values == daughters.born).all()


def test_lifetimes_keep_their_distribution_when_relatives_are_tied():
    cells = trees(mother_lifetimes=0.7, sister_lifetimes=0.5, mother_fates=0.5)
    divided = cells[(cells.generation == 2) & (cells.fate == "divided")].groupby("family").first()
    assert stats.kstest(divided.life, stats.gamma(16, scale=10 / 16).cdf).pvalue > 0.01


@pytest.mark.parametrize("tie", [-0.6, 0, 0.8])
def test_lifetimes_are_as_correlated_as_asked(tie):
    cells = trees(sister_lifetimes=tie, sister_fates=1)
    both = sisters(cells, "fate")[0] == "divided"
    assert np.corrcoef(sisters(cells, "life")[:, both])[0, 1] == pytest.approx(tie, abs=0.08)
    cells = trees(mother_lifetimes=tie)
    divided = cells[(cells.generation == 1) & (cells.fate == "divided")]
    assert np.corrcoef(divided.life, cells.life[divided.mother])[0, 1] == pytest.approx(
        tie, abs=0.08
    )


@pytest.mark.parametrize(
    ("ties", "expected"), [({}, 0), ({"sister_fates": 0.6}, 0.6), ({"mother_fates": 0.7}, 0.49)]
)
def test_fates_are_as_correlated_as_asked(ties, expected):
    divided = sisters(trees(**ties), "fate") == "divided"
    assert np.corrcoef(divided)[0, 1] == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("measurement", "variance"),
    [
        ({"well_noise": 0.1}, 0.01),
        ({"events": 200}, (1 - 0.1) / 200),
        ({"events": 300, "beads": 1000}, (1 - 0.1) * (1 / 200 + 1 / 100)),
    ],
)
def test_each_part_of_the_measurement_adds_its_variance(measurement, variance):
    plan = {"times": [0], "replicates": 1500, "last_generation": 0}
    table = REGISTRY.simulate("survival", {"founders": 2000}, **plan, **measurement)
    assert (table["count"] / 2000).var() == pytest.approx(variance, rel=0.15)


def test_a_lone_culture_is_followed_through_time():
    table = REGISTRY.simulate("survival", times=np.arange(60, 61, 0.05), last_generation=0)
    assert table["count"].is_monotonic_decreasing and table["count"].nunique() > 10


def test_replicated_harvests_are_of_separate_wells():
    def correlation(**options):
        plan = {"times": [50, 52], "replicates": 300, "last_generation": 0}
        table = REGISTRY.simulate("survival", {"founders": 100}, **plan, **options)
        return np.corrcoef(table["count"].to_numpy().reshape(2, -1))[0, 1]

    assert correlation(separate=False) > 0.9
    assert abs(correlation()) < 0.2
    assert abs(correlation(well_noise=0.001)) < 0.2


def test_rows_may_be_shuffled_repeated_or_missing():
    model = REGISTRY.create("model", "branching-3")
    design = REGISTRY.create("assay", model.assay).planned(Plan([40, 70]), model.statuses).design
    rows = np.random.default_rng(0).integers(36, size=50)
    whole, some = (
        Agents().simulate(model, model.complete({}), d, np.random.default_rng(1))
        for d in (design, {name: column[rows] for name, column in design.items()})
    )
    assert (whole[rows] == some).all()


def test_an_explosion_is_refused_with_its_expected_size():
    # A Yule process has founders·(2·exp(rate·t) − 1) cells in its trees.
    rates = {
        "first_division_rate": 0.2,
        "division_rate": 0.2,
        "first_death_rate": 0,
        "death_rate": 0,
    }
    with pytest.raises(
        InputError, match=r"about 9\.7e\+12 cells by 100 h, and the limit is 2e\+09"
    ):
        REGISTRY.simulate("birth-death", rates, times=[100])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("birth-death --set division_rate=5 --times 1000", "the limit is 2e+09"),
        ("branching-2 --set p_divide=1 division_mean=1e-6 --times 100", "the limit is 2e+09"),
        ("cyton2 --set destiny_mean=900 death_mean=900 cycle=2 --times 500", "the limit is 2e+09"),
        ("cyton --set founders=1e300 --times 10", "the limit is 2e+09"),
        ("cyton --times 10 --simulator agents:limit=100", "the limit is 100"),
        ("cyton --times 10 --seed -1", "seed is -1"),
        ("cyton --times 10 --simulator agents:sister_fates=2", "from 0 to 1"),
        ("cyton --times 10 --simulator agents:beads=100", "set events too"),
        ("cyton --times 10 --simulator agents:event=100", "Did you mean 'events'"),
        ("cyton2 --times 10 --simulator agents:sister_fates=1", "already share"),
        ("birth-death --times 10 --simulator agents:mother_fates=1", "tie lifetimes"),
        ("cyton --times 10 --simulator poisson --trees unused.csv", "no family trees"),
        ("cyton --times 10 --set founders=1e7 --trees unused.csv", "Family trees keep every cell"),
    ],
)
def test_mistakes_exit_with_a_message(run, words, message):
    code, out, error = run("simulate", *words.split())
    assert (code, out) == (2, "")
    assert message in error


def test_fit_reads_what_simulate_prints(run, tmp_path):
    words = "cyton2 --set cycle=9 founders=2000 --times 0,24,48,60,72,96 --replicates 2"
    measured = ["--simulator", "agents:events=5000,well_noise=0.05,beads=500"]
    code, out, _ = run("simulate", *words.split(), *measured, "--trees", tmp_path / "trees.csv")
    (tmp_path / "counts.csv").write_text(out)
    assert code == 0
    assert len(pd.read_csv(io.StringIO(out))) == 6 * 2 * 9
    assert pd.read_csv(tmp_path / "trees.csv").family.nunique() == 6 * 2 * 2000
    assert REGISTRY.fit(tmp_path / "counts.csv", "cyton2").values["cycle"] == pytest.approx(
        9, rel=0.05
    )
