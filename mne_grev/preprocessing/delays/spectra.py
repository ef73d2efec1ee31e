"""Cross-spectra of short frames, from which the equipment's phases are read."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from ...core.blocks import Reader, count_windows
from ...core.frames import (
    evenly,
    frame_spectra,
    frame_starts,
    read_frames,
    typical_length,
)
from ...core.workers import map_tasks

# Frames last about a quarter of a second, within these numbers of samples. Segments
# that are shorter still can be cut into frames down to the third number.
_FRAME_SECONDS, _SHORT_FRAME, _LONG_FRAME, _SHORTEST_FRAME = 0.25, 64, 512, 16
# A first look at the data reads this many stretches, with this many samples in all.
_FIRST_READS, _FIRST_SAMPLES = 8, 4096
# Directions with less than this share of the mean variance are empty. Rounding to
# float32 leaves far less, and the noise of a sensor far more.
_EMPTY = 1e-7
# A bin whose power comes from further away than this many bins holds leakage.
_LEAKAGE = 0.6
# Above this share of Nyquist, a bin also holds its mirror image.
_HIGHEST = 0.95
_MOST_BANDS, _FRAMES_PER_TASK = 16, 256
# The squared Hann window keeps a filter's stop band clear of leakage. Under it,
# half-overlapping frames are independent, and bins 1 and 2 apart share this much.
_TAPER_POWER, _SHARED_VARIANCE = 2, np.array([0.64, 0.16])
BIN_OVERLAP = 1 + 2 * float(_SHARED_VARIANCE.sum())


@dataclass(frozen=True)
class Survey:
    """What a first look at the differenced data shows.

    Attributes
    ----------
    live : ndarray, shape (n,)
        The rows that are not flat. The other attributes describe these.
    scale : ndarray, shape (n,)
        Their typical size.
    empty : ndarray, shape (n, k)
        The combinations of scaled channels that are zero, as a re-reference or the
        removal of components leaves them.
    length : int
        The length of a frame.
    bins : ndarray
        The Fourier bins whose phase can be trusted.
    """

    live: np.ndarray
    scale: np.ndarray
    empty: np.ndarray
    length: int
    bins: np.ndarray


def survey(read: Reader, n: int, segments: np.ndarray, sfreq: float) -> Survey | None:
    """Take a first look at n rows. Return None if they are too short, or all flat."""
    typical = typical_length(segments)
    wanted = max(_SHORT_FRAME, min(_LONG_FRAME, round(_FRAME_SECONDS * sfreq)))
    if typical - 2 < _SHORTEST_FRAME:
        return None
    length = fft.prev_fast_len(min(wanted, typical - 2), real=True)
    frames = _first_frames(read, segments, length + 1, typical, n)
    sizes = np.sqrt(np.einsum("ijk,ijk->ij", frames, frames) / length)
    # The upper quartile passes over both artefacts and flat stretches.
    scale = np.sort(sizes)[:, 3 * sizes.shape[1] // 4]
    live = np.flatnonzero((scale > 0) & np.isfinite(sizes).all(axis=1))
    if not len(live):
        return None
    frames = _equalise(frames[live] / scale[live, None, None])
    flat = frames.reshape(len(live), -1)
    variances, directions = np.linalg.eigh(flat @ flat.T)
    empty = directions[:, variances < _EMPTY * variances.mean()]
    return Survey(live, scale[live], empty, length, _clear_bins(frames))


def _first_frames(
    read: Reader, segments: np.ndarray, length: int, typical: int, n: int
) -> np.ndarray:
    """Return differenced frames, (n, n_frames, length), from few reads."""
    samples = min(max(_FIRST_SAMPLES, 8 * n), count_windows(segments))
    stretch = length * max(1, min(samples // _FIRST_READS, typical - 1) // length)
    starts = frame_starts(segments, stretch + 1, stretch)
    starts = evenly(starts, max(1, samples // stretch))
    x = np.hstack([np.diff(read(at, at + stretch + 1)) for at in starts.tolist()])
    return x.reshape(n, -1, length)


def _equalise(frames: np.ndarray) -> np.ndarray:
    """Give each frame the same power, in place, so that no burst dominates."""
    power = np.einsum("ijk,ijk->j", frames, frames)
    frames /= np.sqrt(np.where(power > 0, power, 1))[:, None]
    return frames


def _clear_bins(frames: np.ndarray) -> np.ndarray:
    """Return the bins that hold their own frequency, not that of hum or a pass band.

    A bin's phase advances from one sample to the next by the frequency that it holds.
    """
    some = evenly(frames, _MOST_BANDS).astype(np.float32)
    early = frame_spectra(some[..., :-1], _TAPER_POWER)
    late = frame_spectra(some[..., 1:], _TAPER_POWER)
    length, bins = frames.shape[-1] - 1, np.arange(early.shape[-1])
    held = np.angle((late * early.conj()).sum(axis=(0, 1))) * length / (2 * np.pi)
    clear = np.abs(held - bins) < _LEAKAGE
    return bins[clear & (bins > 0) & (bins < _HIGHEST * length / 2)]


@dataclass(frozen=True)
class CrossSpectra:
    """Cross-spectra at single bins, and the bands into which they are pooled.

    Attributes
    ----------
    values : ndarray, shape (n_bins, n, n)
        The cross-spectra, each with a mean diagonal of 1.
    freqs : ndarray, shape (n_bins,)
        Their frequencies in radians per sample.
    pooling : ndarray, shape (n_bands, n_bins)
        The matrix that averages bins into bands.
    counts : ndarray, shape (n_bands,)
        How many independent observations each band holds.
    n_frames : int
        How many a bin holds.
    """

    values: np.ndarray
    freqs: np.ndarray
    pooling: np.ndarray
    counts: np.ndarray
    n_frames: int

    def only(self, bands: np.ndarray | slice) -> CrossSpectra:
        """Keep these bands."""
        used = self.pooling[bands].any(axis=0)
        pooling, counts = self.pooling[bands][:, used], self.counts[bands]
        values, freqs = self.values[used], self.freqs[used]
        return CrossSpectra(values, freqs, pooling, counts, self.n_frames)

    def mixed(self, matrix: np.ndarray) -> CrossSpectra:
        """Replace the channels by real combinations of them, one for each row."""
        matrix = matrix.astype(np.complex64)
        return replace(self, values=matrix @ self.values @ matrix.T)

    def turned(self, phases: np.ndarray) -> CrossSpectra:
        """Advance each channel by its phases, (n_bins, n)."""
        turn = np.exp(1j * phases).astype(np.complex64)
        values = self.values * turn[:, :, None]
        values *= turn.conj()[:, None]
        return replace(self, values=values)

    def squared_coherencies(self) -> np.ndarray:
        """Return ``S[i, j]**2 / (S[i, i] S[j, j])`` at each bin, which has no sign."""
        gains = 1 / np.einsum("fii->fi", self.values).real.clip(1e-15)
        return np.square(self.values) * (gains[:, :, None] * gains[:, None])

    def bands(self) -> np.ndarray:
        """Return the pooled cross-spectra, (n_bands, n, n)."""
        parts = self.values.reshape(len(self.values), -1).view(np.float32)
        pooled = (self.pooling @ parts).view(np.complex64)
        return pooled.reshape(-1, *self.values.shape[1:])


def cross_spectra(read: Reader, found: Survey, starts: np.ndarray) -> CrossSpectra:
    """Average the cross-spectra of the differenced frames that begin at ``starts``.

    ``read`` returns the live rows alone.
    """
    n, length, gain = len(found.live), found.length, 1 / found.scale[:, None]

    def differences(start: int, stop: int) -> np.ndarray:
        return (np.diff(read(start, stop + 1)) * gain).astype(np.float32)

    def work(some: np.ndarray) -> np.ndarray:
        batches = [
            frame_spectra(_equalise(frames), _TAPER_POWER)[..., found.bins]
            for frames in read_frames(differences, n, some, length)
        ]
        spectra = np.ascontiguousarray(np.hstack(batches).transpose(2, 0, 1))
        return spectra @ spectra.conj().mT

    n_frames = len(starts)
    tasks = np.array_split(starts, 1 + n_frames // _FRAMES_PER_TASK)
    values = np.zeros((len(found.bins), n, n), np.complex64)
    for part in map_tasks(work, tasks, n * length * n_frames, "Measuring delays"):
        values += part
    power = np.einsum("fii->f", values).real / n
    values /= np.where(power > 0, power, 1)[:, None, None]
    freqs = 2 * np.pi * found.bins / length
    return CrossSpectra(values, freqs, *_pool(len(freqs), n_frames, n), n_frames)


def _pool(n_bins: int, n_frames: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pooling matrix and the counts. Bands widen with their frequency."""
    # A band needs more observations than channels, and a bin adds about a third of
    # an observation a frame.
    narrowest = max(2, math.ceil(5 * n / n_frames))
    n_bands = max(1, min(_MOST_BANDS, n_bins // narrowest))
    progress = np.linspace(0, 1, n_bands + 1)
    spare = n_bins - narrowest * n_bands
    edges = np.rint(narrowest * n_bands * progress + spare * progress**2)[:, None]
    members = (edges[:-1] <= np.arange(n_bins)) & (np.arange(n_bins) < edges[1:])
    widths = members.sum(axis=1, keepdims=True)
    neighbours = 2 * (widths - [1, 2]).clip(0) / widths
    counts = n_frames * widths[:, 0] / (1 + neighbours @ _SHARED_VARIANCE)
    return (members / widths).astype(np.float32), counts
