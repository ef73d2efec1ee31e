import numpy as np
import pytest
from numpy.testing import assert_allclose

from mne_grev.results.axes import band_weights, check_bands, weighted_mean


def test_even_frequencies_count_equally_and_limits_are_included():
    weights = band_weights(0.1 * np.arange(10), {"a": (0.3, 0.6), "b": (0.85, 2)})
    assert_allclose(weights[:, 0], np.isin(range(10), [3, 4, 5, 6]) / 4)
    assert_allclose(weights[:, 1], np.arange(10) == 9)


@pytest.mark.parametrize("seed", range(3))
def test_a_band_mean_is_an_integral_whatever_the_grid(seed):
    rng = np.random.default_rng(seed)
    freqs = rng.permutation(np.r_[rng.uniform(0, 12, 900), rng.uniform(12, 50, 300)])
    freqs = np.r_[freqs, freqs[:50]]
    mean = freqs**2 @ band_weights(freqs, {"wide": (4, 30)})
    assert_allclose(mean, (30**3 - 4**3) / 3 / 26, rtol=0.02)


def test_the_mean_skips_missing_values():
    values = np.array([[1, np.nan, 4], [np.nan, 2, np.nan]])
    assert_allclose(weighted_mean(values, np.array([2, 0, 1]), 1), [2, np.nan])


@pytest.mark.parametrize(
    "band",
    [(13, 8), (8,), "alpha", (8, None), (-1, 4), (8, 51), (np.nan, 4), (1, (2, 3))],
)
def test_a_bad_band_is_named(band):
    with pytest.raises(ValueError, match="Band 'mine'"):
        check_bands({"mine": band}, sfreq=100)
