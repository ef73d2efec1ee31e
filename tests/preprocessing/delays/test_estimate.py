"""What is found, and what is left alone, on arrays."""

import equipment_scenarios as scenarios
import numpy as np
import pytest
import scenarios as networks
from scipy import signal

from mne_grev.preprocessing.delays.estimate import estimate

PLACES = np.arange(20)


def measure(x, sfreq=scenarios.SFREQ, places=None):
    places = np.arange(len(x)) if places is None else places
    segments = np.array([[400, x.shape[1] - 400]])
    return estimate(lambda a, b: x[:, a:b], places, segments, sfreq)


def is_corrected(x):
    return measure(x).evident


def error(found, delays):
    assert found.evident
    return np.std(found.response.terms[0] - delays)


@pytest.mark.parametrize(
    "delays",
    [-PLACES / 20, PLACES % 5 / 5, 3.0 * (PLACES > 7), 2.0 * (PLACES > 9)],
    ids=["ramp", "banks", "two systems", "two equal systems"],
)
def test_layouts_are_found_exactly(eeg, delays):
    found = measure(scenarios.delayed(eeg, delays))
    assert np.std(found.established - delays) < 1e-9 and not found.possible


def test_delays_that_wrap_around_at_all_frequencies(eeg):
    delays = 9.0 * (PLACES % 2)
    assert error(measure(scenarios.delayed(eeg, delays)), delays) < 0.01


def test_a_ramp_is_found_across_missing_channels(eeg):
    kept = np.delete(PLACES, [3, 4, 11])
    found = measure(scenarios.delayed(eeg, PLACES / 20)[kept], places=kept)
    assert error(found, kept / 20) < 1e-9


def test_free_delays_follow_order_units_and_time_reversal(eeg):
    rng = np.random.default_rng(1)
    delays, order = 0.2 * rng.standard_normal(20), rng.permutation(20)
    x = scenarios.delayed(eeg, delays)
    found = measure(x)
    assert error(found, delays) < 0.01 and found.established is None
    other = measure((x[order] + 1e5) * np.logspace(-15, 6, 20)[:, None])
    assert error(other, found.response.terms[0, order]) < 1e-3
    assert error(measure(x[:, ::-1]), -delays) < 0.01


def test_another_filter_is_found_in_its_channels_alone(eeg):
    x, low_pass = eeg.copy(), signal.butter(2, 0.6)
    x[[4, 13]] = signal.lfilter(*low_pass, x[[4, 13]])
    response, freqs = measure(x).response, np.linspace(0.2, 2.4, 10)
    assert np.flatnonzero(response.terms.any(axis=0)).tolist() == [4, 13]
    lags = -np.unwrap(np.angle(signal.freqz(*low_pass, freqs)[1]))
    np.testing.assert_allclose(response.phases(freqs)[:, 4], lags, atol=0.06)


def test_hum_neither_hides_nor_imitates_delays(eeg):
    def hum(x):
        return networks.add_hum(np.random.default_rng(0), x, 70, 5)

    assert not measure(hum(eeg)).evident
    assert error(measure(hum(scenarios.delayed(eeg, PLACES / 20))), PLACES / 20) < 0.01


def test_oversampled_data(eeg):
    x = signal.resample(scenarios.delayed(eeg, PLACES / 20)[:, :4000], 24_000, axis=1)
    x += 0.02 * np.random.default_rng(0).standard_normal(x.shape)
    assert error(measure(x, 6 * scenarios.SFREQ), 6 * PLACES / 20) < 0.05


def test_flat_and_copied_channels(eeg):
    x = scenarios.delayed(eeg, PLACES / 20)
    x[2], x[9] = 5, x[8]
    found = measure(x)
    assert found.evident and 2 not in found.rows and not len(found.doubtful)


def test_sound_data_of_low_rank_as_after_a_maxwell_filter():
    rng = np.random.default_rng(0)
    sources = networks.rhythms(rng, 70, 20_000)
    for source in range(0, 10, 2):
        networks.add_link(sources, source, source + 1, 1 + source, 0.7)
    assert not measure(rng.standard_normal((204, 70)) @ sources).evident


def test_a_ramp_shows_in_a_second_of_one_shared_signal():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(1300) + 0.3 * rng.standard_normal((100, 1300))
    delays = np.arange(100) / 100
    found = measure(scenarios.delayed(x, delays), 500)
    assert found.possible and np.std(found.response.terms[0] - delays) < 0.02
    assert not measure(x, 500).possible


@pytest.mark.parametrize("lag", [1, 4])
@pytest.mark.parametrize("seed", range(4))
def test_true_links_under_the_scalp_are_no_equipment(gain, lag, seed):
    lags = (lag / scenarios.SFREQ,) * 2
    x = scenarios.scalp(np.random.default_rng(seed), gain, 4, 40, lags=lags)
    assert not measure(x).evident and not measure(x - x.mean(axis=0)).evident


LINKS = {
    "one": [(0, 1)],
    "pairs": [(i, i + 1) for i in range(0, 16, 2)],
    "chain": [(i, i + 1) for i in range(15)],
    "star": [(0, i) for i in range(1, 16)],
}


@pytest.mark.parametrize("leak", [0, 0.05, 0.15, 0.3, 1])
@pytest.mark.parametrize("kind", LINKS)
def test_networks_at_lag_one_are_no_equipment(kind, leak):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((16, 8000))
    for source, target in LINKS[kind]:
        networks.add_link(x, source, target, 1, 0.7)
    x = networks.leak(rng, x, leak)
    assert not is_corrected(x) and not is_corrected(x - x.mean(axis=0))


def test_one_link_into_a_further_channel_or_set_is_no_equipment(eeg):
    rng = np.random.default_rng(0)
    follower = np.roll(eeg[4], 1) + 0.3 * rng.standard_normal(eeg.shape[1])
    assert not is_corrected(np.vstack([eeg, follower]))
    sources = networks.add_link(rng.standard_normal((20, 10_000)), 0, 10, 1, 0.8)
    sets = [networks.mix(rng, half, 8) for half in np.split(sources, 2)]
    assert not is_corrected(np.vstack(sets))
