"""The ladder of time scales, and the plain model of an integer order or decim."""

import mne
import numpy as np
import oracles
import pytest
import time_scales
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PLAIN, coupled
from scenarios import add_link, as_raw, rhythms
from scipy import signal

import mne_grev as grev
from mne_grev.core.decimation import decimate
from mne_grev.decoding import GrangerFeatures
from mne_grev.report.methods import methods_text


def rhythm(rng, band, n_times, sfreq):
    sos = signal.butter(2, band, "bandpass", fs=sfreq, output="sos")
    x = signal.sosfilt(sos, rng.standard_normal(n_times))
    return x / x.std()


def theta_and_gamma(seed=0, theta=1.0, n_times=60_000):
    """At 2 kHz, 0 drives 1 in theta by 60 ms, and 2 drives 3 in high gamma by 2 ms."""
    rng = np.random.default_rng(seed)
    x = signal.lfilter([0.2], [1, -0.98], rng.standard_normal((4, n_times)))
    slow, fast = (rhythm(rng, band, n_times, 2000) for band in ((4, 8), (150, 300)))
    return x + np.array(
        [slow, theta * np.roll(slow, 120), fast / 4, np.roll(fast, 4) / 4]
    )


def noisy_rhythms(seed=0):
    rng = np.random.default_rng(seed)
    x = add_link(rhythms(rng, 3, 30_000, 1000), 0, 1, 20, 0.5)
    return x + 0.2 * rng.standard_normal(x.shape)


def test_the_filter_is_that_of_scipy_and_is_symmetric_in_time():
    x = coupled(n_times=3000)
    taps = signal.firwin(63, 1 / 3, window=("kaiser", 5.0))
    assert_allclose(
        decimate(x, 3)[:, 10:-10],
        signal.convolve(x, taps[None], "valid")[:, ::3],
        atol=1e-12,
    )
    for some in x, x[:, :12]:
        assert_allclose(
            decimate(some[:, ::-1], 4), decimate(some, 4)[:, ::-1], atol=1e-12
        )


def test_an_integer_decim_is_one_model_whose_order_counts_input_samples():
    x = coupled(n_times=6000)
    result = grev.granger(x, sfreq=300, order=6, decim=3, **PLAIN)
    expected = oracles.gc_matrix([decimate(x, 3)[:, 10:-10]], 2)
    assert_allclose(result.get_data(), expected, rtol=1e-6)
    assert (result.order, result.sfreq, result.provenance["decim"]) == (6, 300, 3)
    assert not result.rates


@pytest.mark.parametrize("n_epochs", [1, 25])
def test_each_pair_is_the_plain_fit_at_its_own_order(n_epochs):
    x = coupled(n_times=5000)
    x[3] += 0.5 * np.roll(x[2], 7)
    segments = np.split(x, n_epochs, axis=1)
    result = grev.granger(np.array(segments), sfreq=100, **PLAIN)
    orders = result.get_data("order")
    assert len(np.unique(orders[result.computed])) > 1
    for link in map(tuple, np.argwhere(result.get_data("rate") == 100)):
        expected = oracles.gc_matrix(segments, int(orders[link]))
        assert result.get_data()[link] == pytest.approx(expected[link], rel=1e-6)


def test_each_link_is_found_at_its_own_scale(tmp_path):
    check = grev.check_time_reversal(theta_and_gamma(), sfreq=2000)
    assert np.argwhere(check.confirmed).tolist() == [[0, 1], [2, 3]]
    table = check.to_data_frame(links="confirmed")
    assert table["rate"].tolist() == [125, 2000]
    assert table["order"][0] >= 120 and table["order"][1] <= 16
    assert "2000, 500, 125 and 31.25 Hz" in methods_text(check)
    plain = grev.granger(theta_and_gamma(), sfreq=2000)
    assert_allclose(plain.get_data(), check.get_data("gc"))
    check.save(tmp_path / "check.h5")
    kept = grev.read_granger(tmp_path / "check.h5").pick([1, 0])
    assert_array_equal(kept.by_scale["gc"][:, 1, 0], check.by_scale["gc"][:, 0, 1])


