"""Which frequencies the data hold: low-passes, notches, and generators."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.frames import evenly, frame_spectra, frame_starts, read_frames
from ..io.recording import Gap, Recording

# Frames last a second within these numbers of samples. A few show a filter's edge.
_SHORTEST_FRAME, _LONGEST_FRAME, _MOST_FRAMES = 128, 2048, 16
# With fewer frequencies than this, the window's own skirts look like an edge.
_FEWEST_BINS = 12
# Past a low-pass, all power is 30 dB below that at these shares of the frequency, an
# octave lower. The slope of a recording itself falls by 12 dB an octave at most.
_CLIFF, _PASS_BAND = 1e-3, (0.3, 0.7)
# Models of low-passed data get white noise 15 dB below that octave. They would
# otherwise spend their lags on undoing the filter, and find links in what it let by.
_FLOOR = 0.03
# The mean square of the window, which is a squared Hann.
_WINDOW_POWER = 35 / 128
# A notch takes 10 dB of the power on both its sides, which are this many Hz wide.
# It reaches as far as it takes half. Frames of 4 s resolve the usual 1 Hz.
_NOTCHED, _FLANK, _NOTCH_FRAME_SECONDS = 0.1, 12.0, 4

# A generator's spectrum repeats from frame to frame, to this share of its power. For
# a random signal the share is 1, and under a sinusoid it is that of the noise.
_REPEATING, _FEWEST_FRAMES = 1e-4, 3
# Of a generator at the mains frequency, the notch leaves this share of the range.
_LEFT_BY_NOTCH = 1e-4
# A channel that was upsampled falls by 80 dB within a few frequencies, which filters do
# not. At the top of the fastest channel's band, it is 60 dB below that channel.
_WALL, _WALL_BINS, _EMPTY, _TOP_OF_BAND = 1e-8, 12, 1e-6, 0.8


@dataclass(frozen=True)
class Periodograms:
    """The power of a few frames of each channel, (n_channels, n_frames, n_freqs)."""

    power: np.ndarray
    sfreq: float
    length: int

    @classmethod
    def of(cls, recording: Recording, wanted: int = 0) -> Periodograms:
        """Take frames of about a second, or of ``wanted`` samples, from all over."""
        start, stop = recording.longest
        usual = min(max(round(recording.sfreq), _SHORTEST_FRAME), _LONGEST_FRAME)
        length = min(max(wanted, usual), stop - start)
        starts = evenly(frame_starts(recording.segments, length, length), _MOST_FRAMES)
        spectra = []
        for frames in read_frames(recording.read, recording.n_channels, starts, length):
            frames -= frames.mean(axis=-1, keepdims=True)
            spectra.append(frame_spectra(frames.astype(np.float32), taper_power=2))
        power = np.square(np.abs(np.concatenate(spectra, axis=1)), dtype=float)
        return cls(power, recording.sfreq, length)

    @property
    def freqs(self) -> np.ndarray:
        """The frequencies in Hz."""
        return np.arange(self.power.shape[-1]) * (self.sfreq / self.length)

    def variances(self) -> np.ndarray:
        """Return the variance of white noise with each frequency's median power."""
        return np.median(self.power, axis=1) / (np.log(2) * _WINDOW_POWER * self.length)

    def shares(self) -> np.ndarray:
        """Return each frequency's share of a channel's power, (n_channels, n_freqs).

        Each frame counts the same. A flat channel has none.
        """
        totals = self.power.sum(axis=-1)
        weights = (totals > 0) / np.where(totals > 0, totals, 1) / totals.shape[1]
        return (weights[:, None] @ self.power)[:, 0]


def power_beyond(shares: np.ndarray) -> np.ndarray:
    """Return the highest power at or above each frequency."""
    return np.maximum.accumulate(shares[..., ::-1], axis=-1)[..., ::-1]


