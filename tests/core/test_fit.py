"""The core's four objects, each against regressions on the windows themselves."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_discrete_are

from mne_grev.core import estimators
from mne_grev.core.blocks import split_blocks
from mne_grev.core.estimators import Regression, Spectral
from mne_grev.core.fit import Fit, Reduction
from mne_grev.core.linalg import companion
from mne_grev.core.links import estimate_links, fit_reductions
from mne_grev.core.models import joint_model
from mne_grev.core.moments import BlockGrams
from mne_grev.core.products import ChannelPairs
from mne_grev.core.reversal import asymmetry
from mne_grev.core.scores import Crossed
from mne_grev.core.state_space import HiddenSource
from mne_grev.core.sums import accumulate

ORDER, X = 3, oracles.coupled(3, 4003)
Z = oracles.windows([X], ORDER)
BLOCKS = split_blocks(np.array([[0, 4000]]), ORDER)
MOMENTS = accumulate(
    lambda a, b: X[:, a:b],
    BLOCKS,
    ORDER,
    ChannelPairs.star(3),
    intercept=True,
)
MODELS = joint_model(list(np.c_[:3]), np.arange(3), np.zeros(0, int))
BY_WAY = fit_reductions(MOMENTS, MODELS, reverse=True)
LINKS = MODELS.ends().T


def windows(way):
    return Z[..., ::-1] if way else Z


def least_squares(z):
    past = z[..., :-1].swapaxes(1, 2).reshape(len(z), -1)
    coefs = np.linalg.lstsq(past, z[..., -1])[0].T
    return coefs, z[..., -1] - past @ coefs.T


@pytest.mark.parametrize("way", [0, 1])
def test_a_fit_is_least_squares(way):
    fit, (coefs, residuals) = BY_WAY[way][0].fit, least_squares(windows(way))
    assert_allclose(fit.coefs[0], coefs, atol=1e-9)
    assert_allclose(fit.ssr[0], residuals.T @ residuals, rtol=1e-8)


@pytest.mark.parametrize("way", [0, 1])
def test_a_reduction_is_a_second_regression(way):
    expected = [oracles.gc(windows(way), [i], [j], [3 - i - j]) for i, j in LINKS]
    assert_allclose(BY_WAY[way][0].gc.ravel(), expected, rtol=1e-7)


@pytest.mark.parametrize("way", [0, 1])
def test_a_blocks_influence_is_its_share_of_the_squared_residuals(way):
    crossed = Crossed.of(BlockGrams(MOMENTS, MODELS, slice(None)), BY_WAY)[way]
    found = crossed.scores(BY_WAY[way][0]).influence.reshape(len(LINKS), -1)
    for (source, target), influence in zip(LINKS, found, strict=True):
        shares = []
        for predictors in [k for k in range(3) if k != source], [0, 1, 2]:
            squares = oracles.residuals(windows(way), target, predictors) ** 2
            shares.append(squares.reshape(40, -1).sum(axis=1) / squares.sum())
        assert_allclose(influence, shares[0] - shares[1], atol=1e-10)


def test_a_blocks_step_is_close_to_a_refit_without_it():
    crossed = Crossed.of(BlockGrams(MOMENTS, MODELS, slice(None)), BY_WAY)[0]
    exact = least_squares(np.delete(Z, np.s_[700:800], axis=0))[0]
    change = crossed.fit.coefs[0] - exact
    (reduction,) = BY_WAY[0]
    steps = crossed.scores(reduction).steps(reduction)[0, :, 7] / (1 - 1 / 40)
    # One Newton step is exact to first order in the block's share.
    error = np.moveaxis(steps, 0, -1).reshape(change.shape) - change
    assert np.linalg.norm(error) < 0.05 * np.linalg.norm(change)


@pytest.mark.parametrize("in_bands", [False, True])
@pytest.mark.parametrize(
    ("sizes", "n_given"), [((1, 1), 0), ((2, 3), 0), ((1, 1), 2), ((2, 1, 2, 2), 1)]
)
def test_a_blocks_spectral_influence_is_the_slope_by_its_weight(
    sizes, n_given, in_bands, monkeypatch
):
    monkeypatch.setattr(estimators, "PIECE", 300)
    rng, m = np.random.default_rng(len(sizes)), sum(sizes) + n_given
    x = (np.eye(m) + 0.3 * rng.random((m, m))) @ oracles.coupled(m, 4003)
    *nodes, given = np.split(rng.permutation(m), np.cumsum(sizes))
    models = joint_model(nodes, np.arange(len(nodes)), given)
    averages = rng.random((7, 2)) * (rng.random((7, 2)) < 0.7) if in_bands else None
    estimator = Spectral(np.linspace(0, np.pi, 7), averages)
    moments = accumulate(
        lambda a, b: x[:, a:b], BLOCKS, ORDER, ChannelPairs.star(m), intercept=True
    )
    z = oracles.windows([x[models.channels[0]]], ORDER).mT
    by_way = fit_reductions(moments, models, reverse=True)

    def gc(reduction, weight):
        gram = np.tensordot(z, z, (0, 0))
        gram += weight * np.tensordot(z[700:800], z[700:800], (0, 0))
        again = Reduction(Fit(gram[None], reduction.fit.reverse), reduction.links)
        return estimator.estimate(again, 4000, 4000).gc

    for crossed in Crossed.of(BlockGrams(moments, models, slice(None)), by_way):
        for reduction in crossed.reductions:
            found = estimator.influence(crossed, reduction, crossed.scores(reduction))
            slope = (gc(reduction, 1e-3) - gc(reduction, -1e-3)) / 2e-3
            assert_allclose(found[..., 7], slope, atol=1e-9)


def test_a_hidden_source_is_a_kalman_filter():
    reduction = BY_WAY[0][0]
    coefs, noise = reduction.fit.coefs[0], reduction.fit.ssr[0] / 4000
    found = HiddenSource(coefs, noise, reduction.links).temporal().ravel()
    gain = np.eye(3 * ORDER)[:, -3:]
    for (source, target), gc in zip(LINKS, found, strict=True):
        seen = [target, 3 - source - target]
        own, shared = noise[np.ix_(seen, seen)], gain @ noise[:, seen]
        error = solve_discrete_are(
            companion(coefs).T, coefs[seen].T, gain @ noise @ gain.T, own, s=shared
        )
        reduced = (coefs[seen] @ error @ coefs[seen].T + own)[0, 0]
        assert_allclose(gc, np.log(reduced / own[0, 0]), rtol=1e-6)


def test_the_asymmetry_is_forward_minus_backward():
    links = estimate_links(MOMENTS, [MODELS], Regression(), reverse=True)
    mtrgc = oracles.gc_matrix([X], ORDER, range(3))
    mtrgc -= oracles.gc_matrix([X[:, ::-1]], ORDER, range(3))
    assert_allclose(asymmetry(links).mtrgc, mtrgc[*links.ends], atol=1e-9)
    assert_allclose(asymmetry(links).trgc, (mtrgc - mtrgc.T)[*links.ends], atol=1e-9)
