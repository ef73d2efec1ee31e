"""What all models share: their base class, their output and checks of arguments."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mne
import numpy as np

from ..utils.checks import check_positive
from ..utils.messages import listing


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Simulated signals, and the links that made them.

    Attributes
    ----------
    data : ndarray, shape (n_channels, n_times) or (n_epochs, n_channels, n_times)
        The signals.
    graph : ndarray of bool, shape (n_channels, n_channels)
        The true links, as ``[source, target]``.
    info : mne.Info
        The channels, all of type EEG, and the sampling rate.
    sources : Simulation | None
        The signals before mixing, if they were mixed.
    """

    data: np.ndarray
    graph: np.ndarray
    info: mne.Info
    sources: Simulation | None = None

    @property
    def names(self) -> list[str]:
        """The names of the channels."""
        return list(self.info.ch_names)

    @property
    def sfreq(self) -> float:
        """The sampling rate in Hz."""
        return self.info["sfreq"]

    def to_raw(self) -> mne.io.RawArray:
        """Return a copy of continuous signals as Raw.

        Returns
        -------
        mne.io.RawArray
            The recording.
        """
        if self.data.ndim == 3:
            raise ValueError(
                "These signals are separate epochs. Use to_epochs(), or simulate "
                "without n_epochs."
            )
        return mne.io.RawArray(self.data, self.info, copy="both", verbose="warning")

    def to_epochs(self, duration: float | None = None) -> mne.EpochsArray:
        """Return a copy of the signals as Epochs.

        Parameters
        ----------
        duration : float | None
            Cut the signals into epochs of this many seconds, and drop what is left
            over. None keeps the length that was simulated.

        Returns
        -------
        mne.EpochsArray
            The epochs, of one event type.
        """
        n, n_times = self.data.shape[-2:]
        length = n_times
        if duration is not None:
            length = round(check_positive("duration", duration) * self.sfreq)
        if not 1 <= length <= n_times:
            raise ValueError(
                f"duration must lie between {1 / self.sfreq:g} and "
                f"{n_times / self.sfreq:g} s, got {duration!r}."
            )
        count = n_times // length
        cut = self.data[..., : count * length].reshape(-1, n, count, length)
        data = cut.swapaxes(1, 2).copy().reshape(-1, n, length)
        events = np.arange(len(data))[:, None] * [length, 0, 0] + [0, 0, 1]
        return mne.EpochsArray(data, self.info.copy(), events, verbose="warning")

    def __repr__(self) -> str:
        shape = " x ".join(map(str, self.data.shape))
        return f"<Simulation | {shape}, {self.sfreq:g} Hz, {self.graph.sum()} links>"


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


def real_array(name: str, values: Any) -> np.ndarray:
    """Return a read-only copy as floats, if all values are real and finite."""
    array = np.array(values)
    if array.dtype.kind not in "biuf" or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold real, finite numbers, got {values!r}.")
    array = array.astype(float)
    array.flags.writeable = False
    return array


def one_each(name: str, values: Any, n: int) -> np.ndarray:
    """Return ``n`` numbers from one, or from ``n``."""
    array = real_array(name, values)
    if array.size not in (1, n):
        raise ValueError(f"{name} must be one number or {n}, got {array.size}.")
    return np.broadcast_to(array.ravel(), n)


def non_negative(name: str, values: Any, n: int = 1) -> np.ndarray:
    """Return ``n`` numbers that are zero or more."""
    array = one_each(name, values, n)
    if (array < 0).any():
        raise ValueError(f"{name} must not be negative, got {values!r}.")
    return array


def covariance(values: Any, n: int) -> np.ndarray:
    """Return a noise covariance from a matrix, or from variances."""
    matrix = real_array("noise_cov", values)
    if matrix.ndim < 2:
        matrix = real_array("noise_cov", np.diag(one_each("noise_cov", matrix, n)))
    if matrix.shape != (n, n):
        raise ValueError(f"noise_cov must be {n} x {n}, got shape {matrix.shape}.")
    if (matrix.diagonal() > 0).all():
        deviation = np.sqrt(matrix.diagonal())
        unit = matrix / deviation / deviation[:, None]
        if np.allclose(unit, unit.T) and np.linalg.eigvalsh(unit)[0] > 1e-12:
            return matrix
    raise ValueError("noise_cov must be symmetric and positive definite.")


def make_info(names: Sequence[str] | None, n: int, sfreq: float, stem: str) -> mne.Info:
    """Describe ``n`` EEG channels, by default numbered from 1 after ``stem``."""
    names = [f"{stem}{i + 1}" for i in range(n)] if names is None else names
    names = [names] if isinstance(names, str) else [str(name) for name in names]
    if len(names) != n or len(set(names)) != n:
        raise ValueError(f"names must be {n} different names, got {listing(names)}.")
    return mne.create_info(names, check_positive("sfreq", sfreq), "eeg")
