"""Simulated signals together with their true graph."""

from __future__ import annotations

from dataclasses import dataclass

import mne
import numpy as np

from ..utils.checks import check_positive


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
