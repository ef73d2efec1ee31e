import contrast_calibration as study
import numpy as np
from numpy.testing import assert_array_equal
from scipy import stats

from mne_grev.stats.check import flip_groups


def test_the_same_data_take_the_same_sign_in_every_window():
    shares, starts = np.full((3, 40), 1 / 40), np.array([0, 0.25, 0.5])
    continuous = flip_groups(shares, 1, starts).argmax(axis=-1)
    assert_array_equal(continuous[0, 10:], continuous[1, :-10])
    assert_array_equal(continuous[0, 20:], continuous[2, :20])
    assert_array_equal(
        flip_groups(shares, 20, starts).argmax(axis=-1), [np.arange(40) // 2] * 3
    )


def test_clusters_find_a_weak_wide_link_that_single_tests_miss():
    weak = {"link": 0.12, "span": (0, 1)}
    clusters, single = np.sum(
        [
            study.power_study("check", weak, np.random.default_rng(s), study.FREQS)
            for s in range(6)
        ],
        axis=0,
    )
    assert clusters > single


def test_clusters_confirm_no_mixture():
    found = [
        study.null_study(design, "mixing", np.random.default_rng(seed), study.FREQS)
        for design in ("check", "continuous check")
        for seed in range(4)
    ]
    assert sum(found) <= stats.binom.ppf(0.99, len(found), 0.05)
