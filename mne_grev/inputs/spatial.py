"""Spatial filters: components, leakage correction and source regions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.blocks import chunk_length, chunks, count_windows
from .recording import Recording


@dataclass(frozen=True)
class SpatialFilter:
    """Signals that are fixed combinations of the channels.

    Attributes
    ----------
    filters : ndarray, shape (n_signals, n_channels)
        The weights of the channels, in their own units, that give each signal.
    patterns : ndarray, shape (n_signals, n_channels)
        How each signal shows in the channels.
    nodes : list of str
        The node that each signal belongs to. A node's signals lie together.
    scale : ndarray, shape (n_signals,) | None
        The signals' sizes. None means about 1, as for signals of unit variance.
    """

    filters: np.ndarray
    patterns: np.ndarray
    nodes: list[str]
    scale: np.ndarray | None = None

    def apply(self, recording: Recording) -> Recording:
        """Return the signals, each named after its node."""
        scale = np.ones(len(self.nodes)) if self.scale is None else self.scale
        return recording.mix([self.filters], self.nodes, scale)


def covariances(recording: Recording, groups: list[np.ndarray]) -> list[np.ndarray]:
    """Return the covariance within each group of signals, as they are scaled."""
    spans = recording.spans(0)
    sums = [np.zeros((len(rows), len(rows))) for rows in groups]
    for chunk in chunks([spans], chunk_length(recording.n_channels)):
        x = recording.read(chunk.start, chunk.stop) * chunk.used()
        for total, rows in zip(sums, groups, strict=True):
            some = x[rows]
            total += some @ some.T
    return [total / count_windows(spans) for total in sums]
