from itertools import product

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import kinetics_registry as kinetics
from kinetics_core import Answer, InputError, Quantity
from kinetics_core.factors import Factor
from kinetics_core.inference.contrasts import holm
from kinetics_core.inference.multiplicity import Test as Tried
from kinetics_core.inference.multiplicity import step_down
from kinetics_core.treatments import methods
from kinetics_core.treatments.consensus import middle
from kinetics_core.treatments.effects import adjust, effects
from kinetics_core.treatments.planning.comparisons import Comparison
from kinetics_core.treatments.sources.intervals import Stated
from kinetics_plugins.counts.assay import count_dataset


def totals(headings, wells, **options):
    """Compare wells given as (levels..., cells) at one harvest."""
    names = [", ".join(well[:-1]) for well in wells]
    factors = tuple(
        Factor(
            heading, dict(zip(names, levels)), kind, {x: float(x) for x in levels if x.isdigit()}
        )
        for heading, levels in zip(headings.split(), zip(*wells))
        for kind in [{"mouse": "donor", "dose": "dose"}.get(heading, "category")]
    )
    size = len(wells)
    data = count_dataset(names, [72] * size, range(size), [0] * size, [well[-1] for well in wells])
    return kinetics.compare(attrs.evolve(data, factors=factors), **options)


LOGS = np.random.default_rng(0).normal(8, 0.2, (4, 5)) + np.array([[0], [0.1], [0.5], [1.2]])


def test_wells_get_welchs_test_and_interval():
    wells = [(name, cells) for name, logs in zip("ab", LOGS[::2]) for cells in np.exp(logs)]
    (change,) = totals("drug", wells, control="a").changes
    welch = stats.ttest_ind(LOGS[2], LOGS[0], equal_var=False)
    assert (change.p_value, change.p_adjusted) == pytest.approx([welch.pvalue] * 2)
    assert np.log([change.low, change.high]) == pytest.approx(welch.confidence_interval())
    assert (change.quantity, change.time, change.verdict) == ("total", 72, "higher")


def test_single_wells_give_a_size_but_no_verdict():
    (change,) = totals("drug", [("a", 100), ("b", 300)], control="a").changes
    assert (change.effect, change.low, change.verdict) == (pytest.approx(3), None, "none")


def test_mice_are_paired_where_they_can_be_and_so_is_the_interaction():
    cells = [("WT", "DMSO"), ("WT", "drug"), ("KO", "DMSO"), ("KO", "drug")]
    wells = [
        (strain, drug, f"{strain}{i}", np.exp(log))
        for (strain, drug), logs in zip(cells, LOGS)
        for i, log in enumerate(logs)
    ]
    results = totals("strain drug mouse", wells)
    p = {(c.condition, c.within): c.p_value for c in results.changes}
    assert p["drug", "KO"] == pytest.approx(stats.ttest_rel(LOGS[3], LOGS[2]).pvalue)
    assert p["KO", "drug"] == pytest.approx(stats.ttest_ind(*LOGS[1::2], equal_var=False).pvalue)
    crossed = stats.ttest_ind(LOGS[3] - LOGS[2], LOGS[1] - LOGS[0], equal_var=False)
    assert results.treatments["interactions"]["p_value"] == pytest.approx([crossed.pvalue])
    assert len(results.treatments["donors"]["value"]) == 2 * len(wells)
    assert "paired t test on donors" in " ".join(methods.sentences(results))


def test_a_trend_is_the_slope_for_each_doubling():
    wells = [(str(2**i), np.exp(log)) for i, logs in enumerate(LOGS) for log in logs]
    results = totals("dose", wells[::-1])
    assert [(c.condition, c.control) for c in results.changes] == [(d, "1") for d in "842"]
    slope = stats.linregress(np.repeat(range(4), 5), LOGS.ravel()).slope
    assert results.treatments["trends"]["effect"] == pytest.approx([np.exp(slope)])


def course(rng, harvest_noise, times, **options):
    name, time, replicate, generation = np.indices((2, len(times), 4, 3)).reshape(4, -1)
    cells = 1000 * rng.lognormal(0, 0.02, len(name))
    cells *= rng.lognormal(0, harvest_noise, (2, len(times)))[name, time]
    names = np.array(["a", "b"])[name]
    data = count_dataset(names, np.array(times)[time], replicate, generation, cells)
    return kinetics.compare(data, control="a", **options)


def test_the_primary_endpoint_is_tested_on_its_own():
    def total(**options):
        changes = course(np.random.default_rng(1), 0.01, [72], **options).changes
        return next(change for change in changes if change.quantity == "total")

    assert total(primary="total").p_adjusted == pytest.approx(total().p_value)
    assert total().p_adjusted > 1.2 * total().p_value
    with pytest.raises(InputError, match="Did you mean 'total'"):
        total(primary="totl")


