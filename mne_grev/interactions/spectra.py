"""Principal components of a recording, and their cross-spectra block by block."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.blocks import Reader, chunk_length
from ..core.frames import evenly, frame_spectra, frame_starts, read_frames
from ..core.linalg import RANK_TOLERANCE

# Blocks must outlast the brain's correlations, and be enough for sign flips.
N_BLOCKS = 20
# More components add more noise to the search than signal.
_MOST_COMPONENTS = 32
# A covariance at one frequency needs several frames for each component.
_FRAMES_PER_COMPONENT = 3
# A component this far below the median is what a reference or ICA removed, refilled by
# the rounding of a file. Filters would give it huge weights.
_ROUNDING = 1e-3
# This many frames settle the principal components.
_MOST_FRAMES = 600
# Frames with more than this many times the median power count as if they had that.
_BURST = 2.0
# Flanks reach this many frequencies to each side, which is past a rhythm's width.
_FLANK = 7


@dataclass(frozen=True)
class Frames:
    """Half-overlapping frames, and the frequencies of them that are analysed.

    Attributes
    ----------
    segments : ndarray, shape (n_segments, 2)
        The unbroken stretches of the recording that hold a frame.
    length : int
        The samples in a frame.
    bins : ndarray of int, shape (n_freqs,)
        The frequencies, in cycles per frame.
    """

    segments: np.ndarray
    length: int
    bins: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        """The first sample of each frame."""
        return frame_starts(self.segments, self.length, self.length // 2)

    @property
    def omega(self) -> np.ndarray:
        """The frequencies in radians per sample."""
        return 2 * np.pi * self.bins / self.length

    def freqs(self, sfreq: float) -> np.ndarray:
        """Return the frequencies in Hz."""
        return self.bins * sfreq / self.length

    def workspace(self, n_channels: int) -> int:
        """Return how many values the search holds at most."""
        m, n_frames = min(n_channels, _MOST_COMPONENTS), len(self.starts)
        by_frequency = max(n_channels * min(n_frames, _MOST_FRAMES), m * n_frames)
        # Complex spectra come with a copy and their power, and blocks with 10 copies.
        spectra = len(self.bins) * (5 * by_frequency + 10 * N_BLOCKS * m**2)
        return spectra + 2 * m * int(np.diff(self.segments).sum())

    def spectra(self, read: Reader, n_channels: int, starts: np.ndarray) -> np.ndarray:
        """Transform the frames at ``starts``, into (n_freqs, n_channels, n_frames)."""
        batches = [
            frame_spectra(x - x.mean(axis=-1, keepdims=True))[..., self.bins]
            for x in read_frames(read, n_channels, starts, self.length)
        ]
        return np.concatenate([batch.transpose(2, 0, 1) for batch in batches], axis=-1)

    def blocks(self, order: int) -> list[np.ndarray]:
        """Return the spans in which each block's windows of this order start."""
        firsts = [some[0] for some in np.array_split(self.starts, N_BLOCKS)]
        ends = [*firsts[1:], self.segments[-1, 1]]
        spans = self.segments - [0, order]
        clipped = [spans.clip(a, b) for a, b in zip(firsts, ends, strict=True)]
        return [some[some[:, 1] > some[:, 0]] for some in clipped]


@dataclass(frozen=True)
class Components:
    """The strongest principal components, held in memory.

    Attributes
    ----------
    filters : ndarray, shape (n_components, n_channels)
        From channels to components.
    loadings : ndarray, shape (n_components, n_channels)
        From components back to the standardised channels.
    scale : ndarray, shape (n_channels,)
        What the channels were divided by to standardise them.
    signals : ndarray, shape (n_components, n_times)
        Their time courses, with the segments laid end to end.
    frames : Frames
        The frames, on that time line.
    """

    filters: np.ndarray
    loadings: np.ndarray
    scale: np.ndarray
    signals: np.ndarray
    frames: Frames


def _equalised_covariance(read: Reader, n_channels: int, frames: Frames) -> np.ndarray:
    """Return a covariance in which all frequencies count alike, and no burst much."""
    spectra = frames.spectra(read, n_channels, evenly(frames.starts, _MOST_FRAMES))
    power = spectra.real**2 + spectra.imag**2
    typical = np.median(power.mean(axis=0), axis=1)
    inverse = np.divide(1, typical, out=np.zeros(n_channels), where=typical > 0)
    power = inverse @ power
    level = np.median(power, axis=1, keepdims=True)
    weights = _burst_weights(np.mean(power / level, axis=0)) / level
    covariance = np.zeros((n_channels, n_channels))
    for at_one_frequency, weight in zip(spectra, weights, strict=True):
        parts = np.ascontiguousarray(at_one_frequency * np.sqrt(weight)).view(float)
        covariance += parts @ parts.T
    return covariance / covariance.diagonal().dot(inverse) * n_channels


def _burst_weights(power: np.ndarray) -> np.ndarray:
    """Weight frames down whose power is far above the median."""
    return 1 / np.maximum(power / (_BURST * np.median(power)), 1)


