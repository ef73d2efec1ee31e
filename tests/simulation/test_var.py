import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.tsa.vector_ar.var_model import VARProcess

from mne_grev import simulation as sim
from mne_grev.simulation import var

COEFS = np.array([[[0.5, 0.0], [0.3, 0.4]], [[-0.3, 0.0], [0.2, -0.2]]])
NOISE = np.array([[1.0, 0.4], [0.4, 2.0]])


@pytest.mark.parametrize("n_times", [1, 7, 1000, 2999])
@pytest.mark.parametrize("n_epochs", [1, 3])
@pytest.mark.parametrize("order", [1, 4])
def test_stretches_side_by_side_equal_the_plain_recursion(n_times, n_epochs, order):
    model = sim.random_network(3, n_links=4, order=order, radius=0.7, rng=n_times)
    noise = np.random.default_rng(0).standard_normal((3, n_times, n_epochs))
    plain = noise.copy()
    for t in range(n_times):
        for lag in range(1, min(t, order) + 1):
            plain[:, t] += model.coefs[lag - 1] @ plain[:, t - lag]
    memory = var.settling_time(model.coefs, model.radius, 1e-20)
    found = var.run(model.coefs, noise, memory)
    assert_allclose(found, plain.transpose(2, 0, 1), atol=1e-12)


def test_moments_agree_with_statsmodels():
    model = sim.VARModel(COEFS, intercept=[1, -2], noise_cov=NOISE)
    process = VARProcess(COEFS, None, NOISE)
    assert_allclose(model.autocovariance(6), process.acf(6).mT, atol=1e-12)
    data = model.simulate(200_000, rng=0).data
    residuals = data[:, 2:] - COEFS[0] @ data[:, 1:-1] - COEFS[1] @ data[:, :-2]
    assert_allclose(residuals.mean(axis=1), [1, -2], atol=0.02)
    assert_allclose(np.cov(residuals), NOISE, atol=0.03)
    assert_array_equal(model.graph, [[False, True], [False, False]])


@pytest.mark.parametrize("scale", [1e-15, 1e6])
def test_autocovariance_in_any_unit(scale):
    scaled = sim.VARModel(COEFS, noise_cov=NOISE * scale**2).autocovariance(3)
    plain = sim.VARModel(COEFS, noise_cov=NOISE).autocovariance(3)
    assert_allclose(scaled / scale**2, plain)


def test_burn_in_makes_the_first_sample_stationary():
    model = sim.VARModel([[0.95]])
    settled = model.simulate(1, n_epochs=4000, rng=0).data.var()
    from_rest = model.simulate(1, n_epochs=4000, burn_in=0, rng=0).data.var()
    assert settled == pytest.approx(1 / (1 - 0.95**2), rel=0.1)
    assert from_rest == pytest.approx(1, rel=0.1)


def test_seeds():
    model = sim.tutorial_model()
    first = model.simulate(50, rng=1).data
    assert_array_equal(first, model.simulate(50, rng=np.random.default_rng(1)).data)
    assert not np.allclose(first, model.simulate(50, rng=2).data)


def test_raw_and_epochs_are_copies():
    made = sim.tutorial_model().simulate(250, rng=0)
    before = made.data.copy()
    raw, epochs, whole = made.to_raw(), made.to_epochs(1.0), made.to_epochs()
    assert (raw.ch_names, raw.info["sfreq"]) == (["x1", "x2", "x3"], 100)
    assert_array_equal(raw.get_data(), before)
    assert_array_equal(epochs.get_data(), [before[:, :100], before[:, 100:200]])
    for instance in raw, epochs, whole:
        instance.apply_function(lambda x: 0 * x).rename_channels({"x1": "a"})
    assert_array_equal(made.data, before)
    assert made.names[0] == "x1"
    with pytest.raises(ValueError, match="duration"):
        made.to_epochs(3)


def test_separate_epochs():
    made = sim.tutorial_model().simulate(40, n_epochs=5, rng=0)
    assert_array_equal(made.to_epochs().get_data(), made.data)
    assert made.data.shape == (5, 3, 40)
    with pytest.raises(ValueError, match="to_epochs"):
        made.to_raw()


@pytest.mark.parametrize(
    "coefs, options, message",
    [
        ([[1.0]], {}, "unstable"),
        ([[[2.0]], [[-1.0]]], {}, "unstable"),
        ([[0.5, 0.6], [0.6, 0.5]], {}, "unstable"),
        ([[np.nan]], {}, "finite"),
        (np.zeros((2, 4)), {}, "lag, target, source"),
        (COEFS, {"noise_cov": [[1, 2], [2, 1]]}, "positive definite"),
        (COEFS, {"noise_cov": [[1e-12, 0], [5e-13, 1e-12]]}, "symmetric"),
        (COEFS, {"noise_cov": np.eye(3)}, "2 x 2"),
        (COEFS, {"intercept": [1, 2, 3]}, "intercept"),
        (COEFS, {"names": ["a", "a"]}, "different names"),
        (COEFS, {"sfreq": 0}, "sfreq"),
    ],
)
def test_bad_models(coefs, options, message):
    with pytest.raises(ValueError, match=message):
        sim.VARModel(coefs, **options)


@pytest.mark.parametrize("model", [sim.tutorial_model(), sim.mixed_network()])
@pytest.mark.parametrize("n_times, message", [(1.5, "n_times"), (10**12, "too large")])
def test_bad_lengths(model, n_times, message):
    with pytest.raises(ValueError, match=message):
        model.simulate(n_times)
