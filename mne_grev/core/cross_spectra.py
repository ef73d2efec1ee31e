"""Tapered cross-spectra of frames, summed by block.

A *frame* ``(start, stop)`` is a stretch of a time line that is tapered and transformed
as one. All tapers are symmetric or antisymmetric in time, so the cross-spectra of the
reversed data are the conjugates.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft

from .blocks import Reader, count_windows
from .frames import read_frames
from .workers import map_tasks

# A Slepian taper is used if this share of its energy lies in the band, as in MNE.
_CONCENTRATED = 0.9
# A frame's *resolution* is its duration times the full bandwidth, and one more than its
# number of tapers. A frame below this has no concentrated taper worth the name.
LEAST_RESOLUTION = 2
# A stretch stays whole up to this resolution. Work grows with the number of tapers, so
# longer ones are cut into frames of the second, which is MNE's default.
_MOST_RESOLUTION, _USUAL_RESOLUTION = 20, 8
# Fewer stretches than the second number leave a test little power. So they are cut
# too, into frames of no less than this resolution.
SHORT_RESOLUTION, _ENOUGH_FRAMES = 4, 20
# The factorisation needs a grid this many times finer than the bandwidth. On a coarser
# one the longest lags wrap around, which shows as a zigzag.
_POINTS_PER_BANDWIDTH = 8
# A wavelet is cut off at this many standard deviations, where it is down to 1%.
WAVELET_REACH = 3


@dataclass(frozen=True)
class Slepians:
    """Slepian tapers of one full ``bandwidth``, in cycles per sample."""

    bandwidth: float

    @property
    def free_lags(self) -> float:
        """The number of lags that the smoothing leaves a factor free to fit."""
        return 1 / (2 * self.bandwidth)

    def frames(self, spans: np.ndarray) -> np.ndarray:
        """Cut long or few spans into frames, and drop those too short for a taper."""
        lengths = spans[:, 1] - spans[:, 0]
        resolution = lengths * self.bandwidth + 1e-9
        each = np.clip(
            resolution.sum() / _ENOUGH_FRAMES, SHORT_RESOLUTION, _USUAL_RESOLUTION
        )
        whole = (resolution < _MOST_RESOLUTION + 1e-6) & (len(spans) >= _ENOUGH_FRAMES)
        counts = np.where(whole, 0, resolution // each).astype(int)
        counts = np.maximum(counts, resolution >= LEAST_RESOLUTION)
        sizes = np.repeat(lengths // counts.clip(1), counts)
        within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        starts = np.repeat(spans[:, 0], counts) + within * sizes
        return np.c_[starts, starts + sizes]

    def tapers(self, length: int) -> np.ndarray:
        """Return the tapers of a frame, (n_tapers, length), each of unit energy."""
        return _slepians(length, length * self.bandwidth)

    def n_fft(self, longest: int) -> int:
        """Return the length to which frames are padded for the factorisation."""
        return _even_fast_length(max(longest, _POINTS_PER_BANDWIDTH / self.bandwidth))


@dataclass(frozen=True)
class Envelope:
    """The Gaussian envelope of a Morlet wavelet, in the middle of a window.

    Attributes
    ----------
    deviation : float
        Its standard deviation in samples.
    window : int
        The length of the window.
    """

    deviation: float
    window: int

    @property
    def free_lags(self) -> float:
        """The number of lags that the smoothing leaves a factor free to fit."""
        return self.deviation * math.sqrt(math.pi / 2)

    def frames(self, spans: np.ndarray) -> np.ndarray:
        """Return the middle of each span that fills the window."""
        margin = max(0, int((self.window - 1) / 2 - WAVELET_REACH * self.deviation))
        whole = spans[spans[:, 1] - spans[:, 0] == self.window]
        return whole + np.array([margin, -margin])

    def tapers(self, length: int) -> np.ndarray:
        """Return the envelope as one taper of unit energy, (1, length)."""
        from scipy.signal.windows import gaussian

        envelope = gaussian(length, self.deviation)
        return envelope[None] / np.linalg.norm(envelope)

    def n_fft(self, longest: int) -> int:
        """Return the length to which frames are padded: twice that of a wavelet."""
        return _even_fast_length(max(longest, 4 * WAVELET_REACH * self.deviation))


Tapering = Slepians | Envelope


@lru_cache(maxsize=64)
def _slepians(length: int, resolution: float) -> np.ndarray:
    from scipy.signal.windows import dpss

    tapers, concentration = dpss(
        length, resolution / 2, int(resolution + 1e-9), return_ratios=True
    )
    return tapers[concentration > _CONCENTRATED]


def _even_fast_length(least: float) -> int:
    return 2 * fft.next_fast_len(math.ceil(least / 2 - 1e-9), real=True)


@dataclass(frozen=True)
class CrossSpectra:
    """Each block's part of the mean cross-spectra of some pairs of signals.

    Attributes
    ----------
    parts : ndarray, shape (n_pairs + 1, n_blocks, F)
        The parts, which add up to the mean. The last row is zero.
    lookup : ndarray, shape (n_signals, n_signals)
        The row of each pair, and -1 for one that was not kept. The row is that of the
        earlier signal with the later one.
    shares : ndarray, shape (n_blocks,)
        Each block's share of the tapered frames.
    n_estimates : int
        The number of those, which are independent estimates at each frequency.
    n_windows : int
        The number of samples in the frames, named as for :class:`Moments`.
    n_effective : float
        The number of samples of equal weight that would give as good a variance.
    """

    parts: np.ndarray
    lookup: np.ndarray
    shares: np.ndarray
    n_estimates: int
    n_windows: int
    n_effective: float

    @cached_property
    def _total(self) -> np.ndarray:
        return self.parts.sum(axis=1)

    def mean(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the matrices between signals (n, a) and (n, b), as (a, b, n, F)."""
        return self._gather(self._total, rows, columns)

    def by_block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the blocks' parts of those, (a, b, n, n_blocks, F)."""
        return self._gather(self.parts, rows, columns)

    def _gather(
        self, stored: np.ndarray, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        i, j = rows.T[:, None], columns.T[None]
        matrices = stored[self.lookup[i, j]]
        matrices.imag[i > j] *= -1
        return matrices

    def covariance(self) -> np.ndarray:
        """Return the mean over frequencies, with 0 for the pairs that were not kept."""
        return self._total.real.mean(axis=-1)[self.lookup]


def kept_pairs(n_signals: int, hubs: np.ndarray) -> np.ndarray:
    """Mark each signal with itself, and each pair with a hub once."""
    is_hub = np.isin(np.arange(n_signals), hubs)
    return np.triu(is_hub | is_hub[:, None] | np.eye(n_signals, dtype=bool))


def sum_cross_spectra(
    read: Reader,
    n_signals: int,
    hubs: np.ndarray,
    blocks: list[np.ndarray],
    tapering: Tapering,
    grid: int | np.ndarray,
) -> CrossSpectra:
    """Sum the cross-spectra of each block's frames, in one pass over the data.

    Parameters
    ----------
    read : callable
        The reader of the signals.
    n_signals : int
        Their number.
    hubs : ndarray of int
        The signals that are paired with all others.
    blocks : list of ndarray, shapes (n_frames, 2)
        The frames of each block, in the order of time.
    tapering : Slepians | Envelope
        The tapers.
    grid : int | ndarray
        The length of a Fourier transform, or any frequencies in radians per sample.

    Returns
    -------
    CrossSpectra
        The sums.
    """
    first, second = np.nonzero(kept_pairs(n_signals, hubs))
    lookup = np.full((n_signals, n_signals), -1)
    lookup[first, second] = lookup[second, first] = np.arange(len(first))
    n_freqs = grid // 2 + 1 if isinstance(grid, int) else len(grid)
    parts = np.zeros((len(first) + 1, len(blocks), n_freqs), complex)
    all_frames = np.concatenate(blocks)
    lengths, repeats = np.unique(np.diff(all_frames), return_counts=True)
    tapers = {length: tapering.tapers(length) for length in lengths.tolist()}
    transforms = {length: _transform(each, grid) for length, each in tapers.items()}

    # Where each pair lies among the products of the hubs with all signals. Any other
    # signal's own power follows those in one more row.
    row = np.full(n_signals, len(hubs))
    row[hubs] = np.arange(len(hubs))
    turned = (row[first] == len(hubs)) & (first != second)
    places = np.where(
        turned, row[second] * n_signals + first, row[first] * n_signals + second
    )

    def add_block(block: int) -> int:
        count, sums = 0, np.zeros((n_freqs, len(hubs) + 1, n_signals), complex)
        for length, frames in _frames_by_length(read, n_signals, blocks[block]):
            coefs = transforms[length](frames)
            sums[:, :-1] += coefs.take(hubs, axis=1) @ coefs.conj().mT
            if len(hubs) < n_signals:
                sums[:, -1] += np.vecdot(coefs, coefs)
            count += coefs.shape[-1]
        parts[:-1, block] = sums.reshape(n_freqs, -1).take(places, axis=1).T
        return count

    size = n_signals * count_windows(all_frames)
    counts = np.array(list(map_tasks(add_block, range(len(blocks)), size, "Spectra")))
    total = int(counts.sum())
    parts *= 1 / total
    parts.imag[:-1][turned] *= -1
    squares = [np.square(np.square(each).sum(axis=0)).sum() for each in tapers.values()]
    n_effective = total**2 / float(repeats @ squares)
    return CrossSpectra(
        parts, lookup, counts / total, total, count_windows(all_frames), n_effective
    )


def _frames_by_length(
    read: Reader, n_signals: int, frames: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield frames of one length at a time, (n_signals, n_frames, length)."""
    lengths = frames[:, 1] - frames[:, 0]
    for length in np.unique(lengths).tolist():
        for some in read_frames(read, n_signals, frames[lengths == length, 0], length):
            yield length, some


def _transform(
    tapers: np.ndarray, grid: int | np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Return what takes frames to their coefficients, (F, n_signals, n_estimates)."""
    length = tapers.shape[1]
    if not isinstance(grid, int):
        phases = np.exp(-1j * np.outer(np.arange(length), grid))
        waves = (tapers.T[..., None] * phases[:, None]).reshape(length, -1)
        waves = np.ascontiguousarray(waves).view(float)

    def transform(frames: np.ndarray) -> np.ndarray:
        if isinstance(grid, int):
            spectra = fft.rfft(frames[:, :, None] * tapers, grid)
        else:
            spectra = (frames.reshape(-1, length) @ waves).view(complex)
        spectra = spectra.reshape(len(frames), frames.shape[1] * len(tapers), -1)
        return np.ascontiguousarray(spectra.transpose(2, 0, 1))

    return transform