def principal_components(read: Reader, n_channels: int, frames: Frames) -> Components:
    """Reduce the standardised channels to their strongest components."""
    covariance = _equalised_covariance(read, n_channels, frames)
    scale = np.sqrt(covariance.diagonal())
    inverse = np.divide(1, scale, out=np.zeros(n_channels), where=scale > 0)
    variances, axes = np.linalg.eigh(inverse[:, None] * covariance * inverse)
    real = variances[variances > RANK_TOLERANCE * variances[-1]][-_MOST_COMPONENTS:]
    rank = int(np.sum(real > _ROUNDING * np.median(real))) if len(real) else 0
    size = min(rank, len(frames.starts) // _FRAMES_PER_COMPONENT)
    axes, deviations = axes.T[::-1][:size], np.sqrt(variances[::-1][:size, None])
    filters = axes / deviations * inverse

    lengths = frames.segments[:, 1] - frames.segments[:, 0]
    packed = np.c_[lengths.cumsum() - lengths, lengths.cumsum()]
    signals, step = np.empty((size, lengths.sum())), chunk_length(n_channels)
    for (start, stop), (first, last) in zip(frames.segments, packed, strict=True):
        for offset in range(0, stop - start, step):
            piece = read(int(start + offset), int(min(start + offset + step, stop)))
            place = slice(first + offset, min(first + offset + step, last))
            signals[:, place] = filters @ piece
    on_packed = Frames(packed, frames.length, frames.bins)
    return Components(filters, axes * deviations, scale, signals, on_packed)


@dataclass(frozen=True)
class CrossSpectra:
    """The two parts of the cross-spectrum ``S(f)`` of ``m`` signals.

    Attributes
    ----------
    power : ndarray, shape (n_freqs, m, m)
        ``Re S(f)``, with a determinant of 1. Reversing time leaves it as it is.
    lagged : ndarray, shape (n_blocks, n_freqs, m, m)
        Each block's term of ``Im S(f)``, whose sign turns with time. Their sum,
        whitened by ``power``, is in standard errors of independent signals.
    level : ndarray, shape (n_freqs,)
        The factor that was taken out of both.
    n_frames : int
        The number of frames.
    """

    power: np.ndarray
    lagged: np.ndarray
    level: np.ndarray
    n_frames: int

    @cached_property
    def precision(self) -> np.ndarray:
        """The inverse of ``power``."""
        return np.linalg.inv(self.power)

    def covariance(self, weights: np.ndarray) -> np.ndarray:
        """Average ``power`` over the frequencies with these weights."""
        return np.tensordot(weights / weights.sum(), self.power, 1)

    def rhythms(self, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Find the signals whose power in a band stands out most from its flanks.

        This is the spatio-spectral decomposition of Nikulin et al. (2011), among the
        first ``size`` signals.

        Returns
        -------
        ratios : ndarray, shape (size,)
            Each signal's power in the band over that around it, falling.
        filters : ndarray, shape (m, size)
            A column for each signal, which gives it unit power in the band.
        """
        around = np.convolve(weights, np.ones(2 * _FLANK + 1))[_FLANK:-_FLANK]
        # Precisions are averaged, since that of a 1/f background is linear in f.
        power = self.power[:, :size, :size]
        flanks = np.average(np.linalg.inv(power), axis=0, weights=around)
        root = np.linalg.cholesky(np.average(power, axis=0, weights=weights))
        ratios, axes = np.linalg.eigh(root.T @ flanks @ root)
        filters = np.linalg.solve(root.T, axes[:, ::-1])
        return ratios[::-1], np.eye(self.power.shape[-1], size) @ filters

    def between(self, filters: np.ndarray) -> np.ndarray:
        """Return ``S(f)`` of the outputs of filters (m, k), shape (n_freqs, k, k)."""
        lagged = self.lagged.sum(axis=0) / np.sqrt(2 * self.n_frames)
        whole = filters.T @ (self.power + 1j * lagged) @ filters
        return self.level[:, None, None] * whole


def cross_spectra(components: Components) -> CrossSpectra:
    """Estimate the cross-spectra of the components, with bursts weighted down."""
    signals, frames = components.signals, components.frames
    spectra = frames.spectra(lambda a, b: signals[:, a:b], len(signals), frames.starts)
    power = spectra.real**2 + spectra.imag**2
    relative = power / np.median(power, axis=-1, keepdims=True)
    spectra *= np.sqrt(_burst_weights(relative.mean(axis=(0, 1))))
    parts = np.array_split(spectra, N_BLOCKS, axis=-1)
    blocks = np.array([part @ part.conj().mT for part in parts])
    real = blocks.real.sum(axis=0)
    floor = RANK_TOLERANCE * np.trace(real, axis1=1, axis2=2)
    real += floor[:, None, None] * np.eye(len(signals))
    level = np.exp(np.linalg.slogdet(real).logabsdet / len(signals))[:, None, None]
    lagged = blocks.imag * np.sqrt(2 * len(frames.starts)) / level
    return CrossSpectra(real / level, lagged, level.ravel(), len(frames.starts))
