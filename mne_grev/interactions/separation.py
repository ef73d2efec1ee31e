"""Split a group's signals into its sources: those whose links are most one-way."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from ..core.fit import Fit

# The angles tried for each pair in a sweep. A quarter turn only swaps two signals, so
# coarse sweeps reach half of that each way. Fine ones end up under a degree apart.
_ANGLES, _COARSE, _FINE = 16, [np.pi / 4] * 4, [np.pi / 32] * 2
# With three signals or more the sweeps can get stuck, so they have this many starts.
_STARTS = 4
# Other flow counts for this much more than flow along the links, times the number of
# links. At 1 the split leans towards a larger GC than the true one, most of all in hubs
# and chains; far above, noise in the sensors misleads it.
_BACKFLOW = 1.3
# Two signals may be two sources if turning them leaves at most this share of what
# links them. Background that both filters pass keeps them linked, so it is lenient.
_UNLINKED = 0.8


def inflow_of(fit: Fit, whitener: np.ndarray, omega: np.ndarray) -> np.ndarray:
    """Return ``I - sum_l B_l exp(-i omega l)`` of the whitened signals, (k, k, F)."""
    weights = fit.coefs.reshape(fit.m, fit.order, fit.m).swapaxes(0, 1)
    weights = whitener @ weights @ np.linalg.inv(whitener)
    phases = np.exp(-1j * np.outer(np.arange(fit.order, 0, -1), omega))
    return np.eye(fit.m)[..., None] - np.tensordot(weights, phases, (0, 0))


def _shares(inflow: np.ndarray) -> np.ndarray:
    """Return the squared partial directed coherence of models (..., k, k, F).

    With white innovations it is close to the conditional GC, [target, source].
    """
    squares = inflow.real**2 + inflow.imag**2
    return squares / squares.sum(axis=-3, keepdims=True)


def _one_way(inflow: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Score how one-way the links of models (..., k, k, F) are.

    The score is the root GC of the k - 1 strongest links, the fewest that join k
    sources, less that of all other flow. A pair's stronger direction is chosen at each
    frequency, so feedback may run in another band. The roots keep two receivers from
    being merged into one stronger receiver.
    """
    shares = _shares(inflow)
    rows, columns = np.triu_indices(inflow.shape[-2], 1)
    there, back = shares[..., rows, columns, :], shares[..., columns, rows, :]
    stronger = np.sqrt(np.maximum(there, back) @ weights)
    weaker = np.sqrt(np.minimum(there, back) @ weights)
    n_links = inflow.shape[-2] - 1
    links = np.sort(stronger)[..., -n_links:].sum(axis=-1)
    return links - _BACKFLOW * n_links * (np.sum(stronger + weaker, axis=-1) - links)


def _turns(k: int, pair: tuple[int, int], angles: np.ndarray) -> np.ndarray:
    """Return the rotations of two of ``k`` signals by these angles, (n, k, k)."""
    (i, j), turns = pair, np.tile(np.eye(k), (len(angles), 1, 1))
    turns[:, i, i] = turns[:, j, j] = np.cos(angles)
    turns[:, i, j], turns[:, j, i] = np.sin(angles), -np.sin(angles)
    return turns


def _rotate(inflow: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Return ``R inflow R'`` for each rotation, (n, k, k, F)."""
    k = len(inflow)
    rows = turns @ inflow.view(float).reshape(k, -1)
    return (turns[:, None] @ rows.reshape(len(turns), k, k, -1)).view(complex)


def _sweep(
    fit: Fit,
    matrix: np.ndarray,
    omega: np.ndarray,
    weights: np.ndarray,
    reaches: list[float],
) -> tuple[float, np.ndarray]:
    """Turn a whitener pair by pair to one-way links; return its score, and itself."""
    inflow = np.ascontiguousarray(inflow_of(fit, matrix, omega))
    for reach in reaches:
        angles = np.linspace(-reach, reach, _ANGLES, endpoint=False)
        for pair in combinations(range(fit.m), 2):
            turns = _turns(fit.m, pair, angles)
            turned = _rotate(inflow, turns)
            best = _one_way(turned, weights).argmax()
            inflow, matrix = turned[best], turns[best] @ matrix
    return float(_one_way(inflow, weights)), matrix


def unmixing(gram: np.ndarray, omega: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the matrix, (k, k), that turns a group's signals into its sources.

    Sources have uncorrelated innovations, which leaves a rotation open. It is chosen,
    one pair of signals after another, to make the links among them one-way.

    Parameters
    ----------
    gram : ndarray, shape (order + 1, k, order + 1, k)
        The Gram matrix of the signals' windows.
    omega : ndarray, shape (F,)
        The frequencies, in radians per sample.
    weights : ndarray, shape (F,)
        How much each counts.
    """
    fit = Fit(gram)
    whitener = np.linalg.inv(np.linalg.cholesky(fit.ssr))
    # The starts need only differ, so they are the same in every call.
    shape = _STARTS if fit.m > 2 else 1, fit.m, fit.m
    starts = np.linalg.qr(np.random.default_rng(0).standard_normal(shape)).Q @ whitener
    ends = (_sweep(fit, start, omega, weights, _COARSE + _FINE) for start in starts)
    return max(ends, key=lambda end: end[0])[1]


def splitting(
    gram: np.ndarray, matrix: np.ndarray, omega: np.ndarray
) -> np.ndarray | None:
    """Extend an :func:`unmixing` to a last signal, if a source is then two.

    That source and the last signal are turned until neither predicts the other, and
    all are then refined. ``gram`` has one signal more than ``matrix``, and so has the
    answer.
    """
    fit, last = Fit(gram), len(matrix)
    padded = np.eye(last + 1)
    padded[:last, :last] = matrix
    extended = np.linalg.solve(np.linalg.cholesky(padded @ fit.ssr @ padded.T), padded)
    inflow = np.ascontiguousarray(inflow_of(fit, extended, omega))
    angles = np.linspace(0, np.pi / 2, 2 * _ANGLES, endpoint=False)
    least, best = _UNLINKED, None
    for source in range(last):
        turns = _turns(last + 1, (source, last), angles)
        links = np.sqrt(_shares(_rotate(inflow, turns)).mean(axis=-1))
        mutual = links[:, source, last] + links[:, last, source]
        if mutual.min() < least * mutual[0]:
            least, best = mutual.min() / mutual[0], turns[mutual.argmin()] @ extended
    if best is None:
        return None
    return _sweep(fit, best, omega, np.ones(len(omega)), _FINE)[1]