def test_bands_name_their_scale_and_a_condition_keeps_it():
    bands = {"theta": (4, 8), "gamma": (150, 300)}
    check = grev.check_time_reversal(theta_and_gamma(), sfreq=2000, bands=bands)
    assert check.confirmed[0, 1, 0] and check.confirmed[2, 3, 1]
    assert not check.confirmed[[1, 3], [0, 2]].any()
    given = grev.check_time_reversal(theta_and_gamma(), sfreq=2000, conditional=True)
    assert np.argwhere(given.confirmed).tolist() == [[0, 1], [2, 3]]


def test_random_recordings_keep_their_direction():
    found = np.array([time_scales.outcome(seed) for seed in range(12)])
    assert found[..., 0].mean() >= 0.9 and not found[..., 1].any()


def test_reversing_time_keeps_the_orders_and_flips_the_asymmetry():
    x = theta_and_gamma(n_times=64 * 900)
    forward, backward = (
        grev.check_time_reversal(y, sfreq=2000) for y in (x, x[:, ::-1])
    )
    assert_array_equal(forward.ladder["order"], backward.ladder["order"])
    assert_allclose(forward.by_scale["trgc"], -backward.by_scale["trgc"], atol=1e-6)
    assert_array_equal(forward.confirmed, backward.confirmed.T)


def test_a_short_model_keeps_its_exact_spectrum_at_low_frequencies():
    """A coarse scale could not see a delay of one sample."""
    noise = np.random.default_rng(0).standard_normal((2, 60_000))
    x = np.array([noise[0], noise[1] + np.roll(noise[0], 1)])
    result = grev.spectral_granger(x, sfreq=500, freqs=[1, 5, 20, 200])
    assert_allclose(result["0", "1"], np.log(2), atol=0.03)


def test_the_selected_order_brings_its_rate(tmp_path):
    x = theta_and_gamma()[:2]
    grev.select_order(x, sfreq=2000).save(tmp_path / "order.h5")
    order = grev.read_granger(tmp_path / "order.h5").order
    check = grev.check_time_reversal(x, sfreq=2000, order=order)
    assert order >= 120 and check.provenance.decim > 1
    assert check.confirmed.tolist() == [[False, True], [False, False]]


