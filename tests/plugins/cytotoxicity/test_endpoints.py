"""The default analysis of one time's doses, against SciPy's fits and known truths."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import kinetics_registry as kinetics
from kinetics_core.report import Chart, Text, build_document
from kinetics_core.testing import checks_for
from kinetics_plugins.cytotoxicity.models.logistic import Logistic

DOSES = np.array([0, 0.02, 0.06, 0.2, 0.6, 2, 6, 20, 60])


def logistic(dose, start=900, end=90, ec50=1.5, h=1.3):
    return end + (start - end) / (1 + (dose / ec50) ** h)


def plate(curve=logistic, doses=DOSES, n=3, sd=25, seed=0, **more):
    dose = np.repeat(doses, n)
    value = curve(dose) + np.random.default_rng(seed).normal(0, sd, len(dose))
    return pd.DataFrame({"concentration": dose, "value": value, **more})


def answers(table, **options):
    return {a.quantity: a for a in kinetics.compare(table, **options).answers}


@pytest.mark.parametrize(
    ("start", "end", "doses"),
    [(900, 90, DOSES), (900, 90, DOSES[1:]), (-20, 700, DOSES), (200, 900, DOSES[1:])],
)
def test_the_default_is_the_least_squares_logistic(start, end, doses):
    table = plate(lambda c: logistic(c, start, end), doses)
    start, end, ec50, h = optimize.curve_fit(
        logistic, table.concentration, table.value, (start, end, 1.5, 1.3)
    )[0]
    found = answers(table, effect=[20])
    assert found["ec50"].models == ("logistic",) and found["ec50"].time is None
    assert found["ec50"].low < found["ec50"].value == pytest.approx(ec50, rel=1e-3)
    assert logistic(found["ec20"].value, 1, 0, ec50, h) == pytest.approx(0.8, abs=1e-3)
    if end < start:
        for name, share in (("lc50", 0.5), ("lc20", 0.8)):
            there = logistic(found[name].value, start, end, ec50, h)
            assert there == pytest.approx(share * start, rel=1e-3)
    else:
        assert found.keys() == {"ec50", "ec20"}


@pytest.mark.parametrize("shape", ["falling", "rising", "counted", "corrected"])
@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999))
def test_slopes_match_differences(shape, seed):
    model, rng = Logistic(shape=shape, tested=(1, 4), shifted=(4,)), np.random.default_rng(seed)
    values = np.array([p.value for p in model.parameters]) * rng.lognormal(0, 0.5)
    design = {"time": rng.choice([0, 1, 2, 4], len(DOSES)), "concentration": DOSES}
    evaluate, steps = model.bind(design), 1e-6 * np.eye(len(values))
    up, down = (evaluate(values + way * steps, None, 2)[:, 0] for way in (1, -1))
    slopes = evaluate(values[None], np.ones(len(values), bool), 2)[0, 1:]
    assert slopes == pytest.approx((up - down) / 2e-6, abs=1e-6)


def test_a_rising_curve_keeps_the_models_contract():
    data = kinetics.read(plate(lambda c: logistic(c, 0, 700)))
    assert all(check.outcome()[0] != "failed" for check in checks_for(Logistic(), data))


def test_dead_wells_that_agree_closely_do_not_move_the_lc50():
    table = plate(lambda c: np.interp(c, [0, 0.6, 2, 6], [900, 700, 250, 2]), sd=40)
    table.loc[table.concentration >= 6, "value"] = 2 + 0.01 * np.arange(9)
    crossing = np.exp(np.interp(450, [250, 700], np.log([2, 0.6])))
    assert answers(table)["lc50"].value == pytest.approx(crossing, rel=0.12)


def test_the_lc50_is_half_of_the_controls_when_low_doses_raise_the_signal():
    table = plate(lambda c: np.where(c > 0, logistic(c, 1350, 0, 3), 900), sd=10)
    results = kinetics.compare(table)
    lc50 = next(a for a in results.answers if a.quantity == "lc50")
    assert lc50.value == pytest.approx(3 * 2 ** (1 / 1.3), rel=0.04)
    assert "hormesis" in [doubt.code for doubt in results[0].doubts]


@pytest.mark.parametrize("truth", [2.4, 3.5, 5])
def test_a_fall_between_two_doses_is_not_placed_more_closely(truth):
    lc50 = answers(plate(lambda c: logistic(c, 900, 0, truth, 15)))["lc50"]
    assert 2 < lc50.value < 6 and lc50.low < truth < lc50.high


@pytest.mark.parametrize("natural", [0, 0.2])
def test_counts_are_binomial(natural):
    dose, total = np.array([0, 1, 2, 4, 8, 16]), np.array([80, 40, 50, 40, 60, 40])
    dead = np.round(total * (1 - (1 - natural) * logistic(dose, 1, 0, 3.3, 2)))
    dead += [0, 1, -2, 1, -1, 0]

    def deviance(ec50, h, lost):
        chance = 1 - (1 - lost * bool(natural)) * logistic(dose, 1, 0, ec50, h)
        return -2 * stats.binom.logpmf(dead, total, chance).sum()

    def least(ec50):
        return optimize.minimize(lambda x: deviance(ec50, *x), (2, 0.2), method="Nelder-Mead").fun

    best = optimize.minimize_scalar(least, (3, 4))
    lc50 = answers(pd.DataFrame({"concentration": dose, "dead": dead, "total": total}))["lc50"]
    assert lc50.value == pytest.approx(best.x, rel=2e-3)
    for end in (lc50.low, lc50.high):
        assert least(end) - best.fun == pytest.approx(stats.chi2.ppf(0.95, 1), rel=0.05)


@pytest.mark.parametrize("n", [1, 2, 3, 6])
def test_an_outlying_well_is_named_and_decides_nothing(n):
    table = plate(n=n, sd=15)
    table.loc[2 * n, "value"] = 31.0
    results = kinetics.compare(table)
    (note,) = results.study.data.excluded
    assert "at 0.06 reads 31," in note
    lc50 = next(a for a in results.answers if a.quantity == "lc50")
    assert lc50.value == pytest.approx(answers(table.drop(2 * n))["lc50"].value, rel=1e-4)
    assert len(kinetics.study(table, keep_outliers=True).data) == len(table)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_ordinary_scatter_loses_hardly_any_well(n):
    rng = np.random.default_rng(n)
    curves = [plate(n=n, sd=20, seed=i, condition=f"c{i}") for i in range(100)]
    table = pd.concat(curves).assign(value=lambda t: t.value * rng.lognormal(0, 0.12, len(t)))
    assert len(table) - len(kinetics.study(table).data) <= 2


def test_the_report_opens_with_potency():
    ec50s = {"weak": 4.5, "strong": 1.5, "inert": np.inf}
    table = pd.concat(
        plate(lambda c, e=e: logistic(c, 900, 0, e), sd=2, seed=i, condition=name)
        for i, (name, e) in enumerate(ec50s.items())
    )
    results = kinetics.compare(table, control="weak")
    first = build_document(results).sections[0]
    said = " ".join(part.text for part in first.parts if isinstance(part, Text))
    assert "strong is 3-fold more potent than weak (" in said and "time 1" not in said
    (chart,) = (part for part in first.parts if isinstance(part, Chart))
    assert list(chart.panels[0].key) == list(ec50s)
    inert = next(a for a in results.answers if (a.condition, a.quantity) == ("inert", "lc50"))
    assert (inert.value, inert.low, inert.high) == (None, 60, None)


@pytest.mark.parametrize(
    ("file", "options", "quantity", "expected"),
    [
        ("ctb", {"column": {"day": "replicate"}}, "ec50", [5.22]),
        ("ryegrass", {}, "ec50", [3.06]),
        ("selenium", {}, "lc50", [252, 379, 120, 89]),
    ],
)
def test_public_curves_agree_with_drc(shared, file, options, quantity, expected):
    results = kinetics.compare(shared / "ldh" / "curves" / f"{file}.csv", **options)
    found = [a.value for a in results.answers if a.quantity == quantity]
    assert found == pytest.approx(expected, rel=0.02)


def test_dead_wells_that_agree_closely_do_not_shrink_the_estimated_scatter():
    signal = logistic(dose := np.repeat(DOSES, 3), end=10)
    values = signal * np.random.default_rng(0).normal(1, 0.03, (200, len(dose)))
    columns = np.broadcast_arrays(
        np.char.add("c", np.arange(200).astype(str))[:, None], dose, values
    )
    table = dict(zip(("condition", "concentration", "value"), map(np.ravel, columns)))
    fits = [own[0].fit for own in kinetics.compare(pd.DataFrame(table)).by_condition.values()]
    variances = [sum(s.scale**2 for s in fit.uncertainty.sources()).max() for fit in fits]
    assert np.mean(variances) == pytest.approx(0.03**2, rel=0.08)


@pytest.mark.parametrize(
    ("floor", "scatter", "high"), [(0.495, 4, None), (0.495, 0.1, 50), (0.1, 4, 50)]
)
def test_an_lc50_has_no_upper_limit_if_the_floor_may_lie_above_half(floor, scatter, high):
    table = plate(lambda c: logistic(c, 100, 100 * floor, 0.2, 2), sd=0)
    table["value"] += scatter * np.tile([-1, 0, 1], len(DOSES))
    best = kinetics.compare(table).best()
    closed = attrs.evolve(next(d for d in best.derived if d.name == "lc50"), high=50)
    assert best.fit.data.assay.qualify(closed, best.fit).high == high
