import mne
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PLAIN, coupled
from scenarios import add_link, as_raw, rhythms
from scipy import signal

import mne_grev as grev


def noisy_rhythms(seed=0):
    rng = np.random.default_rng(seed)
    x = add_link(rhythms(rng, 3, 30_000, 1000), 0, 1, 20, 0.5)
    return x + 0.2 * rng.standard_normal(x.shape)


def test_decim_averages_samples_and_the_order_counts_input_samples():
    x = coupled(n_times=6000)
    result = grev.granger(x, sfreq=300, order=6, decim=3, **PLAIN)
    expected = oracles.gc_matrix([x.reshape(4, -1, 3).mean(axis=2)], 2)
    assert_allclose(result.get_data(), expected, rtol=1e-7)
    assert (result.order, result.sfreq, result.provenance["decim"]) == (6, 300, 3)


def test_an_integer_order_turns_it_off():
    raw = as_raw(noisy_rhythms(), 1000).filter(1, 40)
    assert grev.granger(raw).provenance["decim"] == 10
    result = grev.granger(raw, order=8)
    assert result.provenance["decim"] == 1
    assert_array_equal(
        result.get_data(), grev.granger(raw, order=8, decim=1).get_data()
    )


def test_frequencies_without_data_are_nan_whatever_the_range():
    raw = as_raw(noisy_rhythms(), 1000).filter(None, 40)
    whole = grev.spectral_granger(raw)
    assert 40 < whole.provenance["bandwidth"] < 50
    assert_array_equal(
        whole.computed[0, 1], whole.freqs <= whole.provenance["bandwidth"]
    )
    assert "Hz" in str(whole) and whole.freqs[-1] == 500
    part = grev.spectral_granger(raw, fmin=5, fmax=80)
    assert_allclose(part.get_data(), whole.crop(fmin=5, fmax=80).get_data(), rtol=1e-9)
    with pytest.raises(ValueError, match="hold nothing above"):
        grev.spectral_granger(raw, fmin=100)


def test_a_band_that_is_asked_for_is_kept():
    raw = as_raw(noisy_rhythms(), 1000)
    assert grev.granger(raw).provenance["decim"] == 4
    check = grev.check_time_reversal(raw, bands={"high gamma": (120, 180)})
    assert check.provenance["decim"] == 2
    assert check.computed.sum() == 6


def test_a_fast_link_under_slow_rhythms_keeps_the_rate():
    rng, x = np.random.default_rng(0), noisy_rhythms()
    band = signal.butter(4, (280, 420), "bandpass", fs=1000, output="sos")
    fast = 0.3 * signal.sosfilt(band, rng.standard_normal(30_000))
    x[2] += fast
    x[0] += np.roll(fast, 3)
    check = grev.check_time_reversal(as_raw(x, 1000))
    assert check.provenance["decim"] == 1
    assert check.confirmed[2, 0]


def test_streaming_gives_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("mne_grev.preprocessing.samples._LARGEST_READ", 0)
    raw = as_raw(noisy_rhythms(), 1000).set_annotations(
        mne.Annotations(7.003, 1, "BAD")
    )
    raw.save(tmp_path / "raw.fif", fmt="double")
    streamed, loaded = map(grev.granger, (mne.io.read_raw(tmp_path / "raw.fif"), raw))
    assert streamed.provenance["decim"] == 4
    assert_allclose(streamed.get_data(), loaded.get_data(), rtol=1e-6)


@pytest.mark.parametrize("keywords", [{}, {"per_pair": True}, {"conditional": True}])
def test_a_long_delay_raises_the_order(keywords):
    x = add_link(np.random.default_rng(0).standard_normal((3, 15_000)), 0, 1, 45, 0.2)
    check = grev.check_time_reversal(x, sfreq=250, **keywords)
    assert np.max(check.order) >= 45
    assert check.confirmed[0, 1]


def test_a_low_passed_recording_keeps_its_links(shared):
    raw = mne.io.read_raw(shared / "data/rest/lowpassed.edf", preload=True).pick(
        range(0, 30, 2)
    )
    own = grev.check_time_reversal(raw).confirmed.sum()
    assert own >= 0.8 * grev.check_time_reversal(raw.resample(100)).confirmed.sum() > 10


def test_the_regression_overstates_gc_by_a_quarter():
    noise = np.random.default_rng(0).standard_normal((2, 200_000))
    sender = signal.lfilter([1], [1, -0.9], noise[0])
    receiver = signal.lfilter([1], [1, -0.8], noise[1] + np.roll(sender, 1))
    for estimator, expected in ("regression", 1.149), ("state_space", 0.910):
        found = grev.granger([sender, receiver], sfreq=1, order=1, estimator=estimator)
        assert found["0", "1"] == pytest.approx(expected, abs=0.02)


def test_correcting_delays_adds_no_gc_to_low_passed_data_at_a_given_order(shared):
    raw = mne.io.read_raw(shared / "data/eegmmidb/S001R01.edf", preload=True)
    raw.pick(range(0, 64, 8)).filter(1, 30).crop(0, 56)
    aligned, plain = (
        grev.granger(raw, order=8, line_freq=None, align=align)
        for align in ("auto", None)
    )
    assert np.nanmean(aligned.get_data()) < np.nanmean(plain.get_data())