def test_the_primary_endpoint_is_corrected_for_each_factor_apart():
    cells = product(["WT", "KO"], ["DMSO", "drug"])
    wells = [(*levels, n) for levels, logs in zip(cells, LOGS) for n in np.exp(logs)]
    changes = totals("strain drug", wells, primary="total").changes
    for factor in ("strain", "drug"):
        weaker = max((c for c in changes if c.factor == factor), key=lambda c: c.p_value)
        assert weaker.p_adjusted == pytest.approx(weaker.p_value)
    everything = totals("strain drug", wells).changes
    assert sum(a.p_adjusted > 1.2 * b.p_adjusted for a, b in zip(everything, changes)) > 1


def test_a_control_may_have_a_remark_in_brackets():
    wells = [(name, n) for name, logs in zip(["KO", "WT (B6)"], LOGS) for n in np.exp(logs)]
    assert totals("strain", wells).changes[0].control == "WT (B6)"


def test_noise_that_a_harvests_wells_share_is_no_change():
    options = {"models": ["birth-death"], "primary": "total"}
    changes = course(np.random.default_rng(2), 0.2, range(0, 100, 12), **options).changes
    found = [change.verdict for change in changes if change.quantity == "total"]
    assert found == ["not detected"] * 8


def stated(comparison, **intervals):
    answers = [Answer(name, "q", None, None, *limits) for name, limits in intervals.items()]
    source = Stated(answers, {"q": Quantity("q", "q")})
    adjust(found := effects([comparison], [(source, *source.endpoints)]), bool)
    return found[0]


PAIR = Comparison.of({"a": 1, "b": -1}, "a", "b")


@pytest.mark.parametrize(
    ("a", "b", "verdict", "size"),
    [
        ((None, 100, None), (40, 32, 50), "higher", [2.5, 2, None]),
        ((40, 32, 50), (900, 100, None), "lower", [0.4, None, 0.5]),
        ((None, 30, None), (40, 32, 50), "not detected", [0.75, 0.6, None]),
        ((None, 100, None), (None, None, 10), "higher", [10, 10, None]),
        ((None, 100, None), (None, 10, None), "no verdict", [None] * 3),
    ],
)
def test_an_open_end_gives_a_one_sided_verdict(a, b, verdict, size):
    effect = stated(PAIR, a=a, b=b)
    assert (effect.verdict, effect.size) == (verdict, pytest.approx(size))


def test_donors_with_an_open_end_stay_in_their_group():
    sick = {"a": (None, 96, None), "b": (None, 9, None), "c": (90, 80, 99), "d": (5e4, 95, None)}
    well = {name: (x, x - 5, x + 5) for name, x in zip("efgh", (50, 55, 60, 48))}
    terms = [(sign, {n: [n] for n in group}) for sign, group in ((1, sick), (-1, well))]
    effect = stated(Comparison("group", "sick", "well", "", terms), **sick, **well)
    welch = stats.ttest_ind(np.log([96, 90, 90, 95]), np.log([50, 55, 60, 48]), equal_var=False)
    assert (effect.verdict, effect.size[2]) == ("higher", None)
    assert effect.p_value == pytest.approx(welch.pvalue)


@pytest.mark.parametrize(
    ("values", "chosen"), [((20, 10.2, 10.1), 10.2), ((10.1, 20, 21), 20), ((20, 10.1), 10.1)]
)
def test_a_finding_needs_most_of_the_models(values, chosen):
    votes = [stated(PAIR, a=(x, x / 1.1, x * 1.1), b=(10, 9, 11)) for x in values]
    assert middle(votes).size[0] == pytest.approx(chosen / 10)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.integers(0, 99))
def test_the_correction_lies_between_none_and_holms(p_values, seed):
    directions = np.random.default_rng(seed).normal(size=(len(p_values), 3))
    adjusted = step_down([Tried(p, 0, d, 8) for p, d in zip(p_values, directions)])
    assert (adjusted >= p_values).all() and (adjusted <= holm(p_values) + 1e-12).all()
    copies = step_down([Tried(p_values[0], 0, directions[0], 8)] * 3)
    assert copies == pytest.approx([p_values[0]] * 3, abs=1e-6)


def test_correlated_tests_keep_the_level():
    samples = np.random.default_rng(3).normal(size=(3000, 8, 6))
    samples = 0.3 * samples + samples[..., :1]
    p_values = stats.ttest_1samp(samples, 0, axis=1).pvalue
    rejected = [
        step_down([Tried(p, 0, d, 7) for p, d in zip(ps, (x - x.mean(axis=0)).T)]).min() < 0.05
        for ps, x in zip(p_values, samples)
        if ps.min() < 0.05
    ]
    assert 0.037 < sum(rejected) / len(samples) < 0.06
    assert np.mean(p_values.min(axis=1) < 0.05 / 6) < 0.03
