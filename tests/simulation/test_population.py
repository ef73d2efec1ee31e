import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_grev as grev
from mne_grev import simulation as sim


def test_the_tutorials_model_against_mvgc(shared):
    text = (shared / "reference" / "state-space-gc.json").read_text()
    expected, model = json.loads(text)["baccala"], sim.tutorial_model()
    found = {
        "pairwise": sim.population_granger(model),
        "conditional": sim.population_granger(model, conditional=True),
        "conditional_spectral": sim.population_spectral_granger(
            model, freqs=expected["freqs"], conditional=True
        ),
    }
    for name, result in found.items():
        assert_allclose(result.get_data(), np.array(expected[name], float), atol=2e-6)


@pytest.mark.parametrize("coupling, multiplier", [(0.1, 1), (0.5, 0.25), (0.9, 1.75)])
def test_a_one_way_link_in_closed_form(coupling, multiplier):
    model = sim.PaperModel("unidirectional", coupling, multiplier=multiplier)
    spectra = sim.population_spectral_granger(model)
    cosine, ratio = np.cos(2 * np.pi * spectra.freqs / 100), coupling**2 / multiplier
    assert_allclose(spectra["x", "y"], np.log1p(ratio / (1.25 - cosine)), atol=1e-8)
    total = 1.25 + ratio
    exact = sim.population_time_reversal(model)
    assert exact["x", "y"] == pytest.approx(np.log((total + np.sqrt(total**2 - 1)) / 2))
    assert exact["y", "x"] == pytest.approx(0, abs=1e-9)
    assert_array_equal(exact.confirmed, model.graph)


@pytest.mark.parametrize("seed", range(4))
def test_reversed_gc_is_the_gc_of_the_backward_model(seed):
    model = sim.random_network(3, n_links=4, order=1, radius=0.8, rng=seed)
    covariance = model.autocovariance(0)[0]
    backward = covariance @ model.coefs[0].T @ np.linalg.inv(covariance)
    noise = covariance - backward @ covariance @ backward.T
    expected = sim.population_granger(sim.VARModel(backward, noise_cov=noise))
    found = sim.population_time_reversal(model)
    assert_allclose(found.get_data("gc_reversed"), expected.get_data(), atol=1e-7)


def test_a_fixed_order_is_what_long_data_converge_to():
    model = sim.MixedModel(sim.common_driver(), np.eye(3) + 0.2, sensor_noise=0.3)
    check = grev.check_time_reversal(model.simulate(200_000, rng=0).to_raw(), order=2)
    exact = sim.population_time_reversal(model, order=2)
    for measure in "gc", "net_gc", "mtrgc", "trgc":
        error = check.get_data(measure) - exact.get_data(measure)
        assert np.nanmax(np.abs(error) / check.get_data(f"se_{measure}")) < 4


def test_results_plot_and_save(tmp_path):
    model = sim.tutorial_model()
    results = [
        sim.population_granger(model),
        sim.population_spectral_granger(model, conditional=True),
        sim.population_time_reversal(model, bands={"low": (0, 20), "high": (20, 50)}),
    ]
    for result in results:
        assert result.plot_matrix().axes and result.plot_graph().axes
        assert "population values" in repr(result)
        result.save(tmp_path / "exact-grev.h5", overwrite=True)
        back = grev.read_granger(tmp_path / "exact-grev.h5")
        assert_array_equal(back.get_data("net_gc"), result.get_data("net_gc"))


def test_values_that_have_not_settled_are_announced():
    model = sim.PaperModel("unidirectional", 0.5, condition="F")
    with pytest.warns(RuntimeWarning, match="long memory"):
        found = sim.population_granger(model)
    # The same filter on both signals leaves GC as it is.
    white = sim.population_granger(sim.PaperModel("unidirectional", 0.5))
    assert found["x", "y"] == pytest.approx(white["x", "y"], abs=1e-3)


@pytest.mark.parametrize(
    "matrix, conditional, message",
    [
        ([[1, 0], [0, 0]], False, "'x2' record nothing"),
        ([[1, 1], [2, 2]], False, "combinations"),
        ([[1, 0], [0, 1], [1, 1]], True, "rank deficient"),
        ([[1, 1]], True, "two channels"),
    ],
)
def test_degenerate_models(matrix, conditional, message):
    model = sim.MixedModel(sim.oscillators([10, 20]), matrix)
    with pytest.raises(ValueError, match=message):
        sim.population_granger(model, conditional=conditional)


def test_a_list_to_condition_on_means_what_it_does_in_granger():
    model = sim.tutorial_model()
    exact = sim.population_granger(model, conditional=[2], order=3)
    raw = model.simulate(100_000, rng=0).to_raw()
    found = grev.granger(raw, conditional=[2], order=3)
    assert found.computed.sum() == 6
    np.testing.assert_allclose(found.get_data(), exact.get_data(), atol=0.02)


def test_data_are_not_a_model():
    with pytest.raises(TypeError, match="VARModel"):
        sim.population_granger(sim.tutorial_model().simulate(10))
