"""Each cleaning step removes only what it has evidence for, and nothing asked for."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scenarios import add_link, as_raw, rhythms
from scipy import signal

import mne_grev as grev


def slow_wave(rng, band, n_times, sfreq):
    sos = signal.butter(2, band, "bandpass", fs=sfreq, output="sos")
    x = signal.sosfilt(sos, rng.standard_normal(n_times))
    return x / x.std()


def linked(seed, n_times=10_000):
    return add_link(rhythms(np.random.default_rng(seed), 3, n_times, 250), 0, 1, 4, 0.4)


@pytest.mark.parametrize("sfreq", [256, 2000])
def test_spikes_that_recur_stay_and_steps_that_recur_go(sfreq):
    rng, t = np.random.default_rng(0), np.arange(60 * sfreq) / sfreq
    since = t - rng.uniform(1, 59, (12, 1))
    x = signal.lfilter([0.1], [1, -0.99], rng.standard_normal((2, len(t))))
    spikes = -40 * np.exp(-((since / 0.008) ** 2)).sum(axis=0)
    spiking = x + np.array([spikes, np.roll(spikes, sfreq // 50)])
    check = grev.check_time_reversal(spiking, sfreq=sfreq)
    assert check.confirmed[0, 1] and not check.provenance.excluded.transient
    pops = 40 * ((since > 0) * np.exp(-np.abs(since) / 0.1)).sum(axis=0)
    assert grev.granger(x + pops, sfreq=sfreq).provenance.excluded.transient > 1


def test_a_slow_band_that_is_asked_for_is_no_drift():
    rng = np.random.default_rng(0)
    slow = 5 * slow_wave(rng, (0.05, 0.2), 30_000, 100)
    x = rng.standard_normal((2, 30_000)) + np.array([slow, np.roll(slow, 80)])
    keywords = {"sfreq": 100, "decim": 32, "bands": {"slow": (0.05, 0.2)}}
    check, kept = (
        grev.check_time_reversal(x, detrend=d, **keywords) for d in ("auto", None)
    )
    assert check.confirmed[0, 1, 0] and not check.confirmed[1, 0, 0]
    assert_allclose(check["0", "1"], kept["0", "1"], rtol=0.15)


def test_an_average_at_chance_is_not_removed():
    runs = [linked(0), linked(1)]
    result = grev.granger(runs, sfreq=250, order=3)
    assert not result.provenance.evoked_removed and result.n_samples == 2 * 9997


def test_a_stimulus_keeps_its_effect_and_latencies_make_no_link():
    rng = np.random.default_rng(0)
    stimulus = np.tile(rng.standard_normal(250), (40, 1))
    x = rng.standard_normal((40, 3, 250))
    x[:, 0] = stimulus + 0.01 * x[:, 0]
    x[:, 1] += np.roll(stimulus, 3, axis=1)
    x[:, 2] += np.roll(stimulus, 8, axis=1)
    check = grev.check_time_reversal(x, sfreq=250, line_freq=None)
    assert np.argwhere(check.confirmed).tolist() == [[0, 1], [0, 2]]
    alone = grev.check_time_reversal(x[:, 1:], sfreq=250, line_freq=None)
    assert_allclose(check.get_data()[1:, 1:], alone.get_data(), rtol=1e-6)


@pytest.mark.parametrize("whose", ["ours", "the user's"])
def test_frequencies_in_a_notch_are_nan(whose):
    hum = np.sin(2 * np.pi * 50 * np.arange(10_000) / 250 + np.arange(3)[:, None])
    raw = as_raw(linked(0) + hum, 250)
    if whose != "ours":
        raw.notch_filter(50, notch_widths=2, verbose="error")
    result = grev.spectral_granger(raw, freqs=[10, 45, 49.5, 50, 50.5, 55])
    assert result.computed[0, 1].tolist() == [True, True, False, False, False, True]
    assert grev.spectral_granger(raw, bands={"gamma": (40, 60)}).computed[0, 1, 0]


def _sweat(rng, x):
    x[1] += 8 * slow_wave(rng, (0.1, 0.4), x.shape[1], 250)


def _hum(rng, x):
    x += np.sin(
        2 * np.pi * 60 * np.arange(x.shape[1]) / 250 + rng.uniform(0, 6, (3, 1))
    )


def _muscle(rng, x):
    x[2] += 3 * slow_wave(rng, (30, 120), x.shape[1], 250)


@pytest.mark.parametrize("spoil", [_sweat, _hum, _muscle])
def test_cleaning_one_group_makes_no_difference(spoil):
    def check(seed, spoilt):
        x = linked(seed)
        if spoilt:
            spoil(np.random.default_rng(seed + 99), x)
        raw = as_raw(x, 250).filter(None, 45, verbose="error")
        return grev.check_time_reversal(raw, bands={"beta": (15, 25)})

    a, b = ([check(seed, spoilt) for seed in range(4)] for spoilt in (False, True))
    result = grev.compare(a, b, correction=None)
    assert abs(result["E0", "E1"]) < 0.1 * result.get_data("mean_a")[0, 1]


def test_one_noisy_epoch_does_not_cut_the_ends_of_all():
    x = linked(0, 20_000) + np.sin(2 * np.pi * 50 * np.arange(20_000) / 250)
    raw = as_raw(x, 250).filter(None, 70, verbose="error")
    x = mne.make_fixed_length_epochs(raw, 2, preload=True, verbose="error").get_data()
    x[7, :, :40] *= 6
    assert grev.granger(x, sfreq=250).provenance.duration > 0.95 * 80


@pytest.mark.parametrize("name", ["sub-02", "sub-05"])
def test_a_flicker_drives_the_eeg_and_never_the_reverse(shared, name):
    file = np.load(shared / f"data/flicker/{name}.npz")
    for events in None, file["code"].astype(int):
        check = grev.check_time_reversal(
            file["data"], sfreq=float(file["sfreq"]), events=events
        )
        assert check.confirmed[0].sum() >= 4 and not check.confirmed[:, 0].any()
