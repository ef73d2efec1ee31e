"""Volume conduction: sources that reach several channels at the same instant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..utils.checks import check_integer, check_memory
from .model import Model, Simulation, make_info, non_negative, real_array


class MixedModel(Model):
    """Channels that record ``matrix @ sources``, plus background and white noise.

    Parameters
    ----------
    sources : Model
        The sources.
    matrix : array-like, shape (n_channels, n_sources)
        The gain of each source at each channel.
    sensor_noise : float | array-like, shape (n_channels,)
        The standard deviation of each channel's own noise, relative to that of the
        mixed sources (their root mean square over channels).
    background : Model | None
        Further activity at the same channels, independent of the sources.
    names : list of str | None
        The names of the channels. By default those of the sources if the matrix is
        square, and otherwise "ch1", "ch2", and so on.

    Attributes
    ----------
    sources, matrix, background
        As given.
    noise_std : ndarray, shape (n_channels,)
        The standard deviation of the sensor noise, in the channels' unit.
    """

    def __init__(
        self,
        sources: Model,
        matrix: ArrayLike,
        *,
        sensor_noise: ArrayLike = 0.0,
        background: Model | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.sources, self.background = check_model(sources), background
        self.matrix, n_sources = real_array("matrix", matrix), len(sources.names)
        if self.matrix.ndim != 2 or self.matrix.shape[1] != n_sources:
            raise ValueError(
                f"matrix must have shape (n_channels, {n_sources}), a column for each "
                f"source, got {self.matrix.shape}."
            )
        n = len(self.matrix)
        if background is not None and (
            len(check_model(background).names) != n or background.sfreq != sources.sfreq
        ):
            raise ValueError(
                f"background must have {n} channels at {sources.sfreq:g} Hz, got "
                f"{background!r}."
            )
        names = sources.names if names is None and n == n_sources else names
        self.info = make_info(names, n, sources.sfreq, "ch")
        self.noise_std = non_negative("sensor_noise", sensor_noise, n)
        if self.noise_std.any():
            self.noise_std = self.noise_std * mixed_amplitude(sources, self.matrix)

    @property
    def order(self) -> int:
        """The longest lag of the model's equations, in samples."""
        return max(self.sources.order, self.background.order if self.background else 1)

    @property
    def graph(self) -> np.ndarray:
        """The sources' links, each source at the channel with its largest gain."""
        channel = np.abs(self.matrix).argmax(axis=0)
        source, target = channel[np.array(np.nonzero(self.sources.graph))]
        graph = np.zeros((len(self.matrix),) * 2, bool)
        graph[source, target] = source != target
        return graph

    def autocovariance(self, n_lags: int) -> np.ndarray:  # noqa: D102 (inherited)
        found = self.matrix @ self.sources.autocovariance(n_lags) @ self.matrix.T
        found[0] += np.diag(self.noise_std**2)
        if self.background is not None:
            found += self.background.autocovariance(n_lags)
        return found

    def simulate(  # noqa: D102 (inherited)
        self,
        n_times: int,
        *,
        n_epochs: int | None = None,
        burn_in: int | None = None,
        rng: Any = None,
    ) -> Simulation:
        count = 1 if n_epochs is None else check_integer("n_epochs", n_epochs)
        size = len(self.matrix) * check_integer("n_times", n_times) * count
        check_memory(3 * size, f"{size:,} samples", "Lower n_times or n_epochs")
        rng = np.random.default_rng(rng)
        options = {"n_epochs": n_epochs, "burn_in": burn_in, "rng": rng}
        sources = self.sources.simulate(n_times, **options)
        data = self.matrix @ sources.data
        if self.background is not None:
            data += self.background.simulate(n_times, **options).data
        if self.noise_std.any():
            data += self.noise_std[:, None] * rng.standard_normal(data.shape)
        return Simulation(data, self.graph, self.info.copy(), sources)


def check_model(model: Any) -> Model:
    """Refuse anything but a model."""
    if not isinstance(model, Model):
        raise TypeError(
            f"Expected a model such as VARModel(coefs), got {type(model).__name__}."
        )
    return model


def mixed_amplitude(sources: Model, matrix: np.ndarray) -> float:
    """Return the root mean square over channels of the mixed sources' deviations."""
    variances = np.vecdot(matrix @ sources.autocovariance(0)[0], matrix)
    return float(np.sqrt(variances.mean()))
