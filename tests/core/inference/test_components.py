import numpy as np
import pytest

from kinetics_core.inference.components import Inverse, Layout, components


@pytest.mark.parametrize("size", [0, 1, 3])
def test_the_factored_inverse_is_the_dense_one(size):
    rng = np.random.default_rng(size)
    diagonal, factors = rng.uniform(0.1, 3, (1, 12)), rng.normal(size=(1, 3, size, 4))
    dense = np.diag(diagonal[0])
    for block, own in enumerate(factors[0]):
        dense[4 * block : 4 * block + 4, 4 * block : 4 * block + 4] += own.T @ own
    inverse, wanted = Inverse.of(diagonal, factors), np.linalg.inv(dense)
    root = inverse.whitened(np.eye(12)[None])[0]
    assert inverse.times(np.eye(12)[None])[0] == pytest.approx(wanted)
    assert inverse.diagonal()[0] == pytest.approx(np.diag(wanted))
    assert root @ root.T == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(40))
def test_sources_that_the_fit_absorbs_whole_leave_the_others_estimable(seed):
    rng, rows = np.random.default_rng(seed), np.arange(12)
    basis, scales = np.zeros((2, 12)), np.zeros((4, 12))
    basis[:, :2] = np.linalg.qr(rng.normal(size=(2, 2)))[0]
    scales[:3, :2], scales[3] = rng.uniform(1, 3, 2), 1
    residuals = np.append([0, 0], rng.normal(size=10))
    layout = Layout([rows] * 4, np.zeros(4, bool))
    found = components(layout, residuals[None], basis[None], scales[None], 10, False)
    assert found.sizes[0, :3].max() < 1
    assert found.sizes[0, 3] + found.floor[0] == pytest.approx(residuals @ residuals / 10, rel=0.05)
