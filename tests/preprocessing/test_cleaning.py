import mne
import numpy as np
import oracles
import pytest
import scenarios
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PLAIN, coupled
from scenarios import as_epochs, as_raw
from scipy import signal, stats

import mne_grev as grev
from mne_grev.io.filters import Place
from mne_grev.preprocessing.line_noise import Notch

X = coupled(n_times=6000)
TIME = np.arange(6000) / 250


def gc(data, **keywords):
    return grev.granger(data, order=3, **keywords).get_data()


@pytest.mark.parametrize("mains", [49.7, 50, 59.98, 60.3])
@pytest.mark.parametrize("length", [6000, 500])
def test_hum_is_found_and_removed(mains, length):
    phase = np.arange(4)[:, None]
    hum = 30 * np.sin(2 * np.pi * mains * TIME + phase) + np.sin(
        4 * np.pi * mains * TIME - phase
    )
    result = grev.granger(as_epochs(X + hum, length), order=3, remove_evoked=False)
    assert_allclose(result.provenance["line_freqs"][0], mains, atol=0.02)
    assert np.isclose(result.provenance["line_freqs"], 2 * mains, atol=0.05).any()
    assert_allclose(result.get_data(), gc(as_epochs(X, length), **PLAIN), atol=0.01)


def test_a_harmonic_at_nyquist_is_removed():
    time, phase = np.arange(6000) / 200, np.arange(4)[:, None]
    hum = sum(3 * np.sin(2 * np.pi * 50.03 * k * time + phase) for k in (1, 2))
    assert_allclose(gc(X + hum, sfreq=200), gc(X, sfreq=200), atol=0.01)


def test_other_mains_frequencies_are_taken_from_info_or_the_keyword():
    raw = as_raw(X + 5 * np.sin(2 * np.pi * 16.7 * TIME + np.arange(4)[:, None]))
    assert not grev.granger(raw).provenance["line_freqs"]
    named = grev.granger(raw, line_freq=16.7).provenance["line_freqs"]
    assert_allclose(named[0], 16.7, atol=0.02)
    raw.info["line_freq"] = 16.7
    assert grev.granger(raw).provenance["line_freqs"] == named[:1]
    assert grev.granger(as_raw(X), line_freq=50).provenance["line_freqs"] == [50, 100]


@pytest.mark.parametrize(
    "scenario", ["plain", "envelope", "iir", "mixed_epochs", "evoked"]
)
def test_clean_data_stay_untouched(scenario):
    for seed in range(5):
        data, _ = scenarios.draw(getattr(scenarios, scenario), seed)
        data.info["line_freq"] = 50
        assert_array_equal(gc(data), gc(data, line_freq=None, detrend=None))


def test_the_notch_is_narrow_and_the_same_both_ways():
    waves = np.sin(2 * np.pi * np.array([[10], [47], [50.1], [53]]) * TIME + 1)
    forward, backward = waves.copy(), waves[:, ::-1].copy()
    for x in forward, backward:
        Notch((50.0,), 250).apply(
            x[:, None], Place(slice(1), np.zeros(1), 0, len(TIME))
        )
    assert_allclose(
        forward[:, 200:-200], (waves * [[1], [1], [0], [1]])[:, 200:-200], atol=0.02
    )
    assert_allclose(forward, backward[:, ::-1], atol=1e-9)


def test_drift_changes_next_to_nothing():
    drift = np.array([[20], [-50], [5], [100]]) * (TIME / 24) ** 2
    assert_allclose(gc(as_raw(X + drift)), gc(as_raw(X)), atol=0.003)


def test_detrending_and_differencing():
    epochs = np.array(np.split(X + 3 * TIME, 12, axis=1))
    for keywords, expected in [
        ({"detrend": "linear"}, signal.detrend(epochs)),
        ({"detrend": 1, "difference": 2}, np.diff(epochs, 2)),
        ({"detrend": None}, epochs),
    ]:
        found = gc(epochs, sfreq=250, **PLAIN | keywords)
        assert_allclose(found, oracles.gc_matrix(expected, 3), rtol=1e-6)


def test_each_event_types_average_is_removed_with_its_degrees_of_freedom():
    codes = np.arange(30) % 3 + 1
    waves = 5 * np.random.default_rng(0).standard_normal((4, 4, 200))
    epochs = as_epochs(X + np.hstack(list(waves[codes])), 200, codes=codes)
    data = epochs.get_data()
    for code in 1, 2, 3:
        data[codes == code] -= data[codes == code].mean(axis=0)
    expected, dof = oracles.gc_matrix(data, 3), 27 * (197 - 1) - 6
    for same in (
        epochs,
        epochs.copy().apply_baseline((0, 0.1)),
        [epochs[:13], epochs[13:]],
    ):
        result = grev.granger(same, order=3, test="f")
        assert_allclose(result.get_data(), expected, rtol=1e-6)
        p = stats.f.sf(np.expm1(expected) * dof / 3, 3, dof)
        assert_allclose(result.get_data("p_gc"), p, rtol=1e-4)
        assert result.provenance["evoked_removed"] == 3


def test_epochs_with_a_code_each_share_one_average():
    assert_allclose(
        gc(as_epochs(X, 200, codes=np.arange(1, 31))), gc(as_epochs(X, 200))
    )


def test_overlapping_epochs_predict_each_sample_once():
    events = np.c_[np.arange(56) * 100, np.zeros(56, int), np.ones(56, int)]
    epochs = mne.Epochs(as_raw(X), events, 1, 0, 1.996, None, preload=True)
    shuffled = epochs[np.random.default_rng(0).permutation(len(epochs))]
    bare = mne.EpochsArray(epochs.get_data(), epochs.info)
    for data in (
        epochs,
        shuffled,
        epochs.copy().apply_baseline((0, 1)),
        bare,
        bare.get_data(),
    ):
        result = grev.granger(data, sfreq=250, order=3, **PLAIN)
        assert result.n_samples == 6000 - 3
        assert_allclose(result.get_data(), gc(as_raw(X)), atol=2e-3)
    assert (
        grev.granger(epochs.copy().resample(125), order=3, **PLAIN).n_samples
        == 3000 - 3
    )
    # Windows that are shorter than the spacing share nothing.
    windowed = grev.granger(epochs, order=3, window=0.4, **PLAIN)
    assert windowed.n_samples == len(epochs) * 97


def test_made_up_events_are_no_overlap():
    evoked = 10 * np.sin(TIME[:200] * 20)
    data = np.array(np.split(X, 30, axis=1)) + evoked
    for spacing in 1, 10:
        events = np.c_[spacing * np.arange(30), np.zeros(30, int), np.ones(30, int)]
        epochs = mne.EpochsArray(data, as_raw(X).info, events)
        assert grev.granger(epochs, order=3, **PLAIN).n_samples == 30 * 197


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint16])
def test_number_types(dtype):
    x = np.rint(1000 * X + 10_000)
    assert_allclose(
        gc(x.astype(dtype), sfreq=300.307), gc(x, sfreq=300.307), rtol=1e-10
    )
