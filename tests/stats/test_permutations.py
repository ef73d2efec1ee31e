import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats
from scipy.sparse.csgraph import connected_components

from mne_grev.core.workers import start_workers
from mne_grev.stats.clusters import Neighbours, Scoring
from mne_grev.stats.linear_model import Regressors
from mne_grev.stats.permutations import Draws, Family


def ordinary_t(y, tested, nuisance):
    """The t of the first column, from the textbook formula."""
    design = np.c_[tested, nuisance]
    weights, squares = np.linalg.lstsq(design, y)[:2]
    variance = (
        squares / (len(y) - design.shape[1]) * np.linalg.inv(design.T @ design)[0, 0]
    )
    return weights[0] / np.sqrt(variance.item())


@pytest.mark.parametrize("unit", [1.0, 1e-9])
def test_flips_equal_refitting_every_sign_pattern(unit):
    rng = np.random.default_rng(0)
    tested, nuisance = rng.normal(size=7), np.c_[np.ones(7), rng.normal(size=7)]
    y = rng.normal(size=(7, 5)) + 30 * nuisance[:, 1:]
    y[2, :2] = np.nan
    expected = []
    for signs in itertools.product([1, -1], repeat=7):
        t = []
        for column in y.T:
            rows = ~np.isnan(column)
            z = nuisance[rows]
            residuals = column[rows] - z @ np.linalg.lstsq(z, column[rows])[0]
            t.append(ordinary_t(np.array(signs)[rows] * residuals, tested[rows], z))
        expected.append(t)
    family = Family.fit(y * unit, Regressors(tested / unit, nuisance * [1, unit]))
    assert_allclose(family.estimate.t, expected[0])
    flips, _ = family.null(Scoring(1), 128, rng).maxima
    assert_allclose(flips, np.sort(np.max(expected[1:], axis=1)))


def test_shuffles_give_welchs_t_of_some_split():
    rng = np.random.default_rng(1)
    y = rng.exponential(size=(7, 4))
    splits = [np.isin(range(7), c) for c in itertools.combinations(range(7), 2)]
    welch = [stats.ttest_ind(y[s], y[~s], equal_var=False)[0].max() for s in splits]
    family = Family.fit(y, Regressors(splits[0] * 1.0, np.ones((7, 1))))
    _, shuffles = family.null(Scoring(1), 500, rng).maxima
    assert_allclose(np.unique(shuffles.round(8)), np.sort(welch), atol=1e-7)


def test_a_shuffle_of_all_rows_is_a_uniform_one_of_those_present():
    orders = np.array(list(itertools.permutations(range(5))))
    rows = np.array([True, False, True, False, True])
    moved = Draws(orders, shuffles=True).apply(np.array([[0, 1, 2]]), rows)[0]
    found, counts = np.unique(moved, axis=0, return_counts=True)
    assert_array_equal(found, list(itertools.permutations(range(3))))
    assert_array_equal(counts, 20)


def test_threads_and_precision_leave_the_draws_alone():
    y = np.random.default_rng(2).normal(size=(12, 20000)) * 1e-4

    def maxima(values, n_threads):
        family, rng = Family.fit(values, Regressors.mean(12)), np.random.default_rng(0)
        with start_workers(n_threads):
            return family.null(Scoring(0), 400, rng).maxima[0]

    assert_array_equal(maxima(y, 1), maxima(y, 3))
    assert_allclose(maxima(y.astype(np.float32), 1), maxima(y, 1), rtol=1e-4)


def test_clusters_agree_with_image_labelling_in_any_order_of_frequencies():
    rng = np.random.default_rng(3)
    t, tested = 2 * rng.normal(size=(2, 2, 9, 7)), rng.uniform(size=(2, 2, 9, 7)) < 0.9
    expected = np.full(t.shape, -np.inf)
    for link, sign in itertools.product(np.ndindex(2, 2), (1, -1)):
        labels, count = ndimage.label((sign * t[link] > 1) & tested[link])
        for label in range(1, count + 1):
            expected[link][labels == label] = sign * t[link][labels == label].sum()
    mixed = rng.permutation(9)
    t, tested, expected = (x[:, :, mixed] for x in (t, tested, expected))
    scoring = Scoring(0, Neighbours.of(tested, [mixed, np.arange(7)]), 1.0)
    assert_allclose(scoring.scores(t[tested]), expected[tested])
    maps = np.array([t[tested], 0 * t[tested], -t[tested]])
    assert_allclose(scoring.largest(maps), [expected.max(), 0, expected.max()])


def test_networks_are_the_components_of_each_band():
    t = np.random.default_rng(4).normal(size=(14, 14, 3))
    tested = np.broadcast_to(~np.eye(14, dtype=bool)[..., None], t.shape)
    expected = np.full(t.shape, -np.inf)
    for band in range(3):
        links = (t[..., band] > 1.7) & tested[..., band]
        component = connected_components(links, connection="weak")[1]
        for label in set(component):
            own = links & (component == label)[:, None]
            expected[own, band] = t[own, band].sum()
    scoring = Scoring(1, Neighbours.of(tested, [None], network=True), 1.7)
    assert len(np.unique(expected)) > 6
    assert_allclose(scoring.scores(t[tested]), expected[tested])
    assert_allclose(scoring.largest(np.array([t[tested]] * 2)), expected.max())
