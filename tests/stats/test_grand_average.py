import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import FREQS, NAMES, make_check, make_full_check, make_spectral

from mne_grev.stats.stacks import average


def test_each_link_is_averaged_over_those_who_have_it():
    checks = [make_check(seed) for seed in range(3)]
    mean = average(iter([checks[0].pick([2, 1, 0]), *checks[1:]]))
    assert mean.names == NAMES
    gc = np.array([check.get_data() for check in checks])
    assert_allclose(mean.get_data()[:3, :3], gc[:, :3, :3].mean(axis=0))
    assert_allclose(mean.get_data()[3], gc[1:, 3].mean(axis=0))
    assert_array_equal(mean.get_data("n")[0], [np.nan, 3, 3, 2])
    shares = np.mean([check.confirmed[0, 1:3] for check in checks], axis=0)
    assert_allclose(mean.get_data("share_confirmed")[0, 1:3], shares)


def test_an_average_has_sensors_and_no_test():
    check = make_full_check()
    mean = average([check, check.pick([3, 0])])
    assert_allclose(mean.positions, check.positions)
    assert mean.ch_types == check.ch_types
    assert not hasattr(mean, "significant")
    assert "p_gc" not in mean.to_data_frame()
    with pytest.raises(ValueError, match="compare"):
        mean.rethreshold(alpha=0.1)


def test_averaging_over_subjects_and_into_bands_commute():
    results = [make_spectral(seed, freqs=FREQS) for seed in range(3)]
    bands = {"alpha": (8, 13)}
    assert_allclose(
        average(results).average_bands(bands).get_data(),
        average([result.average_bands(bands) for result in results]).get_data(),
    )
