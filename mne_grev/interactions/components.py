"""The frames and the principal components of one recording, or of several subjects."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.blocks import Reader, chunk_length
from ..core.frames import evenly, frame_spectra, frame_starts, read_frames
from ..core.linalg import RANK_TOLERANCE
from ..io.recording import Recording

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
# The types of channel that measure a voltage against a reference.
_ELECTRODES = ("eeg", "ecog", "seeg", "dbs")
# The average reference costs one signal, which fewer electrodes than this cannot spare.
_FEWEST_ELECTRODES = 8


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
    per_subject : tuple of int
        If subjects follow each other on the time line, the number of frames of each.
    """

    segments: np.ndarray
    length: int
    bins: np.ndarray
    per_subject: tuple[int, ...] = ()

    @cached_property
    def starts(self) -> np.ndarray:
        """The first sample of each frame."""
        return frame_starts(self.segments, self.length, self.length // 2)

    @property
    def by_block(self) -> list[np.ndarray]:
        """The same for each block. The blocks of a group are its subjects."""
        if self.per_subject:
            return np.split(self.starts, np.cumsum(self.per_subject)[:-1])
        return np.array_split(self.starts, N_BLOCKS)

    @property
    def omega(self) -> np.ndarray:
        """The frequencies in radians per sample."""
        return 2 * np.pi * self.bins / self.length

    def freqs(self, sfreq: float) -> np.ndarray:
        """Return the frequencies in Hz."""
        return self.bins * sfreq / self.length

    def workspace(self, n_channels: int, n_subjects: int = 1) -> int:
        """Return how many values the search holds at most, for so many like these."""
        m, n_frames = min(n_channels, _MOST_COMPONENTS), len(self.starts)
        by_frequency = max(n_channels * min(n_frames, _MOST_FRAMES), m * n_frames)
        # Complex spectra come with a copy and their power, and blocks with 10 copies.
        blocks = 10 * max(N_BLOCKS, n_subjects) * m**2
        signals = 2 * m * n_subjects * int(np.diff(self.segments).sum())
        return len(self.bins) * (5 * by_frequency + blocks) + signals

    def spectra(self, read: Reader, n_channels: int, starts: np.ndarray) -> np.ndarray:
        """Transform the frames at ``starts``, into (n_freqs, n_channels, n_frames)."""
        batches = [
            frame_spectra(x - x.mean(axis=-1, keepdims=True))[..., self.bins]
            for x in read_frames(read, n_channels, starts, self.length)
        ]
        return np.concatenate([batch.transpose(2, 0, 1) for batch in batches], axis=-1)

    def blocks(self, order: int) -> list[np.ndarray]:
        """Return the spans in which each block's windows of this order start."""
        firsts = [some[0] for some in self.by_block]
        ends = [*firsts[1:], self.segments[-1, 1]]
        spans = self.segments - [0, order]
        clipped = [spans.clip(a, b) for a, b in zip(firsts, ends, strict=True)]
        return [some[some[:, 1] > some[:, 0]] for some in clipped]


@dataclass(frozen=True)
class Sensors:
    """The channels that are searched, and their reference.

    Attributes
    ----------
    names, types : list of str
        The channels.
    positions : ndarray, shape (n_channels, 3) | None
        Their head coordinates, NaN where unknown.
    muted : list of str
        The channels that the cleaning set to zero, which have no part in the reference.
    """

    names: list[str]
    types: list[str]
    positions: np.ndarray | None
    muted: list[str]

    @cached_property
    def averaged(self) -> list[np.ndarray]:
        """The rows of each type of electrode that gets the average reference."""
        types = np.where(np.isin(self.names, self.muted), "", self.types)
        rows = [np.flatnonzero(types == kind) for kind in _ELECTRODES]
        return [some for some in rows if len(some) >= _FEWEST_ELECTRODES]

    def referenced(self, x: np.ndarray) -> np.ndarray:
        """Apply the reference to an array with a row for each channel, in place."""
        for rows in self.averaged:
            x[rows] -= x[rows].mean(axis=0)
        return x

    def reader(self, recording: Recording) -> Reader:
        """Return a reader of these channels in their own units, with the reference."""
        rows = [recording.names.index(name) for name in self.names]
        scale = recording.scale[rows, None]
        return lambda a, b: self.referenced(recording.read(a, b)[rows] * scale)


@dataclass(frozen=True)
class Components:
    """The strongest principal components, held in memory.

    Attributes
    ----------
    filters : ndarray, shape (n_components, n_channels)
        From the channels, in their own units and under any reference, to components.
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


def _reciprocal(values: np.ndarray) -> np.ndarray:
    """Return one over the values, and 0 for the zeros of flat channels."""
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def burst_weights(power: np.ndarray) -> np.ndarray:
    """Weight frames down whose power is far above the median."""
    return 1 / np.maximum(power / (_BURST * np.median(power)), 1)


def _equalised_covariance(read: Reader, n_channels: int, frames: Frames) -> np.ndarray:
    """Return a covariance in which all frequencies count alike, and no burst much."""
    spectra = frames.spectra(read, n_channels, evenly(frames.starts, _MOST_FRAMES))
    power = spectra.real**2 + spectra.imag**2
    inverse = _reciprocal(np.median(power.mean(axis=0), axis=1))
    power = inverse @ power
    level = np.median(power, axis=1, keepdims=True)
    weights = burst_weights(np.mean(power / level, axis=0)) / level
    covariance = np.zeros((n_channels, n_channels))
    for at_one_frequency, weight in zip(spectra, weights, strict=True):
        parts = np.ascontiguousarray(at_one_frequency * np.sqrt(weight)).view(float)
        covariance += parts @ parts.T
    return covariance / covariance.diagonal().dot(inverse) * n_channels


def principal_components(
    recordings: list[Recording], frames: list[Frames], sensors: Sensors
) -> Components:
    """Reduce the standardised channels to their strongest components.

    Several recordings are subjects. They are scaled to the same power, share the
    components, and follow each other in time.
    """
    n_channels, readers = len(sensors.names), list(map(sensors.reader, recordings))
    covariances = np.array(
        [
            _equalised_covariance(read, n_channels, own)
            for read, own in zip(readers, frames, strict=True)
        ]
    )
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    powers = variances @ _reciprocal(np.median(variances, axis=0))
    powers /= np.median(powers)
    covariance = np.mean(covariances / powers[:, None, None], axis=0)

    scale = np.sqrt(covariance.diagonal())
    inverse = _reciprocal(scale)
    variances, axes = np.linalg.eigh(inverse[:, None] * covariance * inverse)
    real = variances[variances > RANK_TOLERANCE * variances[-1]][-_MOST_COMPONENTS:]
    rank = int(np.sum(real > _ROUNDING * np.median(real))) if len(real) else 0
    counts = tuple(len(own.starts) for own in frames)
    size = min(rank, sum(counts) // _FRAMES_PER_COMPONENT)
    axes, deviations = axes.T[::-1][:size], np.sqrt(variances[::-1][:size, None])
    filters = sensors.referenced((axes / deviations * inverse).T).T

    lengths = np.concatenate([np.diff(own.segments)[:, 0] for own in frames])
    signals, step = np.empty((size, lengths.sum())), chunk_length(n_channels)
    filled = 0
    for read, own, power in zip(readers, frames, powers, strict=True):
        for start, stop in own.segments.tolist():
            for first in range(start, stop, step):
                piece = filters @ read(first, min(first + step, stop)) / np.sqrt(power)
                signals[:, filled : filled + piece.shape[1]] = piece
                filled += piece.shape[1]
    packed = np.c_[lengths.cumsum() - lengths, lengths.cumsum()]
    per_subject = counts if len(counts) > 1 else ()
    on_packed = Frames(packed, frames[0].length, frames[0].bins, per_subject)
    return Components(filters, axes * deviations, scale, signals, on_packed)
