"""The arithmetic of a vector autoregression; weights are ``[lag, target, source]``."""

from __future__ import annotations

import math

import numpy as np

from ..core.linalg import companion

# Stepping this many series at once hides the cost of a Python loop over time.
_SERIES_AT_ONCE = 1024
# Weights below this add nothing to a covariance, however the signals' units differ.
_FORGOTTEN = 1e-100


def side_by_side(coefs: np.ndarray) -> np.ndarray:
    """Lay the weights out as the core does: (target, lag and source), oldest first."""
    return np.hstack(list(coefs[::-1]))


def settling_time(coefs: np.ndarray, radius: float, tolerance: float) -> int:
    """Return the number of steps that shrink a transient by ``tolerance``."""
    order, n, _ = coefs.shape
    # A transient may pass through every node before it starts to decay.
    return order * n + int(np.log(tolerance) / np.log(max(radius, 0.1))) + 1


def run(coefs: np.ndarray, noise: np.ndarray, memory: int) -> np.ndarray:
    """Drive a model, from rest, with noise of shape (n, n_times, n_epochs).

    Long series are cut into stretches that run side by side. Each starts ``memory``
    steps early, by when the model has forgotten its state to rounding error.
    """
    order, (n, n_times, n_epochs) = len(coefs), noise.shape
    count = max(1, min(n_times // (2 * memory), _SERIES_AT_ONCE // (n * n_epochs)))
    length = math.ceil(n_times / count)
    lead = order + (memory if count > 1 else 0)
    series = np.zeros((lead + length, n, count, n_epochs))
    for stretch, start in enumerate(range(0, n_times, length)):
        first = max(0, start - lead + order)
        part = noise[:, first : start + length].swapaxes(0, 1)
        series[lead + first - start :, :, stretch][: len(part)] = part

    weights, rows = side_by_side(coefs), series.reshape(-1, count * n_epochs)
    for row in range(order * n, len(rows), n):
        rows[row : row + n] += weights @ rows[row - order * n : row]
    joined = series[lead:].transpose(3, 1, 2, 0).reshape(n_epochs, n, -1)
    return joined[..., :n_times]


def autocovariance(coefs: np.ndarray, noise_cov: np.ndarray, n_lags: int) -> np.ndarray:
    """Return ``E x_i(t) x_j(t + lag)`` as ``[lag, i, j]``, for lags 0 to ``n_lags``."""
    step, n = companion(side_by_side(coefs)), len(noise_cov)
    state = np.zeros(step.shape)
    state[-n:, -n:] = noise_cov
    # Each pass doubles the number of past shocks summed, whatever the signals' units.
    power = step
    while np.abs(power).max() > _FORGOTTEN:
        state, power = state + power @ state @ power.T, power @ power
    found, ahead = [], state[:, -n:]
    for _ in range(n_lags + 1):
        found.append(ahead[-n:].T)
        ahead = np.vstack([ahead[n:], step[-n:] @ ahead])
    return np.array(found)