SPOILERS = {
    "idle": lambda rng, t: rng.standard_normal(len(t)),
    "hum": lambda rng, t: rng.standard_normal(len(t)) + 3 * np.sin(2 * np.pi * 50 * t),
    "drift": lambda rng, t: rng.standard_normal(len(t)) + 5 * t,
    "pop": lambda rng, t: rng.standard_normal(len(t)) + 80 * (t > 9) * np.exp(9 - t),
    "low-passed": lambda rng, t: np.convolve(
        rng.standard_normal(len(t)), signal.firwin(99, 0.2), "same"
    ),
    "evoked": lambda rng, t: rng.standard_normal(len(t)) + 2 * (t % 1 < 0.1),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("bands", [None, {"theta": (4, 8), "gamma": (40, 70)}])
def test_a_pair_does_not_depend_on_the_other_channels(spoiler, bands):
    rng, t = np.random.default_rng(1), np.arange(10_000) / 250
    pair = add_link(rhythms(rng, 2, len(t), 250), 0, 1, 9, 0.4)
    x = np.vstack([pair, SPOILERS[spoiler](rng, t), SPOILERS[spoiler](rng, t)])
    if spoiler == "evoked":
        x = np.array(np.split(x, 40, axis=1))
    alone, beside = (
        grev.check_time_reversal(y, sfreq=250, bands=bands) for y in (x[..., :2, :], x)
    )
    for name in "gc", "mtrgc", "p_gc", "p_mtrgc", "rate":
        assert_allclose(beside.get_data(name)[:2, :2], alone.get_data(name), rtol=1e-5)


def test_a_group_is_read_from_one_scale():
    """Only one group has the link, so on their own the groups choose other scales."""
    a, b = (
        [
            grev.check_time_reversal(
                theta_and_gamma(seed, theta, 30_000)[:2], sfreq=2000
            )
            for seed in seeds
        ]
        for seeds, theta in ((range(6), 1), (range(6, 12), 0))
    )
    result = grev.compare(a, b, paired=False, rng=0)
    rate = result.get_data("rate")[0, 1]
    assert rate < b[0].get_data("rate")[0, 1] and result.significant[0, 1]
    own = [check.by_scale["mtrgc"][check.rates.index(rate), 0, 1] for check in b]
    assert result.get_data("mean_b")[0, 1] == pytest.approx(np.mean(own))
    assert_allclose(grev.compare(b, a, paired=False).get_data(), -result.get_data())
    runs = [grev.average(a[i : i + 2]) for i in (0, 2, 4)]
    assert_allclose(
        grev.average(runs).get_data("mtrgc"), grev.average(a).get_data("mtrgc")
    )


def test_contrasts_and_features_see_a_slow_link_that_changes_direction():
    x = np.array(np.split(theta_and_gamma(n_times=400_000)[:2], 40, axis=1))
    x[1::2] = x[1::2, ::-1]
    info = mne.create_info(2, 2000, "seeg")
    features = GrangerFeatures(info).fit_transform(x)
    assert np.mean((features[:, 0] > features[:, 1]) == (np.arange(40) % 2 == 0)) > 0.9
    result = grev.contrast(
        mne.EpochsArray(x, info), slice(0, 40, 2), slice(1, 40, 2), rng=0
    )
    assert result.significant[0, 1] and result.get_data()[0, 1] > 0
    assert result.by_scale["effect"].shape == (len(result.rates), 2, 2)


def test_frequencies_without_data_are_nan_whatever_the_range():
    raw = as_raw(noisy_rhythms(), 1000).filter(None, 40)
    whole = grev.spectral_granger(raw)
    assert 40 < whole.provenance["bandwidth"] < 50
    assert whole.computed[0, 1, whole.freqs <= 40].all()
    assert not whole.computed[..., whole.freqs > whole.provenance["bandwidth"]].any()
    assert "Hz" in str(whole) and whole.freqs[-1] == 500
    part = grev.spectral_granger(raw, fmin=5, fmax=80)
    assert_allclose(part.get_data(), whole.crop(fmin=5, fmax=80).get_data(), rtol=1e-9)
    with pytest.raises(ValueError, match="hold nothing above"):
        grev.spectral_granger(raw, fmin=100)


def test_a_fast_link_under_slow_rhythms_keeps_the_rate():
    rng, x = np.random.default_rng(0), noisy_rhythms()
    band = signal.butter(4, (280, 420), "bandpass", fs=1000, output="sos")
    fast = 0.3 * signal.sosfilt(band, rng.standard_normal(30_000))
    x[2] += fast
    x[0] += np.roll(fast, 3)
    check = grev.check_time_reversal(as_raw(x, 1000))
    assert check.get_data("rate")[2, 0] == 1000
    assert check.confirmed[2, 0]


def test_streaming_gives_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("mne_grev.preprocessing.samples._LARGEST_READ", 0)
    monkeypatch.setattr("mne_grev.io.recording.LARGEST_COPY", 2**13)
    raw = as_raw(noisy_rhythms(), 1000).set_annotations(
        mne.Annotations(7.003, 1, "BAD")
    )
    raw.save(tmp_path / "raw.fif", fmt="double")
    streamed, loaded = map(grev.granger, (mne.io.read_raw(tmp_path / "raw.fif"), raw))
    assert len(streamed.rates) == 4
    assert_allclose(streamed.by_scale["gc"], loaded.by_scale["gc"], rtol=1e-6)
    assert_allclose(streamed.get_data(), loaded.get_data(), rtol=1e-6)


@pytest.mark.parametrize("keywords", [{}, {"per_pair": True}, {"conditional": True}])
def test_a_weak_link_with_a_long_delay_is_found(keywords):
    x = add_link(np.random.default_rng(0).standard_normal((3, 15_000)), 0, 1, 45, 0.2)
    check = grev.check_time_reversal(x, sfreq=250, **keywords)
    assert check.get_data("order")[0, 1] >= 44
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