@dataclass(frozen=True)
class LowPasses:
    """The low-pass of each channel.

    Attributes
    ----------
    edges : ndarray, shape (n_channels,)
        The frequency in Hz past which it holds less than its floor, or inf.
    floors : ndarray, shape (n_channels,)
        The variance of white noise that fills its stop band, or 0. It follows the last
        octave before the edge, and so neither drift nor any slower rhythm.
    bandwidth : float | None
        The highest edge, if all channels that have any power have one.
    """

    edges: np.ndarray
    floors: np.ndarray
    bandwidth: float | None = None

    @classmethod
    def of(cls, periodograms: Periodograms) -> LowPasses:
        """Find them."""
        freqs, power = periodograms.freqs, periodograms.variances()
        edges, floors = np.full(len(power), np.inf), np.zeros(len(power))
        rows = np.flatnonzero(power[:, -2:].min(axis=1) < _CLIFF * power.max(axis=1))
        if len(freqs) < _FEWEST_BINS or not len(rows):
            return cls(edges, floors)
        # Hum that is left in the stop band would hide the edge, so narrow peaks go.
        smooth = _running_median(power[rows], _FEWEST_BINS // 3)
        sums = np.cumsum(np.log(smooth + np.finfo(float).tiny), axis=1)
        bins, beyond = np.arange(5, len(freqs) - 2), power_beyond(smooth)
        low, high = (np.rint(share * bins).astype(int) for share in _PASS_BAND)
        typical = np.exp((sums[:, high] - sums[:, low - 1]) / (high - low + 1))
        past_edge = beyond[:, bins] < _CLIFF * typical
        floor = _FLOOR * typical[np.arange(len(rows)), past_edge.argmax(axis=1)]
        n_held = np.count_nonzero(beyond > floor[:, None], axis=1).clip(1)
        found = past_edge.any(axis=1)
        edges[rows[found]], floors[rows[found]] = freqs[n_held[found] - 1], floor[found]
        highest = float(edges[power.any(axis=1)].max())
        return cls(edges, floors, highest if 0 < highest < np.inf else None)


def _running_median(power: np.ndarray, reach: int) -> np.ndarray:
    padded = np.pad(power, ((0, 0), (reach, reach)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=1)
    return np.partition(windows, reach)[..., reach]


def find_notches(recording: Recording, mains: list[float]) -> list[list[Gap]]:
    """Return the notches that each channel has at harmonics of these frequencies."""
    notches: list[list[Gap]] = [[] for _ in recording.names]
    nyquist = recording.sfreq / 2
    lines = sorted({f for base in mains for f in np.arange(base, nyquist - 1, base)})
    if not lines:
        return notches
    found = Periodograms.of(recording, round(_NOTCH_FRAME_SECONDS * recording.sfreq))
    shares, step = found.shares(), recording.sfreq / found.length
    reach = max(round(_FLANK / step), 2)
    for line in lines:
        at = max(1, round(line / step))
        sides = shares[:, at:0:-1][:, :reach], shares[:, at:][:, :reach]
        level = np.minimum(*(np.median(side, axis=1) for side in sides))
        for row in np.flatnonzero(shares[:, at] < _NOTCHED * level).tolist():
            below, above = (np.argmax(side[row] > level[row] / 2) for side in sides)
            notches[row].append(((at - below + 0.5) * step, (at + above - 0.5) * step))
    return notches


def find_predictable(periodograms: Periodograms) -> np.ndarray:
    """Mark test generators, and channels that were recorded at a lower rate.

    The past of both tells their future exactly.
    """
    power, shares = periodograms.power, periodograms.shares()
    mean = power.mean(axis=1)
    total = mean.sum(axis=1)
    marked = total < (_LEFT_BY_NOTCH * periodograms.length) ** 2 / 8
    if power.shape[1] >= _FEWEST_FRAMES:
        variation = power.var(axis=1) / (mean + np.finfo(float).tiny)
        marked |= variation.sum(axis=1) < _REPEATING * total
    widest = shares.max(axis=0)
    reach = np.count_nonzero(power_beyond(widest) >= _EMPTY * widest.max())
    top = np.median(shares[:, int(_TOP_OF_BAND * reach) : reach], axis=1)
    if (empty := top < _EMPTY * top.max()).any():
        walls = power_beyond(shares)[:, _WALL_BINS:] < _WALL * shares[:, :-_WALL_BINS]
        marked |= empty & walls.any(axis=1)
    return marked & (total > 0)
