"""Each statistic against scipy.stats or a closed form, on models that are linear."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import kinetics_registry as kinetics
from core.simulated import Independent
from kinetics_core import Model, Parameter
from kinetics_core.findings import Sampling
from kinetics_core.inference.nested import mixture_test, nested_test
from kinetics_core.inference.special_cases import Restrictable, SpecialCase

TIME = np.repeat([1.0, 2, 3, 4, 6], 3)


@attrs.frozen
class Straight(Model):
    assay = "generation-counts"
    parameters = (Parameter("level", 100, -1e4, 1e4), Parameter("slope", 1, -1e3, 1e3))

    def predict(self, values, design):
        time = design["time"]
        return values["level"] + values["slope"] * time + values.get("bend", 0) * time**2


@attrs.frozen
class Bent(Straight, Restrictable):
    parameters = (*Straight.parameters, Parameter("bend", 0.1, -1e3, 1e3))
    nests = {"straight": ()}  # noqa: RUF012

    def special_cases(self, constrained):
        line, flat = {"bend": 0}, {"bend": 0, "slope": 0}
        return [SpecialCase("line", fixed=line), SpecialCase("flat", fixed=flat)]


def wells(bend=0.0, seed=0, time=TIME, condition="A", slope=2.0):
    count = (
        100 + slope * time + bend * time**2 + np.random.default_rng(seed).normal(0, 2, len(time))
    )
    table = pd.DataFrame({"condition": condition, "time": time, "generation": 2, "count": count})
    return table.assign(replicate=table.groupby("time").cumcount())


def compare(table, *models, **options):
    return kinetics.compare(table, list(models), noise=Independent(), **options)


def rss(table, degree):
    return np.polyfit(table["time"], table["count"], degree, full=True)[1][0]


def f_test(smaller, larger, restrictions, freedom):
    return stats.f.sf((smaller - larger) / restrictions / (larger / freedom), restrictions, freedom)


def holm_by_definition(p):
    return [min(1, max(q * sum(r >= q for r in p) for q in p if q <= own)) for own in p]


def test_criteria_and_their_weights_have_their_textbook_values():
    table, n = wells(0.3), len(TIME)
    ranking = compare(table, Straight(), Bent()).to_frame().set_index("model").sort_index()
    k, squares = np.array([4, 3]), np.array([rss(table, 2), rss(table, 1)])
    deviance = n * (np.log(2 * np.pi * squares / n) + 1)
    scores = {"aic": deviance + 2 * k, "bic": deviance + k * np.log(n)}
    scores["aicc"] = scores["aic"] + 2 * k * (k + 1) / (n - k - 1)
    for name, score in scores.items():
        likelihood = np.exp(-score / 2)
        assert list(ranking[name]) == pytest.approx(score)
        assert list(ranking[f"{name}_difference"]) == pytest.approx(score - score.min(), abs=1e-4)
        assert list(ranking[f"{name}_weight"]) == pytest.approx(likelihood / likelihood.sum(), 1e-4)


def test_cross_validation_leaves_out_each_harvest():
    table = wells(0.3)
    misses = [
        np.polyval(np.polyfit(TIME[t != TIME], table["count"][t != TIME], 1), t) - count
        for t, count in zip(TIME, table["count"])
    ]
    (entry,) = compare(table, Straight(), criteria=["cv-rmse"])
    assert entry.criteria["cv-rmse"] == pytest.approx(np.sqrt(np.mean(np.square(misses))), 1e-4)


@given(st.floats(0.01, 20), st.integers(2, 60))
def test_boundary_restrictions_give_binomial_mixtures(size, freedom):
    for count, weights in ((2, {2: 1}), (2, {1: 0.5, 2: 0.5}), (3, {1: 0.25, 2: 0.5, 3: 0.25})):
        test = mixture_test(count, len(weights) - 1, size / count, freedom, size)
        by_f = sum(w * stats.f.sf(size / k, k, freedom) for k, w in weights.items())
        by_ratio = sum(w * stats.chi2.sf(size, k) for k, w in weights.items())
        assert (test.p_f, test.p_likelihood_ratio) == pytest.approx((by_f, by_ratio))


def test_a_restriction_that_costs_nothing_has_a_p_value_of_one():
    test = mixture_test(1, 1, 0.0, 10, 0.0)
    assert test.p_f == test.p_likelihood_ratio == 1


def test_unequal_variances_give_boxs_approximation():
    quiet, loud = wells(seed=1, slope=0.4), wells(seed=2, slope=0.4, condition="B")
    loud["count"] = 100 + 4 * (loud["count"] - 100)
    flat, full = (
        compare(pd.concat([quiet, loud]), Straight(), share=["level"], fix=fix)[0].whole
        for fix in ({"level": 100, "slope": 0}, {"level": 100})
    )
    parts = [np.linalg.lstsq(TIME[:, None], t["count"] - 100, rcond=None) for t in (quiet, loud)]
    gain = sum(part[0][0] ** 2 for part in parts) * (TIME @ TIME)
    variances = np.array([part[1][0] / 14 for part in parts])
    effective = variances.sum() ** 2 / (variances @ variances)
    p = stats.f.sf(gain / variances.sum(), effective, 14 * effective)
    assert nested_test(flat, full).p_f == pytest.approx(p, rel=0.02)


def test_nested_models_are_corrected_for_the_number_of_conditions():
    tables = [wells(bend, 3, condition=name) for name, bend in zip("ABC", (0.78, 0.0, 1.5))]
    tables = [table.assign(count=table["count"] + i) for i, table in enumerate(tables)]
    nested = compare(pd.concat(tables), Straight(), Bent()).treatments["nested"]
    p = [f_test(rss(table, 1), rss(table, 2), 1, 12) for table in tables]
    assert nested["p_f"] == pytest.approx(p, rel=0.01)
    assert nested["p_adjusted"] == pytest.approx(holm_by_definition(p), rel=0.01)
    assert p[0] < 0.05 and nested["verdict"] == ["not detected", "not detected", "fits better"]


def test_any_model_can_declare_special_cases():
    table = wells(0.3)
    found = compare(table, Bent()).tables["nested_models"]
    p = [f_test(rss(table, 2 - k), rss(table, 2), k, 12) for k in (1, 2)]
    assert (found["restriction"], found["parameters"]) == (["none", "line", "flat"], [3, 2, 1])
    assert found["p_f"][1:] == pytest.approx(p, rel=0.02)
    assert found["p_adjusted"][1:] == pytest.approx(holm_by_definition(p), rel=0.02)


def test_a_restriction_on_a_bound_halves_the_p_value_in_both_tables():
    @attrs.frozen
    class Convex(Straight, Restrictable):
        parameters = (*Straight.parameters, Parameter("bend", 0.1, 0, 1e3))
        nests = {"straight": ("bend",)}  # noqa: RUF012

        def special_cases(self, constrained):
            return [SpecialCase("line", fixed={"bend": 0}, boundary=1)]

    table = wells(0.78, 3)
    tables = compare(table, Straight(), Convex()).tables
    half = f_test(rss(table, 1), rss(table, 2), 1, 12) / 2
    found = [tables[name]["p_f"][-1] for name in ("nested", "nested_models")]
    assert found == pytest.approx([half] * 2, rel=0.02)


def test_a_special_case_that_cannot_be_fitted_does_not_cost_the_study():
    @attrs.frozen
    class Mistaken(Bent):
        def special_cases(self, constrained):
            return [SpecialCase("nothing restricted")]

    assert compare(wells(), Mistaken()).tables["nested_models"]["verdict"] == [None, "not fitted"]


def test_effects_are_corrected_over_conditions_and_parameters():
    table = pd.concat(wells(0, i, condition=n, slope=2 + i / 2) for i, n in enumerate("ABC"))
    results = compare(table, Straight(), control="A")
    for name, column in (("treatments", "p_value"), ("overall", "p_f")):
        found = results.to_frame(name).dropna(subset=column)
        assert len(found) == (4 if name == "treatments" else 2)
        # Tests that share a control are correlated, so count for a little less than in Holm's.
        share = found["p_adjusted"] / holm_by_definition(found[column])
        assert share.between(0.7 if name == "treatments" else 0.999, 1.001).all()
    control, treated = (stats.linregress(TIME, table["count"][table.condition == n]) for n in "AC")
    welch = stats.ttest_ind_from_stats(
        *(x for r in (control, treated) for x in (r.slope, r.stderr * 14**0.5, 14)), equal_var=False
    )
    slope = results.to_frame("treatments").query("condition == 'C' and parameter == 'slope'")
    assert slope["p_value"].item() == pytest.approx(welch.pvalue, rel=0.02)


@pytest.mark.parametrize(("bend", "lacking"), [(0.3, False), (1.5, True)])
def test_lack_of_fit_is_the_f_test_against_pure_error(bend, lacking):
    table = wells(bend)
    pure = np.square(table["count"] - table.groupby("time")["count"].transform("mean")).sum()
    (entry,) = compare(table, Straight())
    test, misfit = entry.whole.uncertainty.lack_of_fit(), (rss(table, 1) - pure) / 3
    assert test.ratio == pytest.approx(misfit / (pure / 10), rel=1e-3)
    assert test.p_value == pytest.approx(stats.f.sf(test.ratio, 3, 10), rel=1e-3)
    assert any(doubt.code == "lack-of-fit" for doubt in entry.doubts) == lacking
    variance = misfit if lacking else rss(table, 1) / 13
    half_width = stats.t.ppf(0.975, 13) * np.sqrt(variance / (len(TIME) * TIME.var()))
    slope = entry.parameters["slope"]
    assert slope.high - slope.value == pytest.approx(half_width, rel=0.02)


def test_posterior_limits_are_order_statistics():
    fit = compare(wells(), Straight())[0].whole
    values = np.c_[np.full(199, 100.0), np.random.default_rng(0).permutation(199) + 1.0]
    samples = np.array([fit.problem.point(row[None]) for row in values])
    sampled = attrs.evolve(fit, samples=samples, sampling=Sampling.POSTERIOR)
    slope = sampled.estimates["slope"]
    assert (slope.low, slope.high) == pytest.approx((5, 195))
    band = sampled.uncertainty.band({"time": np.ones(1)})
    assert np.ravel(band) == pytest.approx(100 + np.percentile(values[:, 1], (2.5, 97.5)))


@pytest.mark.parametrize("method", ["wells", "residuals"])
def test_a_bootstrap_has_the_variance_and_the_interval_of_a_difference_of_means(method):
    """With three wells a harvest, drawing n in place of n − 1 would lose a third of it."""
    table = wells(time=np.repeat([1.0, 2], 3), seed=5)
    early, late = table["count"][:3], table["count"][3:]
    (entry,) = compare(table, Straight(), bootstrap=600, bootstrap_method=method)
    slopes = np.array([entry.whole.problem.values(x)[0, 1] for x in entry.whole.samples])
    assert slopes.var() == pytest.approx((early.var() + late.var()) / 3, rel=0.15)
    if method == "wells":
        welch = stats.ttest_ind(late, early, equal_var=False)
        widening = stats.t.ppf(0.975, welch.df) / stats.norm.ppf(0.975)
        slope, drawn = entry.parameters["slope"], np.sort(slopes)[[14, -15]]
        assert slope.high - slope.low == pytest.approx(widening * np.ptp(drawn), rel=0.02)
