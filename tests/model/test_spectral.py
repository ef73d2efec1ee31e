import json

import mne
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PLAIN, TUTORIAL, coupled
from scenarios import fir
from scipy.linalg import solve_discrete_are
from statsmodels.tsa.api import VAR

import mne_grev as grev


@pytest.fixture(scope="module")
def eeg(shared):
    reference = json.loads((shared / "reference/state-space-gc.json").read_text())[
        "eeg"
    ]
    raw = mne.io.read_raw(shared / "data/eegmmidb" / reference["file"])
    raw.pick(reference["channels"]).crop(0, (reference["n_samples"] - 1) / 160)
    return raw, reference


@pytest.mark.parametrize("kind", ["pairwise", "conditional"])
def test_values_agree_with_mvgc(eeg, kind):
    raw, reference = eeg
    asked = {"order": 8, "conditional": kind == "conditional", **PLAIN}
    spectral = grev.spectral_granger(raw, freqs=reference["freqs"], **asked).get_data()
    assert_allclose(spectral, np.array(reference[f"{kind}_spectral"], float), rtol=5e-3)
    temporal = grev.granger(raw, estimator="state_space", **asked).get_data()
    assert_allclose(temporal, np.array(reference[kind], float), rtol=5e-3)


def test_blocks_agree_with_mvgc(eeg):
    raw, blocks = eeg[0], eeg[1]["blocks"]
    nodes = {name: blocks[name] for name in ("first", "second")}
    gc = grev.granger(
        raw, order=8, nodes=nodes, conditional=True, estimator="state_space", **PLAIN
    ).get_data()
    expected = [blocks["first_to_second"], blocks["second_to_first"]]
    assert_allclose([gc[0, 1], gc[1, 0]], expected, rtol=5e-3)


def test_state_space_gc_agrees_with_the_full_riccati_equation():
    x = coupled()
    model = VAR(x.T).fit(3)
    weights, noise = np.hstack(list(model.coefs)), model.sigma_u_mle
    dynamics, gain = np.vstack([weights, np.eye(8, 12)]), np.eye(12, 4)
    found = grev.granger(x, sfreq=1, order=3, conditional=True, estimator="state_space")
    for source in range(4):
        rest = np.delete(np.arange(4), source)
        c, r = weights[rest], noise[np.ix_(rest, rest)]
        q, s = gain @ noise @ gain.T, gain @ noise[:, rest]
        error = solve_discrete_are(dynamics.T, c.T, q, r, s=s)
        expected = np.log(np.diag(c @ error @ c.T + r) / np.diag(r))
        assert_allclose(found.get_data()[source, rest], expected, rtol=1e-6)


NODES = {"a": [0, 1], "b": [2], "c": [3, 4]}


@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize("nodes", [None, NODES])
def test_the_spectrum_averages_to_temporal_gc(conditional, nodes):
    asked = {"sfreq": 1, "order": 3, "conditional": conditional, "nodes": nodes}
    x, midpoints = coupled(5), (np.arange(64) + 0.5) / 128
    spectrum = grev.spectral_granger(x, freqs=midpoints, **asked).get_data()
    temporal = grev.granger(x, estimator="state_space", **asked).get_data()
    assert_allclose(spectrum.mean(axis=-1), temporal, rtol=1e-6)


def test_frequency_keywords_never_change_a_value():
    x, asked = coupled(), {"sfreq": 100}
    full = grev.spectral_granger(x, **asked)
    assert_array_equal(full.freqs, np.arange(101) / 2)
    part = grev.spectral_granger(x, fmin=7.8, fmax=13, **asked)
    assert_allclose(part.get_data(), full.get_data()[..., 16:27], rtol=1e-10)
    band = grev.spectral_granger(x, bands={"alpha": (8, 13)}, fmin=10, **asked)
    assert_allclose(band.get_data()[..., 0], part.get_data().mean(axis=-1), rtol=1e-10)
    assert_array_equal(
        grev.spectral_granger(x, fmin=1, fmax=6, freq_step=2, **asked).freqs, [1, 3, 5]
    )


def test_pdc_and_dtf_match_their_closed_forms():
    x = oracles.simulate(TUTORIAL, 60_000) * np.array([[1], [5], [0.2]])
    result = grev.spectral_granger(x, sfreq=100, order=1, conditional=True, freq_step=5)
    fitted, size = VAR(x.T).fit(1), np.array([1, 5, 0.2])
    exact = TUTORIAL[0] * size[:, None] / size, size
    for (weights, deviation), tolerance in [
        ((fitted.coefs[0], np.sqrt(np.diag(fitted.sigma_u))), 1e-6),
        (exact, 0.03),
    ]:
        a = (
            np.eye(3)
            - weights * np.exp(-2j * np.pi * result.freqs / 100)[:, None, None]
        )
        forms = {
            "pdc": abs(a),
            "gpdc": abs(a) / deviation[:, None],
            "dtf": abs(np.linalg.inv(a)),
        }
        for name, form in forms.items():
            form = form / np.linalg.norm(
                form, axis=2 if name == "dtf" else 1, keepdims=True
            )
            off = ~np.eye(3, dtype=bool)
            assert_allclose(result.get_data(name)[off], form.T[off], atol=tolerance)


@pytest.mark.parametrize("conditional", [False, True])
def test_the_bias_is_what_independent_channels_give(conditional):
    coefs = 0.6 * np.eye(6)[None]
    asked = {"sfreq": 100, "order": 3, "freqs": [0, 20, 50], "conditional": conditional}
    results = [
        grev.spectral_granger(oracles.simulate(coefs, 1000, s), **asked)
        for s in range(30)
    ]
    gc, bias = (
        np.nanmean([r.get_data(m) for r in results], (0, 1, 2))
        for m in ("gc", "gc_bias")
    )
    # The mean of 900 chi-square values has a standard error of 5%.
    assert_allclose(gc, bias, rtol=0.15)


@pytest.mark.parametrize("conditional", [False, True])
def test_filtered_data_give_finite_values_that_agree(conditional):
    raw, asked = (
        fir(np.random.default_rng(0)),
        {"order": 25, "conditional": conditional},
    )
    spectrum = grev.spectral_granger(raw, **asked)
    temporal = grev.granger(raw, estimator="state_space", **asked).get_data()
    assert (spectrum.get_data()[~np.isnan(temporal)] >= 0).all()
    assert_allclose(spectrum.get_data().mean(axis=-1), temporal, rtol=0.1)
