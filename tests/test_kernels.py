"""The closed forms against neural-tangents itself."""

import jax
import numpy as np
import pytest

import doa_ntk
from doa_ntk.estimators.ntk_prf import features
from doa_ntk.estimators.training import ridge_weights
from doa_ntk.learning.kernels import relu_ntk, smooth_ntk
from doa_ntk.learning.networks import relu_network, smooth_network, stax
from doa_ntk.util.angles import unit_vectors
from support import Rig

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)


@pytest.mark.parametrize("depth", [1, 3, 6])
def test_relu_ntk(depth):
    x, y = (features(rng.uniform(0.4, 1, size) * np.exp(7j * rng.random(size))) for size in (40, 30))
    np.testing.assert_allclose(relu_ntk(x, y, depth), relu_network(depth)[2](x, y, "ntk"), rtol=0, atol=1e-9)


@pytest.mark.parametrize("width_deg", [7, 20, 60])
def test_smooth_ntk(width_deg):
    x, y = unit_vectors(rng.uniform(0, 360, 40)), unit_vectors(np.arange(0, 360, 10))
    np.testing.assert_allclose(
        smooth_ntk(x, y, width_deg), smooth_network(width_deg)[2](x, y, "ntk"), rtol=0, atol=1e-9
    )


def test_ridge_has_the_least_leave_one_out_error():
    x = rng.normal(size=(25, 2))
    kernel, targets = relu_ntk(x, x), x[:, 0] + rng.normal(0, 0.3, 25)

    def error(ridge):
        folds = ((i, np.arange(25) != i) for i in range(25))
        solve = lambda rest: np.linalg.solve(kernel[rest][:, rest] + ridge * np.eye(24), targets[rest])  # noqa: E731
        return sum((kernel[i, rest] @ solve(rest) - targets[i]) ** 2 for i, rest in folds)

    weights, ridge = ridge_weights(kernel, targets[:, None])
    assert error(ridge) <= min(error(other) for other in np.logspace(-9, 0, 10)) * (1 + 1e-9)
    np.testing.assert_allclose((kernel + ridge * np.eye(25)) @ weights[:, 0], targets, atol=1e-6)


def test_the_table_follows_the_regression():
    estimator = Rig("line").fit(2, method="ntk-prf")
    roots = rng.uniform(0.6, 1, 300) * np.exp(1j * rng.uniform(-1.6, 1.6, 300))
    assert abs(estimator.angles_deg(roots) - estimator.regress(roots)).max() < 0.1


def test_a_users_own_kernel():
    kernel_fn = stax.serial(stax.Dense(1, W_std=4.0, b_std=1.0), stax.Erf(), stax.Dense(1))[2]
    rig = Rig("circle")
    calibration = rig.calibration(rig.sweep_deg(5))
    own, usual = doa_ntk.fit(calibration, kernel_fn=kernel_fn), doa_ntk.fit(calibration)
    assert rig.over_bound(own) < 1.2
    assert not np.allclose(own.model.table.response, usual.model.table.response)
    with pytest.raises(doa_ntk.InputError, match="finite matrix"):
        doa_ntk.fit(calibration, kernel_fn=lambda *_: np.nan)
