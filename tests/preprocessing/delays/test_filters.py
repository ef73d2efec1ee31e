import numpy as np
import pytest
from scipy import ndimage, signal

from mne_grev.preprocessing.delays.response import Response, convolve

LAGS = np.arange(1.0, 7)


@pytest.mark.parametrize("n_times", [1, 2, 40, 300, 9000])
def test_convolution_mirrors_the_ends(n_times):
    rng = np.random.default_rng(0)
    x, taps = rng.standard_normal((3, 2, n_times)), rng.standard_normal((3, 101))
    expected = [
        ndimage.convolve1d(row, own, mode="mirror")
        for row, own in zip(x, taps, strict=True)
    ]
    np.testing.assert_allclose(convolve(x, taps), expected, atol=1e-10)


def test_delays_of_a_tone_are_undone():
    delays, time = np.array([0, 0.3, -2.5, 7]), np.arange(1000)
    x = np.cos(2.5 * (time - delays[:, None]))
    taps = Response(delays[None], np.zeros(0)).inverse_taps()
    aligned = convolve(x[:, None], taps)[:, 0, 200:-200]
    np.testing.assert_allclose(aligned, np.tile(x[0, 200:-200], (4, 1)), atol=1e-3)


def test_a_minimum_phase_filter_is_undone_in_gain_too():
    # The logarithm of 1 / (1 - p z) is the sum of (p z)**k / k.
    response = Response(np.r_[0, 0.3**LAGS / LAGS][:, None], LAGS)
    x = np.random.default_rng(0).standard_normal((1, 1, 2000))
    restored = convolve(
        signal.lfilter([0.7], [1, -0.3], x), response.inverse_taps(True)
    )
    np.testing.assert_allclose(restored[..., 200:-200], x[..., 200:-200], atol=1e-3)
    gains = np.abs(signal.freqz(response.inverse_taps()[0])[1])
    np.testing.assert_allclose(gains, 1, atol=1e-3)
