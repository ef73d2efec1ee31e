"""The vector autoregression: its signals and its exact autocovariance.

Weights are ``[lag, target, source]`` throughout.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.linalg import companion, spectral_radius
from ..utils.checks import check_integer, check_memory
from .model import Model, Simulation, covariance, make_info, one_each, real_array

# Stepping this many series at once hides the cost of a Python loop over time.
_SERIES_AT_ONCE = 1024


class VARModel(Model):
    """A stable vector autoregression with Gaussian noise.

    The signals follow ``x(t) = intercept + sum_k coefs[k - 1] @ x(t - k) + noise(t)``.

    Parameters
    ----------
    coefs : array-like, shape (order, n, n) or (n, n)
        The weights as they stand in the equations, ``[lag, target, source]``, as in
        statsmodels. Results and :attr:`graph` are ``[source, target]``.
    intercept : float | array-like, shape (n,)
        The constant of each equation.
    noise_cov : float | array-like, shape (n,) or (n, n)
        The covariance of the noise, or its variances.
    sfreq : float
        The sampling rate in Hz.
    names : list of str | None
        The names of the signals. By default "x1", "x2", and so on.

    Attributes
    ----------
    coefs, intercept, noise_cov : ndarray
        The parameters, in full shape and read-only.
    radius : float
        The spectral radius. It is below 1, since unstable models are refused.
    """

    def __init__(
        self,
        coefs: ArrayLike,
        *,
        intercept: ArrayLike = 0.0,
        noise_cov: ArrayLike = 1.0,
        sfreq: float = 100.0,
        names: Sequence[str] | None = None,
    ) -> None:
        coefs = real_array("coefs", coefs)
        if coefs.ndim not in (2, 3) or coefs.shape[-1] != coefs.shape[-2]:
            raise ValueError(
                "coefs must have shape (order, n, n), as [lag, target, source], got "
                f"{coefs.shape}. Split [A1, A2, ...] into a list of square matrices."
            )
        n = coefs.shape[-1]
        self.coefs = coefs.reshape(-1, n, n)
        self.intercept = one_each("intercept", intercept, n)
        self.noise_cov = covariance(noise_cov, n)
        self.info = make_info(names, n, sfreq, "x")
        self.radius = float(spectral_radius(side_by_side(self.coefs)))
        # Rounding can put a unit root just inside the circle.
        if self.radius > 1 - 1e-7:
            raise ValueError(
                f"The model is unstable: its spectral radius is {self.radius:.4g}, and "
                "must be below 1. Make the weights smaller."
            )

    @property
    def order(self) -> int:
        """The longest lag of the model's equations, in samples."""
        return len(self.coefs)

    @property
    def graph(self) -> np.ndarray:
        """The true links between channels, as booleans ``[source, target]``."""
        return self.coefs.any(axis=0).T & ~np.eye(len(self.names), dtype=bool)

    def autocovariance(self, n_lags: int) -> np.ndarray:  # noqa: D102 (inherited)
        n_lags = check_integer("n_lags", n_lags, 0)
        return _autocovariance(self.coefs, self.noise_cov, n_lags)

    def simulate(  # noqa: D102 (inherited)
        self,
        n_times: int,
        *,
        n_epochs: int | None = None,
        burn_in: int | None = None,
        rng: Any = None,
    ) -> Simulation:
        if burn_in is None:
            burn_in = settling_time(self.coefs, self.radius, 1e-6)
        total = check_integer("n_times", n_times) + check_integer("burn_in", burn_in, 0)
        count = 1 if n_epochs is None else check_integer("n_epochs", n_epochs)
        n = len(self.names)
        check_memory(
            4 * n * total * count,
            f"{count:,} x {n} signals of {total:,} samples with the burn-in",
            "Lower n_times, n_epochs or burn_in",
        )
        noise = self._noise(np.random.default_rng(rng), total, count)
        memory = settling_time(self.coefs, self.radius, 1e-20)  # below rounding error
        mean = np.linalg.solve(np.eye(n) - self.coefs.sum(axis=0), self.intercept)
        series = run(self.coefs, noise, memory)[..., burn_in:]
        data = np.add(series, mean[:, None], order="C")
        data = data[0] if n_epochs is None else data
        return Simulation(data, self.graph, self.info.copy())

    def _noise(self, rng: np.random.Generator, n_times: int, count: int) -> np.ndarray:
        """Draw the noise, shape (n, n_times, count)."""
        white = rng.standard_normal((len(self.noise_cov), n_times * count))
        return (np.linalg.cholesky(self.noise_cov) @ white).reshape(-1, n_times, count)


def side_by_side(coefs: np.ndarray) -> np.ndarray:
    """Join the lags' matrices in a row, the longest lag first, as the core does."""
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


def _autocovariance(
    coefs: np.ndarray, noise_cov: np.ndarray, n_lags: int
) -> np.ndarray:
    """Return ``E x_i(t) x_j(t + lag)`` as ``[lag, i, j]``, for lags 0 to ``n_lags``."""
    step, n = companion(side_by_side(coefs)), len(noise_cov)
    state = np.zeros(step.shape)
    state[-n:, -n:] = noise_cov
    # Each pass doubles the number of past shocks in the sum. It stops when the weights
    # are too small to matter, even between signals in very different units.
    power = step
    while np.abs(power).max() > 1e-100:
        state, power = state + power @ state @ power.T, power @ power
    found, ahead = [], state[:, -n:]
    for _ in range(n_lags + 1):
        found.append(ahead[-n:].T)
        ahead = np.vstack([ahead[n:], step[-n:] @ ahead])
    return np.array(found)
