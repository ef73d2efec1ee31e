"""Models that can be simulated, and whose autocovariance is known."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from numpy.typing import ArrayLike

from ..core.linalg import spectral_radius
from ..utils.checks import check_integer, check_memory
from . import recursion
from .checks import covariance, make_info, one_each, real_array
from .data import Simulation

# What is left of a transient after the default burn-in, and once rounding hides it.
_BURNT_IN, _BELOW_ROUNDING = 1e-6, 1e-20


class Model(ABC):
    """A stationary process with known links.

    Attributes
    ----------
    info : mne.Info
        The channels and the sampling rate.
    """

    info: mne.Info

    @property
    def names(self) -> list[str]:
        """The names of the channels."""
        return list(self.info.ch_names)

    @property
    def sfreq(self) -> float:
        """The sampling rate in Hz."""
        return self.info["sfreq"]

    @property
    @abstractmethod
    def order(self) -> int:
        """The longest lag of the model's equations, in samples."""

    @property
    @abstractmethod
    def graph(self) -> np.ndarray:
        """The true links between channels, as booleans ``[source, target]``."""

    @abstractmethod
    def autocovariance(self, n_lags: int) -> np.ndarray:
        """Compute the exact covariance of the channels at every lag.

        Parameters
        ----------
        n_lags : int
            The longest lag, in samples.

        Returns
        -------
        ndarray, shape (n_lags + 1, n_channels, n_channels)
            At ``[lag, i, j]``, the covariance of ``x_i(t)`` and ``x_j(t + lag)``.
        """

    @abstractmethod
    def simulate(
        self,
        n_times: int,
        *,
        n_epochs: int | None = None,
        burn_in: int | None = None,
        rng: Any = None,
    ) -> Simulation:
        """Draw signals from the model.

        Parameters
        ----------
        n_times : int
            The number of samples, in each epoch if there are any.
        n_epochs : int | None
            The number of independent epochs. None gives continuous signals.
        burn_in : int | None
            The number of samples to discard first. By default, enough to shrink the
            effect of starting at the mean to a millionth.
        rng : int | numpy.random.Generator | None
            The seed or generator.

        Returns
        -------
        Simulation
            The signals and the true graph.
        """

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} | {len(self.names)} channels, order {self.order}, "
            f"{self.sfreq:g} Hz, {self.graph.sum()} links>"
        )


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
        self.radius = float(spectral_radius(recursion.side_by_side(self.coefs)))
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
        return recursion.autocovariance(self.coefs, self.noise_cov, n_lags)

    def simulate(  # noqa: D102 (inherited)
        self,
        n_times: int,
        *,
        n_epochs: int | None = None,
        burn_in: int | None = None,
        rng: Any = None,
    ) -> Simulation:
        if burn_in is None:
            burn_in = recursion.settling_time(self.coefs, self.radius, _BURNT_IN)
        total = check_integer("n_times", n_times) + check_integer("burn_in", burn_in, 0)
        count = 1 if n_epochs is None else check_integer("n_epochs", n_epochs)
        n = len(self.names)
        check_memory(
            4 * n * total * count,
            f"{count:,} x {n} signals of {total:,} samples with the burn-in",
            "Lower n_times, n_epochs or burn_in",
        )
        noise = self._noise(np.random.default_rng(rng), total, count)
        memory = recursion.settling_time(self.coefs, self.radius, _BELOW_ROUNDING)
        mean = np.linalg.solve(np.eye(n) - self.coefs.sum(axis=0), self.intercept)
        series = recursion.run(self.coefs, noise, memory)[..., burn_in:]
        data = np.add(series, mean[:, None], order="C")
        data = data[0] if n_epochs is None else data
        return Simulation(data, self.graph, self.info.copy())

    def _noise(self, rng: np.random.Generator, n_times: int, count: int) -> np.ndarray:
        """Draw the noise, shape (n, n_times, count)."""
        white = rng.standard_normal((len(self.noise_cov), n_times * count))
        return (np.linalg.cholesky(self.noise_cov) @ white).reshape(-1, n_times, count)
