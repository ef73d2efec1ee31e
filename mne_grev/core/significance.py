"""P-values and standard errors."""

from __future__ import annotations

import numpy as np
from scipy import special


def f_test(gc: np.ndarray, n_lags: int, n_outputs: int, dof: float) -> np.ndarray:
    """Test ``n_lags`` weights in each of ``n_outputs`` equations.

    This is Rao's F for Wilks' lambda, which for one output is the usual F-test with
    ``(n_lags, dof)`` degrees of freedom.
    """
    both, squares = n_lags * n_outputs, n_lags**2 + n_outputs**2
    power = np.sqrt((both**2 - 4) / (squares - 5)) if squares > 5 else 1.0
    dof = power * (dof + (n_lags - n_outputs - 1) / 2) - (both - 2) / 2
    return special.betainc(dof / 2, both / 2, np.exp(-np.maximum(gc, 0) / power))


def _lagged(scores: np.ndarray, lag: int) -> np.ndarray:
    """Sum the inner products of blocks that are ``lag`` apart."""
    flat = *scores.shape[:-2], -1
    return np.vecdot(
        scores[..., lag:, :].reshape(flat), scores[..., :-lag, :].reshape(flat)
    )


def _inflation(scores: np.ndarray) -> np.ndarray:
    """Return how much the blocks' serial correlation widens the statistic."""
    centred = scores - scores.mean(axis=-2, keepdims=True)
    q = centred @ centred.mT
    np.einsum("...kk->...k", q)[:] = 0
    correlation = _lagged(q, 1) / (np.square(q).sum(axis=(-1, -2)) + 1e-200)
    return 1 + 2 * np.maximum(correlation + 1 / q.shape[-1], 0)


def robust_test(
    scores: np.ndarray, shrinkage: float, ringing: np.ndarray
) -> np.ndarray:
    """Test whether the blocks' scores point the same way.

    The statistic is the sum of Q, the scores' inner products with the diagonal removed.
    Under random sign flips of blocks its variance is 2 tr Q^2 and its third cumulant
    8 tr Q^3, and it is referred to the chi-square with those moments. Agreement between
    neighbouring blocks does not count.

    Parameters
    ----------
    scores : ndarray, shape (..., n_blocks, size)
        The scores.
    shrinkage : float
        The factor by which fitting made the squared residuals too small.
    ringing : ndarray of bool, shape (...)
        Where the target is band-limited. Sharp filters ring for longer than a block,
        so there the neighbours reach three blocks and widen the statistic.

    Returns
    -------
    ndarray, shape (...)
        The p-values.
    """
    scores = np.ascontiguousarray(scores)
    own, (n_blocks, size) = np.vecdot(scores, scores), scores.shape[-2:]
    # The inner products of blocks and those of coordinates have the same traces, and
    # the smaller matrix is used. A copy keeps NumPy from its slower symmetric product.
    if size < n_blocks:
        scatter = scores.mT @ scores.copy()
        leverage = np.vecdot(scores @ scatter, scores)
    else:
        scatter = scores @ scores.copy().mT
        leverage = np.vecdot(scatter, scatter)
    flat = scatter.reshape(*ringing.shape, -1)
    second = np.vecdot(flat, flat) - np.vecdot(own, own)
    third = np.vecdot((scatter @ scatter).reshape(flat.shape), flat)
    third += np.vecdot(own, 2 * own**2 - 3 * leverage)
    spread = np.sqrt(np.maximum(second, 1e-100))
    dof = 1 / np.clip(third / spread**3, 1e-2, 1) ** 2

    neighbours = _lagged(scores, 1)
    if ringing.any():
        some = scores[ringing]
        neighbours[ringing] += _lagged(some, 2) + _lagged(some, 3)
        spread[ringing] *= _inflation(some)
    summed = np.ones(n_blocks) @ scores
    statistic = np.vecdot(summed, summed) - own.sum(axis=-1) / shrinkage
    statistic -= 2 * np.maximum(neighbours, 0)
    return special.chdtrc(dof, np.maximum(dof + statistic / spread * np.sqrt(dof), 0))


def centred_terms(influence: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Take from each block's term, (..., n_blocks), its share of their sum."""
    parts = influence.sum(axis=-1, keepdims=True) * shares
    return np.subtract(influence, parts, out=parts)


def standard_error(influence: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return a measure's standard error from the blocks' terms, (..., n_blocks).

    Covariance between neighbouring blocks is added where it is positive.
    """
    centred = centred_terms(influence, shares)
    neighbours = np.maximum(np.vecdot(centred[..., 1:], centred[..., :-1]), 0)
    return np.sqrt(
        np.square(centred, out=centred) @ (1 / (1 - shares)) + 2 * neighbours
    )


def t_test(estimate: np.ndarray, error: np.ndarray, dof: float) -> np.ndarray:
    """Return the one-sided p-value for an estimate above zero."""
    return special.stdtr(dof, -estimate / np.maximum(error, 1e-100))
