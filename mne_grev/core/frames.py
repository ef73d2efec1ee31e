"""Spectra of short frames, spread over the segments of a recording."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .blocks import Reader, chunk_length


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """Keep at most this many items, evenly spaced."""
    if len(items) <= most:
        return items
    return items[np.linspace(0, len(items) - 1, most).astype(int)]


def typical_length(segments: np.ndarray, share: float = 0.5) -> int:
    """Return the length that the segments of all but this share of samples reach."""
    lengths = np.sort(segments[:, 1] - segments[:, 0])
    return int(lengths[lengths.cumsum().searchsorted(share * lengths.sum())])


def frame_starts(segments: np.ndarray, length: int, hop: int) -> np.ndarray:
    """Return the first samples of frames that lie within a segment, ``hop`` apart."""
    counts = np.maximum((segments[:, 1] - segments[:, 0] - length) // hop + 1, 0)
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return np.repeat(segments[:, 0], counts) + hop * within


def read_frames(
    read: Reader, n_channels: int, starts: np.ndarray, length: int
) -> Iterator[np.ndarray]:
    """Yield copies of the frames in batches, (n_channels, n_frames, length).

    ``starts`` must rise. Neighbouring frames are read together.
    """
    batch = starts // chunk_length(2 * n_channels)
    for some in np.split(starts, np.flatnonzero(np.diff(batch)) + 1):
        if len(some):
            x = read(int(some[0]), int(some[-1]) + length)
            yield sliding_window_view(x, length, axis=1)[:, some - some[0]]


@lru_cache(maxsize=16)
def _hann(length: int, dtype: np.dtype, power: int) -> np.ndarray:
    return (np.sin(np.pi * (np.arange(length) + 0.5) / length) ** (2 * power)).astype(
        dtype
    )


def frame_spectra(frames: np.ndarray, taper_power: int = 1) -> np.ndarray:
    """Fourier transform frames along the last axis, under a Hann window.

    The window is symmetric in time, so reversing a frame conjugates its
    cross-spectra. ``taper_power=2`` squares it, which leaks less into a stop band.
    Frames of float32 give complex64.
    """
    return fft.rfft(frames * _hann(frames.shape[-1], frames.dtype, taper_power))
