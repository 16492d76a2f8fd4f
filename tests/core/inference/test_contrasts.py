import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from kinetics_core.inference.contrasts import holm
from kinetics_core.treatments.hill import fit_hill
from kinetics_core.treatments.sources.donors import between_donors


def test_holm_matches_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_holm_lies_between_no_correction_and_bonferronis(p_values):
    p, adjusted = np.array(p_values), holm(p_values)
    assert (p <= adjusted).all() and (adjusted <= np.minimum(p * len(p), 1)).all()
    assert (np.diff(adjusted[np.argsort(p)]) >= 0).all()


@given(st.integers(0, 10_000), st.integers(2, 12), st.integers(2, 12))
def test_separate_donors_give_welchs_test_and_common_ones_the_paired_test(seed, n, m):
    a, b, c = (np.random.default_rng([seed, i]).normal(size=k) for i, k in enumerate((n, m, n)))
    apart = between_donors(dict(enumerate(a)), dict(enumerate(3 * b, 100)))
    welch = stats.ttest_ind(a, 3 * b, equal_var=False)
    assert apart.p_value == pytest.approx(welch.pvalue)
    assert apart.limits == pytest.approx(tuple(welch.confidence_interval()))
    paired = between_donors(dict(enumerate(a)), dict(enumerate(a + c)))
    assert paired.p_value == pytest.approx(stats.ttest_rel(a, a + c).pvalue)


def test_partly_paired_donors_do_not_exceed_the_level():
    rng, rejected = np.random.default_rng(1), []
    for _ in range(1500):
        a, b = rng.normal(size=12) + 0.7 * rng.normal(size=(2, 12))
        test = between_donors(dict(enumerate(a[:9])), dict(enumerate(b[3:], 3)))
        rejected.append(test.p_value < 0.05)
    assert 0.02 < np.mean(rejected) < 0.06


def hill(dose, base, span, half, slope=1.0):
    return base + span * dose**slope / (dose**slope + half**slope)


@pytest.mark.parametrize("doses", [[0, 1, 3, 10], [0, 0.3, 1, 3, 10, 30]])
def test_the_dose_curve_agrees_with_scipy(doses):
    doses, rng = np.array(doses, float), np.random.default_rng(2)
    covariance = 0.002 * (np.diag(1 + np.arange(len(doses))) + 0.5)
    values = rng.multivariate_normal(hill(doses, 10, 5, 2), covariance)
    start = [10, 5, 2, 1][: 3 + (len(doses) > 4)]
    best = optimize.curve_fit(hill, doses, values, start, sigma=covariance)[0]
    curve = fit_hill(doses, values, covariance, np.full(len(doses), 30.0))
    assert [curve.base, curve.span, curve.half] == pytest.approx(best[:3], rel=0.03)


def test_half_effect_intervals_cover_the_truth():
    doses, rng, covered = np.array([0, 1, 3, 10.0]), np.random.default_rng(3), []
    for _ in range(500):
        values = hill(doses, 10, 5, 2) + 0.15 * rng.normal(size=4)
        curve = fit_hill(doses, values, 0.15**2 * np.eye(4), np.full(4, 1e4))
        covered.append(curve.low < 2 < curve.high)
    assert 0.93 < np.mean(covered) < 0.99


def test_a_straight_line_has_no_upper_limit():
    doses = np.array([0, 1, 2, 4.0])
    assert fit_hill(doses, 10 + doses, 0.01 * np.eye(4), np.full(4, 30.0)).high is None


def test_partly_paired_donors_follow_derricks_formula():
    a, b = np.array([3.0, 5, 4, 8, 9, 1]), np.array([2.0, 6, 6.5, 3, 0])
    test = between_donors(dict(enumerate(a)), dict(enumerate(b, 2)))
    r, (s, t) = stats.pearsonr(a[2:], b[:4])[0], (x.std(ddof=1) for x in (a, b))
    error = np.sqrt(s**2 / 6 + t**2 / 5 - 2 * r * s * t * 4 / 30)
    welch = stats.ttest_ind(a, b, equal_var=False).df
    assert test.below == pytest.approx((error, 3 + (welch - 3) / (3 + 2 * 4) * 3))


def test_the_dose_curves_tests_are_f_tests_with_satterthwaites_freedom():
    doses, values = np.array([0, 1, 3, 10.0]), np.array([10, 12.4, 12.2, 14.5])
    curve = fit_hill(doses, values, 0.25 * np.eye(4), np.full(4, 5.0))
    best = optimize.curve_fit(hill, doses, values, [10, 5, 2])[0]
    misfit = np.square(hill(doses, *best) - values).sum() / 0.25
    assert curve.p_flat == pytest.approx(stats.f.sf(values.var(ddof=1) / 0.25, 3, 20))
    assert curve.p_shape == pytest.approx(stats.f.sf(misfit, 1, 20), rel=0.01)
